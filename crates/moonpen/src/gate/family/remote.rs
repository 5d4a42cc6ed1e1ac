//! Something that stays in a sandbox's parent or child, and what a script's access of it comes to there.

use std::mem;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use moonpen_vm::{
    Access, Engine, Field, Form, Handle, HostValue, Hosted, Keep, Library, Origin, Passage, Reply, Request,
    Value,
};

use super::Family;
use super::member::Member;
use crate::call::Call;
use crate::code::ErrorCode;
use crate::convert::Function;
use crate::error::Error;
use crate::gate::async_context::{AsyncContext, Purpose, begin_work};
use crate::gate::function::HostResult;
use crate::gate::outer::Outer;
use crate::gate::rules::MOST_CLASSES;
use crate::gate::screen::{inquire, is_writable};
use crate::gate::traversal::Traversal;
use crate::gate::views::read_only;
use crate::gate::{Gate, gate_of};

/// How values leave for a child, which gets views, and for a parent, which gets copies.
pub(crate) const DOWNWARDS: Passage = Passage { keep: Keep::ALL, pins: true };
pub(super) const UPWARDS: Passage = Passage { keep: Keep::NONE, pins: true };

#[derive(Clone)]
pub(crate) struct Remote {
    owner: Weak<Member>,
    life: u32,
    is_parents: bool,
    pub handle: Handle,
}

/// What a value of `sender`'s is in its parent or child `receiver`, unless that is the value itself. What controls a
/// sandbox is nil there.
///
/// A parent's library function is the child's own. The reverse would let a child choose what its parent's code calls
/// with the parent's authority, so a child's stays in the child like any other of its functions.
pub(super) fn translate(value: &Value, sender: &Arc<Member>, receiver: &Member) -> Option<Value> {
    let (handle, proxied) = match value {
        Value::Handle(handle) if Library::is_standard(handle) && sender.depth < receiver.depth => {
            return None;
        }
        Value::Handle(handle) => (Some(handle), handle.proxied()),
        // The gate made it for the receiver.
        Value::Host(value) if matches!(Outer::of(value), Outer::Traversal(_)) => return None,
        Value::Host(value) => (None, Some(value)),
        _ => return None,
    };
    Some(match (proxied.map(Outer::of), handle) {
        (Some(Outer::Remote(remote)), _) if std::ptr::eq(remote.owner.as_ptr(), receiver) => {
            remote.handle.clone().into()
        }
        (Some(outer), _) if outer.is_control() => Value::Nil,
        (_, Some(handle)) => Remote::of(sender, receiver, handle.clone()).into(),
        (_, None) => Value::Nil,
    })
}

/// The same for a value that is entering the sandbox that runs, from the one with this id.
pub(crate) fn adopt(engine: &mut Engine, value: &Value, sender: u64) -> Option<Value> {
    match value {
        Value::Handle(handle) if handle.key().is_some() && engine.owns(handle) => return None,
        Value::Handle(_) | Value::Host(_) => engine.charge(16),
        _ => return None,
    }
    let own = gate_of(engine).member();
    let sender = match engine.proxied(sender).map(Outer::of) {
        Some(Outer::Child(child)) => Some(child.clone()),
        _ => own.parent.upgrade().filter(|parent| parent.id() == sender),
    };
    sender.map_or(Some(Value::Nil), |sender| translate(value, &sender, &own))
}

/// The classes of a table of the parent's, for the rules of the child that runs.
pub(crate) fn classes_of(gate: &mut Gate, view: &Value) -> Vec<[Handle; 2]> {
    let parent = gate.family.as_mut().and_then(|family| family.parent.as_mut());
    Remote::behind(view)
        .zip(parent)
        .map(|(remote, parent)| parent.engine().glance_classes(&remote.handle, MOST_CLASSES + 1))
        .unwrap_or_default()
}

/// Calls a function of the parent's that a rule of the child `asker` names, and gives its result as the child's.
pub(crate) async fn ask(
    context: &AsyncContext,
    asker: u64,
    function: &Value,
    value: Value,
) -> HostResult<Value> {
    let remote = Remote::behind(function).ok_or("a rule's function is not the parent's")?;
    let parent = remote.owner.upgrade().ok_or("the parent has ended")?;
    // The parent is only shown a library function that the child is about to get, and knows it as its own.
    let sender =
        if matches!(&value, Value::Handle(handle) if Library::is_standard(handle)) { 0 } else { asker };
    let request = Request { sender, plumbing: 1, ..remote.request(Access::Call, vec![value]) };
    // The child must not learn what the parent's function raised.
    let results = context.call_in(Some(parent.clone()), request).await.map_err(|error| error.to_string())?;
    let result = results.into_iter().next().unwrap_or_default();
    let child = context.with(move |context| match context.engine.proxied(asker).map(Outer::of) {
        Some(Outer::Child(child)) => child.clone(),
        _ => context.gate().member(),
    });
    Ok(translate(&result, &parent, &*child.await?).unwrap_or(result))
}

/// What a call in another sandbox failed with, as one that can be caught.
fn catchable(error: Error) -> Error {
    match error.code() {
        ErrorCode::RuntimeError => error,
        _ => Error::new(ErrorCode::RuntimeError, error.message()).with_value(Some(error.for_script().into())),
    }
}

impl Remote {
    pub(super) fn of(owner: &Arc<Member>, holder: &Member, handle: Handle) -> HostValue {
        let (life, is_parents) = (owner.life.load(Ordering::Relaxed), owner.depth < holder.depth);
        Outer::Remote(Remote { owner: Arc::downgrade(owner), life, is_parents, handle }).into_value()
    }

    pub(super) fn behind(value: &Value) -> Option<&Remote> {
        let Value::Host(value) = value else { return None };
        if let Outer::Remote(remote) = Outer::of(value) { Some(remote) } else { None }
    }

    pub fn form(&self) -> Form {
        match (self.handle.kind(), self.handle.proxied()) {
            ("function", _) => Form::Function,
            ("table", _) => Form::View { accesses: !(Access::Close.bit() | Access::Equal.bit()) },
            (_, Some(object)) => Outer::of(object).form(),
            _ => Form::Object { class: 0, accesses: Access::Get.bit() | Access::ToString.bit() },
        }
    }

    pub fn name(&self) -> &str {
        self.handle.proxied().map_or(
            if self.handle.kind() == "thread" { "userdata" } else { self.handle.kind() },
            HostValue::name,
        )
    }

    /// A library function has no address, so it gets a number above any that names its sandbox, and that one's life.
    #[inline]
    pub fn key(&self) -> u64 {
        let of_library = || {
            1 << 63
                | (self.owner.as_ptr().addr() as u64 >> 3) << 18
                | u64::from(self.life & 0xff) << 10
                | self.handle.id()
        };
        self.handle.key().map_or_else(of_library, |address| address as u64)
    }

    /// A child lives as long as its parent has anything of it.
    pub fn anchor(&self) -> Option<u64> {
        (!self.is_parents).then(|| self.owner.as_ptr().addr() as u64)
    }

    /// How the arguments of an access of it leave the sandbox that has the proxy.
    pub fn passage(&self) -> Passage {
        if self.is_parents { UPWARDS } else { DOWNWARDS }
    }

    /// Its sandbox, if that still has it and is next to the one that runs.
    fn owner(&self, gate: &mut Gate) -> Result<Arc<Member>, Error> {
        let own = gate.member();
        let is_next = |owner: &Arc<Member>| {
            own.parent.as_ptr() == Arc::as_ptr(owner) || owner.parent.as_ptr() == Arc::as_ptr(&own)
        };
        let owner = self
            .owner
            .upgrade()
            .filter(|owner| is_next(owner) && owner.life.load(Ordering::Relaxed) == self.life);
        let ended = || format!("the {} belongs to a sandbox that has ended", self.handle.kind());
        owner.ok_or_else(|| catchable(Error::new(ErrorCode::Terminated, ended())))
    }

    fn request(&self, access: Access, mut arguments: Vec<Value>) -> Request {
        let own = Value::from(self.handle.clone());
        let call = match access {
            Access::Call => Call::function(&Function(own)),
            _ => {
                arguments.splice(..0, (!access.is_binary()).then_some(own));
                Call::access(access)
            }
        };
        let passage = if self.is_parents { DOWNWARDS } else { UPWARDS };
        Request { passage, is_output: false, ..call.arguments(arguments).0 }
    }

    /// Works on the parent's engine without running it, and gives what that finds as the child's.
    #[inline]
    fn glance_with<const N: usize>(
        &self,
        gate: &mut Gate,
        look: impl FnOnce(&mut Engine) -> Option<[Value; N]>,
    ) -> Option<[Value; N]> {
        let family = gate.family.as_mut()?;
        let mut found = look(&mut family.parent.as_mut()?.engine())?;
        for value in found.iter_mut().filter(|value| matches!(value, Value::Handle(_))) {
            if let Some(own) = translate(value, &self.owner.upgrade()?, &*family.own.upgrade()?) {
                // Nil for what controls a sandbox would end a traversal.
                *value = (own != Value::Nil).then_some(own)?;
            }
        }
        Some(found)
    }

    #[inline]
    pub fn glance(&self, gate: &mut Gate, field: Field) -> Option<Value> {
        self.glance_with(gate, |parent| Some([parent.glance(&self.handle, field)?])).map(|[value]| value)
    }

    #[inline]
    pub fn glance_numbers(&self, family: &mut Family, first: i64, take: impl FnMut(&Value) -> bool) {
        if let Some(parent) = &mut family.parent {
            parent.engine().glance_numbers(&self.handle, first, take);
        }
    }

    fn glance_at(&self, gate: &mut Gate, access: Access, key: &Value) -> Option<Vec<Value>> {
        Some(match access {
            Access::Get => vec![self.glance(gate, Field::of(key)?)?],
            Access::Length => {
                self.glance_with(gate, |parent| Some([parent.glance_length(&self.handle)?.into()]))?.into()
            }
            Access::Next => self.glance_with(gate, |parent| parent.glance_next(&self.handle, key))?.into(),
            _ => return None,
        })
    }

    /// Has its sandbox do what the script did to the proxy `callee`.
    pub fn answer(
        &self,
        engine: &mut Engine,
        callee: &HostValue,
        access: Access,
        values: &mut Vec<Value>,
    ) -> Result<Reply, Error> {
        let (gate, key) = (gate_of(engine), values.first().cloned().unwrap_or_default());
        let reply = if access == Access::Next { Reply::Pair } else { Reply::Return };
        if let Some(found) = self.glance_at(gate, access, &key) {
            *values = found;
            engine.charge(16);
            return Ok(reply);
        }
        let (owner, sender) = (self.owner(gate)?, gate.member().id());
        let request = Request { sender, ..self.request(access, mem::take(values)) };
        let must_be_writable = access == Access::Set && self.handle.kind() == "table";
        let (view, remote) = (Value::from(callee.clone()), self.clone());
        let origin = Origin { sender: owner.id(), is_plumbing: false };
        let purpose = Purpose::Forwarding { reply, origin, access, target: callee.clone(), key: key.clone() };
        Ok(begin_work(engine, purpose, async move |context| {
            if must_be_writable
                && !inquire(&context, sender, move |engine, answers| is_writable(engine, &view, answers))
                    .await?
            {
                return Err(context
                    .with(move |context| read_only(&mut context.engine, Some(&key)))
                    .await?
                    .into());
            }
            let results = context.call_in(Some(owner), request).await.map_err(catchable)?;
            Ok(if access == Access::Pairs { vec![Traversal::of_remote(remote, results)] } else { results })
        }))
    }

    /// Takes the step of a `for` loop over it whose iterator, state and last key are `state`, all of them its
    /// sandbox's values.
    pub fn step(
        &self,
        engine: &mut Engine,
        callee: &HostValue,
        state: &Arc<parking_lot::Mutex<[Value; 3]>>,
        values: &mut Vec<Value>,
    ) -> Result<Reply, Error> {
        let (gate, [iterator, table, key]) = (gate_of(engine), state.lock().clone());
        let is_plain = matches!((&iterator, &table), (Value::Handle(next), Value::Handle(table))
            if *table == self.handle && Library::handle("next").as_ref() == Some(next));
        if is_plain && let Some(pair) = self.glance_at(gate, Access::Next, &key) {
            state.lock()[2] =
                Remote::behind(&pair[0]).map_or_else(|| pair[0].clone(), |key| key.handle.clone().into());
            *values = pair;
            engine.charge(16);
            return Ok(Reply::Pair);
        }
        let (owner, state) = (self.owner(gate)?, state.clone());
        let call = Call::function(&Function(iterator)).arguments([table, key]);
        let request = Request {
            plumbing: 2,
            passage: self.request(Access::Call, Vec::new()).passage,
            is_output: false,
            ..call.0
        };
        let origin = Origin { sender: owner.id(), is_plumbing: false };
        let purpose = Purpose::Forwarding {
            reply: Reply::Pair,
            origin,
            access: Access::Next,
            target: callee.clone(),
            key: Value::Nil,
        };
        Ok(begin_work(engine, purpose, async move |context| {
            let mut pair = context.call_in(Some(owner), request).await.map_err(catchable)?;
            pair.resize(2, Value::Nil);
            state.lock()[2] = pair[0].clone();
            Ok(pair)
        }))
    }
}
