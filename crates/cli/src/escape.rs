//! Keeping a script's text from acting on a terminal.

use std::fmt::Write;

/// Whether a terminal would act on it, or reorder the text around it, instead of showing it.
pub fn is_active(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes active characters, and bytes that are not UTF-8, as Lua's escapes.
pub fn escape(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for character in chunk.valid().chars() {
            match u8::try_from(character) {
                _ if !is_active(character) => text.push(character),
                Ok(byte) if byte.is_ascii() => text.extend(byte.escape_ascii().map(char::from)),
                _ => text.extend(character.escape_unicode()),
            }
        }
        write!(text, "{}", chunk.invalid().escape_ascii()).expect("a string takes all text");
    }
    text
}

/// How many of the last bytes begin a character that more bytes may complete.
pub fn unfinished(bytes: &[u8]) -> usize {
    let is_cut = |tail: &[u8]| {
        str::from_utf8(tail).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(|length| is_cut(&bytes[bytes.len() - length..])).unwrap_or(0)
}
