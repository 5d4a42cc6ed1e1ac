//! Reading a table of a machine that is between two steps, without running it. Each of these gives `None` if that would
//! take a metamethod or move much, and gives what is not plain as a handle.

use super::export::pinned;
use crate::data::{self, Field, Handle};
use crate::heap::{Event, Key, Next, Table, Value, known};
use crate::machine::{Machine, plain};

fn table_of(vm: &mut Machine, table: &Handle) -> Option<Table> {
    if vm.is_collecting() { None } else { vm.referent(table)?.as_table() }
}

#[inline]
fn leaving(vm: &mut Machine, value: Value) -> Option<data::Value> {
    let is_pinned = value.as_table().is_some() || value.is_function();
    plain(&vm.heap, value).or_else(|| is_pinned.then(|| pinned(vm, value).into()))
}

/// `Some(None)` is a string that no table here has as a key.
#[inline]
fn key_of(vm: &Machine, field: Field) -> Option<Option<Key>> {
    match field {
        Field::Index(index) => Some(Some(index.into())),
        Field::Name(name) if name.len() <= moonpen_compiler::SHORT_STRING => {
            Some(vm.heap.interned(name).map(Key::field))
        }
        Field::Name(_) => None,
    }
}

/// `table[field]`
#[inline]
pub fn glance(vm: &mut Machine, table: &Handle, field: Field) -> Option<data::Value> {
    let table = table_of(vm, table)?;
    let value = key_of(vm, field)?.map_or(Value::NIL, |key| table.get(&vm.heap, key));
    if value.is_nil() && !table.ignores(&vm.heap, Event::Index) { None } else { leaving(vm, value) }
}

/// Hands over the items from an index on, while they are numbers and are wanted.
#[inline]
pub fn glance_numbers(
    vm: &mut Machine,
    table: &Handle,
    first: i64,
    mut take: impl FnMut(&data::Value) -> bool,
) {
    let Some(table) = table_of(vm, table) else { return };
    for index in first.. {
        let item = table.get(&vm.heap, index.into());
        let wants_more = match item.as_integer() {
            Some(integer) => take(&data::Value::Integer(integer)),
            None => item.as_float().is_some_and(|float| take(&data::Value::Float(float))),
        };
        if !wants_more {
            break;
        }
    }
}

/// `#table`
pub fn glance_length(vm: &mut Machine, table: &Handle) -> Option<i64> {
    table_of(vm, table).filter(|table| table.ignores(&vm.heap, Event::Len))?.quick_length(&mut vm.heap)
}

/// `next(table, key)`
pub fn glance_next(vm: &mut Machine, table: &Handle, key: &data::Value) -> Option<[data::Value; 2]> {
    let table = table_of(vm, table)?;
    let position = match key {
        data::Value::Nil => 0,
        _ => table.position_after(&vm.heap, key_of(vm, Field::of(key)?)??)?,
    };
    match table.next(&vm.heap, position) {
        Next::Pair(key, value, _) => Some([leaving(vm, key)?, leaving(vm, value)?]),
        Next::End => Some(Default::default()),
        Next::Gap(_) => None,
    }
}

/// The classes of a table as Lua programs make them, nearest first and at most so many: each is a metatable and that
/// one's `__index` table.
pub fn glance_classes(vm: &mut Machine, table: &Handle, most: usize) -> Vec<[Handle; 2]> {
    let (mut found, mut next) = (Vec::new(), table_of(vm, table));
    while let Some(metatable) = next.and_then(|table| table.metatable(&vm.heap)) {
        let class = [metatable, metatable.field(&vm.heap, known!("__index")).as_table().unwrap_or(metatable)];
        if found.len() == most || found.contains(&class) {
            break;
        }
        found.push(class);
        next = Some(class[1]);
    }
    found.into_iter().map(|class| class.map(|table| pinned(vm, table.into()))).collect()
}
