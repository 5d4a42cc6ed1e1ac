//! Copying a host's value into the heap.

use super::Refusal;
use super::export::{FEW, SHORT};
use super::proxy::proxy;
use crate::data::{Handle, Referent, Table, Value};
use crate::heap;
use crate::library::host_error::make_host_error;
use crate::library::json::{json_null, mark_json_array};
use crate::machine::{Fault, Machine};

/// A table is made with room for at most this many values, and grows in steps from there.
const MOST_ROOM: usize = 1000;

/// The work of importing one value, for a task. The tables that it is filling wait on the stack.
#[derive(Clone, Default)]
pub struct Import {
    /// Each of those tables, and how many of its parts are done.
    open: Vec<(Table, usize)>,
    /// Whether the value on top of the stack is complete.
    is_ready: bool,
    copied: Option<usize>,
}

impl Import {
    /// Pushes the values while they are few and simple, and gives the index of the first one that is left.
    #[inline(always)]
    pub fn few(vm: &mut Machine, values: &[Value]) -> Option<usize> {
        for (index, value) in values.iter().enumerate() {
            let Some(copy) = (index < FEW).then(|| simple(vm, value)).flatten() else { return Some(index) };
            vm.push(copy);
        }
        None
    }

    /// Whether it is between two values.
    pub fn is_idle(&self) -> bool {
        self.open.is_empty() && !self.is_ready && self.copied.is_none()
    }

    /// Pushes a copy of `value`, and is then ready for another.
    pub fn step(&mut self, vm: &mut Machine, value: &Value) -> Result<Result<(), Refusal>, Fault> {
        loop {
            vm.checkpoint()?;
            if self.is_ready {
                let Some((table, done)) = self.open.last_mut() else {
                    self.is_ready = false;
                    return Ok(Ok(()));
                };
                if let Err(refusal) = store(vm, table, *done)? {
                    return Ok(Err(refusal));
                }
                (*done, self.is_ready) = (*done + 1, false);
            }
            let Some(next) = self.open.last().map_or(Some(value), |(table, done)| table.part(*done)) else {
                self.open.pop();
                self.is_ready = true;
                continue;
            };
            let copy: heap::Value = match next {
                Value::String(bytes) => vm.import_string(bytes, &mut self.copied)?.into(),
                Value::Table(table) => {
                    let (items, entries) = (table.items().len(), table.entries().len());
                    let copy = vm.new_table(items.min(MOST_ROOM), entries.min(MOST_ROOM))?;
                    if items == 0 && table.is_array() {
                        mark_json_array(vm, copy);
                    }
                    copy.into()
                }
                Value::Null => json_null(vm),
                Value::Host(value) => proxy(vm, value)?,
                Value::Error(error) => make_host_error(vm, error),
                Value::Cycle => {
                    return Ok(Err("a table inside itself cannot be passed into a sandbox".into()));
                }
                _ => match simple(vm, next) {
                    Some(copy) => copy,
                    None => {
                        let kind = next.type_name();
                        return Ok(Err(format!(
                            "the {kind} belongs to another sandbox, or to one that has ended"
                        )));
                    }
                },
            };
            vm.push(copy);
            vm.charge(8);
            match next {
                Value::Table(table) => self.open.push((table.clone(), 0)),
                _ => self.is_ready = true,
            }
        }
    }
}

/// What a value is in the heap, if that takes little work and none that can suspend.
#[inline(always)]
pub(super) fn simple(vm: &mut Machine, value: &Value) -> Option<heap::Value> {
    vm.charge(1);
    match value {
        Value::Integer(integer) => Some((*integer).into()),
        Value::Float(float) => Some((*float).into()),
        Value::Nil => Some(heap::Value::NIL),
        Value::Boolean(truth) => Some((*truth).into()),
        Value::String(bytes) if bytes.len() <= SHORT => {
            vm.charge(6 + bytes.len() / 16);
            Some(vm.heap.string(bytes).into())
        }
        Value::Handle(handle) => referent(vm, handle),
        _ => None,
    }
}

/// What a handle refers to, if it is good in this sandbox.
#[inline]
pub fn referent(vm: &mut Machine, handle: &Handle) -> Option<heap::Value> {
    match &handle.0 {
        Referent::Held(token) => vm.held_by(token),
        Referent::Function(number) => Some(heap::Value::native(*number)),
        Referent::Table(name) => vm.starting_table(name).map(heap::Value::from),
    }
}

/// Moves part number `index` of `source` from the top of the stack into its table. A key waits for its value.
fn store(vm: &mut Machine, source: &Table, index: usize) -> Result<Result<(), Refusal>, Fault> {
    let top = vm.height();
    let (place, key) = match index.checked_sub(source.items().len()) {
        None => (top - 1, (index + 1).into()),
        Some(index) if index % 2 == 0 => return Ok(Ok(())),
        Some(_) => (top - 2, vm.slot(top - 1)),
    };
    if key.is_nil() || key.as_float().is_some_and(f64::is_nan) {
        return Ok(Err("a table's key cannot be nil or NaN".into()));
    }
    vm.raw_set(vm.slot(place).as_table().expect("it was pushed before its parts"), key, vm.slot(top))?;
    vm.set_height(place);
    Ok(Ok(()))
}
