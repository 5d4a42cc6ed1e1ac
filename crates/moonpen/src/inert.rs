//! Keeping a script's text from breaking a line or acting on a terminal.

use std::fmt::{self, Display, Formatter, Write};
use std::io;

use serde::Serialize;

/// Displays a text with JSON's escapes for line ends, other controls, and the marks that reorder text.
pub(crate) struct Inert<'a>(pub &'a str);

impl Display for Inert<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\n' => out.write_str("\\n"),
            '\t' => out.write_char('\t'),
            '\0'..' ' | '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                write!(out, "\\u{:04x}", u32::from(character))
            }
            _ => out.write_char(character),
        })
    }
}

/// One line of JSON, which also escapes what JSON allows in a string but a terminal acts on.
pub(crate) fn json(value: &impl Serialize) -> String {
    Inert(&serde_json::to_string(value).expect("all keys are strings")).to_string()
}

/// Displays a script's name or key in a message: whole if it is short, and otherwise not at all. A cut might fall
/// inside a secret, which no redactor would then know.
pub struct Brief<T>(pub T);

impl<T: Display> Display for Brief<T> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        const LONGEST: usize = 256;
        let mut buffer = [0; LONGEST];
        let mut room = &mut buffer[..];
        match io::Write::write_fmt(&mut room, format_args!("{}", self.0)).map(|()| LONGEST - room.len()) {
            Ok(length) => out.write_str(&String::from_utf8_lossy(&buffer[..length])),
            Err(_) => out.write_str("<too long to show>"),
        }
    }
}
