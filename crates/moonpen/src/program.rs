//! A script that is compiled once and run anywhere.

use std::fmt;
use std::sync::Arc;

use bstr::ByteSlice;

use crate::error::Error;
use crate::failure::syntax_error;
use crate::location::{Location, file_of};
use crate::source::{chunk_name, start_of};

/// A compiled script. It never changes, so any number of sandboxes and threads can share it. Cloning it is cheap.
///
/// ```
/// let double = moonpen::Program::compile("double.lua", "return 2 * ...")?;
/// assert_eq!(moonpen::Sandbox::new().call(&double, &[21.into()])?, [42.into()]);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone)]
pub struct Program(pub(crate) moonpen_compiler::Program);

impl Program {
    /// Compiles a script. `name` and `source` are as [`Source`](crate::Source) describes them.
    ///
    /// Time and memory are linear in the source, and no sandbox pays for them. To compile under a sandbox's
    /// limits, use [`Sandbox::run`](crate::Sandbox::run) or [`Call::source`](crate::Call::source).
    pub fn compile(name: &str, source: impl AsRef<[u8]>) -> Result<Program, Error> {
        let (name, source) = (chunk_name(name), source.as_ref());
        Program::of_text(&name, &source[start_of(&name, source)?..])
    }

    pub(crate) fn of_text(name: &[u8], text: &[u8]) -> Result<Program, Error> {
        moonpen_compiler::compile(text, name).map(Program).map_err(|error| {
            let location = Location::in_text(name, Arc::new(text.into()), error.line, error.span);
            syntax_error(error.message.to_str_lossy().into_owned(), Some(location))
        })
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Program").field(&file_of(self.0.name())).finish()
    }
}
