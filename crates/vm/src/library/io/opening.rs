//! Opening a file, for each of the functions that do.

use super::object::{self, Place};
use super::reading;
use super::request::{PATH_COST, ask, give_failure, path_at, raise_failure};
use crate::heap::Value;
use crate::machine::{Intrinsic, Machine, Outcome, Task, excerpt};
use crate::system::Mode;

/// What a file is opened for. The path is the first argument.
#[derive(Clone, Copy)]
pub enum Purpose {
    Plain(Mode),
    Default(Place, Mode),
    Lines,
    Temporary,
}

/// Scripts leave files for the collector to close, and it runs too seldom to keep them under the host's limit.
/// Their buffers also outlast the collection that finds them, which would count them against the memory limit.
pub fn open(vm: &mut Machine, purpose: Purpose) -> Outcome {
    let is_crowded = vm.host.is_out_of_files() || vm.host.buffer_bytes() > vm.heap.limit() / 8;
    if is_crowded && !vm.is_finalizing() && vm.can_nest() {
        vm.heap.demand_collection();
        return vm.start(MakingRoom { purpose, has_finalized: false });
    }
    open_now(vm, purpose)
}

#[derive(Clone)]
struct MakingRoom {
    purpose: Purpose,
    has_finalized: bool,
}

impl Task for MakingRoom {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if self.has_finalized {
            return open_now(vm, self.purpose);
        }
        vm.checkpoint()?;
        self.has_finalized = true;
        vm.push(Intrinsic::Finalize);
        Err(vm.call_stacked(vm.height()))
    }
}

fn open_now(vm: &mut Machine, purpose: Purpose) -> Outcome {
    let path = if matches!(purpose, Purpose::Temporary) { None } else { Some(path_at(vm, 1)?) };
    let name = path.as_deref().unwrap_or_default();
    let opened = ask(vm, PATH_COST, |host, caller| match purpose {
        Purpose::Plain(mode) | Purpose::Default(_, mode) => host.open(caller, name, mode),
        Purpose::Lines => host.open(caller, name, Mode::Read),
        Purpose::Temporary => host.open_temporary(caller),
    });
    let file = match (opened, purpose) {
        (Ok(id), _) => object::make(vm, id),
        (Err(failure), Purpose::Plain(_) | Purpose::Temporary) => {
            return give_failure(vm, failure, path.as_deref());
        }
        (Err(failure), _) => {
            let word = |text: &[u8]| [b"cannot open file '", excerpt(name), b"' (", text, b")"].concat();
            return Err(raise_failure(vm, failure, word));
        }
    };
    match purpose {
        Purpose::Lines => {
            let iterator = reading::iterator(vm, file, true);
            return vm.give_all([iterator, Value::NIL, Value::NIL, file]);
        }
        Purpose::Default(place, _) => object::keep(vm, place, file),
        Purpose::Plain(_) | Purpose::Temporary => {}
    }
    vm.give(file)
}
