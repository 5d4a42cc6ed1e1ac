//! Stretches of a table's array, for work on many items at a time.

use std::ops::Range;

use super::space::{Slot, Space, VALUE_BYTES, corrupt};
use super::table::Table;
use super::value::Value;

/// Consecutive items of one array, counted from zero. It is good until a collection or a rebuild of its table.
#[derive(Clone, Copy, Debug)]
pub struct Items {
    first: Slot,
    count: usize,
}

impl Table {
    /// The `count` items from `index` on, if the array covers them.
    #[inline(always)]
    pub fn stretch(self, space: &Space, index: i64, count: usize) -> Option<Items> {
        let skipped = usize::try_from(index).ok()?.checked_sub(1)?;
        (skipped.checked_add(count)? <= self.size(space))
            .then(|| Items { first: self.items(space).skip(skipped), count })
    }
}

impl Items {
    #[inline(always)]
    pub fn count(self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn part(self, positions: Range<usize>) -> Items {
        debug_assert!(positions.end <= self.count);
        Items { first: self.first.skip(positions.start), count: positions.len() }
    }

    #[inline(always)]
    pub fn slot(self, position: usize) -> Slot {
        debug_assert!(position < self.count);
        self.first.skip(position)
    }

    #[inline(always)]
    pub fn values(self, space: &Space) -> impl Iterator<Item = Value> {
        let bytes = space.get(self.first.0..self.first.skip(self.count).0).unwrap_or_else(|| corrupt());
        bytes.as_chunks::<VALUE_BYTES>().0.iter().map(|stored| Slot(0).get(stored))
    }

    /// Overwrites `target`, which is as long and may overlap.
    #[inline]
    pub fn copy_to(self, space: &mut Space, target: Items) {
        debug_assert_eq!(self.count, target.count);
        space.copy_within(self.first.0..self.first.skip(self.count).0, target.first.0);
    }

    #[inline(always)]
    pub fn swap(self, space: &mut Space, one: usize, other: usize) {
        let (one, other) = (self.slot(one), self.slot(other));
        let (first, second) = (one.get(space), other.get(space));
        one.set(space, second);
        other.set(space, first);
    }
}
