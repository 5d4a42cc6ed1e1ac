//! Taking what the host put among the globals, or into one of the starting tables, back into its keeping.
//!
//! A withdrawn field is nil in its table, and the table gets a protected metatable that passes reads of that field to
//! the host. All other fields stay as quick as they were.

use super::crossing::cross;
use super::proxy::{place_of, proxy};
use crate::data::{self, Access, HostValue};
use crate::heap::{Key, Table, Value, known};
use crate::library::catalog::native;
use crate::library::json::json_null;
use crate::machine::{Done, Machine, Outcome};

/// What the two handlers are bound to.
const KEEPER: u8 = 0;
/// Each withdrawn name, and whether writes go to the host too.
const WITHDRAWN: u8 = 1;
/// The handler that the table had before.
const FORMER: u8 = 2;

/// From now on `keeper` answers reads of `owner.name`, unless a script has put something other than `expected` there.
pub fn withdraw(
    vm: &mut Machine,
    (owner, name): (&str, &str),
    expected: Option<&data::Value>,
    keeper: &HostValue,
    takes_writes: bool,
) -> Option<()> {
    let (table, name) = (vm.starting_table(owner)?, vm.heap.string(name.as_bytes()));
    let key = vm.key(name.into()).ok()??;
    let slot = table.find(&vm.heap, key);
    if let Some(expected) = expected {
        let present = slot?.get(&vm.heap);
        let is_there = match present.as_string() {
            Some(string) => expected.as_bytes() == Some(string.bytes(&vm.heap)),
            None => made(vm, expected).is_some_and(|expected| expected.is(present)),
        };
        is_there.then_some(())?;
    }
    slot.inspect(|slot| slot.set(&mut vm.heap, Value::NIL));
    let withdrawn = withdrawn_from(vm, table).or_else(|| guard(vm, table, keeper))?;
    vm.set_at_once(withdrawn, name.into(), takes_writes.into()).then_some(())
}

/// Puts a withdrawn value back, or a new one in place of whatever is there.
pub fn offer(vm: &mut Machine, (owner, name): (&str, &str), value: &data::Value, is_new: bool) -> Option<()> {
    let (table, name) = (vm.starting_table(owner)?, Value::from(vm.heap.string(name.as_bytes())));
    let (withdrawn, key) = (withdrawn_from(vm, table), vm.key(name).ok()??);
    let is_withdrawn = withdrawn.is_some_and(|withdrawn| !withdrawn.get(&vm.heap, key).is_nil());
    if !(is_new || is_withdrawn && table.get(&vm.heap, key).is_nil()) {
        return None;
    }
    let value = match value {
        data::Value::Host(value) => proxy(vm, value).ok()?,
        _ => made(vm, value)?,
    };
    (vm.set_at_once(table, name, value) && vm.set_at_once(withdrawn?, name, Value::NIL)).then_some(())
}

fn made(vm: &mut Machine, value: &data::Value) -> Option<Value> {
    if matches!(value, data::Value::Null) { Some(json_null(vm)) } else { vm.simple(value) }
}

fn withdrawn_from(vm: &Machine, table: Table) -> Option<Table> {
    let handler = vm.metamethod(table.into(), known!("__index")).as_bound()?;
    let is_guard = Value::native(handler.native(&vm.heap)).is(native!("guard __index"));
    is_guard.then(|| handler.value(WITHDRAWN).get(&vm.heap).as_table())?
}

fn guard(vm: &mut Machine, table: Table, keeper: &HostValue) -> Option<Table> {
    let keeper = proxy(vm, keeper).ok()?;
    let (metatable, withdrawn) = (vm.heap.table(0, 3), vm.heap.table(0, 0));
    for (event, name, native) in [
        (known!("__index"), "__index", native!("guard __index")),
        (known!("__newindex"), "__newindex", native!("guard __newindex")),
    ] {
        let former = vm.metamethod(table.into(), event);
        let handler = vm.heap.bind(native, &[keeper, withdrawn.into(), former]);
        vm.set_field(metatable, name, handler);
    }
    vm.set_field(metatable, "__metatable", false);
    vm.heap.set_metatable(table, Some(metatable));
    Some(withdrawn)
}

fn bound(vm: &Machine, index: u8) -> Value {
    vm.bound(index).get(&vm.heap)
}

/// Nil if the second argument is not a withdrawn name, and else whether its writes go to the host.
fn standing(vm: &Machine) -> Value {
    let key = Key::new(&vm.heap, vm.argument(2));
    key.map_or(Value::NIL, |key| bound(vm, WITHDRAWN).table().get(&vm.heap, key))
}

fn ask_keeper(vm: &mut Machine, access: Access) -> Outcome {
    cross(vm, place_of(vm, bound(vm, KEEPER)).expect("the keeper is a proxy"), access, 2)
}

fn forward(vm: &mut Machine, handler: Value) -> Outcome {
    vm.insert(1, handler);
    Ok(Done::Forward(1))
}

pub(super) fn index(vm: &mut Machine) -> Outcome {
    let former = bound(vm, FORMER);
    if !vm.has_answer() && !standing(vm).is_nil() {
        return ask_keeper(vm, Access::Get);
    } else if former.is_function() {
        return forward(vm, former);
    }
    let value = if former.is_nil() { former } else { vm.get(former, vm.argument(2))? };
    vm.give(value)
}

pub(super) fn new_index(vm: &mut Machine) -> Outcome {
    let (former, standing) = (bound(vm, FORMER), standing(vm));
    let (table, key, value) = (vm.table(1)?, vm.argument(2), vm.argument(3));
    if vm.take_answer().is_some() {
        return vm.give_all([]);
    } else if standing.is_true() {
        return ask_keeper(vm, Access::Set);
    } else if former.is_nil() || !standing.is_nil() {
        vm.raw_set(table, key, value)?;
        vm.raw_set(bound(vm, WITHDRAWN).table(), key, Value::NIL)?;
    } else if former.is_function() {
        return forward(vm, former);
    } else {
        vm.set(former, key, value)?;
    }
    vm.give_all([])
}
