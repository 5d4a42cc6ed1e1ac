//! `os.time`, which reads a date table and writes it back with every field in its range.

use super::calendar::{Moment, YEAR_ZERO, seconds_of};
use super::now;
use crate::heap::Value;
use crate::machine::{Fault, Machine, Outcome, Task};

/// A field's name, its default, and the value that C stores as zero.
const PARTS: [(&str, Option<i64>, i64); 6] = [
    ("year", None, YEAR_ZERO),
    ("month", None, 1),
    ("day", None, 0),
    ("hour", Some(12), 0),
    ("min", Some(0), 0),
    ("sec", Some(0), 0),
];

const FIELD_COST: usize = 8;

pub(super) fn time(vm: &mut Machine) -> Outcome {
    if vm.argument(1).is_nil() {
        let seconds = now(vm);
        return vm.give(seconds);
    }
    if vm.argument(1).type_of() != crate::heap::Type::Table {
        return Err(vm.wrong_type(1, "table"));
    }
    vm.start(Normalise { parts: [0; PARTS.len()], read: 0, written: 0 })
}

#[derive(Clone)]
struct Normalise {
    parts: [i64; PARTS.len()],
    read: usize,
    written: usize,
}

impl Task for Normalise {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let table = vm.argument(1);
        while self.read < PARTS.len() {
            vm.checkpoint()?;
            self.parts[self.read] = read_part(vm, table, PARTS[self.read])?;
            vm.charge(FIELD_COST);
            self.read += 1;
        }
        let Some((seconds, moment)) =
            seconds_of(self.parts).and_then(|seconds| Some((seconds, Moment::at(seconds)?)))
        else {
            return Err(vm.error("time result cannot be represented in this installation"));
        };
        for &(name, value) in &moment.fields()[self.written..] {
            vm.checkpoint()?;
            let name = vm.heap.string(name.as_bytes());
            vm.set(table, name, value)?;
            vm.charge(FIELD_COST);
            self.written += 1;
        }
        vm.give(seconds)
    }
}

fn read_part(
    vm: &mut Machine,
    table: Value,
    (name, default, zero): (&str, Option<i64>, i64),
) -> Result<i64, Fault> {
    let key = vm.heap.string(name.as_bytes());
    let value = vm.get(table, key)?;
    let problem = match (vm.coerce_to_number(value).and_then(|number| number.to_integer()), default) {
        (Some(part), _) if i32::try_from(part.saturating_sub(zero)).is_ok() => return Ok(part),
        (Some(_), _) => "is out-of-bound",
        _ if !value.is_nil() => "is not an integer",
        (None, Some(default)) => return Ok(default),
        (None, None) => "missing in date table",
    };
    Err(vm.error(format!("field '{name}' {problem}")))
}
