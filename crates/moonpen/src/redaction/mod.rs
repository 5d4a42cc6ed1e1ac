//! Taking secrets out of text that is bound for a log, a record or a model.
//!
//! Each finder reports spans of the original text, and their union is hidden, so that one finder's match cannot
//! spoil another's. Every finder takes time linear in the text, which a script may have chosen.

mod fields;
mod keys;
mod messages;
mod patterns;
mod secrets;

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use moonpen_vm::{Value, character_boundary};

use self::secrets::Secrets;

/// What stands in for all that is hidden.
pub(crate) const HIDDEN: &str = "[redacted]";

/// How far past a cut the patterns need to see, to know what they are looking at.
const LOOKAHEAD: usize = 512;

type Spans = Vec<Range<usize>>;

/// Hides secrets in logs, activity records and repair payloads. A script's results and output never pass through it.
///
/// It knows tokens, keys, credential fields, e-mail and server addresses and home folders by their form. Mark
/// whatever else is private. Cloning it is cheap, and it does no work until it is first used.
///
/// ```
/// let redactor = moonpen::Redactor::new().secret("blue heron").private_field("chat");
/// assert_eq!(redactor.redact("blue heron, of user@example.org"), "[redacted], of [redacted]");
/// assert_eq!(redactor.redact(r#"{"chat": "hi", "hp": 3}"#), r#"{"chat": "[redacted]", "hp": 3}"#);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Redactor {
    secrets: Option<Arc<Secrets>>,
    private_fields: Option<Arc<HashSet<Vec<u8>>>>,
    skips_patterns: bool,
}

impl Redactor {
    /// One with all the patterns and nothing marked, as every sandbox has by default.
    pub fn new() -> Redactor {
        Redactor::default()
    }

    /// One that lets tokens, credentials and addresses through, and hides only what is marked.
    pub fn without_patterns() -> Redactor {
        Redactor { skips_patterns: true, ..Redactor::default() }
    }

    /// Marks a value as secret wherever it appears. One of under four bytes is hidden only as a whole word.
    pub fn secret(mut self, value: impl AsRef<[u8]>) -> Redactor {
        self.add_secret(value.as_ref());
        self
    }

    /// Marks a field as private: what it holds is hidden in tables, and after `name =` or `name:` in text. Case, `_`
    /// and `-` make no difference, so `user_id` also names `userId`.
    pub fn private_field(mut self, name: &str) -> Redactor {
        let name = fields::folded(name.as_bytes()).collect();
        Arc::make_mut(self.private_fields.get_or_insert_default()).insert(name);
        self
    }

    /// Marks as secret all strings and integers under the private fields of a value, so that they stay hidden when
    /// a script moves them out of those fields.
    ///
    /// ```
    /// let input = moonpen::Table::new().with("chat", "meet at dawn").with("zone", "harbour");
    /// let redactor = moonpen::Redactor::new().private_field("chat").secrets_of(&input.into());
    /// assert_eq!(redactor.redact("harbour: meet at dawn"), "harbour: [redacted]");
    /// ```
    pub fn secrets_of(mut self, value: &Value) -> Redactor {
        let mut pending = vec![(value, false)];
        while let Some((value, is_private)) = pending.pop() {
            match value {
                Value::String(bytes) if is_private => self.add_secret(bytes),
                Value::Integer(integer) if is_private => self.add_secret(integer.to_string().as_bytes()),
                Value::Table(table) => {
                    pending.extend(table.items().iter().map(|item| (item, is_private)));
                    let entries = table.entries().iter();
                    pending
                        .extend(entries.map(|(key, value)| (value, is_private || self.is_private_key(key))));
                }
                _ => {}
            }
        }
        self
    }

    /// The text with `[redacted]` in place of each secret.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.spans(text.as_bytes()) {
            spans if spans.is_empty() => Cow::Borrowed(text),
            spans => Cow::Owned(show(text.as_bytes(), &spans, 0, usize::MAX)),
        }
    }

    /// Redacts the first `most` bytes of a text of any length, and puts `...` for the rest. A secret that straddles
    /// the cut is hidden too, which cutting first would not do. Bytes that are not UTF-8 become U+FFFD.
    ///
    /// ```
    /// let redactor = moonpen::Redactor::new().secret("blue heron");
    /// assert_eq!(redactor.excerpt("say blue heron twice", 8), "say [redacted]...");
    /// ```
    pub fn excerpt(&self, text: impl AsRef<[u8]>, most: usize) -> String {
        let text = text.as_ref();
        let longest = self.secrets.as_ref().map_or(0, |secrets| secrets.longest());
        let seen = &text[..text.len().min(most.saturating_add(LOOKAHEAD.max(longest)))];
        show(text, &self.spans(seen), 0, most)
    }

    pub(crate) fn add_secret(&mut self, value: &[u8]) {
        if !self.secrets.as_ref().is_some_and(|secrets| secrets.contains(value)) {
            Arc::make_mut(self.secrets.get_or_insert_default()).add(value);
        }
    }

    pub(crate) fn with_marks_of(mut self, other: &Redactor) -> Redactor {
        other.secrets.iter().flat_map(|secrets| secrets.forms()).for_each(|form| self.add_secret(form));
        if let Some(names) = &other.private_fields {
            Arc::make_mut(self.private_fields.get_or_insert_default()).extend(names.iter().cloned());
        }
        self
    }

    /// A clone that also knows the string literals among these spans of a source, which a script may use apart from
    /// the field that gave them away.
    pub(crate) fn with_literals(&self, source: &[u8], spans: &[Range<usize>]) -> Redactor {
        const SHORTEST: usize = 4;
        const MOST_BYTES: usize = 16 << 10;
        let (mut redactor, mut room) = (self.clone(), MOST_BYTES);
        for span in spans.iter().filter(|span| matches!(source[..span.start], [.., b'"' | b'\''])) {
            // An unfinished literal ends with its line.
            let literal = source[span.clone()].lines().next().unwrap_or_default();
            if (SHORTEST..=room).contains(&literal.len()) {
                room -= literal.len();
                redactor.add_secret(literal);
            }
        }
        redactor
    }

    pub(crate) fn is_private(&self, name: &[u8]) -> bool {
        self.privacy(name).is_some()
    }

    /// Whether what a table holds under this key is to be hidden.
    pub(crate) fn is_private_key(&self, key: &Value) -> bool {
        key.as_bytes().is_some_and(|name| self.is_private(name))
    }

    /// What is to be hidden, in order and without overlaps.
    pub(crate) fn spans(&self, text: &[u8]) -> Spans {
        let mut spans = Spans::new();
        if let Some(secrets) = &self.secrets {
            secrets.find(text, &mut spans);
        }
        fields::find(text, |name| self.privacy(name), &mut spans);
        if !self.skips_patterns {
            patterns::find(text, &mut spans);
            keys::find(text, &mut spans);
        }
        merge(&mut spans);
        if !spans.is_empty() {
            spans.append(&mut messages::searched_paths(text, &spans));
            merge(&mut spans);
        }
        spans
    }

    fn privacy(&self, name: &[u8]) -> Option<fields::Privacy> {
        fields::privacy(name, self.private_fields.as_deref(), !self.skips_patterns)
    }
}

fn merge(spans: &mut Spans) {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, span| {
        let touches = next.start <= span.end;
        if touches {
            span.end = span.end.max(next.end);
        }
        touches
    });
}

/// About `most` bytes of a text from `start` on, less the spans, and with `...` if it goes on.
pub(crate) fn show(text: &[u8], spans: &[Range<usize>], start: usize, most: usize) -> String {
    let whole = |at| character_boundary(text, at);
    let (mut at, mut end) = (whole(start), whole(text.len().min(start.saturating_add(most))));
    let mut shown = String::with_capacity(end - start);
    for span in &spans[spans.partition_point(|span| span.end <= at)..] {
        if span.start >= end {
            break;
        }
        shown += &text[at..span.start.max(at)].to_str_lossy();
        shown += HIDDEN;
        at = span.end;
    }
    shown += &text[at.min(end)..end].to_str_lossy();
    // What stands in for a secret or a stray byte may be longer than it was.
    let room = most.saturating_add(2 * HIDDEN.len());
    if shown.len() > room {
        shown.truncate(shown.floor_char_boundary(room));
        (at, end) = (0, 0);
    }
    if at.max(end) < text.len() {
        shown += "...";
    }
    shown
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Where the run of such bytes that starts at `from` ends.
fn run_end(text: &[u8], from: usize, belongs: impl Fn(&u8) -> bool) -> usize {
    from + text[from..].iter().take_while(|byte| belongs(byte)).count()
}

/// Where the run of such bytes that ends at `to` starts, looking back at most `reach` bytes.
fn run_start(text: &[u8], to: usize, reach: usize, belongs: impl Fn(&u8) -> bool) -> usize {
    to - text[..to].iter().rev().take(reach).take_while(|byte| belongs(byte)).count()
}

/// It shows none of what is marked.
impl fmt::Debug for Redactor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Redactor").finish_non_exhaustive()
    }
}
