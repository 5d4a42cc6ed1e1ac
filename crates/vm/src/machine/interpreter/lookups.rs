//! Reading and writing tables when the first guess was wrong but nothing more than the heap's bytes is needed. Each
//! function finishes the instruction `at`, or returns false if that takes a metamethod, an allocation or an error.

use super::Registers;
use super::quick::keep_apart;
use crate::heap::{Event, Field, Key, Pc, Slot, Space, Table, Value};
use crate::meter::Meter;

/// How many tables of an `__index` chain are looked at here.
const SHORT_CHAIN: usize = 6;

/// What following an `__index` costs, and what searching for a key does. Both read several objects.
const LINK_COST: usize = 3;
pub(super) const SEARCH_COST: usize = 2;

/// The field's place, by its hint or else by a search, which corrects the hint of the instruction `at`.
#[inline(always)]
fn find_field(space: &mut Space, table: Table, field: Field, at: Pc) -> Option<Slot> {
    if table.lacks(space, field) {
        return None;
    }
    if let Some(slot) = table.hinted(space, field) {
        return Some(slot);
    }
    let slot = table.find(space, Key::field(field.name))?;
    at.set_hint(space, table.hint_for(space, slot));
    Some(slot)
}

/// Follows `__index` tables.
#[inline(never)]
pub(super) fn get_field(
    space: &mut Space,
    meter: &mut Meter,
    registers: &mut Registers,
    at: Pc,
    mut table: Table,
) -> bool {
    let (destination, field) = (at.fetch(space).a(), at.fetch(space).field());
    for links in 0..SHORT_CHAIN {
        let value = find_field(space, table, field, at).map_or(Value::NIL, |slot| slot.get(space));
        let metatable = table.metatable(space).filter(|_| value.is_nil());
        let handler = metatable.map_or(Value::NIL, |metatable| metatable.index_handler(space));
        if handler.is_nil() {
            registers[usize::from(destination)] = value;
            meter.charge(links * LINK_COST);
            return true;
        }
        let Some(next) = handler.as_table() else { break };
        table = next;
    }
    false
}

/// The object as the holder of its own field, which costs nothing more.
#[inline(always)]
pub(super) fn own(object: Value) -> Option<(Table, usize)> {
    Some((object.as_table()?, 0))
}

/// The table that most likely has an object's method: the first of it and its classes that does not lack the field.
/// The cost is the one that [`get_field`] would charge, since which of the two finds it depends on hashes.
#[inline(always)]
pub(super) fn method_holder(space: &Space, object: Value, field: Field) -> Option<(Table, usize)> {
    let mut table = object.as_table()?;
    for links in 0..SHORT_CHAIN {
        if !table.lacks(space, field) {
            return Some((table, links * LINK_COST));
        }
        table = table.metatable(space)?.hinted_index_handler(space)?.as_table()?;
        keep_apart();
    }
    None
}

/// Whether a store to this place of the table needs no `__newindex`.
#[inline(always)]
pub(super) fn is_writable(space: &Space, table: Table, slot: Slot) -> bool {
    !slot.get(space).is_nil() || table.ignores(space, Event::NewIndex)
}

/// Stores a value where a key was `found`, or else in a new entry.
#[inline(always)]
fn store(space: &mut Space, table: Table, key: Key, found: Option<Slot>, value: Value) -> bool {
    let slot = match found {
        Some(slot) => is_writable(space, table, slot).then_some(slot),
        None if !table.ignores(space, Event::NewIndex) => None,
        None if value.is_nil() => return true,
        None => table.append(space, key),
    };
    slot.map(|slot| slot.set(space, value)).is_some()
}

#[inline(never)]
pub(super) fn set_field(space: &mut Space, at: Pc, table: Table, value: Value) -> bool {
    let field = at.fetch(space).field();
    let found = find_field(space, table, field, at);
    store(space, table, Key::field(field.name), found, value)
}

#[inline(never)]
pub(super) fn get_index(space: &Space, destination: &mut Value, table: Table, key: Value) -> bool {
    let Ok(key) = Key::new(space, key) else { return false };
    let value = table.get(space, key);
    let is_final = !value.is_nil() || table.ignores(space, Event::Index);
    if is_final {
        *destination = value;
    }
    is_final
}

#[inline(never)]
pub(super) fn set_index(space: &mut Space, table: Table, key: Value, value: &Value) -> bool {
    Key::new(space, key).is_ok_and(|key| store(space, table, key, table.find(space, key), *value))
}
