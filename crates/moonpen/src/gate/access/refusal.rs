//! What a script is told of an access that is refused or fails.

use moonpen_vm::{Engine, Origin, Reply, Value};

use crate::code::ErrorCode;
use crate::convert::Mismatch;
use crate::error::{Cause, Error};
use crate::gate::function::HostFunction;
use crate::gate::{Needs, gate_of};

/// Records a refusal, and passes it on.
#[cold]
pub(in crate::gate) fn refused(engine: &mut Engine, needs: Needs, error: Error) -> Error {
    let line = engine.place();
    gate_of(engine).refuse(&line, needs, &error);
    error
}

/// The same for one that has nothing to do with a capability.
#[cold]
pub(in crate::gate) fn denied(engine: &mut Engine, name: &str, error: Error) -> Error {
    refused(engine, Needs::nothing(name), error)
}

#[cold]
pub(super) fn bad_argument(function: &HostFunction, position: usize, why: &Mismatch) -> Error {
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
pub(in crate::gate) fn shown(engine: &mut Engine, function: &str, cause: Cause) -> Error {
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
pub(in crate::gate) fn reply_with(engine: &mut Engine, error: Error, values: &mut Vec<Value>) -> Reply {
    reply_from(engine, Origin::default(), error, values)
}

/// The same for an error whose value may be another sandbox's.
pub(in crate::gate) fn reply_from(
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
