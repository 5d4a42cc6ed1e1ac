//! The notation of inputs, in which a few bytes can stand for a long text.

use bstr::ByteSlice;

/// Twice the size at which the engine starts to work on a string in pieces, and then some.
const LONGEST: usize = 140_000;

/// Writes out each `<<COUNT*TEXT>>` as that many copies of the text, as far as there is room.
pub fn expand(mut input: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some((before, after)) = input.split_once_str("<<") {
        text.extend(before);
        let Some((count, piece, rest)) = repetition(after) else {
            text.extend(b"<<");
            input = after;
            continue;
        };
        let room = LONGEST.saturating_sub(text.len()) / piece.len().max(1);
        text.extend(piece.repeat(count.min(room)));
        input = rest;
    }
    text.extend(input);
    text
}

fn repetition(input: &[u8]) -> Option<(usize, &[u8], &[u8])> {
    let (count, rest) = input.split_once_str("*")?;
    let count = count.to_str().ok()?.parse().ok()?;
    let (piece, rest) = rest.split_once_str(">>")?;
    Some((count, piece, rest))
}

/// Splits an input at its first tabs into at most `most` fields, and expands each.
pub fn fields(input: &[u8], most: usize) -> impl Iterator<Item = Vec<u8>> {
    input.splitn_str(most, "\t").map(expand)
}
