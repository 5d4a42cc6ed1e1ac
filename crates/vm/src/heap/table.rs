//! Tables: a header that points to an array of items for the keys `1..=size`, and to [`Entries`] for all others.
//!
//! No key within the array's range has an entry. A traversal gives the items and then the entries.

use super::Heap;
use super::entries::{ENTRY_BYTES, Entries, Shape, has_key};
use super::key::Key;
use super::names::{Event, known};
use super::space::{
    KIND, SERIAL, Slot, Space, VALUE_BYTES, aligned, block, block_mut, read32, read64, write32, write64,
};
use super::string::Str;
use super::value::{Tag, Value};

pub(super) const FLAGS: usize = 1;
pub(super) const SHAPE: usize = 2;
/// The number of the entry in which `__index` was last found.
const INDEX_HINT: usize = 3;
pub(super) const ITEMS: usize = 8;
pub(super) const SIZE: usize = 12;
pub(super) const ENTRIES: usize = 16;
pub(super) const USED: usize = 20;
/// One bit for each short string among the keys, so that most absent fields are ruled out in one test.
pub(super) const FILTER: usize = 24;
pub(super) const METATABLE: usize = 32;
/// The length that was last found.
pub(super) const BORDER_HINT: usize = 36;
pub(super) const HEADER: usize = 40;

/// Some entry has, or had, an integer key.
pub(super) const HAS_INTEGERS: u8 = 1;
/// The table is on the list of those with a finalizer to run.
pub(super) const FINALIZABLE: u8 = 2;

/// A table in the heap. Nothing here looks at metamethods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table(pub(super) u32);

/// A field name as an instruction holds it, with what speeds up finding it.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Str,
    pub(super) filter_bit: u8,
    /// Where among the entries it was last found, in bytes. Tables that are built alike agree on that.
    pub hint: u16,
}

/// What a traversal finds next.
pub enum Next {
    /// A key, its value, and the position to go on from.
    Pair(Value, Value, u32),
    /// Only [`Table::GAP`] empty places so far, and the position to go on from.
    Gap(u32),
    End,
}

impl Table {
    /// How many empty places a traversal passes in one go.
    pub const GAP: u32 = 16;

    #[inline(always)]
    pub(super) fn header(self, space: &Space) -> &[u8; HEADER] {
        block(space, self.0 as usize)
    }

    #[inline(always)]
    pub(super) fn header_mut(self, space: &mut Space) -> &mut [u8; HEADER] {
        block_mut(space, self.0 as usize)
    }

    #[inline(always)]
    pub(super) fn items(self, space: &Space) -> Slot {
        Slot(read32(self.header(space), ITEMS) as usize)
    }

    /// How many items the array has room for.
    #[inline(always)]
    pub fn size(self, space: &Space) -> usize {
        read32(self.header(space), SIZE) as usize
    }

    #[inline(always)]
    pub fn entry_count(self, space: &Space) -> usize {
        self.entries(space).count()
    }

    #[inline(always)]
    pub(super) fn entries(self, space: &Space) -> Entries {
        let header = self.header(space);
        Entries { start: read32(header, ENTRIES), used: read32(header, USED), shape: Shape(header[SHAPE]) }
    }

    #[inline(always)]
    pub(super) fn set_entries(self, space: &mut Space, entries: Entries) {
        let header = self.header_mut(space);
        header[SHAPE] = entries.shape.0;
        write32(header, ENTRIES, entries.start);
        write32(header, USED, entries.used);
    }

    #[inline(always)]
    pub(super) fn has_integer_entries(self, space: &Space) -> bool {
        self.header(space)[FLAGS] & HAS_INTEGERS != 0
    }

    #[inline(always)]
    pub fn metatable(self, space: &Space) -> Option<Table> {
        Some(Table(read32(self.header(space), METATABLE))).filter(|metatable| metatable.0 != 0)
    }

    /// Whether this table, as a metatable, may have the metamethod.
    #[inline(always)]
    pub fn may_handle(self, space: &Space, event: Event) -> bool {
        self.header(space)[FILTER] & 1 << event as u8 != 0
    }

    /// Whether the table's metatable is sure not to have the metamethod.
    #[inline(always)]
    pub fn ignores(self, space: &Space, event: Event) -> bool {
        self.metatable(space).is_none_or(|metatable| !metatable.may_handle(space, event))
    }

    /// Where the item for `index` is, if the array covers it.
    #[inline(always)]
    pub fn item(self, space: &Space, index: i64) -> Option<Slot> {
        let position = (index as u64).wrapping_sub(1);
        (position < self.size(space) as u64).then(|| self.items(space).skip(position as u32 as usize))
    }

    /// Stores values as the items after the first `before`. The array has room for them.
    #[inline(always)]
    pub fn set_items_from(self, space: &mut Space, before: usize, values: &[Value]) {
        debug_assert!(before + values.len() <= self.size(space));
        let first = self.items(space).skip(before);
        for (index, &value) in values.iter().enumerate() {
            first.skip(index).set(space, value);
        }
    }

    /// Where the value for `key` is, if it has a place. The value there may be nil.
    #[inline(always)]
    pub fn find(self, space: &Space, key: Key) -> Option<Slot> {
        if let Some(index) = key.0.as_integer() {
            let item = self.item(space, index);
            if item.is_some() || !self.has_integer_entries(space) {
                return item;
            }
        }
        self.entries(space).find(space, key)
    }

    #[inline(always)]
    pub fn get(self, space: &Space, key: Key) -> Value {
        let Some(slot) = self.find(space, key) else { return Value::NIL };
        slot.get(space)
    }

    /// The value for a key that is a short string.
    #[inline(always)]
    pub fn field(self, space: &Space, name: Str) -> Value {
        let key = Key::field(name);
        if read64(self.header(space), FILTER) & key.filter(space) == 0 {
            Value::NIL
        } else {
            self.get(space, key)
        }
    }

    /// Where the field's value is, if its hint is right.
    #[inline(always)]
    pub fn hinted(self, space: &Space, field: Field) -> Option<Slot> {
        let entries = self.entries(space);
        if u32::from(field.hint) >= entries.used {
            return None;
        }
        let entry = Slot(entries.start as usize + field.hint as usize);
        has_key(block(space, entry.0), Key::field(field.name)).then_some(entry.skip(1))
    }

    /// Whether the filter rules the field out.
    #[inline(always)]
    pub fn lacks(self, space: &Space, field: Field) -> bool {
        read64(self.header(space), FILTER) >> (field.filter_bit & 63) & 1 == 0
    }

    /// The hint that leads to `slot`, the value of one of this table's entries.
    #[inline(always)]
    pub fn hint_for(self, space: &Space, slot: Slot) -> u16 {
        u16::try_from(slot.0 - VALUE_BYTES - self.entries(space).start as usize).unwrap_or(0)
    }

    /// The `__index` field, if it is where it was last found.
    #[inline(always)]
    pub fn hinted_index_handler(self, space: &Space) -> Option<Value> {
        let hint = u16::from(self.header(space)[INDEX_HINT]) * ENTRY_BYTES as u16;
        let field = Field { name: known!("__index"), filter_bit: Event::Index as u8, hint };
        self.hinted(space, field).map(|slot| slot.get(space))
    }

    /// The `__index` field.
    #[inline(always)]
    pub fn index_handler(self, space: &mut Space) -> Value {
        match self.hinted_index_handler(space) {
            Some(handler) => handler,
            None => self.find_index_handler(space),
        }
    }

    #[inline(never)]
    fn find_index_handler(self, space: &mut Space) -> Value {
        let found =
            self.may_handle(space, Event::Index).then(|| self.find(space, Key::field(known!("__index"))));
        let Some(slot) = found.flatten() else { return Value::NIL };
        self.header_mut(space)[INDEX_HINT] = (self.hint_for(space, slot) as usize / ENTRY_BYTES) as u8;
        slot.get(space)
    }

    /// Where the value of the record's field number `number` is.
    #[inline(always)]
    pub fn record_field(self, space: &Space, number: u32) -> Slot {
        self.entries(space).key(number as usize).skip(1)
    }

    /// Gives a key that has no place an entry, unless the table must first be rebuilt. The caller writes the value.
    #[inline(always)]
    pub fn append(self, space: &mut Space, key: Key) -> Option<Slot> {
        if self.entries(space).is_full()
            || key.0.as_integer().is_some_and(|index| self.should_grow_for(space, index))
        {
            return None;
        }
        Some(self.add_entry(space, key))
    }

    /// Whether the array should grow for `index` although the entries have room. If some of those have integer keys,
    /// all must be moved, which a short list beside many entries could ask for again and again.
    #[inline(always)]
    fn should_grow_for(self, space: &Space, index: i64) -> bool {
        self.extends_items(space, index)
            && (!self.has_integer_entries(space) || self.entries(space).count() <= 4 * self.size(space) + 64)
    }

    #[inline(always)]
    pub(super) fn add_entry(self, space: &mut Space, key: Key) -> Slot {
        let mut entries = self.entries(space);
        let slot = entries.append(space, key);
        let filter = key.filter(space);
        let header = self.header_mut(space);
        write32(header, USED, entries.used);
        let filter = read64(header, FILTER) | filter;
        write64(header, FILTER, filter);
        if key.0.tag() == Tag::INTEGER {
            header[FLAGS] |= HAS_INTEGERS;
        }
        slot
    }

    /// Whether `index` comes right after an array that is filled to its end.
    #[inline(always)]
    pub(super) fn extends_items(self, space: &Space, index: i64) -> bool {
        index == self.size(space) as i64 + 1
            && self.item(space, index - 1).is_none_or(|last| !last.get(space).is_nil())
    }

    /// Goes on with a traversal from `position`, which starts at zero.
    #[inline(always)]
    pub fn next(self, space: &Space, mut position: u32) -> Next {
        let (size, entries) = (self.size(space) as u32, self.entries(space));
        for _ in 0..Self::GAP {
            let (key, value) = if position < size {
                (Value::from(i64::from(position) + 1), self.items(space).skip(position as usize).get(space))
            } else if (position - size) as usize * ENTRY_BYTES < entries.used as usize {
                let entry = block::<ENTRY_BYTES, _>(space, entries.key((position - size) as usize).0);
                (Slot(0).get(entry), Slot(VALUE_BYTES).get(entry))
            } else {
                return Next::End;
            };
            position += 1;
            if !value.is_nil() {
                return Next::Pair(key, value, position);
            }
        }
        Next::Gap(position)
    }

    /// The first position from this one on that may hold a value, looking at no more than `most` places.
    pub fn skip_gap(self, space: &Space, position: u32, most: usize) -> u32 {
        let (size, entries, from) = (self.size(space), self.entries(space), position as usize);
        let (first, count, stride) = match from.checked_sub(size) {
            None => (self.items(space).skip(from), size - from, VALUE_BYTES),
            Some(number) => {
                (entries.key(number).skip(1), entries.count().saturating_sub(number), ENTRY_BYTES)
            }
        };
        let tags = space.get(first.0..).unwrap_or_default().iter().step_by(stride).take(count.min(most));
        position + tags.take_while(|&&tag| tag == Tag::NIL.0).count() as u32
    }

    /// The position from which a traversal goes on after `key`, if that has a place.
    pub fn position_after(self, space: &Space, key: Key) -> Option<u32> {
        if let Some(index) = key.0.as_integer().filter(|&index| self.item(space, index).is_some()) {
            return Some(index as u32);
        }
        let entries = self.entries(space);
        let number = (entries.find(space, key)?.0 - entries.start as usize) / ENTRY_BYTES;
        Some((self.size(space) + number + 1) as u32)
    }

    /// The heap bytes that a new table with this much room takes.
    #[inline(always)]
    pub fn footprint(items: usize, entries: usize) -> usize {
        footprint(items, Shape::holding(entries))
    }

    /// Turns the table into a userdata, whose content scripts cannot see.
    pub fn hide(self, space: &mut Space) -> Value {
        self.hide_as(space, Tag::USERDATA)
    }

    /// Turns it into a userdata or a view.
    pub fn hide_as(self, space: &mut Space, tag: Tag) -> Value {
        self.header_mut(space)[KIND] = tag.0;
        Value::object(tag, self.0)
    }
}

#[inline(always)]
pub(super) fn footprint(items: usize, shape: Shape) -> usize {
    aligned(HEADER + items * VALUE_BYTES + shape.bytes())
}

impl From<Table> for Value {
    #[inline(always)]
    fn from(table: Table) -> Value {
        Value::object(Tag::TABLE, table.0)
    }
}

impl Heap {
    /// An empty table with room for that many items and entries.
    #[inline(always)]
    pub fn table(&mut self, items: usize, entries: usize) -> Table {
        self.table_of_shape(items, Shape::holding(entries))
    }

    /// A table to make copies of with [`Heap::record`]. The names are distinct and short.
    pub fn record_template(&mut self, fields: &[(Str, Value)]) -> Table {
        let table = self.table_of_shape(0, Shape::of_record(fields.len()));
        for &(name, value) in fields {
            table.add_entry(&mut self.space, Key::field(name)).set(&mut self.space, value);
        }
        table
    }

    /// A table with the entries of `template`, and room for that many items.
    #[inline(always)]
    pub fn record(&mut self, template: Table, items: usize) -> Table {
        let (source, filter) = (template.entries(&self.space), read64(template.header(&self.space), FILTER));
        // A template has no index, which the mask tells the optimiser.
        let table = self.table_of_shape(items, Shape(source.shape.0 % 32));
        let space = &mut self.space[..];
        let start = table.entries(space).start as usize;
        let header = table.header_mut(space);
        write32(header, USED, source.used);
        write64(header, FILTER, filter);
        space.copy_within(source.start as usize..source.start as usize + source.used as usize, start);
        table
    }

    #[inline(always)]
    fn table_of_shape(&mut self, items: usize, shape: Shape) -> Table {
        let table = Table(self.allocate(footprint(items, shape)));
        let serial = self.next_serial();
        let space = &mut self.space[..];
        let first_item = table.0 + HEADER as u32;
        let entries = Entries::at(first_item + (items * VALUE_BYTES) as u32, shape);
        let header = table.header_mut(space);
        *header = [0; HEADER];
        header[KIND] = Tag::TABLE.0;
        write32(header, SERIAL, serial);
        write32(header, ITEMS, first_item);
        write32(header, SIZE, items as u32);
        write32(header, BORDER_HINT, items as u32);
        table.set_entries(space, entries);
        if entries.start != first_item {
            space[first_item as usize..entries.start as usize].fill(0);
        }
        table
    }

    /// Sets or removes a metatable, and notes the table for finalization if the metatable has `__gc`.
    #[inline]
    pub fn set_metatable(&mut self, table: Table, metatable: Option<Table>) {
        let space = &mut self.space[..];
        write32(table.header_mut(space), METATABLE, metatable.map_or(0, |metatable| metatable.0));
        let finalizes = |metatable: Table| {
            metatable.may_handle(space, Event::Gc) && !metatable.field(space, known!("__gc")).is_nil()
        };
        if metatable.is_some_and(finalizes) && table.header(space)[FLAGS] & FINALIZABLE == 0 {
            table.header_mut(space)[FLAGS] |= FINALIZABLE;
            self.finalizable.push(table);
        }
    }
}
