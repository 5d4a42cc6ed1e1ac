//! `collectgarbage`. There is one collector, so its modes and settings are only remembered.

use crate::heap::Value;
use crate::machine::{Machine, Native, Outcome, Task};

pub const FUNCTIONS: &[Native] = &[Native::new("collectgarbage", collect_garbage)];

const OPTIONS: &[&str] = &[
    "collect",
    "count",
    "step",
    "stop",
    "restart",
    "isrunning",
    "incremental",
    "generational",
    "setpause",
    "setstepmul",
];

/// What a step with no size is worth, in kibibytes.
const BASIC_STEP: i64 = 16;

fn collect_garbage(vm: &mut Machine) -> Outcome {
    let option = vm.option(1, Some("collect"), OPTIONS)?;
    if vm.is_finalizing() {
        return vm.give(Value::NIL);
    }
    vm.charge(8);
    match option {
        "count" => vm.give(vm.heap.counted() as f64 / 1024.0),
        "step" => step(vm),
        "stop" | "restart" => {
            vm.heap.set_automatic(option == "restart");
            vm.give(0_i64)
        }
        "isrunning" => vm.give(vm.heap.is_automatic()),
        "incremental" | "generational" => {
            let (mode, default) = (vm.heap.string(option.as_bytes()), vm.heap.string(b"incremental"));
            exchange(vm, "collector mode", mode.into(), default.into())
        }
        "setpause" | "setstepmul" => {
            let setting = vm.integer_or(2, 0)?;
            exchange(vm, option, setting.into(), if option == "setpause" { 200_i64 } else { 100 }.into())
        }
        _ => collect(vm, 0_i64.into()),
    }
}

fn exchange(vm: &mut Machine, name: &str, new: Value, default: Value) -> Outcome {
    let old = vm.registered_or(name, |_| default);
    vm.register(name, new);
    vm.give(old)
}

/// Steps add up, and the one that has paid for the whole heap collects it.
fn step(vm: &mut Machine) -> Outcome {
    let size = vm.integer_or(2, 0)?.max(BASIC_STEP);
    let paid = vm.registered("collector steps").as_integer().unwrap_or(0).saturating_add(size);
    let is_enough = paid >= (vm.heap.counted() / 1024) as i64;
    vm.register("collector steps", if is_enough { 0 } else { paid });
    if is_enough { collect(vm, true.into()) } else { vm.give(false) }
}

fn collect(vm: &mut Machine, result: Value) -> Outcome {
    vm.push(result);
    vm.heap.demand_collection();
    vm.start(Collect)
}

#[derive(Clone)]
struct Collect;

impl Task for Collect {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        vm.checkpoint()?;
        vm.give_from(vm.height())
    }
}
