//! The length of a table: an index whose value is not nil and whose successor's is, or zero.

use super::names::Event;
use super::space::{Space, read32, write32};
use super::table::{BORDER_HINT, Table};

impl Table {
    /// The length, if it is the array's size or within one of what it was last time, as for a list or a stack.
    #[inline(always)]
    pub fn quick_length(self, space: &mut Space) -> Option<i64> {
        let (size, items) = (self.size(space), self.items(space));
        let filled = |space: &Space, index: usize| index == 0 || !items.skip(index - 1).get(space).is_nil();
        if filled(space, size) {
            return (!self.has_integer_entries(space)).then_some(size as i64);
        }
        // The last item is nil, so the item after any filled one is within the array.
        let hint = read32(self.header(space), BORDER_HINT) as usize;
        let length = if !filled(space, hint) {
            Some(hint - 1).filter(|&shorter| filled(space, shorter))?
        } else if !filled(space, hint + 1) {
            return Some(hint as i64);
        } else {
            Some(hint + 1).filter(|&longer| !filled(space, longer + 1))?
        };
        write32(self.header_mut(space), BORDER_HINT, length as u32);
        Some(length as i64)
    }

    /// Whether `ipairs` is sure to stop at `index`, given that the array has no value for it.
    #[inline(always)]
    pub fn ends_before(self, space: &Space, index: i64) -> bool {
        (self.item(space, index).is_some() || !self.has_integer_entries(space))
            && self.ignores(space, Event::Index)
    }

    /// The length, and how many places had to be looked at.
    #[inline]
    pub fn length(self, space: &mut Space) -> (i64, usize) {
        self.quick_length(space).map_or_else(|| self.search_length(space), |length| (length, 0))
    }

    #[inline(never)]
    fn search_length(self, space: &mut Space) -> (i64, usize) {
        let size = self.size(space) as i64;
        let mut looks = 0;
        let mut filled = |index: i64| {
            looks += 1;
            index == 0 || !self.get(space, index.into()).is_nil()
        };
        let (mut low, mut high) = (0, size);
        if filled(size) {
            (low, high) = (size, size + 1);
            while filled(high) {
                if high == i64::MAX {
                    return (high, looks);
                }
                (low, high) = (high, high.saturating_mul(2));
            }
        } else if filled(size - 1) {
            low = size - 1;
        }
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            if filled(middle) { low = middle } else { high = middle }
        }
        write32(self.header_mut(space), BORDER_HINT, low.min(size) as u32);
        (low, looks)
    }
}
