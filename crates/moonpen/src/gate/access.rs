//! Admitting and answering what a script does to a proxy.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use moonpen_vm::{Access, Engine, Gateway, HostValue, Keep, Reply, Value};

use super::context::Context;
use super::function::{Failure, HostFunction};
use super::object::Instance;
use super::outer::Outer;
use super::{Needs, gate_of};
use crate::audit::Event;
use crate::code::ErrorCode;
use crate::error::{Cause, Error, panic_message};

pub(super) static GATEWAY: Gateway = Gateway { admit, answer };

impl HostFunction {
    #[inline]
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
) -> Result<Keep, Reply> {
    let admitted = match Outer::of(callee) {
        Outer::Function(function) => admit_call(engine, function),
        Outer::Object(object) => admit_use(engine, object, access),
        Outer::Traversal(_) => Ok(Keep::ALL),
    };
    admitted.map_err(|error| reply_with(engine, error, values))
}

#[inline]
fn admit_call(engine: &mut Engine, function: &HostFunction) -> Result<Keep, Error> {
    let needs = function.needs();
    gate_of(engine).check(needs).map_err(|error| refused(engine, needs, error))?;
    Ok(function.keep)
}

fn admit_use(engine: &mut Engine, object: &Instance, access: Access) -> Result<Keep, Error> {
    object.check_not_revoked().map_err(|error| denied(engine, &object.class.signature.name, error))?;
    match target(object, access, engine.string_argument(2)) {
        // The key stands where the function has the object.
        Target::Property(function) => admit_call(engine, function_of(function)),
        Target::Operator(function) => {
            let keep = admit_call(engine, function_of(function))?;
            Ok(if access.is_binary() { keep } else { Keep((keep.0 as i32 >> 1) as u32) })
        }
        Target::Method(_) | Target::Nothing => Ok(Keep::ALL),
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
        Outer::Function(function) => call(engine, callee, callee, function, values),
        Outer::Object(object) => use_object(engine, callee, object, access, values),
        Outer::Traversal(traversal) => {
            values.clear();
            values.extend(traversal.next().into_iter().flat_map(<[Value; 2]>::from));
            Ok(())
        }
    };
    match result {
        Ok(()) if gate_of(engine).later.is_some() => Reply::Later,
        Ok(()) => Reply::Return,
        Err(error) => reply_with(engine, error, values),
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
            let error =
                Error::new(ErrorCode::AccessDenied, format!("a {class} has no property '{key:.64}' to set"));
            return Err(denied(engine, class, error));
        }
    };
    call(engine, callee, function, function_of(function), values)
}

/// Runs the host's code. `callee` is what the script accessed, and `value` the function that this comes to.
#[inline]
fn call(
    engine: &mut Engine,
    callee: &HostValue,
    value: &HostValue,
    function: &HostFunction,
    values: &mut Vec<Value>,
) -> Result<(), Error> {
    let gate = gate_of(engine);
    let (is_recorded, callbacks) = (gate.audit.is_on(), gate.callbacks);
    if is_recorded || function.signature.scope_argument.is_some() {
        check_scope(engine, function, values)?;
    }
    let mut context = Context { engine: engine.reborrow(), callee, function: value };
    context.confirm_lease(function)?;
    let result = match catch_unwind(AssertUnwindSafe(|| (function.body)(&mut context, values))) {
        Ok(Ok(())) if !is_recorded => return Ok(()),
        Ok(Ok(())) => Ok(()),
        Ok(Err(Failure::Argument(position, why))) => Err(bad_argument(function, position, &why)),
        Ok(Err(Failure::Host(cause))) => Err(shown(engine, value.name(), cause)),
        // It came out of the engine, which may be in any state.
        Err(panic) if gate_of(engine).callbacks != callbacks => resume_unwind(panic),
        Err(panic) => {
            Err(shown(engine, value.name(), format!("it panicked: {}", panic_message(&*panic)).into()))
        }
    };
    let gate = gate_of(engine);
    if result.is_err() {
        (gate.later, gate.pending) = (None, None);
    }
    if is_recorded && gate.later.is_none() {
        record(
            engine,
            Event::Result { function: value.name(), result: result.as_ref().map(|()| &values[..]) },
        );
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
        gate_of(engine).check_grant(needs).map_err(|error| refused(engine, needs, error))?;
    }
    if gate_of(engine).audit.is_on() {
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
    values.clear();
    if error.code().stops() {
        gate_of(engine).stop.get_or_insert(error);
        return Reply::Stop;
    }
    values.push(match (error.code(), error.value()) {
        (ErrorCode::RuntimeError, Some(Value::Handle(handle))) if !engine.owns(handle) => {
            error.message().into()
        }
        (ErrorCode::RuntimeError, Some(value)) => value.clone(),
        (ErrorCode::RuntimeError, None) => error.message().into(),
        _ => error.for_script().into(),
    });
    Reply::Raise
}
