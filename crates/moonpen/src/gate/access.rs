//! Admitting and answering what a script does to a proxy.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use moonpen_vm::{Access, Engine, Gateway, HostValue, Keep, Origin, Passage, Reply, Value};

use super::context::Context;
use super::function::{Answered, Body, Failure, HostFunction};
use super::object::Instance;
use super::outer::Outer;
use super::screen::{passes, peek, peek_ahead, screen};
use super::{Needs, environment, family, gate_of, views};
use crate::audit::Event;
use crate::code::ErrorCode;
use crate::error::{Cause, Error, panicked};
use crate::inert::Brief;

pub(super) static GATEWAY: Gateway =
    Gateway { admit, answer, admit_and_answer, call_in_place, screen, passes, peek, peek_ahead };

impl HostFunction {
    #[inline(always)]
    pub(super) fn needs(&self) -> Needs<'_> {
        let signature = &self.signature;
        let (capability, lease) = (signature.capability.as_deref(), signature.lease.as_deref());
        Needs { function: &signature.name, capability, scope: None, actions: signature.actions, lease }
    }
}

/// What an access of an object comes to.
enum Target<'a> {
    /// A call of a getter or a setter, which does not get the key.
    Property(&'a HostValue),
    Operator(&'a HostValue),
    /// Reading a method.
    Method(&'a HostValue),
    Nothing,
}

#[inline]
fn target<'a>(object: &'a Instance, access: Access, key: Option<&[u8]>) -> Target<'a> {
    let member = key.filter(|_| matches!(access, Access::Get | Access::Set));
    match (member.and_then(|key| object.class.members.get(key)), access) {
        (Some(member), Access::Get) => {
            member.method.as_ref().map(Target::Method).or(member.getter.as_ref().map(Target::Property))
        }
        (Some(member), _) => member.setter.as_ref().map(Target::Property),
        (None, _) => object.class.operator(access).map(Target::Operator),
    }
    .unwrap_or(Target::Nothing)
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

fn admit_use(engine: &mut Engine, object: &Instance, access: Access) -> Result<Passage, Error> {
    object.check_not_revoked().map_err(|error| denied(engine, &object.class.signature.name, error))?;
    match target(object, access, engine.string_argument(2)) {
        // The key stands where the function has the object.
        Target::Property(function) => admit_call(engine, function_of(function)),
        Target::Operator(function) => {
            let keep = admit_call(engine, function_of(function))?.keep;
            Ok(if access.is_binary() { keep } else { Keep((keep.0 as i32 >> 1) as u32) }.into())
        }
        Target::Method(_) | Target::Nothing => Ok(Keep::ALL.into()),
    }
}

fn function_of(value: &HostValue) -> &HostFunction {
    Outer::of(value).as_function().expect("a class's members are functions")
}

/// Records a refusal, and passes it on.
#[cold]
pub(super) fn refused(engine: &mut Engine, needs: Needs, error: Error) -> Error {
    let line = engine.place();
    gate_of(engine).refuse(&line, needs, &error);
    error
}

/// The same for one that has nothing to do with a capability.
#[cold]
pub(super) fn denied(engine: &mut Engine, name: &str, error: Error) -> Error {
    refused(engine, Needs { function: name, capability: None, scope: None, actions: 0, lease: None }, error)
}

#[cold]
pub(super) fn record(engine: &mut Engine, event: Event) {
    let line = engine.place();
    gate_of(engine).record(&line, event);
    // Describing values is work that a script can ask for without end.
    engine.hurry(64);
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

fn call_in_place(engine: &mut Engine, callee: &HostValue, rest: &mut Vec<Value>) -> Option<Reply> {
    let (function, gate) = (Outer::of(callee).as_function()?, gate_of(engine));
    let body = function.body_in_place.as_ref().filter(|_| !gate.is_recording())?;
    let callbacks = gate.callbacks;
    let result = match gate.check(function.key, || function.needs()) {
        Ok(()) => {
            let mut context =
                Context { engine: engine.reborrow(), callee, function: callee, has_deferred: false };
            run(&mut context, body, rest, callbacks, false)
                .map(|()| if context.has_deferred { Reply::Later } else { Reply::Return })
        }
        Err(error) => Err(refused(engine, function.needs(), error)),
    };
    Some(result.unwrap_or_else(|error| reply_with(engine, error, rest)))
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

#[cold]
fn answer_on_record(
    engine: &mut Engine,
    callee: &HostValue,
    access: Access,
    values: &mut Vec<Value>,
) -> Result<Reply, Error> {
    let (outer, own) = (Outer::of(callee), Value::from(callee.clone()));
    let key =
        values.first().filter(|_| matches!(access, Access::Get | Access::Set)).cloned().unwrap_or_default();
    if access == Access::Set {
        let target = (!matches!(outer, Outer::Keeper(_))).then_some(&own);
        record(engine, Event::Set { target, key: &key, value: values.get(1).unwrap_or(&Value::Nil) });
    } else if matches!(outer, Outer::Remote(_))
        && !matches!(access, Access::Get | Access::Next | Access::Pairs)
    {
        let function = if access == Access::Call { callee.name() } else { access.metamethod() };
        record(
            engine,
            Event::Call { function, capability: None, scope: None, parameters: &[], arguments: values },
        );
    }
    let reply = answer_otherwise(engine, callee, callee, access, values)?;
    if gate_of(engine).later.is_none() {
        record_outcome(engine, callee, (access, reply), &key, Ok(values));
    }
    Ok(reply)
}

/// Records what an access of an object or a view gave.
pub(super) fn record_outcome(
    engine: &mut Engine,
    callee: &HostValue,
    (access, reply): (Access, Reply),
    key: &Value,
    result: Result<&[Value], &Error>,
) {
    let (outer, own) = (Outer::of(callee), Value::from(callee.clone()));
    let target = (!matches!(outer, Outer::Keeper(_))).then_some(&own);
    match (access, reply, result) {
        (_, Reply::Pair, Ok([key, value])) if *key != Value::Nil => {
            record(engine, Event::Get { target, key, value })
        }
        (Access::Get, _, Ok(values)) => {
            record(engine, Event::Get { target, key, value: values.first().unwrap_or(&Value::Nil) })
        }
        // This tells whose the iterator is, which is the target of the gets that follow.
        (Access::Pairs, _, Ok([value, ..])) => {
            record(engine, Event::Get { target, key: &access.metamethod().into(), value })
        }
        (Access::Get | Access::Set | Access::Pairs, ..) | (_, Reply::Pair, _) => {}
        _ if matches!(outer, Outer::Remote(_)) => {
            let function = if access == Access::Call { callee.name() } else { access.metamethod() };
            record(engine, Event::Result { function, result });
        }
        _ => {}
    }
}

fn use_object(
    engine: &mut Engine,
    callee: &HostValue,
    object: &Instance,
    access: Access,
    values: &mut Vec<Value>,
) -> Result<(), Error> {
    let this = || Value::from(callee.clone());
    let function = match target(object, access, values.first().and_then(Value::as_bytes)) {
        Target::Property(function) => {
            values[0] = this();
            function
        }
        Target::Operator(function) => {
            values.splice(..0, (!access.is_binary()).then(this));
            function
        }
        Target::Method(method) => {
            values.clear();
            values.push(method.clone().into());
            return Ok(());
        }
        Target::Nothing if access == Access::Get => {
            values.clear();
            return Ok(());
        }
        Target::Nothing => {
            let (class, key) = (&object.class.signature.name, values.first().unwrap_or(&Value::Nil));
            let error = Error::new(
                ErrorCode::AccessDenied,
                format!("a {class} has no property '{}' to set", Brief(key)),
            );
            return Err(denied(engine, class, error));
        }
    };
    call(engine, callee, function, function_of(function), values)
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
    let gate = gate_of(engine);
    let (is_recorded, callbacks) = (gate.is_recording(), gate.callbacks);
    if is_recorded || function.signature.scope_argument.is_some() {
        check_scope(engine, function, values)?;
    }
    let mut context = Context { engine: engine.reborrow(), callee, function: value, has_deferred: false };
    context.confirm_lease(function)?;
    run(&mut context, &function.body, values, callbacks, is_recorded)
}

/// `callbacks` is how deeply those were nested before.
#[inline(always)]
fn run(
    context: &mut Context,
    body: &Body,
    values: &mut Vec<Value>,
    callbacks: u8,
    is_recorded: bool,
) -> Result<(), Error> {
    match catch_unwind(AssertUnwindSafe(|| body(context, values))) {
        // Forgetting what owns nothing spares a call of its destructor.
        done @ Ok(Ok(())) if !is_recorded => {
            std::mem::forget(done);
            Ok(())
        }
        // It came out of the engine, which may be in any state.
        Err(panic) if context.gate().callbacks != callbacks => resume_unwind(panic),
        ended => conclude(&mut context.engine, context.function, ended, values, is_recorded),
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
        gate_of(engine).check_grant(|| needs).map_err(|error| refused(engine, needs, error))?;
    }
    if gate_of(engine).is_recording() {
        let names = function.signature.parameters.iter().map(|parameter| &*parameter.name);
        let parameters = &Vec::from_iter(std::iter::repeat_n("self", function.receivers()).chain(names));
        let Needs { function, capability, scope, .. } = needs;
        record(engine, Event::Call { function, capability, scope, parameters, arguments: values });
    }
    Ok(())
}

#[cold]
fn bad_argument(function: &HostFunction, position: usize, why: &crate::Mismatch) -> Error {
    let name = &function.signature.name;
    let message = match position.checked_sub(function.receivers()) {
        None => format!("calling '{name}' on bad self ({why}); a method is called as object:{name}(...)"),
        Some(position) => {
            let parameter = function.signature.parameters.get(position).map(|parameter| &*parameter.name);
            let is_named = |own: &&str| *own != "..." && *own != format!("arg{}", position + 1);
            let parameter = parameter.filter(is_named).map(|own| format!(" '{own}'")).unwrap_or_default();
            format!("bad argument #{}{parameter} to '{name}' ({why})", position + 1)
        }
    };
    Error::new(ErrorCode::InvalidArgument, message)
}

/// What a script may know of a host function's failure.
#[cold]
pub(super) fn shown(engine: &mut Engine, function: &str, cause: Cause) -> Error {
    cause.downcast().map_or_else(
        |cause| {
            let message = format!("the host's function '{function}' failed");
            gate_of(engine).hidden = Some(Box::new((message.clone(), cause)));
            Error::new(ErrorCode::HostError, message)
        },
        |error| *error,
    )
}

/// Raises an error in the script, or stops the run with it.
#[cold]
pub(super) fn reply_with(engine: &mut Engine, error: Error, values: &mut Vec<Value>) -> Reply {
    reply_from(engine, Origin::default(), error, values)
}

/// The same for an error whose value may be another sandbox's.
pub(super) fn reply_from(
    engine: &mut Engine,
    origin: Origin,
    error: Error,
    values: &mut Vec<Value>,
) -> Reply {
    values.clear();
    if error.code().stops() {
        gate_of(engine).stop.get_or_insert(error);
        return Reply::Stop;
    }
    values.push(match (error.code(), error.value()) {
        (ErrorCode::RuntimeError, Some(Value::Handle(handle)))
            if origin.sender == 0 && !engine.owns(handle) =>
        {
            error.message().into()
        }
        (ErrorCode::RuntimeError, Some(value)) => value.clone(),
        (ErrorCode::RuntimeError, None) => error.message().into(),
        _ => error.for_script().into(),
    });
    Reply::Raise
}
