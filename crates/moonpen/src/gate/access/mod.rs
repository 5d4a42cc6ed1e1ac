//! Admitting and answering what a script does to a proxy.

mod in_place;
mod members;
mod recording;
mod refusal;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub(super) use in_place::body_in_place;
use members::{admit_use, use_object};
use moonpen_vm::{Access, Engine, Gateway, HostValue, Keep, Passage, Reply, Value};
use recording::answer_on_record;
pub(super) use recording::{record, record_outcome};
use refusal::bad_argument;
pub(super) use refusal::{denied, refused, reply_from, reply_with, shown};

use super::context::Context;
use super::function::{Answered, Failure, HostFunction};
use super::outer::Outer;
use super::screen::{passes, peek, peek_ahead, screen};
use super::{Needs, environment, family, gate_of, views};
use crate::audit::Event;
use crate::error::{Error, panicked};

pub(super) static GATEWAY: Gateway =
    Gateway { admit, answer, admit_and_answer, screen, passes, peek, peek_ahead };

impl HostFunction {
    #[inline(always)]
    pub(super) fn needs(&self) -> Needs<'_> {
        let signature = &self.signature;
        let (capability, lease) = (signature.capability.as_deref(), signature.lease.as_deref());
        Needs { function: &signature.name, capability, scope: None, actions: signature.actions, lease }
    }
}

fn admit(
    engine: &mut Engine,
    callee: &HostValue,
    access: Access,
    values: &mut Vec<Value>,
) -> Result<Passage, Reply> {
    let admitted = match Outer::of(callee) {
        Outer::Function(function) => admit_call(engine, function),
        _ => admit_otherwise(engine, callee, access),
    };
    admitted.map_err(|error| reply_with(engine, error, values))
}

#[inline(always)]
fn admit_call(engine: &mut Engine, function: &HostFunction) -> Result<Passage, Error> {
    gate_of(engine)
        .check(function.key, || function.needs())
        .map_err(|error| refused(engine, function.needs(), error))?;
    Ok(if function.is_control { family::DOWNWARDS } else { function.keep.into() })
}

#[inline(never)]
fn admit_otherwise(engine: &mut Engine, callee: &HostValue, access: Access) -> Result<Passage, Error> {
    match Outer::of(callee) {
        Outer::Function(function) => admit_call(engine, function),
        Outer::Object(object) => admit_use(engine, object, access),
        Outer::Remote(remote) => Ok(remote.passage()),
        Outer::Shared(_) if access == Access::Set => Ok(Keep::NONE.into()),
        Outer::Keeper(owner) => {
            let name = engine.string_argument(2).map(<[u8]>::to_vec);
            let Some(function) = environment::accessor(gate_of(engine), owner, access, name.as_deref())
            else {
                return Ok(Keep::ALL.into());
            };
            // The name comes before the function's own argument.
            admit_otherwise(engine, &function, Access::Call)
                .map(|own| Passage { keep: Keep(own.keep.0 << 1), ..own })
        }
        Outer::Shared(_) | Outer::Traversal(_) | Outer::Child(_) => Ok(Keep::ALL.into()),
    }
}

fn function_of(value: &HostValue) -> &HostFunction {
    Outer::of(value).as_function().expect("a class's members are functions")
}

fn answer(engine: &mut Engine, callee: &HostValue, access: Access, values: &mut Vec<Value>) -> Reply {
    let result = match Outer::of(callee) {
        Outer::Function(function) => call(engine, callee, callee, function, values).map(|()| Reply::Return),
        _ if gate_of(engine).is_recording() => answer_on_record(engine, callee, access, values),
        _ => answer_otherwise(engine, callee, callee, access, values),
    };
    reply_for(engine, result, values)
}

fn admit_and_answer(
    engine: &mut Engine,
    callee: &HostValue,
    access: Access,
    values: &mut Vec<Value>,
) -> Reply {
    let Outer::Function(function) = Outer::of(callee) else {
        return admit(engine, callee, access, values)
            .err()
            .unwrap_or_else(|| answer(engine, callee, access, values));
    };
    let result = match admit_call(engine, function) {
        Ok(_) => call(engine, callee, callee, function, values).map(|()| Reply::Return),
        Err(error) => Err(error),
    };
    reply_for(engine, result, values)
}

#[inline(always)]
fn reply_for(engine: &mut Engine, result: Result<Reply, Error>, values: &mut Vec<Value>) -> Reply {
    match result {
        Ok(_) if gate_of(engine).later.is_some() => Reply::Later,
        Ok(reply) => reply,
        Err(error) => reply_with(engine, error, values),
    }
}

/// `callee` is what the script accessed, and `value` what this has come to.
#[inline(never)]
fn answer_otherwise(
    engine: &mut Engine,
    callee: &HostValue,
    value: &HostValue,
    access: Access,
    values: &mut Vec<Value>,
) -> Result<Reply, Error> {
    match Outer::of(value) {
        Outer::Function(function) => call(engine, callee, value, function, values)?,
        Outer::Object(object) => use_object(engine, callee, object, access, values)?,
        Outer::Keeper(owner) => match environment::accessor(
            gate_of(engine),
            owner,
            access,
            values.first().and_then(Value::as_bytes),
        ) {
            Some(function) => {
                values.remove(0);
                return answer_otherwise(engine, callee, &function, Access::Call, values);
            }
            None => return environment::answer(engine, value, owner, access, values),
        },
        Outer::Shared(_) => return views::answer(engine, value, access, values),
        Outer::Traversal(traversal) => return traversal.step(engine, value, values),
        Outer::Remote(remote) => return remote.answer(engine, value, access, values),
        Outer::Child(member) => return Ok(family::control(engine, member, access, values)),
    }
    Ok(Reply::Return)
}

/// Runs the host's code. `callee` is what the script accessed, and `value` the function that this comes to.
#[inline(always)]
fn call(
    engine: &mut Engine,
    callee: &HostValue,
    value: &HostValue,
    function: &HostFunction,
    values: &mut Vec<Value>,
) -> Result<(), Error> {
    let is_recorded = gate_of(engine).is_recording();
    if is_recorded || function.signature.scope_argument.is_some() {
        check_scope(engine, function, values)?;
    }
    let mut context = Context { engine: engine.reborrow(), callee, function: value, has_deferred: false };
    context.confirm_lease(function)?;
    run(&mut context, values, is_recorded, &function.body)
}

#[inline(always)]
fn run(
    context: &mut Context,
    values: &mut Vec<Value>,
    is_recorded: bool,
    body: impl FnOnce(&mut Context, &mut Vec<Value>) -> Answered,
) -> Result<(), Error> {
    let callbacks = context.engine.callbacks();
    match catch_unwind(AssertUnwindSafe(|| body(context, values))) {
        // Forgetting what owns nothing spares a call of its destructor.
        done @ Ok(Ok(())) if !is_recorded => {
            std::mem::forget(done);
            Ok(())
        }
        // It came out of the engine, which may be in any state.
        Err(panic) if context.engine.callbacks() != callbacks => resume_unwind(panic),
        ended => conclude(&mut context.engine.reborrow(), context.function, ended, values, is_recorded),
    }
}

/// Sees to a call that has failed or is on record.
#[cold]
fn conclude(
    engine: &mut Engine,
    value: &HostValue,
    ended: std::thread::Result<Answered>,
    values: &[Value],
    is_recorded: bool,
) -> Result<(), Error> {
    let result = match ended.map(|answered| answered.map_err(|failure| *failure)) {
        Ok(Ok(())) => Ok(()),
        Ok(Err(Failure::Argument(position, why))) => Err(bad_argument(function_of(value), position, &why)),
        Ok(Err(Failure::Host(cause))) => Err(shown(engine, value.name(), cause)),
        Err(panic) => Err(shown(engine, value.name(), panicked(&*panic))),
    };
    let gate = gate_of(engine);
    if result.is_err() {
        (gate.later, gate.pending) = (None, None);
    }
    if is_recorded && gate.later.is_none() {
        record(engine, Event::Result { function: value.name(), result: result.as_ref().map(|()| values) });
    }
    result
}

/// Checks the argument that is a scope, if there is one, and records the call.
#[inline(never)]
fn check_scope(engine: &mut Engine, function: &HostFunction, values: &[Value]) -> Result<(), Error> {
    let mut needs = function.needs();
    if let Some(position) = function.signature.scope_argument.map(|position| position + function.receivers())
    {
        let scope = values.get(position).unwrap_or(&Value::Nil);
        let mismatch = || bad_argument(function, position, &crate::Mismatch::expected("UTF-8 string", scope));
        needs.scope = Some(scope.as_str().ok_or_else(mismatch)?);
        gate_of(engine).check_grant(None, || needs).map_err(|error| refused(engine, needs, error))?;
    }
    if gate_of(engine).is_recording() {
        let names = function.signature.parameters.iter().map(|parameter| &*parameter.name);
        let parameters = &Vec::from_iter(std::iter::repeat_n("self", function.receivers()).chain(names));
        let Needs { function, capability, scope, .. } = needs;
        record(engine, Event::Call { function, capability, scope, parameters, arguments: values });
    }
    Ok(())
}
