//! A sandbox as its parent holds it, and what the parent's memory is charged for it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use moonpen_vm::{Engine, HostValue, Request, Value};

use super::fields::MOST_PAIRS;
use super::matchers::Reader;
use super::member::Member;
use super::remote::{Remote, UPWARDS, translate};
use crate::code::ErrorCode;
use crate::convert::{FromValue, IntoValue, Mismatch};
use crate::error::{Error, invalid};
use crate::gate::async_context::AsyncContext;
use crate::gate::environment::Descriptor;
use crate::gate::function::HostResult;
use crate::gate::outer::Outer;
use crate::gate::rules::{Action, Rule};
use crate::gate::{Gate, gate_of};

/// About what a rule or a definition takes of the host's memory, besides its strings.
const ENTRY_BYTES: usize = 256;

/// A sandbox that a script has made.
#[derive(Clone)]
pub(super) struct Child(pub(super) Arc<Member>);

impl FromValue for Child {
    fn from_value(value: Value) -> Result<Child, Mismatch> {
        let proxied = if let Value::Handle(handle) = &value { handle.proxied() } else { None };
        let Some(Outer::Child(member)) = proxied.map(Outer::of) else {
            return Err(Mismatch::expected("sandbox", &value));
        };
        Ok(Child(member.clone()))
    }
}

impl IntoValue for Child {
    fn into_value(self) -> Result<Value, Mismatch> {
        Ok(Outer::Child(self.0).into_value().into())
    }

    fn lua_type() -> String {
        "Sandbox".into()
    }
}

impl Child {
    fn parent(&self) -> Arc<Member> {
        self.0.parent.upgrade().expect("only its parent can use it")
    }

    /// What a value of the parent's is to the child.
    pub(super) fn inside(&self, value: &Value) -> Value {
        translate(value, &self.parent(), &self.0).unwrap_or_else(|| value.clone())
    }

    /// A function of the parent's that is to run there, even if it is the library's.
    pub(super) fn callback(&self, function: &Value) -> Option<HostValue> {
        let Value::Handle(handle) = function else { return None };
        let is_fit =
            handle.kind() == "function" && !handle.proxied().is_some_and(|own| Outer::of(own).is_control());
        is_fit.then(|| Remote::of(&self.parent(), &self.0, handle.clone()))
    }

    pub(super) fn gate<T>(&self, work: impl FnOnce(&mut Gate) -> T) -> T {
        self.0.while_parked(|engine| work(gate_of(engine)))
    }

    /// Counts more as the parent's memory, for as long as the child lives.
    pub(super) async fn count(&self, context: &AsyncContext, bytes: usize) -> Result<(), Error> {
        self.0.other_bytes.fetch_add(bytes, Ordering::Relaxed);
        let child = self.clone();
        context.with(move |context| child.weigh(&mut context.engine)).await
    }

    pub(super) fn weigh(&self, engine: &mut Engine) {
        engine.weigh(&Outer::Child(self.0.clone()).into_value());
    }

    pub(super) fn plain_global(&self, value: &Value) -> Descriptor {
        Descriptor::value(self.inside(value)).writable().configurable()
    }

    pub(super) fn script(&self, value: &Value) -> Descriptor {
        Descriptor::value(self.inside(value)).configurable()
    }

    pub(super) async fn define(
        &self,
        context: &AsyncContext,
        name: String,
        descriptor: Descriptor,
    ) -> Result<(), Error> {
        let bytes = |descriptor: &Descriptor| {
            ENTRY_BYTES + name.len() + descriptor.value.as_bytes().map_or(0, <[u8]>::len)
        };
        let added = bytes(&descriptor);
        let replaced = self.gate(|gate| {
            let all = gate.recipe.definitions.as_ref();
            let former = all.and_then(|all| all.get(&name)).map(bytes);
            if former.is_none() && all.is_some_and(|all| all.len() == MOST_PAIRS) {
                return Err(invalid(format!("a sandbox cannot be given more than {MOST_PAIRS} globals")));
            }
            gate.define(&name, descriptor).map(|()| former.unwrap_or(0))
        })?;
        self.0.other_bytes.fetch_sub(replaced, Ordering::Relaxed);
        self.count(context, added).await
    }

    /// A judgement holds on to the rules as they were, so each change meanwhile would take a copy of them all.
    pub(super) fn check_not_judging(&self) -> Result<(), Error> {
        match self.gate(|gate| gate.recipe.rules.as_ref().is_some_and(|rules| Arc::strong_count(rules) > 1)) {
            true => Err(invalid("a sandbox's rules cannot change while one of them is being asked")),
            false => Ok(()),
        }
    }

    pub(super) async fn add_rule(
        self,
        context: AsyncContext,
        matcher: Value,
        action: Action,
    ) -> HostResult<u64> {
        self.check_not_judging()?;
        let before = self.0.other_bytes.load(Ordering::Relaxed);
        let test = Reader::new(&context, &self).read(&matcher, 0).await?;
        let text = match &action {
            Action::Deny(message) | Action::Forbid(message) => message.len(),
            Action::Redirect(value) => value.as_bytes().map_or(0, <[u8]>::len),
            _ => 0,
        };
        self.count(&context, ENTRY_BYTES + text).await?;
        let bytes = self.0.other_bytes.load(Ordering::Relaxed).saturating_sub(before);
        self.gate(|gate| match gate.recipe.rules.as_ref().is_some_and(|rules| rules.len() == MOST_PAIRS) {
            true => Err(invalid(format!("a sandbox cannot have more than {MOST_PAIRS} rules")).into()),
            false => {
                let id = gate.add_rule(Rule { test, action });
                gate.family().rule_bytes.insert(id, bytes);
                Ok(id.0)
            }
        })
    }

    /// Makes a call in it. What that fails with is for the parent to handle.
    pub(super) async fn call(&self, context: &AsyncContext, request: Request) -> Result<Vec<Value>, Error> {
        let request = Request { sender: self.parent().id(), passage: UPWARDS, is_output: false, ..request };
        context.call_in(Some(self.0.clone()), request).await
    }

    pub(super) fn terminate(&self, engine: &mut Engine, message: &str) {
        self.0.while_parked(|own| self.0.halt(own, Some(Error::new(ErrorCode::Terminated, message))));
        engine.charge(1024);
        self.weigh(engine);
    }
}
