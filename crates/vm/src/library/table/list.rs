//! Reading and writing a list, which is a table or anything with the metamethods to stand for one.

use crate::heap::{Event, Items, Value, known};
use crate::machine::{Fault, Machine};

#[derive(Clone, Copy)]
pub(super) enum Use {
    Read,
    Write,
    Measure,
}

/// Checks that an argument is a table, or can be used as one in these ways.
#[inline(always)]
pub(super) fn check(vm: &mut Machine, position: usize, uses: &[Use]) -> Result<(), Fault> {
    if vm.argument(position).as_table().is_some() { Ok(()) } else { check_stand_in(vm, position, uses) }
}

#[cold]
fn check_stand_in(vm: &mut Machine, position: usize, uses: &[Use]) -> Result<(), Fault> {
    let mut events = uses.iter().map(|used| match used {
        Use::Read => known!("__index"),
        Use::Write => known!("__newindex"),
        Use::Measure => known!("__len"),
    });
    if events.any(|event| vm.metamethod(vm.argument(position), event).is_nil()) {
        return Err(vm.wrong_type(position, "table"));
    }
    Ok(())
}

/// The length of the first argument, which must also allow these uses. It may call Lua.
#[inline(always)]
pub(super) fn checked_length(vm: &mut Machine, uses: &[Use]) -> Result<i64, Fault> {
    check(vm, 1, uses)?;
    check(vm, 1, &[Use::Measure])?;
    length(vm, vm.argument(1))
}

/// `#list`. It may call Lua.
#[inline(always)]
pub(super) fn length(vm: &mut Machine, list: Value) -> Result<i64, Fault> {
    match list.as_table() {
        Some(table) if table.ignores(&vm.heap, Event::Len) && !vm.has_answer() => Ok(vm.raw_length(table)),
        _ => vm.length(list),
    }
}

/// `list[index]`. It may call Lua.
#[inline(always)]
pub(super) fn item(vm: &mut Machine, list: Value, index: i64) -> Result<Value, Fault> {
    match list.as_table().and_then(|table| table.item(&vm.heap, index)).map(|slot| slot.get(&vm.heap)) {
        Some(value) if !value.is_nil() && !vm.has_answer() => Ok(value),
        _ => vm.get(list, index),
    }
}

/// `list[index] = value`. It may call Lua.
#[inline(always)]
pub(super) fn set_item(vm: &mut Machine, list: Value, index: i64, value: Value) -> Result<(), Fault> {
    if let Some(table) = list.as_table()
        && let Some(slot) = table.item(&vm.heap, index)
        && (table.ignores(&vm.heap, Event::NewIndex) || !slot.get(&vm.heap).is_nil())
        && !vm.has_answer()
    {
        slot.set(&mut vm.heap, value);
        return Ok(());
    }
    vm.set(list, index, value)
}

/// The `count` items from `index` on, if they lie in a table's array and no metamethod has a say in this use.
#[inline(always)]
pub(super) fn plain_items(vm: &Machine, list: Value, used: Use, index: i64, count: usize) -> Option<Items> {
    let event = match used {
        Use::Read => Event::Index,
        Use::Write => Event::NewIndex,
        Use::Measure => Event::Len,
    };
    let table = list.as_table().filter(|table| table.ignores(&vm.heap, event) && !vm.has_answer())?;
    table.stretch(&vm.heap, index, count)
}
