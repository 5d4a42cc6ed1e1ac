//! Reading and writing tables in the cases that need nothing but the heap's bytes. `None` means that the operation
//! needs the whole machine: a metamethod, an allocation or an error.

use crate::heap::{Event, Field, Key, Pc, Slot, Space, Table, Value};

/// How many `__index` tables are followed within the cost of one instruction.
const SHORT_CHAIN: usize = 6;

/// The field's place, by its hint or else by a search, which corrects the hint of the instruction `at`.
#[inline(always)]
fn find_field(space: &mut Space, table: Table, field: Field, at: Pc) -> Option<Slot> {
    if table.lacks(space, field) {
        return None;
    }
    table.hinted(space, field).or_else(|| {
        let slot = table.find(space, Key::field(field.name))?;
        at.set_hint(space, table.hint_for(space, slot));
        Some(slot)
    })
}

/// Where to read `table.field` from, following `__index` tables. `at` is the instruction that names the field.
#[inline(never)]
pub(super) fn field_to_read(
    space: &mut Space,
    object: Value,
    string_metatable: Table,
    at: Pc,
) -> Option<Slot> {
    let field = at.fetch(space).field();
    let mut table = match object.as_table() {
        Some(table) => table,
        None => object.as_string().and_then(|_| string_metatable.index_handler(space).as_table())?,
    };
    for _ in 0..SHORT_CHAIN {
        if let Some(slot) = find_field(space, table, field, at).filter(|slot| !slot.get(space).is_nil()) {
            return Some(slot);
        }
        let handler = table.metatable(space).map_or(Value::NIL, |metatable| metatable.index_handler(space));
        if handler.is_nil() {
            return Some(Slot::NIL);
        }
        table = handler.as_table()?;
    }
    None
}

/// The table that `metatable.__index` is, if its hint is right.
#[inline(always)]
pub(super) fn class_of(space: &Space, metatable: Table) -> Option<Table> {
    metatable.hinted_index_handler(space)?.as_table()
}

/// Whether a store to this place of the table needs no `__newindex`.
#[inline(always)]
pub(super) fn is_writable(space: &Space, table: Table, slot: Slot) -> bool {
    !slot.get(space).is_nil() || table.ignores(space, Event::NewIndex)
}

/// Where to write `table.field`, which may be a new entry.
#[inline(never)]
pub(super) fn field_to_write(space: &mut Space, table: Table, at: Pc) -> Option<Slot> {
    let field = at.fetch(space).field();
    match find_field(space, table, field, at) {
        Some(slot) => is_writable(space, table, slot).then_some(slot),
        None if table.ignores(space, Event::NewIndex) => table.append(space, Key::field(field.name)),
        None => None,
    }
}

/// Where to read `table[key]` from.
#[inline(never)]
pub(super) fn place_to_read(space: &Space, table: Table, key: Value) -> Option<Slot> {
    let slot = table.find(space, Key::new(space, key).ok()?).unwrap_or(Slot::NIL);
    (!slot.get(space).is_nil() || table.ignores(space, Event::Index)).then_some(slot)
}

/// Where to write `table[key]`, which may be a new entry unless the value is nil.
#[inline(never)]
pub(super) fn place_to_write(space: &mut Space, table: Table, key: Value, is_nil: bool) -> Option<Slot> {
    let key = Key::new(space, key).ok()?;
    match table.find(space, key) {
        Some(slot) => is_writable(space, table, slot).then_some(slot),
        None if !is_nil && table.ignores(space, Event::NewIndex) => table.append(space, key),
        None => None,
    }
}
