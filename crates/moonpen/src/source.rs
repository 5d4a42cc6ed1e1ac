//! Reading scripts and modules, and making what editors save fit to compile.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;

use crate::code::{Budget, ErrorCode};
use crate::error::Error;
use crate::limits::size;
use crate::location::file_of;

/// A script's name and text, not yet compiled. Cloning it is cheap.
///
/// The name is a file's name, or else `=` and a label. A byte order mark and a `#!` line are skipped; the text need
/// not be UTF-8.
///
/// ```
/// let source = moonpen::Source::new("answer.lua", "#!/usr/bin/env lua\nreturn 42")?;
/// assert_eq!(moonpen::Sandbox::new().perform::<i64>(moonpen::Call::source(source))?, 42);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: Vec<u8>,
    pub(crate) text: Arc<Vec<u8>>,
    /// What came before `text`, which a content hash has to cover.
    pub(crate) preamble: Arc<[u8]>,
}

impl Source {
    /// Takes text that is in memory. UTF-16 and bytecode are a `SYNTAX_ERROR` that says so.
    pub fn new(name: &str, text: impl Into<Vec<u8>>) -> Result<Source, Error> {
        let name = chunk_name(name);
        let mut text = text.into();
        let preamble = text.drain(..start_of(&name, &text)?).collect();
        Ok(Source { name, text: Arc::new(text), preamble })
    }

    /// Reads a file. One of more than `most_bytes` is `BUDGET_EXCEEDED`, and one that cannot be read is
    /// `INVALID_ARGUMENT`.
    pub fn open(path: impl AsRef<Path>, most_bytes: usize) -> Result<Source, Error> {
        let path = path.as_ref();
        let name = file_name(&path.to_string_lossy());
        Source::read(&name, File::open(path).map_err(|error| unreadable(&name, &error))?, most_bytes)
    }

    /// Reads a stream to its end, as [`Source::open`] reads a file.
    pub fn read(name: &str, reader: impl Read, most_bytes: usize) -> Result<Source, Error> {
        let file = file_of(&chunk_name(name));
        match read_at_most(reader, most_bytes).map_err(|error| unreadable(&file, &error))? {
            Some(text) => Source::new(name, text),
            None => {
                let message = format!("{file} is larger than the source budget of {}", size(most_bytes));
                Err(Error::over_limit(Budget::Source, message))
            }
        }
    }
}

/// A file whose name starts with `=` must not pass for a label.
pub(crate) fn file_name(path: &str) -> String {
    if path.starts_with('=') { format!("./{path}") } else { path.into() }
}

pub(crate) fn unreadable(file: &str, error: &io::Error) -> Error {
    Error::new(ErrorCode::InvalidArgument, format!("cannot read {file}: {error}"))
}

pub(crate) fn chunk_name(name: &str) -> Vec<u8> {
    if name.starts_with('=') { name.into() } else { format!("@{name}").into() }
}

/// `None` means that there is more.
pub(crate) fn read_at_most(reader: impl Read, most_bytes: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    reader.take((most_bytes as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= most_bytes).then_some(bytes))
}

/// Where the Lua starts in a chunk's text.
pub(crate) fn start_of(chunk_name: &[u8], text: &[u8]) -> Result<usize, Error> {
    preamble(text, chunk_name.starts_with(b"@"))
        .map_err(|reason| Error::new(ErrorCode::SyntaxError, format!("{}: {reason}", file_of(chunk_name))))
}

/// How many bytes come before the Lua, or why there is none. The end of a skipped line stays, to keep line numbers.
pub(crate) fn preamble(text: &[u8], is_file: bool) -> Result<usize, &'static str> {
    let rest = without_mark(text)?;
    let is_skipped = rest.starts_with(if is_file { b"#" } else { b"#!" });
    let skipped = if is_skipped { rest.find_byteset(b"\r\n").unwrap_or(rest.len()) } else { 0 };
    if rest[skipped..].trim_ascii_start().starts_with(b"\x1bL") {
        return Err("this is Lua bytecode, which is not accepted; use its source");
    }
    Ok(text.len() - rest.len() + skipped)
}

/// A text without its byte order mark, unless it is UTF-16.
pub(crate) fn without_mark(text: &[u8]) -> Result<&[u8], &'static str> {
    match text {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..0x80, 0, ..] | [1..0x80, 0, 1..0x80, 0, ..] => {
            Err("the text is UTF-16; save it as UTF-8")
        }
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => Ok(rest),
    }
}
