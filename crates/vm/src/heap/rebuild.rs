//! Making room in a table for one more key, a bounded piece of work at a time.
//!
//! The table is untouched until the last step, so a rebuild can be dropped at any point, and must be before a
//! collection. The array gets the largest power of two that would be more than half full; the entries get a
//! quarter more room than they need, so that adding and removing one key cannot rebuild them every time.

use super::Heap;
use super::entries::{Entries, Shape};
use super::key::Key;
use super::space::{Slot, Space, VALUE_BYTES, aligned, write32, write64};
use super::table::{BORDER_HINT, FILTER, FLAGS, HAS_INTEGERS, ITEMS, SIZE, Table};
use super::value::{Tag, Value};

/// How many items or entries one step deals with.
const PIECE: usize = 1024;
const SMALLEST: usize = 4;
/// No heap has room for an array of `2^MAGNITUDES` items.
const MAGNITUDES: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    CountEntries,
    CountItems,
    Allocate,
    CopyItems,
    ClearIndex,
    SpillItems,
    MoveEntries,
}

/// What a step of a [`Rebuild`] came to.
pub enum Progress {
    /// It dealt with this many places, and there is more to do.
    Worked(usize),
    /// It cannot go on until the heap has this many bytes ready.
    NeedsRoom(usize),
    Done,
}

/// A table's rebuild in progress.
#[derive(Clone)]
pub struct Rebuild {
    table: Table,
    /// The key to make a place for, or `None` to give the array exactly `size` items.
    key: Option<Key>,
    stage: Stage,
    /// How far the stage has come.
    at: usize,
    /// How many keys are not in the array that is planned.
    keyed: usize,
    /// How many integer keys lie in each range `2^(n-1) < key <= 2^n`.
    census: [u32; MAGNITUDES],
    candidates: usize,
    size: usize,
    items: Slot,
    /// The new entries, unless the old ones stay.
    entries: Option<Entries>,
    filter: u64,
    has_integers: bool,
}

fn magnitude(index: usize) -> usize {
    index.next_power_of_two().ilog2() as usize
}

impl Table {
    /// Whether a rebuild takes no more than a few steps.
    #[inline]
    pub fn is_small(self, space: &Space) -> bool {
        self.size(space) + self.entries(space).count() <= PIECE
    }

    fn set_items(self, space: &mut Space, items: Slot, size: usize, likely_length: usize) {
        let header = self.header_mut(space);
        write32(header, ITEMS, items.0 as u32);
        write32(header, SIZE, size as u32);
        write32(header, BORDER_HINT, likely_length.min(size) as u32);
    }
}

impl Heap {
    /// Makes a place for `key` at once in the commonest cases, a small list or record that is simply full.
    #[inline]
    pub fn grow(&mut self, table: Table, key: Key) -> Option<Slot> {
        let space = &self.space[..];
        if table.has_integer_entries(space) {
            return None;
        }
        let (size, items, old) = (table.size(space), table.items(space), table.entries(space));
        if let Some(index) = key.0.as_integer() {
            if size > 64 || !table.extends_items(space, index) {
                return None;
            }
            let larger = (2 * size).max(SMALLEST);
            let (kept, bytes) = (size * VALUE_BYTES, larger * VALUE_BYTES);
            let moved = self.allocate(aligned(bytes)) as usize;
            self.space.copy_within(items.0..items.0 + kept, moved);
            self.space[moved + kept..moved + bytes].fill(0);
            table.set_items(&mut self.space, Slot(moved), larger, size + 1);
            return Some(Slot(moved).skip(size));
        }
        let shape = Shape::holding(if old.used == 0 { SMALLEST } else { 2 * SMALLEST });
        if old.count() >= shape.capacity() {
            return None;
        }
        let start = self.allocate(aligned(shape.bytes()));
        self.space.copy_within(old.start as usize..(old.start + old.used) as usize, start as usize);
        table.set_entries(&mut self.space, Entries { start, used: old.used, shape });
        Some(table.add_entry(&mut self.space, key))
    }
}

impl Rebuild {
    /// Starts to make a place for `key`, which has none. Its value will be nil.
    pub fn for_key(table: Table, key: Key) -> Rebuild {
        let mut rebuild = Rebuild::new(table, Some(key), 0);
        rebuild.count(key.0);
        rebuild
    }

    /// Starts to enlarge the array of a table under construction to `size` items.
    pub fn for_items(table: Table, size: usize) -> Rebuild {
        Rebuild::new(table, None, size)
    }

    fn new(table: Table, key: Option<Key>, size: usize) -> Rebuild {
        let census = [0; MAGNITUDES];
        let (items, entries) = (Slot(0), None);
        Rebuild {
            table,
            key,
            stage: Stage::CountEntries,
            at: 0,
            keyed: 0,
            census,
            candidates: 0,
            size,
            items,
            entries,
            filter: 0,
            has_integers: false,
        }
    }

    fn count(&mut self, key: Value) {
        self.keyed += 1;
        if let Some(index) = key.as_integer().filter(|index| (1..=1 << (MAGNITUDES - 1)).contains(index)) {
            self.census[magnitude(index as usize)] += 1;
            self.candidates += 1;
        }
    }

    /// The next part of a stage that has `total` places. After the last part, the stage becomes `next`.
    fn piece(&mut self, total: usize, length: usize, next: Stage) -> std::ops::Range<usize> {
        let piece = self.at..total.min(self.at + length);
        (self.stage, self.at) = if piece.end == total { (next, 0) } else { (self.stage, piece.end) };
        piece
    }

    pub fn step(&mut self, heap: &mut Heap) -> Progress {
        let space = &mut heap.space[..];
        let (table, old_size, old_items) = (self.table, self.table.size(space), self.table.items(space));
        let old = table.entries(space);
        let extends = self
            .key
            .and_then(|key| key.0.as_integer())
            .is_some_and(|index| table.extends_items(space, index));
        Progress::Worked(match self.stage {
            // Entries without integer keys have no say in whether a list grows.
            Stage::CountEntries if extends && self.at == 0 && !table.has_integer_entries(space) => {
                (self.stage, self.keyed) = (Stage::CountItems, self.keyed + old.count());
                0
            }
            Stage::CountEntries => {
                let piece = self.piece(old.count(), PIECE, Stage::CountItems);
                for key in
                    piece.clone().map(|number| old.key(number)).filter(|key| !key.skip(1).get(space).is_nil())
                {
                    self.count(key.get(space));
                }
                piece.len()
            }
            // A few stray integers do not justify counting a large array.
            Stage::CountItems if self.key.is_none() || !extends && self.candidates * 4 <= old_size => {
                (self.stage, self.size) = (Stage::Allocate, self.size.max(old_size));
                0
            }
            Stage::CountItems => {
                // A piece stays within one magnitude.
                let length = ((self.at + 1).next_power_of_two() - self.at).min(4 * PIECE);
                let piece = self.piece(old_size, length, Stage::Allocate);
                let items = &space[old_items.skip(piece.start).0..old_items.skip(piece.end).0];
                let filled = items.iter().step_by(VALUE_BYTES).filter(|&&tag| tag != Tag::NIL.0).count();
                self.census[magnitude(piece.start + 1)] += filled as u32;
                self.keyed += filled;
                if self.stage == Stage::Allocate {
                    self.choose_size();
                }
                piece.len() / 4
            }
            Stage::Allocate => return self.allocate(heap),
            Stage::CopyItems if self.size == old_size => {
                self.stage = Stage::ClearIndex;
                0
            }
            Stage::CopyItems => {
                let piece = self.piece(self.size, 4 * PIECE, Stage::ClearIndex);
                let kept = old_size.clamp(piece.start, piece.end);
                if kept > piece.start {
                    space.copy_within(
                        old_items.skip(piece.start).0..old_items.skip(kept).0,
                        self.items.skip(piece.start).0,
                    );
                }
                space[self.items.skip(kept).0..self.items.skip(piece.end).0].fill(0);
                piece.len() / 4
            }
            Stage::ClearIndex => {
                let Some(entries) = self.entries else { return self.finish(space) };
                let piece = self.piece(entries.shape.index_bytes(), 64 * PIECE, Stage::SpillItems);
                space[entries.start as usize - piece.end..entries.start as usize - piece.start].fill(0);
                piece.len() / 64
            }
            Stage::SpillItems => {
                let piece = self.piece(old_size.saturating_sub(self.size), PIECE, Stage::MoveEntries);
                for position in self.size + piece.start..self.size + piece.end {
                    self.place(space, Value::from(position + 1), old_items.skip(position));
                }
                piece.len()
            }
            Stage::MoveEntries => {
                let piece = self.piece(old.count(), PIECE, Stage::Allocate);
                for key in piece.clone().map(|number| old.key(number)) {
                    self.place(space, key.get(space), key.skip(1));
                }
                if self.stage == Stage::Allocate {
                    return self.finish(space);
                }
                2 * piece.len()
            }
        })
    }

    fn choose_size(&mut self) {
        let (mut within, mut chosen) = (0, 0);
        for (magnitude, &count) in self.census.iter().enumerate() {
            within += count as usize;
            if within * 2 > 1 << magnitude {
                (self.size, chosen) = (1 << magnitude, within);
            }
        }
        self.keyed -= chosen;
    }

    fn allocate(&mut self, heap: &mut Heap) -> Progress {
        let (table, space) = (self.table, &heap.space[..]);
        let old_size = table.size(space);
        let key_is_item = self.key.is_none_or(|key| self.item(key.0).is_some());
        let keeps_entries = key_is_item && self.size >= old_size && !table.has_integer_entries(space);
        let shape = match self.keyed {
            _ if keeps_entries => Shape::default(),
            0 => Shape::default(),
            keyed => Shape::holding((keyed + keyed / 4).next_power_of_two().max(SMALLEST)),
        };
        let item_bytes = if self.size == old_size { 0 } else { self.size * VALUE_BYTES };
        let bytes = aligned(item_bytes + shape.bytes());
        if !heap.has_room(bytes) {
            return Progress::NeedsRoom(bytes);
        }
        let block = heap.allocate(bytes);
        // Items that arrive from entries go to a new array, which keeps the table untouched until the end.
        self.items = if item_bytes == 0 { table.items(&heap.space) } else { Slot(block as usize) };
        self.entries = (!keeps_entries).then(|| Entries::at(block + item_bytes as u32, shape));
        self.stage = Stage::CopyItems;
        Progress::Worked(0)
    }

    #[inline(always)]
    fn item(&self, key: Value) -> Option<Slot> {
        let position = (key.as_integer()? as u64).wrapping_sub(1);
        (position < self.size as u64).then(|| self.items.skip(position as usize))
    }

    #[inline(always)]
    fn place(&mut self, space: &mut Space, key: Value, source: Slot) {
        let value = source.get(space);
        if !value.is_nil() {
            self.make_place(space, key).set(space, value);
        }
    }

    #[inline(always)]
    fn make_place(&mut self, space: &mut Space, key: Value) -> Slot {
        if let Some(item) = self.item(key) {
            return item;
        }
        self.filter |= Key(key).filter(space);
        self.has_integers |= key.tag() == Tag::INTEGER;
        self.entries.as_mut().expect("a key outside the array gets new entries").append(space, Key(key))
    }

    fn finish(&mut self, space: &mut Space) -> Progress {
        if let Some(key) = self.key {
            self.make_place(space, key.0).set(space, Value::NIL);
        }
        let likely_length =
            self.key.and_then(|key| key.0.as_integer()).map_or(self.size, |index| index as usize);
        self.table.set_items(space, self.items, self.size, likely_length);
        if let Some(entries) = self.entries {
            self.table.set_entries(space, entries);
            let header = self.table.header_mut(space);
            write64(header, FILTER, self.filter);
            header[FLAGS] = header[FLAGS] & !HAS_INTEGERS | if self.has_integers { HAS_INTEGERS } else { 0 };
        }
        Progress::Done
    }
}
