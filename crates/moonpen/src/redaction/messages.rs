//! Where Lua's own messages change a secret so that it is no longer known.

use std::ops::Range;

use bstr::ByteSlice;

use super::Spans;

/// Lua shortens the names of chunks, and may cut through a secret or a home folder in doing so.
pub(super) fn cut_label(text: &[u8], found: Range<usize>) -> Option<Range<usize>> {
    const OPENING: &[u8] = b"[string \"";
    const KEPT_OF_TEXT: usize = 45;
    const KEPT_OF_FILE: usize = 56;
    const CUT: usize = "...".len();
    if text[found.end..].starts_with(b"\"]") {
        let start = found.end.checked_sub(CUT + KEPT_OF_TEXT)?;
        return text[..start].ends_with(OPENING).then_some(start..found.end - CUT);
    }
    let (start, after) = (found.start + CUT, &text[found.start + CUT..]);
    let [b':', b'0'..=b'9', ..] = after.get(KEPT_OF_FILE..)? else { return None };
    let folders = after[..KEPT_OF_FILE].rfind_byteset(b"/\\").filter(|&length| length > 0)?;
    (!after[..KEPT_OF_FILE].contains(&b'\n')).then_some(start..start + folders)
}

/// A failed `require` goes on to list paths that are made of the module's name. `spans` must be in order.
pub(super) fn searched_paths(text: &[u8], spans: &[Range<usize>]) -> Spans {
    const NOT_FOUND: &str = "' not found:\n\t";
    let (mut found, mut at) = (Spans::new(), 0);
    while let Some(length) = text[at..].find(NOT_FOUND) {
        let name_end = at + length;
        let name_start = at + text[at..name_end].rfind("module '").unwrap_or(0);
        let start = name_end + NOT_FOUND.len();
        let is_last_line = |&end: &usize| text.get(end + 1) != Some(&b'\t');
        at = memchr::memchr_iter(b'\n', &text[start..])
            .map(|end| start + end)
            .find(is_last_line)
            .unwrap_or(text.len());
        if spans
            .get(spans.partition_point(|span| span.end <= name_start))
            .is_some_and(|span| span.start < name_end)
        {
            found.push(start..at);
        }
    }
    found
}
