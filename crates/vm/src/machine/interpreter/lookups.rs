//! Reading and writing tables when the first guess was wrong but nothing more than the heap's bytes is needed. A
//! function that returns false has left the instruction to the machine: it takes a call, an allocation or an error.

use super::Registers;
use super::quick::keep_apart;
use crate::heap::{Event, Field, Key, Pc, Slot, Space, Table, Tag, Value};
use crate::meter::{Meter, toll};

/// How many tables of an `__index` chain are looked at here.
const SHORT_CHAIN: usize = 6;

/// What following an `__index` costs, which reads a metatable and then a class.
const LINK_TOLL: usize = toll(3, 2);

/// What finding a field away from its hint does.
const MOVED_TOLL: usize = toll(1, 1);

/// What searching for a key does, which reads an index and then an entry. Nothing waits for the end of a write.
pub(super) const READ_TOLL: usize = toll(2, 2);
pub(super) const WRITE_TOLL: usize = toll(2, 1);

/// The field's place, by its hint or else by a search, which corrects the hint of the instruction `at`.
#[inline(always)]
fn find_field(space: &mut Space, table: Table, at: Pc) -> Option<Slot> {
    let field = at.fetch(space).field();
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

/// Finishes a read with what `find` finds in the table, unless `__index` has a say.
#[inline(always)]
fn read_own(space: &mut Space, destination: &mut Value, table: Table, find: impl Find) -> bool {
    let value = if let Some(slot) = find(space, table) { slot.get(space) } else { Value::NIL };
    let is_final = !value.is_nil() || table.ignores(space, Event::Index);
    if is_final {
        *destination = value;
    }
    is_final
}

/// Finishes a read along the `__index` tables of a table that lacks the key.
#[inline(never)]
fn read_inherited(
    space: &mut Space,
    meter: &mut Meter,
    destination: &mut Value,
    mut table: Table,
    find: impl Find,
) -> bool {
    for links in 1..SHORT_CHAIN {
        let Some(metatable) = table.metatable(space) else { break };
        let Some(class) = metatable.index_handler(space).as_table() else { break };
        if read_own(space, destination, class, find) {
            meter.pay(links * LINK_TOLL);
            return true;
        }
        table = class;
    }
    false
}

/// A way to look for one key. Each has its own copy of the functions that use it, which is what keeps them short.
trait Find: Fn(&mut Space, Table) -> Option<Slot> + Copy {}

impl<F: Fn(&mut Space, Table) -> Option<Slot> + Copy> Find for F {}

#[inline(always)]
fn read(
    space: &mut Space,
    meter: &mut Meter,
    destination: &mut Value,
    table: Table,
    find: impl Find,
) -> bool {
    read_own(space, destination, table, find) || read_inherited(space, meter, destination, table, find)
}

#[inline(never)]
pub(super) fn get_field(
    space: &mut Space,
    registers: &mut Registers,
    at: Pc,
    table: Table,
    meter: &mut Meter,
) -> bool {
    let destination = &mut registers[usize::from(at.fetch(space).a())];
    let hint = at.fetch(space).field().hint;
    let is_done = read(
        space,
        meter,
        destination,
        table,
        #[inline(always)]
        move |space: &mut Space, table| find_field(space, table, at),
    );
    // Only a search that finds the field moves the hint, so this does not depend on hashes.
    if at.fetch(space).field().hint != hint {
        meter.pay(MOVED_TOLL);
    }
    is_done
}

/// Runs `$access` with the key, in a copy of its own for each of the common kinds.
macro_rules! by_kind {
    ($value:ident, |$key:ident| $access:expr) => {
        if let Some(index) = $value.as_integer() {
            let $key = move || Key::from(index);
            $access
        } else if let Some(name) = $value.as_string().filter(|_| $value.tag() == Tag::SHORT) {
            let $key = move || Key::field(name);
            $access
        } else if let Some(other) = Key::at_sight($value) {
            let $key = move || other;
            $access
        } else {
            false
        }
    };
}

#[inline(never)]
pub(super) fn get_index(
    space: &mut Space,
    destination: &mut Value,
    table: Table,
    key: Value,
    meter: &mut Meter,
) -> bool {
    by_kind!(key, |key| read_key(space, destination, table, key, meter))
}

#[inline(never)]
fn read_key(
    space: &mut Space,
    destination: &mut Value,
    table: Table,
    key: impl Fn() -> Key + Copy,
    meter: &mut Meter,
) -> bool {
    read(
        space,
        meter,
        destination,
        table,
        #[inline(always)]
        move |space: &mut Space, table: Table| table.find(space, key()),
    )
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
            return Some((table, links * LINK_TOLL));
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
    let Some(slot) = slot else { return false };
    slot.set(space, value);
    true
}

#[inline(never)]
pub(super) fn set_field(space: &mut Space, at: Pc, table: Table, value: Value) -> bool {
    let found = find_field(space, table, at);
    store(space, table, Key::field(at.fetch(space).field().name), found, value)
}

#[inline(never)]
fn write(space: &mut Space, table: Table, key: impl Fn() -> Key, value: &Value) -> bool {
    store(space, table, key(), table.find(space, key()), *value)
}

#[inline(never)]
pub(super) fn set_index(space: &mut Space, table: Table, key: Value, value: &Value) -> bool {
    by_kind!(key, |key| write(space, table, key, value))
}
