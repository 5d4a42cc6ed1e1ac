//! Which member or operator of an object's class an access comes to.

use moonpen_vm::{Access, Engine, HostValue, Keep, Passage, Value};

use super::refusal::denied;
use super::{admit_call, call, function_of};
use crate::code::ErrorCode;
use crate::error::Error;
use crate::gate::object::Instance;
use crate::inert::Brief;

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

#[inline]
pub(super) fn admit_use(engine: &mut Engine, object: &Instance, access: Access) -> Result<Passage, Error> {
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

#[inline]
pub(super) fn use_object(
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
