//! What follows the name of a private field: `password = "x"`, `"token": "x"`, `Cookie: x`, `?api_key=x`.

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::{Spans, is_word, run_end, run_start};

/// Of a longer name, only the end is looked at.
const LONGEST_NAME: usize = 64;

/// The most blanks, quotes and brackets between a name and its `=` or `:`.
const WIDEST_GAP: usize = 40;

/// How the folded names of credentials end.
const CREDENTIALS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "sessionid",
    "apikey",
    "accesskey",
    "authkey",
    "privatekey",
    "secretkey",
    "signingkey",
    "licencekey",
    "licensekey",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Privacy {
    /// The host marked it. It may hold whole sentences.
    Marked,
    Credential,
}

pub(super) fn folded(name: &[u8]) -> impl DoubleEndedIterator<Item = u8> {
    name.iter().filter(|byte| !b"_-".contains(byte)).map(u8::to_ascii_lowercase)
}

pub(super) fn privacy(
    name: &[u8],
    marked: Option<&HashSet<Vec<u8>>>,
    knows_credentials: bool,
) -> Option<Privacy> {
    let (mut buffer, mut start) = ([0; LONGEST_NAME], LONGEST_NAME);
    for byte in folded(&name[name.len().saturating_sub(LONGEST_NAME)..]).rev() {
        start -= 1;
        buffer[start] = byte;
    }
    let ends_with = |ending: &&str| buffer.last() == ending.as_bytes().last() && buffer.ends_with_str(ending);
    let is_marked = |marked: &HashSet<Vec<u8>>| match name.len() {
        ..=LONGEST_NAME => marked.contains(&buffer[start..]),
        length => marked.iter().any(|own| length <= 2 * own.len() && folded(name).eq(own.iter().copied())),
    };
    if marked.is_some_and(is_marked) {
        Some(Privacy::Marked)
    } else {
        (knows_credentials && CREDENTIALS.iter().any(ends_with)).then_some(Privacy::Credential)
    }
}

pub(super) fn find(text: &[u8], privacy: impl Fn(&[u8]) -> Option<Privacy>, spans: &mut Spans) {
    let mut done = 0;
    for sign in memchr::memchr2_iter(b'=', b':', text) {
        if sign < done {
            continue;
        }
        let end = run_start(text, sign, WIDEST_GAP, |byte| b" \t\"'\\]~".contains(byte));
        let start =
            run_start(text, end, LONGEST_NAME, |byte| is_word(byte) || *byte == b'-' || !byte.is_ascii());
        if start < end
            && let Some(privacy) = privacy(&text[start..end])
            && let Some(value) = value_after(text, sign, privacy, text[end..sign].contains(&b'"'))
            && !value.is_empty()
        {
            done = value.end;
            spans.push(value);
        }
    }
}

fn value_after(text: &[u8], sign: usize, privacy: Privacy, is_json: bool) -> Option<Range<usize>> {
    let is_comparison = text[sign - 1] == b'~' || text[sign..].starts_with(b"==");
    let after = sign + if text[sign..].starts_with(b"==") { 2 } else { 1 };
    let start = run_end(text, after, |byte| b" \t".contains(byte));
    let next = run_end(text, start, u8::is_ascii_whitespace);
    match &text[next..] {
        [quote @ (b'"' | b'\''), ..] => Some(next + 1..string_end(text, next + 1, *quote)),
        // JSON inside a string.
        [b'\\', b'"', rest @ ..] => Some(next + 2..next + 2 + rest.find(b"\\\"").unwrap_or(rest.len())),
        [b'{' | b'[', ..] => Some(next..group_end(text, next)),
        _ if is_comparison || is_code(&text[start..]) => None,
        _ if is_json
            || text.get(start).is_some_and(u8::is_ascii_digit) && text[sign] == b'=' && start > after =>
        {
            Some(start..run_end(text, start, |byte| !b",;}]\r\n".contains(byte)))
        }
        _ if privacy == Privacy::Marked || text[sign] == b':' => {
            Some(start..run_end(text, start, |byte| !b"\r\n".contains(byte)))
        }
        _ => Some(start..run_end(text, start, |byte| !byte.is_ascii_whitespace())),
    }
}

/// Whether it is a call or a value that tells nothing, as in `token = lexer:next()`, which a repair needs to see.
fn is_code(text: &[u8]) -> bool {
    let text = &text[..text.len().min(LONGEST_NAME)];
    let end = run_end(text, 0, |byte| is_word(byte) || b".:".contains(byte));
    matches!(&text[..end], b"nil" | b"null" | b"true" | b"false")
        || text.get(end) == Some(&b'(')
            && text[0].is_ascii_alphabetic()
            && !text[..end].iter().any(u8::is_ascii_digit)
}

fn string_end(text: &[u8], mut at: usize, quote: u8) -> usize {
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != quote) {
        at += if byte == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

fn group_end(text: &[u8], mut at: usize) -> usize {
    let mut depth = 0_usize;
    while let Some(&byte) = text.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => break,
            b'}' | b']' => depth -= 1,
            b'"' | b'\'' => at = string_end(text, at, byte) + 1,
            _ => {}
        }
    }
    at.min(text.len())
}
