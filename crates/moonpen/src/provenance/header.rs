//! Finding the manifest in the comments that a script starts with.

use std::ops::Range;

use bstr::ByteSlice;

const MARK: &[u8] = b"moonpen";

/// Where the TOML is: in the first long comment, before any code, whose first line is the mark alone.
pub(super) fn find(text: &[u8]) -> Option<Range<usize>> {
    let mut rest = text;
    loop {
        let comment = rest.trim_ascii_start().strip_prefix(b"--")?;
        let Some((level, opened)) = long_bracket(comment) else {
            rest = &comment[comment.find_byteset(b"\r\n")?..];
            continue;
        };
        let closing = format!("]{}]", "=".repeat(level));
        let length = opened.find(&closing)?;
        if let Some(toml) = opened[..length].trim_ascii_start().strip_prefix(MARK)
            && toml.lines().next().is_none_or(|line| line.trim_ascii().is_empty())
        {
            let start = text.len() - opened.len() + length - toml.len();
            // Many close a long comment with `--]]`.
            return Some(start..start + toml.trim_ascii_end().strip_suffix(b"--").unwrap_or(toml).len());
        }
        rest = &opened[length + closing.len()..];
    }
}

/// The level of the opening long bracket that a text starts with, and what follows it.
fn long_bracket(text: &[u8]) -> Option<(usize, &[u8])> {
    let rest = text.strip_prefix(b"[")?;
    let level = rest.find_not_byteset(b"=")?;
    Some((level, rest[level..].strip_prefix(b"[")?))
}
