//! What plugins log and print, on its way to `tracing`.

use std::fmt::{self, Write};
use std::mem;

use moonpen_vm::Value;

use crate::Redactor;
use crate::error::Error;
use crate::inert::Inert;

const TARGET: &str = "moonpen::plugins";

/// The most bytes of a line that are shown.
const SHOWN: usize = 1024;

/// The most that are kept until then, so that the redactor sees the whole of a secret that straddles the cut.
const KEPT: usize = 8 * SHOWN;

/// One line, not yet redacted.
#[derive(Default)]
pub(super) struct Line {
    text: Vec<u8>,
    is_warning: bool,
}

impl Line {
    /// The values with tabs between them, as `print` has it, and tables by their contents.
    pub fn of_values(values: &[Value]) -> Line {
        let mut line = Line::default();
        // Writing fails once the line is full, which leaves the rest of a large table unvisited.
        let _ = values.iter().enumerate().try_for_each(|(index, value)| {
            line.push(if index > 0 { b"\t" } else { b"" })?;
            match value.as_bytes() {
                Some(bytes) => line.push(bytes),
                None => write!(line, "{value}"),
            }
        });
        line
    }

    pub fn of_error(what: &str, error: &Error) -> Line {
        let mut line = Line { text: Vec::new(), is_warning: true };
        let _ = write!(line, "{what}: {}: {}", error.code(), error.message());
        line
    }

    fn push(&mut self, bytes: &[u8]) -> fmt::Result {
        self.text.extend_from_slice(&bytes[..bytes.len().min(KEPT - self.text.len())]);
        if self.text.len() < KEPT { Ok(()) } else { Err(fmt::Error) }
    }

    /// Adds a piece of printed output.
    pub fn append(&mut self, piece: &[u8], is_warning: bool) {
        self.is_warning |= is_warning;
        let _ = self.push(piece);
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn take(&mut self) -> Line {
        mem::take(self)
    }

    pub fn write(&self, plugin: &str, redactor: &Redactor) {
        // The macros evaluate this only for a subscriber that wants the line.
        let text = || redactor.excerpt(&self.text, SHOWN);
        if self.is_warning {
            tracing::warn!(target: TARGET, plugin, "{}", Inert(&text()));
        } else {
            tracing::info!(target: TARGET, plugin, "{}", Inert(&text()));
        }
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes())
    }
}

/// Notes a step in a plugin's life.
pub(super) fn note(plugin: &str, what: &str) {
    tracing::debug!(target: TARGET, plugin, "{what}");
}
