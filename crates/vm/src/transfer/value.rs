//! A value as the host holds it.

use super::Table;

/// A Lua value, copied out of a sandbox or to be copied into one.
///
/// It displays as `print` shows it, except that a table shows its contents. An integer never equals a float.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `nil`
    #[default]
    Nil,
    /// `true` or `false`
    Boolean(bool),
    /// A number of the integer subtype.
    Integer(i64),
    /// A number of the float subtype.
    Float(f64),
    /// Any bytes, which need not be UTF-8.
    String(Vec<u8>),
    /// A table's own contents, without its metatable.
    Table(Table),
    /// `json.null`
    Null,
    /// Stands for something that cannot be copied out of a sandbox. It cannot be passed into one.
    Opaque(Opaque),
}

/// What a [`Value::Opaque`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Opaque {
    /// A function.
    Function,
    /// A coroutine.
    Thread,
    /// A userdata, such as `io.stdout`.
    Userdata,
    /// A table inside itself.
    Cycle,
}

impl Value {
    /// The text of a string that is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    /// The bytes of a string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Value::String(bytes) = self { Some(bytes) } else { None }
    }

    /// The table, if it is one.
    pub fn as_table(&self) -> Option<&Table> {
        if let Value::Table(table) = self { Some(table) } else { None }
    }
}

macro_rules! conversions {
    ($($variant:ident: $($source:ty),+;)+) => {$($(
        impl From<$source> for Value {
            fn from(source: $source) -> Value {
                Value::$variant(source.into())
            }
        }
    )+)+};
}

conversions! {
    Boolean: bool;
    Integer: i32, u32, i64;
    Float: f64;
    String: &str, String, &[u8], Vec<u8>;
    Table: Table;
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Value {
        option.map_or(Value::Nil, Into::into)
    }
}
