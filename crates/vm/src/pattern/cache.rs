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
        let before = self.matcher.program.bytes();
        let fuel = self.compiler.step(text, &mut self.matcher.program);
        (fuel, self.matcher.program.bytes() - before)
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
    misses: usize,
}

/// Enough of a pattern to tell it from most others.
#[inline(always)]
fn sketch(text: &[u8]) -> u32 {
    let [first, .., last] = *text else { return 0 };
    u32::from_le_bytes([text.len() as u8, first, text[text.len() / 2], last])
}

impl Cache {
    /// The pattern with this text, which has yet to be compiled if it was not here.
    #[inline(always)]
    pub fn take(&mut self, text: &[u8]) -> Box<Pattern> {
        let sketch = sketch(text);
        (self.entries.iter_mut().filter(|entry| entry.sketch == sketch))
            .find_map(|entry| entry.pattern.take_if(|pattern| pattern.text == text))
            .unwrap_or_else(|| self.make_room(text))
    }

    #[cold]
    fn make_room(&mut self, text: &[u8]) -> Box<Pattern> {
        if text.len() > LONGEST_KEPT {
            return Box::default();
        }
        let index = self.misses;
        self.misses = (index + 1) % ENTRIES;
        if index == self.entries.len() {
            self.entries.push(Entry::default());
        }
        let mut pattern = self.entries[index].pattern.take().unwrap_or_default();
        pattern.matcher.program.clear();
        text.clone_into(&mut pattern.text);
        (pattern.compiler, pattern.entry) = (Compiler::default(), Some(index));
        pattern
    }

    /// Takes back a compiled pattern, and returns by how many bytes the cache has grown.
    #[inline(always)]
    pub fn put(&mut self, pattern: Box<Pattern>) -> usize {
        let Some(entry) = pattern.entry.map(|index| &mut self.entries[index]) else { return 0 };
        let growth = (size_of::<Pattern>() + pattern.text.capacity() + pattern.matcher.bytes())
            .saturating_sub(entry.bytes);
        (entry.sketch, entry.bytes) = (sketch(&pattern.text), entry.bytes + growth);
        entry.pattern = Some(pattern);
        growth
    }
}
