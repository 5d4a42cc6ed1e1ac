//! Typed holds on what stays inside a sandbox.

use moonpen_vm::{Handle, Library, Value};

use super::scalars::both_ways;
use super::{FromValue, IntoValue, Mismatch};

/// A function of a script's, for the host to call later. It keeps the function alive. Cloning it is cheap.
///
/// It is good in the sandbox that it came from, and if that becomes a template, in each fork. Anywhere else it gives
/// `INVALID_ARGUMENT`.
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// let double: moonpen::Function = sandbox.eval("return function(n) return 2 * n end")?;
/// assert_eq!(sandbox.invoke::<i64>(&double, 21)?, 42);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Function(pub(crate) Value);

impl Function {
    /// The standard function with a name such as `string.rep`. It is good in any sandbox, whatever its library.
    pub fn builtin(name: &str) -> Option<Function> {
        Library::handle(name).map(|handle| Function(handle.into()))
    }
}

/// A table of a script's, for the host to read and write in place. It is held as a [`Function`] is.
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// let settings: moonpen::TableRef = sandbox.eval("settings = { volume = 3 } return settings")?;
/// sandbox.set(&settings, "volume", 11)?;
/// assert_eq!(sandbox.eval::<i64>("return settings.volume")?, 11);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct TableRef(pub(crate) Value);

impl TableRef {
    /// The table of globals, in whichever sandbox it is used.
    pub fn globals() -> TableRef {
        TableRef(Handle::starting_table("").into())
    }
}

both_ways!(
    Function,
    "function",
    |value| if value.type_name() == "function" {
        Ok(Function(value))
    } else {
        Err(Mismatch::expected("function", &value))
    },
    |own| Ok(own.0)
);

impl FromValue for TableRef {
    const KEEPS_TABLES: bool = true;

    fn from_value(value: Value) -> Result<TableRef, Mismatch> {
        match value {
            Value::Handle(_) | Value::Host(_) if value.type_name() == "table" => Ok(TableRef(value)),
            Value::Table(_) => Err(Mismatch::new("a table inside another is copied, and cannot be held")),
            _ => Err(Mismatch::expected("table", &value)),
        }
    }

    fn lua_type() -> String {
        "table".into()
    }
}

impl IntoValue for TableRef {
    fn into_value(self) -> Result<Value, Mismatch> {
        Ok(self.0)
    }

    fn lua_type() -> String {
        "table".into()
    }
}

impl From<Function> for Value {
    fn from(function: Function) -> Value {
        function.0
    }
}

impl From<TableRef> for Value {
    fn from(table: TableRef) -> Value {
        table.0
    }
}
