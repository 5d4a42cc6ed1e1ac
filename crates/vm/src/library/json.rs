//! The `json` table. `docs/json.md` tells how values correspond.

mod decoder;
mod encoder;
mod location;
mod numbers;
mod obstacle;
mod strings;

use super::catalog::{Constant, Content, native};
use crate::heap::{Table, Value};
use crate::machine::{Fault, Machine, Native, Outcome};

pub const FUNCTIONS: &[Native] = &[
    Native::new("json.array", array),
    Native::new("json.decode", decoder::decode),
    Native::new("json.encode", encoder::encode),
    Native::new("json.null __tostring", null_to_string).unlisted(),
];

pub const CONSTANTS: &[Constant] = &[Constant { name: "json.null", content: Content::Null }];

/// `json.decode`, whether or not the sandbox's preset has it.
pub const JSON_DECODE: Value = native!("json.decode");

/// How deeply arrays and objects may nest.
const MAX_DEPTH: usize = 1000;

/// Why decoding or encoding did not get to its end.
enum Setback<Problem> {
    Fault(Fault),
    Refused(Problem),
}

impl<Problem> From<Fault> for Setback<Problem> {
    fn from(fault: Fault) -> Self {
        Setback::Fault(fault)
    }
}

/// The sandbox's `json.null`, whether or not its preset has it.
pub fn json_null(vm: &mut Machine) -> Value {
    vm.registered_or("json.null", |vm| {
        let (null, metatable, name) =
            (vm.heap.table(0, 0), vm.heap.table(0, 2), vm.heap.string(b"json.null"));
        vm.set_field(metatable, "__name", name);
        vm.set_field(metatable, "__tostring", native!("json.null __tostring"));
        vm.heap.set_metatable(null, Some(metatable));
        null.hide(&mut vm.heap)
    })
}

pub fn is_json_null(vm: &mut Machine, value: Value) -> bool {
    value.as_userdata().is_some() && value.is(vm.registered("json.null"))
}

/// The empty metatable that marks a table as an array even when it has no items.
fn array_marker(vm: &mut Machine) -> Table {
    vm.registered_or("json.array", |vm| vm.heap.table(0, 0).into()).as_table().expect("it is made a table")
}

pub fn is_json_array(vm: &mut Machine, table: Table) -> bool {
    table.metatable(&vm.heap).is_some_and(|metatable| vm.registered("json.array").is(metatable.into()))
}

/// Replaces the table's metatable by the marker of arrays.
pub fn mark_json_array(vm: &mut Machine, table: Table) {
    let marker = array_marker(vm);
    vm.heap.set_metatable(table, Some(marker));
}

fn array(vm: &mut Machine) -> Outcome {
    let table = if vm.argument(1).is_nil() { vm.new_table(0, 0)? } else { vm.table(1)? };
    if table.metatable(&vm.heap).is_some() && !is_json_array(vm, table) {
        return Err(vm.bad_argument(1, "table already has a metatable"));
    }
    vm.charge(4);
    mark_json_array(vm, table);
    vm.give(table)
}

fn null_to_string(vm: &mut Machine) -> Outcome {
    let text = vm.heap.string(b"null");
    vm.give(text)
}
