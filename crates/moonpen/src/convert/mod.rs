//! Between Rust's types and a script's values.

mod collections;
mod deserializer;
mod lists;
mod members;
mod name;
mod references;
mod scalars;
mod serializer;

use std::fmt;

pub use collections::Serde;
pub use lists::{FromValues, IntoValues, Variadic};
pub(crate) use lists::{Sink, Source};
use moonpen_vm::Value;
pub(crate) use name::Name;
pub use references::{Function, TableRef};
pub use scalars::Bytes;

use crate::code::ErrorCode;
use crate::error::Error;
use crate::inert::Brief;

/// A type that a script's value can become: an argument of a host function, or a result of a call.
///
/// Nothing is coerced: a string is no number, and a number no string. A float with a whole value is an integer.
///
/// ```
/// use moonpen::{FromValue, Mismatch, Value};
///
/// struct Percent(u8);
///
/// impl FromValue for Percent {
///     fn from_value(value: Value) -> Result<Percent, Mismatch> {
///         match u8::from_value(value)? {
///             percent @ 0..=100 => Ok(Percent(percent)),
///             _ => Err(Mismatch::new("more than 100%")),
///         }
///     }
/// }
///
/// assert!(moonpen::Sandbox::new().eval::<Percent>("return 120").is_err());
/// ```
pub trait FromValue: Sized {
    /// Whether a table comes as a handle, and not as a copy.
    const KEEPS_TABLES: bool = false;

    /// Takes the value, or says why not.
    fn from_value(value: Value) -> Result<Self, Mismatch>;

    /// The type as LuaLS writes it, for stubs.
    fn lua_type() -> String {
        "any".into()
    }
}

/// A type that can be handed to a script.
///
/// ```
/// use moonpen::{IntoValue, Mismatch, Table, Value};
///
/// struct Point(i64, i64);
///
/// impl IntoValue for Point {
///     fn into_value(self) -> Result<Value, Mismatch> {
///         Ok(Table::new().with("x", self.0).with("y", self.1).into())
///     }
/// }
///
/// let mut sandbox = moonpen::Sandbox::new();
/// sandbox.set_global("origin", Point(3, 4))?;
/// assert_eq!(sandbox.eval::<i64>("return origin.y")?, 4);
/// # Ok::<(), moonpen::Error>(())
/// ```
pub trait IntoValue {
    /// Makes the value, or says why there is none.
    fn into_value(self) -> Result<Value, Mismatch>;

    /// The type as LuaLS writes it, for stubs.
    fn lua_type() -> String {
        "any".into()
    }
}

/// Why a value does not fit a type. For an argument of a host function, the script gets to read it.
///
/// ```
/// let mismatch = moonpen::Mismatch::expected("integer", &"seven".into());
/// assert_eq!(mismatch.to_string(), "integer expected, got string");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch(Box<str>);

impl Mismatch {
    /// One with this reason.
    #[cold]
    pub fn new(reason: impl fmt::Display) -> Mismatch {
        Mismatch(reason.to_string().into())
    }

    /// One for a value of the wrong type.
    #[cold]
    pub fn expected(wanted: &str, got: &Value) -> Mismatch {
        let got = match got {
            Value::Host(value) if value.kind() == "userdata" => value.name(),
            Value::Host(value) if value.kind() == "table" => "view",
            Value::Cycle(_) => "a table inside itself",
            Value::Null => "json.null",
            other => other.type_name(),
        };
        Mismatch::new(format_args!("{wanted} expected, got {got}"))
    }

    /// Says where in a table it is.
    #[cold]
    fn at(self, key: impl fmt::Display) -> Mismatch {
        Mismatch::new(format_args!("{}: {self}", Brief(key)))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0)
    }
}

impl std::error::Error for Mismatch {}

impl From<Mismatch> for Error {
    fn from(mismatch: Mismatch) -> Error {
        Error::new(ErrorCode::InvalidArgument, mismatch.0)
    }
}

impl serde::ser::Error for Mismatch {
    fn custom<T: fmt::Display>(reason: T) -> Mismatch {
        Mismatch::new(reason)
    }
}

impl serde::de::Error for Mismatch {
    fn custom<T: fmt::Display>(reason: T) -> Mismatch {
        Mismatch::new(reason)
    }
}
