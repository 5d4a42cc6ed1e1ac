//! Tokens, addresses and home folders, known by their form.
//!
//! No pattern has a loop that could run on unmatched over its own beginning: the search would then read the same
//! bytes once for each match of another pattern inside. So an address is found by its `@` or its ending, and grown
//! from there.

use std::net::Ipv6Addr;
use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::messages::cut_label;
use super::{Spans, is_word, run_end, run_start};

/// The most bytes of a host's name, which is more than an e-mail address has before its `@`.
const LONGEST_NAME: usize = 253;

/// From a match to what it hides, if anything.
type Extent = fn(&[u8], Range<usize>) -> Option<Range<usize>>;

const PATTERNS: &[(&str, Extent)] = &[
    (r"-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]*-----|\z)", whole),
    (r"\b(?:sk-|[sr]k_(?:live|test)_|whsec_|gh[opsur]_|github_pat_|glpat-|xox[abeprs]-)[\w-]{8,}", whole),
    (r"\b(?:AIza|eyJ|ya29\.)[\w.-]{12,}", whole),
    (r"\b(?:AKIA|ASIA)[A-Z0-9]{16}|\b(?:hf|npm)_[A-Za-z0-9]{20,}", whole),
    (r"\b(?:[Bb]earer|BEARER) [\w.~+/=-]{8,}", |_, found| Some(found.start + "Bearer ".len()..found.end)),
    // Licence keys and card numbers.
    (r"\b[A-Z0-9]{4,6}(?:-[A-Z0-9]{4,6}){2,}\b", |text, found| {
        Some(run_start(text, found.start, LONGEST_NAME, is_in_name)..found.end)
    }),
    (r#"://[^\s"'<>`]+"#, |_, found| Some(found.start + "://".len()..found.end)),
    (r"@[\w\x80-\xff-]+(?:\.[\w\x80-\xff-]+)+", email),
    (r"\b\d{1,3}(?:\.\d{1,3}){3}(?::\d{1,5})?\b|\blocalhost:\d{1,5}", whole),
    (r"::|(?::[[:xdigit:]]{1,4}){7}", ipv6),
    (
        concat!(
            r"\.(?:com|net|org|edu|gov|mil|biz|io|dev|app|cloud|xyz|online|example|internal|intranet|local|lan|corp",
            r"|ai|au|br|ca|ch|cn|co|de|es|eu|fr|gg|jp|kr|me|nl|ru|se|tv|uk|us)\b(?::\d{1,5})?",
        ),
        host,
    ),
    (r#"(?:/home/|/Users/)[^\s/\\"':]+|[A-Za-z]:\\+[Uu]sers\\+[^\r\n/\\"':]+|\B/root\b"#, whole),
    (r"\.{3,}", cut_label),
];

static SEARCH: LazyLock<Regex> = LazyLock::new(|| {
    let patterns: Vec<_> = PATTERNS.iter().map(|(pattern, _)| pattern).collect();
    Regex::builder()
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .configure(Regex::config().utf8_empty(false))
        .build_many(&patterns)
        .expect("the patterns are well formed")
});

pub(super) fn find(text: &[u8], spans: &mut Spans) {
    let mut input = Input::new(text);
    while let Some(found) = SEARCH.search(&input) {
        let span = PATTERNS[found.pattern()].1(text, found.range());
        input.set_start(span.as_ref().map_or(0, |span| span.end).max(found.end()));
        spans.extend(span);
    }
}

fn whole(_: &[u8], found: Range<usize>) -> Option<Range<usize>> {
    Some(found)
}

fn is_in_name(byte: &u8) -> bool {
    is_word(byte) || b".-".contains(byte) || !byte.is_ascii()
}

fn email(text: &[u8], found: Range<usize>) -> Option<Range<usize>> {
    let start = run_start(text, found.start, LONGEST_NAME, |byte| is_in_name(byte) || b"+%".contains(byte));
    (start < found.start).then_some(start..found.end)
}

fn ipv6(text: &[u8], found: Range<usize>) -> Option<Range<usize>> {
    const LONGEST: usize = 45;
    let belongs = |byte: &u8| is_word(byte) || b":.".contains(byte);
    let start = run_start(text, found.start, LONGEST, belongs);
    let end = run_end(&text[..text.len().min(found.end + LONGEST)], found.end, belongs);
    let address = text[start..end].to_str().ok()?.trim_end_matches('.');
    let address = address.strip_suffix(':').filter(|rest| !rest.ends_with(':')).unwrap_or(address);
    let is_address = address.contains(char::is_numeric) && address.parse::<Ipv6Addr>().is_ok();
    is_address.then_some(start..start + address.len())
}

/// Lua's fields look like host names, so what is plainly code is left alone: `self.net`, `game.net.send()`.
fn host(text: &[u8], found: Range<usize>) -> Option<Range<usize>> {
    let start = run_start(text, found.start, LONGEST_NAME, is_in_name);
    let goes_on = match &text[found.end..] {
        [b'.' | b':', next, ..] => next.is_ascii_alphabetic() || *next == b'_',
        [b'(' | b'[', ..] | [b' ', b'=', ..] => true,
        _ => false,
    };
    let name = &text[start..found.start];
    let is_field = matches!(name, [] | [.., b'.'] | [b'_', ..] | b"self") || name.starts_with(b"self.");
    (!goes_on && !is_field).then_some(start..found.end)
}
