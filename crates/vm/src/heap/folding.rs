//! Keeping a small heap that is not in use as its differences from the one that it was forked from. Most of such a
//! heap is the library, which scripts leave as it is.

use std::mem;
use std::sync::Arc;

use super::Heap;

/// The largest heap for which folding and unfolding take no longer than a short call does.
const LARGEST: usize = 48 << 10;

/// A heap as its forks start with it.
pub(super) struct Original {
    space: Vec<u8>,
    slots: Vec<u32>,
}

/// How a list differs from another, in blocks of `N`.
struct Patch<T, const N: usize> {
    /// How many blocks both have, and those of them that differ.
    common: usize,
    changed: Vec<(usize, [T; N])>,
    rest: Vec<T>,
}

impl<T: Copy + Default + PartialEq, const N: usize> Patch<T, N> {
    fn between(original: &[T], list: &[T]) -> Self {
        let pairs = original.as_chunks::<N>().0.iter().zip(list.as_chunks::<N>().0);
        let common = pairs.len();
        let changed = pairs.enumerate().filter(|(_, (old, new))| old != new).map(|(at, (_, new))| (at, *new));
        Patch { common, changed: changed.collect(), rest: list[common * N..].to_vec() }
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.changed[..]) + size_of_val(&self.rest[..])
    }

    /// The list again, padded to `len`.
    fn apply(&self, original: &[T], len: usize) -> Vec<T> {
        let mut list = Vec::with_capacity(len);
        list.extend_from_slice(&original[..self.common * N]);
        self.changed.iter().for_each(|&(at, block)| list.as_chunks_mut().0[at] = block);
        list.extend_from_slice(&self.rest);
        list.resize(len, T::default());
        list
    }
}

/// What a folded heap lacks. Nothing may use the heap until it has this back.
pub struct Folded {
    space: Patch<u8, 64>,
    slots: Patch<u32, 8>,
    lengths: [usize; 2],
}

impl Heap {
    /// Lets the forks that are made from here on fold.
    pub fn become_original(&mut self) {
        let copy = || Original { space: self.space[..self.top].to_vec(), slots: self.strings.slots.clone() };
        self.original = (self.top <= LARGEST).then(copy).map(Arc::new);
    }

    /// Frees the objects' memory, between two collections, if that saves at least half of it. What counts against the
    /// limit stays as it is.
    pub fn fold(&mut self) -> Option<Folded> {
        let original = self.original.as_ref().filter(|_| self.top <= LARGEST)?;
        let folded = Folded {
            space: Patch::between(&original.space, &self.space[..self.top]),
            slots: Patch::between(&original.slots, &self.strings.slots),
            lengths: [self.space.len(), self.strings.slots.len()],
        };
        if self.space.len() > 2 * LARGEST
            || 2 * (folded.space.bytes() + folded.slots.bytes()) > self.space.len() + self.strings.bytes()
        {
            return None;
        }
        drop((mem::take(&mut self.space), mem::take(&mut self.strings.slots)));
        Some(folded)
    }

    pub fn unfold(&mut self, Folded { space, slots, lengths }: &Folded) {
        let original = self.original.as_ref().expect("only a heap that has one is folded");
        self.space = space.apply(&original.space, lengths[0]);
        self.strings.slots = slots.apply(&original.slots, lengths[1]);
    }
}
