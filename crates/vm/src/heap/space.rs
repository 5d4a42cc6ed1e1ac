//! Reading and writing the bytes of the heap. Every access is checked, so a wrong offset is at worst a wrong
//! value or a panic, and never reaches the host's memory.

use super::value::{Tag, Value};

/// The bytes that hold every object of one sandbox.
pub type Space = [u8];

/// A stored value is its tag and then its bits, with no padding.
pub(super) const VALUE_BYTES: usize = 9;

/// Every object starts with its [`Tag`].
pub(super) const KIND: usize = 0;

/// Where an object that has an identity keeps its serial number. The collector overwrites these four bytes,
/// and the kind, in the old copy of any object.
pub(super) const SERIAL: usize = 4;

/// Objects start at multiples of this.
pub(super) const ALIGNMENT: usize = 8;

/// Offset zero stands for no object.
pub(super) const FIRST_OBJECT: usize = ALIGNMENT;

#[inline(always)]
pub(super) const fn aligned(bytes: usize) -> usize {
    bytes.next_multiple_of(ALIGNMENT)
}

/// Takes no arguments, so that the checks in the interpreter's loop keep no registers busy.
#[cold]
#[inline(never)]
pub fn corrupt() -> ! {
    panic!("the heap is corrupt")
}

/// The `N` elements from `at` on. Of all the ways to write this, it is the one that compiles to a single check.
#[inline(always)]
pub fn block<const N: usize, T>(all: &[T], at: usize) -> &[T; N] {
    if at + N > all.len() {
        corrupt();
    }
    all[..at + N].last_chunk().unwrap_or_else(|| corrupt())
}

#[inline(always)]
pub fn block_mut<const N: usize, T>(all: &mut [T], at: usize) -> &mut [T; N] {
    if at + N > all.len() {
        corrupt();
    }
    all[..at + N].last_chunk_mut().unwrap_or_else(|| corrupt())
}

#[inline(always)]
pub(super) fn read32(space: &Space, at: usize) -> u32 {
    u32::from_le_bytes(*block(space, at))
}

#[inline(always)]
pub(super) fn write32(space: &mut Space, at: usize, word: u32) {
    *block_mut(space, at) = word.to_le_bytes();
}

#[inline(always)]
pub(super) fn read64(space: &Space, at: usize) -> u64 {
    u64::from_le_bytes(*block(space, at))
}

#[inline(always)]
pub(super) fn write64(space: &mut Space, at: usize, word: u64) {
    *block_mut(space, at) = word.to_le_bytes();
}

/// The place of one stored value. Like every handle, it is good until the next collection.
#[derive(Clone, Copy, Debug)]
pub struct Slot(pub(super) usize);

impl Slot {
    #[inline(always)]
    pub fn get(self, space: &Space) -> Value {
        let stored = block::<VALUE_BYTES, _>(space, self.0);
        Value::new(Tag(stored[0]), read64(stored, 1))
    }

    /// Every store of a value into an object passes here.
    #[inline(always)]
    pub fn set(self, space: &mut Space, value: Value) {
        let stored = block_mut::<VALUE_BYTES, _>(space, self.0);
        stored[0] = value.tag().0;
        write64(stored, 1, value.bits());
    }

    #[inline(always)]
    pub(super) fn skip(self, values: usize) -> Slot {
        Slot(self.0 + values * VALUE_BYTES)
    }
}
