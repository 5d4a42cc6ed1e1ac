//! Showing an error to a person.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use moonpen::{Error, ErrorCode, SourceLine};

use crate::escape::escape;
use crate::failure::Failure;

/// Writes it to standard error. If that fails there is nowhere left to say so, and the exit status still tells.
pub fn show(failure: &Failure) {
    let text = if failure.is_usage() { format!("error: {}", failure.error) } else { render(&failure.error) };
    let _ = writeln!(io::stderr(), "{text}");
}

/// Tells of a failure, and gives its status.
pub fn refuse(failure: &Failure) -> ExitCode {
    show(failure);
    failure.exit_code()
}

/// Tells that the output cannot be written, unless its reader has simply seen enough.
pub fn unwritable(error: &io::Error) -> Option<ExitCode> {
    let failure = Error::new(ErrorCode::HostError, format!("cannot write the output: {error}")).into();
    (error.kind() != io::ErrorKind::BrokenPipe).then(|| refuse(&failure))
}

/// Prints all that a command has to say, and gives `status` unless that fails.
pub fn conclude(text: impl AsRef<[u8]>, status: ExitCode) -> ExitCode {
    let printed = io::stdout().write_all(text.as_ref()).and_then(|()| io::stdout().flush());
    printed.err().and_then(|error| unwritable(&error)).unwrap_or(status)
}

fn render(error: &Error) -> String {
    let title = Level::ERROR.primary_title(escape(error.message())).id(error.code().as_str());
    let snippet = error.file().zip(error.source_line()).map(|(file, line)| snippet(file, &line));
    let help = error.help().map(|help| Level::HELP.message(escape(help)));
    let group = Group::with_title(title).elements(snippet).elements(help);
    let has_colour =
        io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut text = if has_colour { Renderer::styled() } else { Renderer::plain() }.render(&[group]);
    if !error.traceback().is_empty() {
        text += "\nstack traceback:";
        text.extend(error.traceback().iter().map(|line| format!("\n\t{}", one_line(line))));
    }
    text
}

fn one_line(text: &str) -> String {
    escape(text).replace('\n', "\\n")
}

fn snippet(file: &str, line: &SourceLine) -> Snippet<'static, Annotation<'static>> {
    let [start, end] = [line.span.start, line.span.end].map(|at| escape(&line.text[..at]).len());
    // The path comes with a column, which would be wrong for a line whose start is cut off.
    let path = (!line.text.starts_with("...")).then(|| one_line(file));
    Snippet::source(escape(&line.text))
        .path(path)
        .line_start(line.number as usize)
        .annotation(AnnotationKind::Primary.span(start..end))
}
