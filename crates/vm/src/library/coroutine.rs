//! The `coroutine` table.

use super::catalog::native;
use crate::heap::{Coroutine, Str, known};
use crate::machine::{Delivery, Fault, Machine, Native, Outcome, Status};

pub const FUNCTIONS: &[Native] = &[
    Native::new("coroutine.close", close),
    Native::new("coroutine.create", create),
    Native::new("coroutine.isyieldable", is_yieldable),
    Native::new("coroutine.resume", resume),
    Native::new("coroutine.running", running),
    Native::new("coroutine.status", status),
    Native::new("coroutine.wrap", wrap),
    Native::new("coroutine.yield", Machine::yield_arguments),
    Native::new("wrapped coroutine", resume_wrapped).unlisted(),
];

fn first(vm: &mut Machine) -> Result<Coroutine, Fault> {
    vm.argument(1).as_coroutine().ok_or_else(|| vm.wrong_type(1, "thread"))
}

fn word(status: Status) -> Str {
    match status {
        Status::Fresh | Status::Suspended => known!("suspended"),
        Status::Running => known!("running"),
        Status::Normal => known!("normal"),
        Status::Failed | Status::Dead => known!("dead"),
    }
}

fn close(vm: &mut Machine) -> Outcome {
    let coroutine = first(vm)?;
    match vm.status(coroutine) {
        status @ (Status::Running | Status::Normal) => {
            Err(vm.error([b"cannot close a ", word(status).bytes(&vm.heap), b" coroutine"].concat()))
        }
        Status::Dead => vm.give(true),
        _ => vm.close_coroutine(coroutine),
    }
}

fn create(vm: &mut Machine) -> Outcome {
    let function = vm.function(1)?;
    let coroutine = vm.create_coroutine(function);
    vm.give(coroutine)
}

fn is_yieldable(vm: &mut Machine) -> Outcome {
    let coroutine = if vm.argument_count() == 0 { vm.running().0.as_coroutine() } else { Some(first(vm)?) };
    vm.give(coroutine.is_some_and(|coroutine| vm.is_yieldable(coroutine)))
}

fn resume(vm: &mut Machine) -> Outcome {
    let coroutine = first(vm)?;
    vm.resume(coroutine, 2, Delivery::Flagged)?.or_else(|reason| {
        let reason = vm.heap.string(reason.as_bytes());
        vm.give_all([false.into(), reason.into()])
    })
}

fn running(vm: &mut Machine) -> Outcome {
    let (coroutine, is_main) = vm.running();
    vm.give_all([coroutine, is_main.into()])
}

fn status(vm: &mut Machine) -> Outcome {
    let coroutine = first(vm)?;
    vm.give(word(vm.status(coroutine)))
}

fn wrap(vm: &mut Machine) -> Outcome {
    let function = vm.function(1)?;
    let coroutine = vm.create_coroutine(function);
    let wrapped = vm.heap.bind(native!("wrapped coroutine"), &[coroutine]);
    vm.give(wrapped)
}

fn resume_wrapped(vm: &mut Machine) -> Outcome {
    let coroutine = vm.bound(0).get(&vm.heap).as_coroutine().expect("`wrap` bound one");
    vm.resume(coroutine, 1, Delivery::Plain)?.map_err(|reason| vm.error(reason))
}
