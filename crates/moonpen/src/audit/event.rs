//! What the gate tells the recorder. It is all borrowed, and none of it is redacted yet.

use moonpen_vm::Value;

use crate::error::Error;

/// The line of a script that is running.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place<'a> {
    /// The chunk's name as the compiler has it, with its `@` or `=`.
    pub chunk: &'a [u8],
    /// The line, from 1.
    pub line: u32,
}

/// One thing that happened at the gate.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event<'a> {
    /// A read of a host's object or view, or of a global if there is no target.
    Get { target: Option<&'a Value>, key: &'a Value, value: &'a Value },
    /// A write to the same.
    Set { target: Option<&'a Value>, key: &'a Value, value: &'a Value },
    /// A call that was admitted. `parameters` names its arguments, as far as they have names.
    Call {
        function: &'a str,
        capability: Option<&'a str>,
        scope: Option<&'a str>,
        parameters: &'a [&'a str],
        arguments: &'a [Value],
    },
    /// How that call ended.
    Result { function: &'a str, result: Result<&'a [Value], &'a Error> },
    /// A rule decided for a value. `action` is its name in the manual, such as `block`.
    Rule { rule: u64, action: &'a str, value: &'a Value },
    /// A capability check, a budget, a lease or a rule refused. `function` may also be the key that was refused.
    Denial { function: &'a str, capability: Option<&'a str>, scope: Option<&'a str>, error: &'a Error },
}
