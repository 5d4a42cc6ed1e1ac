//! The text by which a script tells a built-in function what to act on.

use moonpen_vm::Value;

use super::{FromValue, Mismatch};

/// Even to check that a huge string is UTF-8 would outlast a deadline.
const LONGEST: usize = 1 << 16;

pub(crate) struct Name(pub String);

impl Name {
    /// The text of a value that can be one.
    pub fn of(value: &Value) -> Option<&str> {
        if is_long(value) { None } else { value.as_str() }
    }
}

fn is_long(value: &Value) -> bool {
    value.as_bytes().is_some_and(|bytes| bytes.len() > LONGEST)
}

impl FromValue for Name {
    fn from_value(value: Value) -> Result<Name, Mismatch> {
        if is_long(&value) {
            return Err(Mismatch::new(format_args!("string is longer than {LONGEST} bytes")));
        }
        String::from_value(value).map(Name)
    }

    fn lua_type() -> String {
        "string".into()
    }
}

impl std::ops::Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
