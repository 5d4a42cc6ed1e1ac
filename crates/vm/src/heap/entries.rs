//! The keyed part of a table: its entries in insertion order, and for all but small ones a hash index.
//!
//! An entry is a key and then a value. Removing a key only sets its value to nil, so that a traversal can go on
//! from it; the entry goes when the table is next rebuilt. The index lies just below the first entry. It has two
//! slots an entry, each zero or an entry's number (from 1) under the high bits of its key's hash.

use moonpen_compiler::MAX_RECORD_FIELDS;

use super::hash;
use super::key::Key;
use super::space::{Slot, Space, VALUE_BYTES, block, corrupt, read32, read64, write32};
use super::value::Tag;

pub(super) const ENTRY_BYTES: usize = 2 * VALUE_BYTES;
const INDEX_SLOT_BYTES: usize = 4;

/// A capacity, in one byte: itself for entries that are searched in order, or else `INDEXED` plus its logarithm.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape(pub u8);

impl Shape {
    const INDEXED: u8 = 64;
    /// Beyond this a search in order is slower than a probe. Records may be larger, as hints find their fields.
    const MOST_UNINDEXED: usize = 8;

    #[inline]
    pub fn holding(count: usize) -> Shape {
        if count <= Self::MOST_UNINDEXED {
            Shape(count as u8)
        } else {
            Shape(Self::INDEXED + count.next_power_of_two().ilog2() as u8)
        }
    }

    pub fn of_record(fields: usize) -> Shape {
        Shape(fields.min(MAX_RECORD_FIELDS) as u8)
    }

    #[inline(always)]
    pub fn is_indexed(self) -> bool {
        self.0 >= Self::INDEXED
    }

    #[inline(always)]
    pub fn capacity(self) -> usize {
        if self.is_indexed() { 1 << (self.0 % 32) } else { self.0 as usize }
    }

    #[inline(always)]
    pub fn index_bytes(self) -> usize {
        if self.is_indexed() { 2 * self.capacity() * INDEX_SLOT_BYTES } else { 0 }
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.index_bytes() + self.capacity() * ENTRY_BYTES
    }
}

/// The first eight bytes of a stored key are its tag and all of its bits but the highest, which objects do not use.
#[inline(always)]
pub(super) fn has_key(entry: &[u8; ENTRY_BYTES], key: Key) -> bool {
    let (tag, bits) = (key.0.tag(), key.0.bits());
    read64(entry, 0) == bits << 8 | u64::from(tag.0) && (tag == Tag::SHORT || entry[8] == (bits >> 56) as u8)
}

/// A copy of the fields of a table's header that describe its entries.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entries {
    pub start: u32,
    /// The bytes that entries take so far.
    pub used: u32,
    pub shape: Shape,
}

impl Entries {
    /// No entries, in `shape.bytes()` bytes at `block`. The caller zeroes the index.
    #[inline(always)]
    pub fn at(block: u32, shape: Shape) -> Entries {
        Entries { start: block + shape.index_bytes() as u32, used: 0, shape }
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.used as usize / ENTRY_BYTES
    }

    #[inline(always)]
    pub fn is_full(self) -> bool {
        self.used as usize == self.shape.capacity() * ENTRY_BYTES
    }

    /// Where the key of an entry is. Its value is in the next slot.
    #[inline(always)]
    pub fn key(self, number: usize) -> Slot {
        Slot(self.start as usize + number * ENTRY_BYTES)
    }

    #[inline(always)]
    fn mask(self) -> u32 {
        (2 * self.shape.capacity() - 1) as u32
    }

    #[inline(always)]
    fn index_slot(self, position: u32) -> usize {
        self.start.wrapping_sub(((position & self.mask()) + 1) * INDEX_SLOT_BYTES as u32) as usize
    }

    /// The key's hash, which is also its first position in the index, and the distance to each next one.
    ///
    /// Integers that are near each other, as those of a queue or a sparse grid are, keep their distances: only where
    /// their stretch of the index starts is secret. So they do not collide, and are read in order. Stretches may
    /// overlap, and a long stride leads out of that at once.
    #[inline(always)]
    fn probe(self, space: &Space, key: Key) -> (u32, u32) {
        let Some(integer) = key.0.as_integer() else { return (key.hash(space), 1) };
        let hash = hash::of_word(integer as u64 & !u64::from(self.mask())).wrapping_add(integer as u32);
        (hash, hash.wrapping_mul(0x9e37_79b9).rotate_left(16) | 1)
    }

    /// Where the value for `key` is, if it has an entry.
    #[inline(always)]
    pub fn find(self, space: &Space, key: Key) -> Option<Slot> {
        if !self.shape.is_indexed() {
            let start = self.start as usize;
            let entries = space.get(start..start + self.used as usize).unwrap_or_else(|| corrupt());
            let mut place = Slot(start);
            for entry in entries.as_chunks().0 {
                if has_key(entry, key) {
                    return Some(place.skip(1));
                }
                place = place.skip(2);
            }
            return None;
        }
        let (hash, stride) = self.probe(space, key);
        let mut position = hash;
        loop {
            let slot = read32(space, self.index_slot(position));
            if slot == 0 {
                return None;
            }
            if (slot ^ hash) & !self.mask() == 0 {
                let entry = self.key((slot & self.mask()).wrapping_sub(1) as usize);
                if has_key(block(space, entry.0), key) {
                    return Some(entry.skip(1));
                }
            }
            position = position.wrapping_add(stride);
        }
    }

    /// Adds an entry for a key that has none, and returns where its value must be written. There must be room.
    #[inline(always)]
    pub fn append(&mut self, space: &mut Space, key: Key) -> Slot {
        debug_assert!(!self.is_full());
        let entry = Slot(self.start as usize + self.used as usize);
        entry.set(space, key.0);
        self.used += ENTRY_BYTES as u32;
        if self.shape.is_indexed() {
            let (hash, stride) = self.probe(space, key);
            let mut position = hash;
            while read32(space, self.index_slot(position)) != 0 {
                position = position.wrapping_add(stride);
            }
            write32(space, self.index_slot(position), hash & !self.mask() | self.count() as u32);
        }
        entry.skip(1)
    }
}
