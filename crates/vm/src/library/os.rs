//! The `os` table. Local time is UTC, and files and variables are asked of the host.

mod calendar;
mod date;
mod time;

use super::host_error::deny;
use super::io::{PATH_COST, ask, give_failure, give_status, path_at, raise_failure};
use crate::heap::{Tag, Value};
use crate::machine::{Machine, Native, Outcome};
use crate::meter::Stop;
use crate::system::Authority;

pub const FUNCTIONS: &[Native] = &[
    Native::new("os.clock", clock),
    Native::new("os.date", date::date),
    Native::new("os.difftime", difference),
    Native::new("os.execute", |vm| Err(deny(vm, Authority::Process))),
    Native::new("os.exit", exit),
    Native::new("os.getenv", environment_variable),
    Native::new("os.remove", remove),
    Native::new("os.rename", rename),
    Native::new("os.setlocale", set_locale),
    Native::new("os.time", time::time),
    Native::new("os.tmpname", temporary_name),
];

/// How fast `os.clock` goes when the host has fixed the time. It is near the truth on ordinary work.
const FUEL_PER_SECOND: f64 = 5e8;

/// What reading a clock costs.
const CLOCK_COST: usize = 16;

const VARIABLE_COST: usize = 128;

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
    let name = path_at(vm, 1)?;
    match ask(vm, VARIABLE_COST, |host, caller| host.variable(caller, &name)) {
        Ok(Some(value)) => give_bytes(vm, &value),
        Ok(None) => vm.give(Value::NIL),
        Err(failure) => give_failure(vm, failure, None),
    }
}

/// The system keeps what it gives within some hundred kilobytes.
fn give_bytes(vm: &mut Machine, bytes: &[u8]) -> Outcome {
    vm.text.push(bytes);
    vm.give_text()
}

fn remove(vm: &mut Machine) -> Outcome {
    let path = path_at(vm, 1)?;
    let removed = ask(vm, PATH_COST, |host, caller| host.remove(caller, &path));
    give_status(vm, removed, Some(&path))
}

fn rename(vm: &mut Machine) -> Outcome {
    let (from, to) = (path_at(vm, 1)?, path_at(vm, 2)?);
    let renamed = ask(vm, 2 * PATH_COST, |host, caller| host.rename(caller, &from, &to));
    give_status(vm, renamed, None)
}

fn temporary_name(vm: &mut Machine) -> Outcome {
    match ask(vm, PATH_COST, |host, caller| host.name_temporary(caller)) {
        Ok(path) => give_bytes(vm, &path),
        Err(failure) => Err(raise_failure(vm, failure, |_| b"unable to generate a unique filename".into())),
    }
}

fn set_locale(vm: &mut Machine) -> Outcome {
    let wanted = vm.optional_string(1)?;
    vm.option(2, Some("all"), &["all", "collate", "ctype", "monetary", "numeric", "time"])?;
    let is_known = wanted.is_none_or(|name| matches!(name.bytes(&vm.heap), b"" | b"C" | b"POSIX"));
    let name = is_known.then(|| vm.heap.string(b"C"));
    vm.give(name)
}
