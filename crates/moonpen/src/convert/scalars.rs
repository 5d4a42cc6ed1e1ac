//! Numbers, booleans, strings, options, and `Value` itself.

use std::ops::Deref;

use moonpen_compiler::Number;
use moonpen_vm::{Table, Value};

use super::{FromValue, IntoValue, Mismatch};

/// Gives a type both traits: `$from` makes it of a `Value`, and `$into` does the reverse.
macro_rules! both_ways {
    ($type:ty, $name:expr, |$value:ident| $from:expr, |$own:ident| $into:expr) => {
        impl FromValue for $type {
            #[inline]
            fn from_value($value: Value) -> Result<$type, Mismatch> {
                $from
            }

            fn lua_type() -> String {
                $name.into()
            }
        }

        impl IntoValue for $type {
            #[inline]
            fn into_value(self) -> Result<Value, Mismatch> {
                let $own = self;
                $into
            }

            fn lua_type() -> String {
                $name.into()
            }
        }
    };
}
pub(super) use both_ways;

#[inline(always)]
fn integer(value: Value) -> Result<i64, Mismatch> {
    let Value::Integer(integer) = value else { return converted(value) };
    // It owns nothing, so dropping it would be a call in vain.
    std::mem::forget(value);
    Ok(integer)
}

#[cold]
fn converted(value: Value) -> Result<i64, Mismatch> {
    match value {
        Value::Float(float) => Number::Float(float)
            .to_integer()
            .ok_or_else(|| Mismatch::new("number has no integer representation")),
        other => Err(Mismatch::expected("integer", &other)),
    }
}

macro_rules! integers {
    ($($type:ty)+) => {$(
        both_ways!(
            $type,
            "integer",
            |value| integer(value).and_then(|integer| <$type>::try_from(integer).map_err(|_| {
                Mismatch::new(format_args!("{integer} is not between {} and {}", <$type>::MIN, <$type>::MAX))
            })),
            |own| i64::try_from(own)
                .map(Value::Integer)
                .map_err(|_| Mismatch::new(format_args!("{own} does not fit in a Lua integer")))
        );
    )+};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

both_ways!(
    f64,
    "number",
    |value| match value {
        Value::Float(float) => Ok(float),
        Value::Integer(integer) => Ok(integer as f64),
        other => Err(Mismatch::expected("number", &other)),
    },
    |own| Ok(own.into())
);
both_ways!(f32, "number", |value| f64::from_value(value).map(|float| float as f32), |own| Ok(
    f64::from(own).into()
));
both_ways!(
    bool,
    "boolean",
    |value| if let Value::Boolean(truth) = value {
        Ok(truth)
    } else {
        Err(Mismatch::expected("boolean", &value))
    },
    |own| Ok(own.into())
);
both_ways!(
    Bytes,
    "string",
    |value| if let Value::String(bytes) = value {
        Ok(Bytes(bytes))
    } else {
        Err(Mismatch::expected("string", &value))
    },
    |own| Ok(own.0.into())
);
both_ways!(
    String,
    "string",
    |value| String::from_utf8(Bytes::from_value(value)?.0).map_err(|_| Mismatch::new("string is not UTF-8")),
    |own| Ok(own.into())
);
both_ways!(
    Table,
    "table",
    |value| if let Value::Table(table) = value {
        Ok(table)
    } else {
        Err(Mismatch::expected("table", &value))
    },
    |own| Ok(own.into())
);
both_ways!(Value, "any", |value| Ok(value), |own| Ok(own));

/// A Lua string, which need not be UTF-8. A `Vec<u8>` is a list of numbers.
///
/// ```
/// let moonpen::Bytes(bytes) = moonpen::Sandbox::new().eval(r"return '\xff\0'")?;
/// assert_eq!(bytes, [255, 0]);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub Vec<u8>);

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl IntoValue for &str {
    #[inline]
    fn into_value(self) -> Result<Value, Mismatch> {
        Ok(self.into())
    }

    fn lua_type() -> String {
        "string".into()
    }
}

impl<T: IntoValue + Clone> IntoValue for &T {
    #[inline]
    fn into_value(self) -> Result<Value, Mismatch> {
        self.clone().into_value()
    }

    fn lua_type() -> String {
        T::lua_type()
    }
}

/// Both nil and `json.null` are `None`.
impl<T: FromValue> FromValue for Option<T> {
    const KEEPS_TABLES: bool = T::KEEPS_TABLES;

    #[inline]
    fn from_value(value: Value) -> Result<Option<T>, Mismatch> {
        if matches!(value, Value::Nil | Value::Null) { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn lua_type() -> String {
        T::lua_type() + "?"
    }
}

impl<T: IntoValue> IntoValue for Option<T> {
    #[inline]
    fn into_value(self) -> Result<Value, Mismatch> {
        self.map_or(Ok(Value::Nil), T::into_value)
    }

    fn lua_type() -> String {
        T::lua_type() + "?"
    }
}
