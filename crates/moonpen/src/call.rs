//! A call with more to it than a program and arguments.

use moonpen_vm::{Access, Chunk, Global, Operation, Request, Target, Value};

use crate::code::ErrorCode;
use crate::convert::{FromValues, Function, IntoValues, Mismatch, TableRef};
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

    /// A call of a function that the host holds.
    #[inline]
    pub fn function(function: &Function) -> Call {
        Call(Request::new(Target::Call(function.0.clone())))
    }

    /// Gives `table[key]`, with metamethods.
    pub fn get(table: &TableRef, key: impl Into<Value>) -> Call {
        Call::access(Access::Get).arguments([table.0.clone(), key.into()])
    }

    /// Does `table[key] = value`, with metamethods.
    pub fn set(table: &TableRef, key: impl Into<Value>, value: impl Into<Value>) -> Call {
        Call::access(Access::Set).arguments([table.0.clone(), key.into(), value.into()])
    }

    /// Gives `#table`, with metamethods.
    pub fn length(table: &TableRef) -> Call {
        Call::access(Access::Length).arguments([table.0.clone()])
    }

    /// Gives the table itself, which leaves the sandbox as a copy.
    pub fn copy(table: &TableRef) -> Call {
        Call::nothing().arguments([table.0.clone()])
    }

    /// Does what the language does to its arguments.
    pub(crate) fn access(access: Access) -> Call {
        // What is accessed does not enter, and neither does a key that is only looked up.
        let plumbing = if matches!(access, Access::Get | Access::Next) {
            3
        } else {
            1 + usize::from(!access.is_binary())
        };
        Call(Request { plumbing, ..Request::new(Target::Call(Operation::ACCESS.into())) })
            .arguments([access as i64])
    }

    /// Gives its arguments back, and runs no code. With [`Call::global`], it only sets globals.
    pub fn nothing() -> Call {
        Call(Request::new(Target::Call(Operation::IDENTITY.into())))
    }

    fn new(chunk: Chunk) -> Call {
        Call(Request::new(Target::Run(chunk)))
    }

    /// Has the tables among the results that `R` takes as a [`TableRef`] come as handles, and not as copies.
    #[inline]
    pub fn returning<R: FromValues>(mut self) -> Call {
        self.0.passage = R::KEEP.into();
        self
    }

    /// A callback's results go to a host function, and so are no output.
    pub(crate) fn for_callback<R: FromValues>(self) -> Request {
        Request { is_output: false, finalizes: false, ..self.returning::<R>().0 }
    }

    pub(crate) fn without_running(mut self) -> Call {
        if let Target::Run(chunk) = self.0.target {
            self.0.target = Target::Load(chunk);
        }
        self
    }

    /// Adds arguments of any types that can be handed to a script.
    #[inline]
    pub fn with(mut self, arguments: impl IntoValues) -> Result<Call, Error> {
        arguments.into_values(&mut self.0.arguments)?;
        Ok(self)
    }

    /// Adds arguments, which the script gets as `...`.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<Value>>) -> Call {
        self.0.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets a global before the script runs, whatever metatable the globals have. It stays for later calls.
    pub fn global(mut self, name: &str, value: impl Into<Value>) -> Call {
        self.0.globals.push(Global {
            owner: String::new(),
            name: name.into(),
            value: value.into(),
            is_json: false,
        });
        self
    }

    /// Sets a global to what `json.decode` makes of a text, whether or not the sandbox's library has `json`. A byte
    /// order mark is skipped. UTF-16 is `INVALID_ARGUMENT` at once, and any other bad JSON when the call runs.
    pub fn json_global(mut self, name: &str, json: impl Into<Vec<u8>>) -> Result<Call, Error> {
        let mut json = json.into();
        let text = without_mark(&json).map_err(|reason| Error::new(ErrorCode::InvalidArgument, reason))?;
        json.drain(..json.len() - text.len());
        self.0.globals.push(Global {
            owner: String::new(),
            name: name.into(),
            value: json.into(),
            is_json: true,
        });
        Ok(self)
    }

    /// Runs every pending `__gc` once the script has returned or raised an error, as closing a Lua state does. It is
    /// meant for a sandbox's last call, since objects that are still in use are finalized too.
    pub fn then_finalize(mut self) -> Call {
        self.0.finalizes = true;
        self
    }
}

/// A call's results as Rust's types.
#[inline]
pub(crate) fn results<R: FromValues>(mut values: impl crate::convert::Source) -> Result<R, Error> {
    R::from_values(&mut values, 0).map_err(bad_result)
}

#[cold]
fn bad_result((position, why): (usize, Mismatch)) -> Error {
    Error::new(ErrorCode::RuntimeError, format!("bad result #{} ({why})", position + 1))
}

/// The short forms of `perform`, which a sandbox and a host function's context both have.
macro_rules! calls_in {
    () => {
        /// Reads `table[key]`, as a script would.
        pub fn get<T: crate::FromValue>(
            &mut self,
            table: &crate::TableRef,
            key: impl crate::IntoValue,
        ) -> Result<T, Error> {
            self.perform(Call::get(table, key.into_value()?))
        }

        /// Does `table[key] = value`, as a script would.
        pub fn set(
            &mut self,
            table: &crate::TableRef,
            key: impl crate::IntoValue,
            value: impl crate::IntoValue,
        ) -> Result<(), Error> {
            self.perform(Call::set(table, key.into_value()?, value.into_value()?))
        }
    };
}
pub(crate) use calls_in;
