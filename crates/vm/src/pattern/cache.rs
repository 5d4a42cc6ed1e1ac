//! The short patterns that a sandbox has used lately, ready to run.
//!
//! What it holds depends only on the calls that the script has made, never on a secret or an address. So a miss
//! can be charged, and fuel is still the same in every run.

use super::compiler::Compiler;
use super::matcher::Matcher;

const ENTRIES: usize = 32;
const LONGEST_KEPT: usize = 1024;

/// A pattern with all that a search needs. It leaves the cache while it is in use, so that searches can nest.
#[derive(Clone, Default)]
pub struct Pattern {
    pub matcher: Matcher,
    compiler: Compiler,
    text: Vec<u8>,
    sketch: u32,
    /// The entry that it goes back to.
    entry: Option<usize>,
}

impl Pattern {
    #[inline(always)]
    pub fn is_compiled(&self) -> bool {
        self.compiler.is_done
    }

    /// Compiles some more. Returns the fuel that this was worth, and how much more memory it holds.
    pub fn compile(&mut self, text: &[u8]) -> (usize, usize) {
        let before = self.matcher.bytes();
        let fuel = self.compiler.step(text, &mut self.matcher.program);
        if self.is_compiled() {
            self.matcher.reserve_choices();
        }
        (fuel, self.matcher.bytes() - before)
    }
}

#[derive(Clone, Default)]
struct Entry {
    sketch: u32,
    pattern: Option<Box<Pattern>>,
    /// The most memory that a pattern here has taken.
    bytes: usize,
}

#[derive(Clone, Default)]
pub struct Cache {
    entries: Vec<Entry>,
    oldest: usize,
}

/// Enough of a pattern to tell it from most others.
#[inline(always)]
fn sketch(text: &[u8]) -> u32 {
    let [first, .., last] = *text else { return 0 };
    u32::from_le_bytes([text.len() as u8, first, text[text.len() / 2], last])
}

impl Cache {
    /// The compiled pattern with this text, if it is here.
    #[inline(always)]
    pub fn take(&mut self, text: &[u8]) -> Option<Box<Pattern>> {
        let sketch = sketch(text);
        for entry in &mut self.entries {
            if entry.sketch == sketch && entry.pattern.as_ref().is_some_and(|pattern| pattern.text == text) {
                return entry.pattern.take();
            }
        }
        None
    }

    /// A pattern that has yet to be compiled from this text. If that is short, the oldest makes way for it.
    #[cold]
    pub fn make_room(&mut self, text: &[u8]) -> Box<Pattern> {
        if text.len() > LONGEST_KEPT {
            return Box::default();
        }
        let index = self.oldest;
        self.oldest = (index + 1) % ENTRIES;
        if index == self.entries.len() {
            self.entries.push(Entry::default());
        }
        let mut pattern = self.entries[index].pattern.take().unwrap_or_default();
        pattern.matcher.program.clear();
        text.clone_into(&mut pattern.text);
        (pattern.compiler, pattern.entry, pattern.sketch) = (Compiler::default(), Some(index), sketch(text));
        pattern
    }

    /// By how many bytes the cache grows for a pattern that has just been compiled.
    pub fn account_for(&mut self, pattern: &Pattern) -> usize {
        let Some(entry) = pattern.entry.map(|index| &mut self.entries[index]) else { return 0 };
        let bytes = size_of::<Pattern>() + pattern.text.capacity() + pattern.matcher.bytes();
        let growth = bytes.saturating_sub(entry.bytes);
        entry.bytes += growth;
        growth
    }

    /// Takes back a compiled pattern.
    #[inline(always)]
    pub fn put(&mut self, pattern: Box<Pattern>) {
        if let Some(entry) = pattern.entry.and_then(|index| self.entries.get_mut(index)) {
            (entry.sketch, entry.pattern) = (pattern.sketch, Some(pattern));
        }
    }
}
