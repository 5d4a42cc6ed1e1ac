//! A call with more to it than a program and arguments.

use moonpen_vm::{Chunk, Global, Request, Value};

use crate::code::ErrorCode;
use crate::error::Error;
use crate::program::Program;
use crate::source::{Source, without_mark};

/// What to run, with its arguments and globals. All of it is done under one set of budgets.
///
/// ```
/// use moonpen::{Call, Sandbox, Source};
///
/// let source = Source::new("total.lua", "return price * ...")?;
/// let mut sandbox = Sandbox::new();
/// sandbox.start_call(Call::source(source).global("price", 14).arguments([3]));
/// assert_eq!(sandbox.finish()?, [42.into()]);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Call(pub(crate) Request);

impl Call {
    /// A call of a compiled program.
    pub fn program(program: &Program) -> Call {
        Call::new(Chunk::Compiled(program.0.clone()))
    }

    /// A call that first compiles its script, at the sandbox's expense.
    pub fn source(source: Source) -> Call {
        Call::new(Chunk::Source { name: source.name, text: source.text })
    }

    fn new(chunk: Chunk) -> Call {
        Call(Request { globals: Vec::new(), chunk, arguments: Vec::new(), finalizes: false })
    }

    /// Adds arguments, which the script gets as `...`.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<Value>>) -> Call {
        self.0.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets a global before the script runs, whatever metatable the globals have. It stays for later calls.
    pub fn global(mut self, name: &str, value: impl Into<Value>) -> Call {
        self.0.globals.push(Global { name: name.into(), value: value.into(), is_json: false });
        self
    }

    /// Sets a global to what `json.decode` makes of a text, whether or not the sandbox's library has `json`. A byte
    /// order mark is skipped. UTF-16 is `INVALID_ARGUMENT` at once, and any other bad JSON when the call runs.
    pub fn json_global(mut self, name: &str, json: impl Into<Vec<u8>>) -> Result<Call, Error> {
        let mut json = json.into();
        let text = without_mark(&json).map_err(|reason| Error::new(ErrorCode::InvalidArgument, reason))?;
        json.drain(..json.len() - text.len());
        self.0.globals.push(Global { name: name.into(), value: json.into(), is_json: true });
        Ok(self)
    }

    /// Runs every pending `__gc` once the script has returned or raised an error, as closing a Lua state does. It is
    /// meant for a sandbox's last call, since objects that are still in use are finalized too.
    pub fn then_finalize(mut self) -> Call {
        self.0.finalizes = true;
        self
    }
}
