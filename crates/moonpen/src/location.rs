//! A place in a script's source.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use moonpen_compiler::{Program, chunk_label};
use moonpen_vm::character_boundary;

/// The most bytes of a line that are shown.
const WIDEST: usize = 200;

/// The most bytes of a file's name that are given. Scripts choose the names of what they `load`.
const LONGEST_NAME: usize = 4096;

type Fetch = Box<dyn FnOnce() -> Vec<u8> + Send>;

#[derive(Clone)]
enum Text {
    Compiled(Program),
    Plain(Arc<Vec<u8>>),
    Recalled(Arc<LazyLock<Vec<u8>, Fetch>>),
}

#[derive(Clone)]
pub(crate) struct Location {
    pub file: String,
    pub line: u32,
    text: Text,
    /// The offending bytes of the text, where they are known.
    span: Option<Range<usize>>,
}

/// The line of source at which an error arose. It is a script's text: escape it before it reaches a terminal.
///
/// ```
/// let error = moonpen::Program::compile("a.lua", "x = 1\ny = = 2").unwrap_err();
/// let line = error.source_line().unwrap();
/// assert_eq!((line.number, &*line.text, line.span), (2, "y = = 2", 4..5));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// Its number, from 1.
    pub number: u32,
    /// The line, or some 200 bytes of a longer one with `...` for the rest.
    pub text: String,
    /// The bytes of `text` that are at fault. Unless it is a syntax error, that is all but the indentation.
    pub span: Range<usize>,
}

impl Location {
    pub fn in_program(program: &Program, line: u32) -> Location {
        Location { file: file_of(program.name()), line, text: Text::Compiled(program.clone()), span: None }
    }

    pub fn in_text(name: &[u8], text: Arc<Vec<u8>>, line: u32, span: Range<usize>) -> Location {
        Location { file: file_of(name), line, text: Text::Plain(text), span: Some(span) }
    }

    /// One that is known only by name. Its text is fetched when it is first asked for.
    #[cfg_attr(not(feature = "plugins"), expect(dead_code, reason = "only tasks' errors are known so"))]
    pub fn recalled(file: String, line: u32, fetch: impl FnOnce() -> Vec<u8> + Send + 'static) -> Location {
        Location { file, line, text: Text::Recalled(Arc::new(LazyLock::new(Box::new(fetch)))), span: None }
    }

    /// The same place with its program, which a recalled one has to compile.
    pub fn compiled(&self) -> Location {
        let program = match &self.text {
            Text::Recalled(text) => moonpen_compiler::compile(text, self.file.as_bytes()).ok(),
            _ => None,
        };
        Location { text: program.map_or_else(|| self.text.clone(), Text::Compiled), ..self.clone() }
    }

    pub fn program(&self) -> Option<&Program> {
        if let Text::Compiled(program) = &self.text { Some(program) } else { None }
    }

    pub fn source(&self) -> &[u8] {
        match &self.text {
            Text::Compiled(program) => program.source(),
            Text::Plain(text) => text,
            Text::Recalled(text) => text,
        }
    }

    /// The source before the offending token, and from it on.
    pub fn around_token(&self) -> Option<(&[u8], &[u8])> {
        self.source().split_at_checked(self.span.as_ref()?.start)
    }

    pub fn source_line(&self) -> Option<SourceLine> {
        let source = Some(self.source()).filter(|source| !source.is_empty())?;
        let line = lines(source).nth(self.line.saturating_sub(1) as usize)?;
        let indented = line.end - source[line.clone()].trim_ascii_start().len();
        let span = self.span.clone().filter(|span| span.start <= line.end && span.end >= line.start);
        let span = span.unwrap_or(indented..line.end);
        let start = span.start.saturating_sub(WIDEST / 2).max(line.start);
        let start = if line.len() > WIDEST { start } else { line.start };
        let end = line.end.min(start + WIDEST);
        let cuts = [start, span.start.max(start), span.end.min(end), end]
            .map(|cut| character_boundary(&source[..line.end], cut));
        let [before, within, after] =
            [0, 1, 2].map(|index| source[cuts[index]..cuts[index + 1]].to_str_lossy());
        let dots = |is_cut| if is_cut { "..." } else { "" };
        let before = [dots(start > line.start), &before].concat();
        let text = [&before, &*within, &after, dots(cuts[3] < line.end)].concat();
        Some(SourceLine { number: self.line, text, span: before.len()..before.len() + within.len() })
    }
}

pub(crate) fn file_of(chunk_name: &[u8]) -> String {
    match chunk_name {
        [b'@', file @ ..] if file.len() <= LONGEST_NAME => file.to_str_lossy().into_owned(),
        _ => chunk_label(chunk_name).to_str_lossy().into_owned(),
    }
}

/// Counts lines as Lua does: `\n`, `\r`, `\r\n` and `\n\r` each end one.
pub(crate) fn lines(source: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let line_from = |start: usize| {
        start..source[start..].find_byteset(b"\r\n").map_or(source.len(), |length| start + length)
    };
    std::iter::successors(Some(line_from(0)), move |line| match source[line.end..] {
        [] => None,
        [b'\r', b'\n', ..] | [b'\n', b'\r', ..] => Some(line_from(line.end + 2)),
        _ => Some(line_from(line.end + 1)),
    })
}
