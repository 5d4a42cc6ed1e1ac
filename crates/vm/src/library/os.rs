//! The `os` table. Local time is UTC, and whatever would reach the system is refused.

mod calendar;
mod date;
mod time;

use super::host_error::deny;
use crate::heap::{Tag, Value};
use crate::host::Authority;
use crate::machine::{Machine, Native, Outcome};
use crate::meter::Stop;

pub const FUNCTIONS: &[Native] = &[
    Native::new("os.clock", clock),
    Native::new("os.date", date::date),
    Native::new("os.difftime", difference),
    Native::new("os.execute", |vm| Err(deny(vm, Authority::Process))),
    Native::new("os.exit", exit),
    Native::new("os.getenv", environment_variable),
    Native::new("os.remove", |vm| Err(deny(vm, Authority::WriteFile))),
    Native::new("os.rename", |vm| Err(deny(vm, Authority::WriteFile))),
    Native::new("os.setlocale", set_locale),
    Native::new("os.time", time::time),
    Native::new("os.tmpname", |vm| Err(deny(vm, Authority::WriteFile))),
];

/// How fast `os.clock` goes when the host has fixed the time. It is near the truth on ordinary work.
const FUEL_PER_SECOND: f64 = 5e8;

/// What reading a clock costs.
const CLOCK_COST: usize = 16;

fn clock(vm: &mut Machine) -> Outcome {
    vm.charge(CLOCK_COST);
    vm.give(if vm.host.is_clock_fixed() {
        vm.meter.total_fuel() as f64 / FUEL_PER_SECOND
    } else {
        // Microseconds, as in C, are enough for timing a script and say less about the processor's caches.
        vm.meter.total_running_time().as_micros() as f64 / 1e6
    })
}

fn now(vm: &mut Machine) -> i64 {
    vm.charge(CLOCK_COST);
    vm.host.now()
}

fn difference(vm: &mut Machine) -> Outcome {
    let (later, earlier) = (vm.integer(1)?, vm.integer(2)?);
    vm.give((i128::from(later) - i128::from(earlier)) as f64)
}

fn exit(vm: &mut Machine) -> Outcome {
    let status = match vm.argument(1).tag() {
        Tag::TRUE => 0,
        Tag::FALSE => 1,
        _ => vm.integer_or(1, 0)?,
    };
    Err(vm.halt(Stop::Exit(status)))
}

fn environment_variable(vm: &mut Machine) -> Outcome {
    vm.string(1)?;
    vm.give(Value::NIL)
}

fn set_locale(vm: &mut Machine) -> Outcome {
    let wanted = vm.optional_string(1)?;
    vm.option(2, Some("all"), &["all", "collate", "ctype", "monetary", "numeric", "time"])?;
    let is_known = wanted.is_none_or(|name| matches!(name.bytes(&vm.heap), b"" | b"C" | b"POSIX"));
    let name = is_known.then(|| vm.heap.string(b"C"));
    vm.give(name)
}
