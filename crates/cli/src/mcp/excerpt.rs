//! Cutting a text down to the room that it has in a JSON string.

use std::borrow::Cow;

/// The longest that the mark of a cut can be.
const MARK_BYTES: usize = 48;

/// The bytes that it takes in a JSON string, or `most` if that is less.
pub fn weight(text: &str, most: usize) -> usize {
    text.bytes().take(most).map(weight_of).sum::<usize>().min(most)
}

/// The text if it fits, or else its start and its end. The end is where a script prints its conclusion.
pub fn excerpt(text: &str, room: usize) -> Cow<'_, str> {
    if fitting(text.bytes(), room) == text.len() {
        return text.into();
    }
    let half = room.saturating_sub(MARK_BYTES) / 2;
    let head = text.floor_char_boundary(fitting(text.bytes(), half));
    let tail = text.ceil_char_boundary(text.len() - fitting(text.bytes().rev(), half));
    format!("{}[... {} bytes left out ...]{}", &text[..head], tail - head, &text[tail..]).into()
}

fn fitting(bytes: impl Iterator<Item = u8>, mut room: usize) -> usize {
    bytes.take_while(|&byte| room.checked_sub(weight_of(byte)).inspect(|&left| room = left).is_some()).count()
}

fn weight_of(byte: u8) -> usize {
    match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
        ..b' ' => 6,
        _ => 1,
    }
}
