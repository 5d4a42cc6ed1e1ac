//! Copying a host's value into the heap.

use super::{Refusal, Table, Value};
use crate::heap;
use crate::library::{json_null, mark_json_array};
use crate::machine::{Fault, Machine};

/// A table is made with room for at most this many values, and grows in steps from there.
const MOST_ROOM: usize = 1000;

/// The work of importing one value, for a task. The tables that it is filling wait on the stack.
#[derive(Default)]
pub struct Import {
    /// Each of those tables, and how many of its parts are done.
    open: Vec<(Table, usize)>,
    /// Whether the value on top of the stack is complete.
    is_ready: bool,
    copied: Option<usize>,
}

impl Import {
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
                Value::Nil => heap::Value::NIL,
                Value::Boolean(truth) => (*truth).into(),
                Value::Integer(integer) => (*integer).into(),
                Value::Float(float) => (*float).into(),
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
                Value::Opaque(opaque) => return Ok(Err(format!("{opaque} cannot be passed into a sandbox"))),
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
