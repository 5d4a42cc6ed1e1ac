//! The values that a host has marked.
//!
//! Only whole values match. If their beginnings did, whoever writes a script and reads its repair payload could find
//! a secret byte by byte, from which guesses are hidden.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use bstr::ByteSlice;

use super::{Spans, is_word};

/// Shorter values would turn up inside ordinary words and numbers.
const SHORTEST_INSIDE_WORDS: usize = 4;

/// A line of a secret is a secret itself from this length on. Shorter ones are mostly punctuation.
const SHORTEST_LINE: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Secrets {
    forms: BTreeSet<Vec<u8>>,
    longest: usize,
    /// `None` inside means that there are more than an automaton can hold.
    automaton: OnceLock<Option<AhoCorasick>>,
}

impl Secrets {
    /// Adds a value, and the forms that it takes in a string literal, in JSON and when it is read line by line.
    pub fn add(&mut self, value: &[u8]) {
        let json = serde_json::Value::from(value.to_str_lossy()).to_string();
        let (json, lua) = (&json.as_bytes()[1..json.len() - 1], value.escape_bytes().to_string());
        let lines = value.lines().map(<[u8]>::trim_ascii).filter(|line| line.len() >= SHORTEST_LINE);
        for form in [value, value.trim_ascii(), json, lua.as_bytes()].into_iter().chain(lines) {
            if !form.trim_ascii().is_empty() && self.forms.insert(form.into()) {
                self.longest = self.longest.max(form.len());
                self.automaton.take();
            }
        }
    }

    pub fn contains(&self, value: &[u8]) -> bool {
        self.forms.contains(value)
    }

    pub fn longest(&self) -> usize {
        self.longest
    }

    pub fn forms(&self) -> impl Iterator<Item = &[u8]> {
        self.forms.iter().map(Vec::as_slice)
    }

    /// A DFA is the faster, but takes up to a kilobyte for each byte of the secrets.
    fn automaton(&self) -> Option<AhoCorasick> {
        const MOST_FOR_DFA: usize = 4096;
        let is_small = self.forms().map(<[u8]>::len).sum::<usize>() <= MOST_FOR_DFA;
        let kind = if is_small { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        AhoCorasick::builder().kind(Some(kind)).build(&self.forms).ok()
    }

    pub fn find(&self, text: &[u8], spans: &mut Spans) {
        let Some(automaton) = self.automaton.get_or_init(|| self.automaton()) else {
            return spans.push(0..text.len());
        };
        let is_inside_word =
            |at: usize| at > 0 && text.get(at - 1..=at).is_some_and(|two| two.iter().all(is_word));
        for span in automaton.find_overlapping_iter(text).map(|found| found.range()) {
            if span.len() < SHORTEST_INSIDE_WORDS && (is_inside_word(span.start) || is_inside_word(span.end))
            {
                continue;
            }
            match spans.last_mut() {
                Some(last) if span.start <= last.end => *last = last.start.min(span.start)..span.end,
                _ => spans.push(span),
            }
        }
    }
}
