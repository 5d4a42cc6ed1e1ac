//! The set of interned strings. It holds them weakly: the collector empties it and adds back the survivors.
//!
//! A large set grows only then, so that no single step has to rehash it.

use super::space::{ALIGNMENT, Space, block_mut, read32, write32};
use super::string::{HASH, HEADER, INTERNED, STANDING, Str, TWIN};
use super::value::Tag;
use super::{Heap, hash};

const FEWEST_SLOTS: usize = 512;
/// Up to this size the set is rehashed on the spot.
const MOST_SLOTS_GROWN_AT_ONCE: usize = 1 << 15;

/// Open addressing, at most half full except briefly. A slot is zero, or a string's offset in its low bits
/// and as much of the hash as is left room for above them.
#[derive(Clone)]
pub(super) struct Interner {
    pub slots: Vec<u32>,
    pub count: usize,
    /// How many strings the last collection kept.
    pub survivors: usize,
    offset_mask: u32,
}

fn offset_mask(largest_heap: usize) -> u32 {
    ((largest_heap / ALIGNMENT).next_power_of_two() - 1) as u32
}

impl Interner {
    pub fn new(largest_heap: usize) -> Interner {
        let offset_mask = offset_mask(largest_heap);
        Interner { slots: vec![0; FEWEST_SLOTS], count: 0, survivors: 0, offset_mask }
    }

    pub fn bytes(&self) -> usize {
        self.slots.len() * size_of::<u32>()
    }

    /// The first string from `position` on that may have this hash, or else the vacant position.
    #[inline(always)]
    fn probe(&self, hash: u32, position: &mut usize) -> Option<u32> {
        loop {
            *position &= self.slots.len() - 1;
            match self.slots[*position] {
                0 => return None,
                slot if (slot ^ hash) & !self.offset_mask == 0 => {
                    return Some((slot & self.offset_mask) * ALIGNMENT as u32);
                }
                _ => *position += 1,
            }
        }
    }

    /// The short string with these bytes, or the position where it belongs.
    #[inline(always)]
    pub fn find(&self, space: &Space, hash: u32, bytes: &[u8]) -> Result<Str, usize> {
        let mut position = hash as usize;
        while let Some(offset) = self.probe(hash, &mut position) {
            let string = Str::short(offset);
            if read32(string.header(space), HASH) == hash && string.bytes(space) == bytes {
                return Ok(string);
            }
            position += 1;
        }
        Err(position)
    }

    #[inline(always)]
    fn place(&mut self, offset: u32, hash: u32, vacancy: usize) {
        self.slots[vacancy] = hash & !self.offset_mask | (offset / ALIGNMENT as u32);
        self.count += 1;
    }

    /// Adds a string that is known not to be there.
    #[inline]
    pub fn add(&mut self, offset: u32, hash: u32) {
        let mut position = hash as usize;
        while self.probe(hash, &mut position).is_some() {
            position += 1;
        }
        self.place(offset, hash, position);
    }

    /// The size for after a collection: enough if every string survives. It also grows for the sake of garbage,
    /// while it is small beside the live heap, so that filling it does not force collections too often.
    pub fn next_size(&self, live_bytes: usize) -> usize {
        let size = self.slots.len();
        if self.count * 2 < size {
            (self.count * 3).next_power_of_two().clamp(FEWEST_SLOTS, size)
        } else if self.survivors * 4 > size || self.bytes() * 8 < live_bytes {
            size * 2
        } else {
            size
        }
    }
}

impl Heap {
    #[inline(always)]
    pub(super) fn add_interned(&mut self, string: Str, hash: u32, vacancy: usize) {
        self.strings.place(string.offset, hash, vacancy);
        if self.strings.count * 2 >= self.strings.slots.len() {
            self.grow_interner();
        }
    }

    #[cold]
    fn grow_interner(&mut self) {
        let size = self.strings.slots.len();
        // A step that interns without ever pausing would otherwise fill the set before the collection comes.
        if size >= MOST_SLOTS_GROWN_AT_ONCE && self.strings.count * 8 < size * 7 {
            self.demand_collection();
            return;
        }
        self.hold(self.strings.bytes());
        self.rehash(size * 2, self.strings.offset_mask);
    }

    /// Makes the slots able to hold the offsets of a heap this large.
    pub(super) fn widen_interner(&mut self, largest_heap: usize) {
        if offset_mask(largest_heap) > self.strings.offset_mask {
            self.rehash(self.strings.slots.len(), offset_mask(largest_heap));
        }
    }

    fn rehash(&mut self, size: usize, offset_mask: u32) {
        let old_mask = std::mem::replace(&mut self.strings.offset_mask, offset_mask);
        self.strings.count = 0;
        for slot in std::mem::replace(&mut self.strings.slots, vec![0; size]) {
            if slot != 0 {
                let offset = (slot & old_mask) * ALIGNMENT as u32;
                self.strings.add(offset, read32(&self.space, offset as usize + HASH));
            }
        }
    }
}

/// The work of interning one long string, a piece at a time.
#[derive(Clone)]
pub struct Interning {
    string: Str,
    hash: u64,
    hashed: usize,
    /// How far along the probe sequence the search is, and how much of the string there has matched.
    position: usize,
    matched: usize,
}

impl Interning {
    /// How much one step reads.
    pub const PIECE: usize = 1 << 16;

    pub fn new(string: Str) -> Interning {
        Interning { string, hash: 0, hashed: 0, position: 0, matched: 0 }
    }

    /// Returns true when the string can be used as a key.
    pub fn step(&mut self, heap: &mut Heap) -> bool {
        let bytes = self.string.bytes(&heap.space);
        let piece_from = |start: usize| start..bytes.len().min(start + Self::PIECE);
        if self.hashed < bytes.len() {
            let piece = piece_from(self.hashed);
            self.hashed = piece.end;
            self.hash = hash::of_bytes(self.hash, &bytes[piece]);
            self.position = self.hash as u32 as usize;
            return false;
        }
        let hash = self.hash as u32;
        let Some(offset) = heap.strings.probe(hash, &mut self.position) else {
            self.settle(heap, INTERNED, hash);
            heap.add_interned(self.string, hash, self.position);
            return true;
        };
        let other = Str { offset, tag: Tag::LONG }.bytes(&heap.space);
        let piece = piece_from(self.matched);
        if other.len() != bytes.len() || other[piece.clone()] != bytes[piece.clone()] {
            (self.position, self.matched) = (self.position + 1, 0);
            return false;
        }
        self.matched = piece.end;
        let found = self.matched == bytes.len();
        if found {
            self.settle(heap, TWIN, offset);
        }
        found
    }

    fn settle(&self, heap: &mut Heap, standing: u8, word: u32) {
        let header = block_mut::<HEADER, _>(&mut heap.space, self.string.offset as usize);
        header[STANDING] = standing;
        write32(header, HASH, word);
    }
}
