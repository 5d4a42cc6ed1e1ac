//! Gives each distinct name and string one number, in order of first appearance.
//!
//! The hash table is written out here because hashing, comparing and growing must all be interruptible.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;

use crate::instruction::SHORT_STRING;
use crate::watch::{BYTE_STRIDE, Part, Result, STEP_STRIDE, Watch};

/// The number of a string.
pub(crate) type Symbol = u32;

const PREDEFINED: [&[u8]; 4] = [b"_ENV", b"self", b"?", b"integer index"];
pub(crate) const ENV: Symbol = 0;
pub(crate) const SELF: Symbol = 1;
/// Stands for a name that there is none of. No source can spell it as one.
pub(crate) const NAMELESS: Symbol = 2;
pub(crate) const INTEGER_INDEX: Symbol = 3;

/// The most bytes of a token or name that a message quotes.
pub(crate) const MAX_QUOTE: usize = 4096;

const FIRST_BYTES: usize = 128;
const FIRST_RANGES: usize = 16;

pub(crate) struct Strings {
    pub bytes: Vec<u8>,
    pub ranges: Vec<Range<u32>>,
    /// Zero, or a hash in the high half and a symbol plus one in the low half. At most half are taken.
    slots: Vec<u64>,
    key: RandomState,
}

impl Strings {
    pub fn new(watch: &mut Watch) -> Result<Self> {
        let mut strings = Self {
            bytes: Vec::with_capacity(FIRST_BYTES),
            ranges: Vec::with_capacity(FIRST_RANGES),
            slots: Vec::from([0; 64]),
            key: RandomState::default(),
        };
        for text in PREDEFINED {
            strings.intern(text, watch)?;
        }
        Ok(strings)
    }

    pub fn get(&self, symbol: Symbol) -> &[u8] {
        let range = &self.ranges[symbol as usize];
        &self.bytes[range.start as usize..range.end as usize]
    }

    /// As much of a string as a message may quote.
    pub fn excerpt(&self, symbol: Symbol) -> &[u8] {
        let text = self.get(symbol);
        &text[..text.len().min(MAX_QUOTE)]
    }

    pub fn is_short(&self, symbol: Symbol) -> bool {
        let range = &self.ranges[symbol as usize];
        (range.end - range.start) as usize <= SHORT_STRING
    }

    /// Gives back spare room, except the first allowance, which is not worth a reallocation. Returns the bytes that
    /// the strings then take at most.
    pub fn trim(&mut self) -> usize {
        self.bytes.shrink_to(FIRST_BYTES);
        self.ranges.shrink_to(FIRST_RANGES);
        self.bytes.len().max(FIRST_BYTES) + 8 * self.ranges.len().max(FIRST_RANGES)
    }

    pub fn held(&self) -> usize {
        self.bytes.len() + self.table_bytes()
    }

    fn table_bytes(&self) -> usize {
        8 * (self.ranges.len() + self.slots.len())
    }

    #[inline]
    pub fn intern(&mut self, text: &[u8], watch: &mut Watch) -> Result<Symbol> {
        if text.len() > BYTE_STRIDE {
            return self.intern_long(text, watch);
        }
        let mut hasher = self.key.build_hasher();
        hasher.write(text);
        let hash = hasher.finish() as u32;
        match self.find(hash, |known| Ok(known == text))? {
            Some(symbol) => Ok(symbol),
            None => self.add(hash, text, watch),
        }
    }

    #[cold]
    fn intern_long(&mut self, text: &[u8], watch: &mut Watch) -> Result<Symbol> {
        let held = self.held();
        let mut hasher = self.key.build_hasher();
        for piece in text.chunks(BYTE_STRIDE) {
            hasher.write(piece);
            watch.report(Part::Strings, held)?;
        }
        let hash = hasher.finish() as u32;
        let found = self.find(hash, |known| {
            if known.len() != text.len() {
                return Ok(false);
            }
            for (ours, theirs) in text.chunks(BYTE_STRIDE).zip(known.chunks(BYTE_STRIDE)) {
                if ours != theirs {
                    return Ok(false);
                }
                watch.report(Part::Strings, held)?;
            }
            Ok(true)
        })?;
        found.map_or_else(|| self.add(hash, text, watch), Ok)
    }

    #[inline]
    fn find(&self, hash: u32, mut matches: impl FnMut(&[u8]) -> Result<bool>) -> Result<Option<Symbol>> {
        let mut at = hash as usize;
        loop {
            let slot = self.slots[at & (self.slots.len() - 1)];
            let Some(symbol) = (slot as u32).checked_sub(1) else { return Ok(None) };
            if (slot >> 32) as u32 == hash && matches(self.get(symbol))? {
                return Ok(Some(symbol));
            }
            at = at.wrapping_add(1);
        }
    }

    #[inline(never)]
    fn add(&mut self, hash: u32, text: &[u8], watch: &mut Watch) -> Result<Symbol> {
        let (symbol, start) = (self.ranges.len() as u32, self.bytes.len() as u32);
        watch.append(Part::Strings, self.table_bytes(), &mut self.bytes, text)?;
        self.ranges.push(start..self.bytes.len() as u32);
        self.place(u64::from(hash) << 32 | u64::from(symbol + 1));
        if self.ranges.len() * 2 > self.slots.len() {
            self.grow(watch)?;
        }
        Ok(symbol)
    }

    fn place(&mut self, slot: u64) {
        let mask = self.slots.len() - 1;
        let mut at = (slot >> 32) as usize & mask;
        while self.slots[at] != 0 {
            at = (at + 1) & mask;
        }
        self.slots[at] = slot;
    }

    #[cold]
    fn grow(&mut self, watch: &mut Watch) -> Result {
        let larger = vec![0; self.slots.len() * 2];
        let old = std::mem::replace(&mut self.slots, larger);
        for piece in old.chunks(STEP_STRIDE as usize) {
            piece.iter().filter(|&&slot| slot != 0).for_each(|&slot| self.place(slot));
            watch.report(Part::Strings, self.held() + 8 * old.len())?;
        }
        Ok(())
    }
}
