//! Why a chunk did not compile.

use std::ops::Range;

use crate::chunk_label::chunk_label;

/// A fault in the source.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", String::from_utf8_lossy(.message))]
pub struct SyntaxError {
    /// The whole message, as in `name:1: unexpected symbol near '='`. It quotes at most 4 KiB of a token or name.
    pub message: Vec<u8>,
    /// The line that the message names.
    pub line: u32,
    /// Where the offending token is in the source, in bytes.
    pub span: Range<usize>,
}

impl SyntaxError {
    pub(crate) fn new(chunk_name: &[u8], line: u32, span: Range<usize>, problem: &[u8]) -> Self {
        let message = [&chunk_label(chunk_name), format!(":{line}: ").as_bytes(), problem].concat();
        Self { message, line, span }
    }
}

/// Why a watched compilation gave no program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    /// The source is at fault.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    /// The watcher asked to stop.
    #[error("compilation was interrupted")]
    Interrupted,
}
