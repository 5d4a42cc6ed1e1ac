//! A value as the host holds it.

use super::{Handle, HostValue, Litter, Table};

/// A Lua value, copied out of a sandbox or to be copied into one.
///
/// It displays as `print` shows it, except that a table shows its contents. An integer never equals a float.
///
/// ```
/// # use moonpen_vm as moonpen;
/// use moonpen::Value;
///
/// assert_eq!(Value::from("tea").as_str(), Some("tea"));
/// assert_ne!(Value::from(1), Value::from(1.0));
/// ```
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
    /// Something that stays inside a sandbox: a function, a coroutine, a userdata, or a table that was not copied.
    Handle(Handle),
    /// A host's function, object or shared table.
    Host(HostValue),
    /// An error of the host's making, which a script has caught.
    Error(Box<HostError>),
    /// Stands for a table inside itself: the one that has this value if the number is 0, the one around that if it is
    /// 1, and so on.
    Cycle(usize),
}

/// An error of the host's making. A script can catch it and read it, but not forge it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostError {
    /// Its stable code, such as `CAPABILITY_DENIED`.
    pub code: String,
    /// What went wrong.
    pub message: String,
    /// The budget that a child sandbox used up.
    pub budget: Option<String>,
    /// What would put it right. Scripts do not see this.
    pub help: Option<String>,
}

impl Value {
    /// What `type` says of it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Nil => "nil",
            Value::Boolean(_) => "boolean",
            Value::Integer(_) | Value::Float(_) => "number",
            Value::String(_) => "string",
            Value::Table(_) | Value::Cycle(_) => "table",
            Value::Null | Value::Error(_) => "userdata",
            Value::Handle(handle) => handle.kind(),
            Value::Host(value) => value.kind(),
        }
    }

    /// Whether it counts as true in a condition.
    pub fn is_true(&self) -> bool {
        !matches!(self, Value::Nil | Value::Boolean(false))
    }

    /// Whether it owns nothing.
    #[doc(hidden)]
    #[inline(always)]
    pub fn is_scalar(&self) -> bool {
        matches!(self, Value::Nil | Value::Boolean(_) | Value::Integer(_) | Value::Float(_))
    }

    /// Empties a list, with no call of a destructor for the values that have nothing to free.
    #[doc(hidden)]
    #[inline(always)]
    pub fn clear_all(values: &mut Vec<Value>) {
        while let Some(scalar) = values.pop_if(|value| value.is_scalar()) {
            std::mem::forget(scalar);
        }
        if !values.is_empty() {
            Litter::clear_list(values);
        }
    }

    /// The text of a string that is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    /// The bytes of a string.
    #[inline]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Value::String(bytes) = self { Some(bytes) } else { None }
    }

    /// The table, if it is one.
    #[inline]
    pub fn as_table(&self) -> Option<&Table> {
        if let Value::Table(table) = self { Some(table) } else { None }
    }
}

macro_rules! conversions {
    ($($variant:ident: $($source:ty),+;)+) => {$($(
        impl From<$source> for Value {
            #[inline]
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
    Handle: Handle;
    Host: HostValue;
    Error: HostError;
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Value {
        option.map_or(Value::Nil, Into::into)
    }
}
