//! Asking the host for something, what that costs, and what a script sees when it fails.

use crate::heap::Value;
use crate::host::Host;
use crate::library::host_error::{caller, raise};
use crate::machine::{Fault, Machine, Outcome, excerpt};
use crate::meter::Stop;
use crate::system::{Caller, Failure, FileId, FileUse, LONGEST_PATH};

/// The most bytes that are read or written between two checkpoints.
pub const PIECE: usize = 1 << 14;

const GATE_COST: usize = 16;

/// What it costs to have the operating system work on an open file, and on a path.
pub const SYSTEM_COST: usize = 512;
pub const PATH_COST: usize = 4096;

/// Charges for a call of the operating system, and looks at the clock after it, as a disk may take any time.
pub fn charge_system(vm: &mut Machine, cost: usize) {
    vm.charge(cost);
    vm.meter.look_soon();
}

/// Gives `request` the host, and who it is that asks.
pub fn ask<T>(vm: &mut Machine, cost: usize, request: impl FnOnce(&mut dyn Host, &Caller) -> T) -> T {
    charge_system(vm, cost);
    let caller = caller(vm);
    let answer = request(&mut *vm.host, &caller);
    vm.count_file_buffers();
    answer
}

#[inline]
pub fn admit(vm: &mut Machine, file: FileId, usage: FileUse) -> Result<(), Failure> {
    vm.charge(GATE_COST);
    if vm.host.admit_file_quietly(file, usage) {
        return Ok(());
    }
    // A record is the host's own work, which must not change what fuel a script needs.
    vm.meter.hurry(256);
    vm.host.admit_file(&caller(vm), file, usage)
}

/// An argument that is a path. Each of its bytes may be a step for the system to take.
pub fn path_at(vm: &mut Machine, position: usize) -> Result<Vec<u8>, Fault> {
    let bytes = vm.string(position)?.bytes(&vm.heap);
    let path = bytes[..bytes.len().min(LONGEST_PATH + 1)].to_vec();
    vm.charge(4 * path.len());
    Ok(path)
}

/// Raises a failure, with its text as `word` puts it if it is the system's.
#[cold]
pub fn raise_failure(vm: &mut Machine, failure: Failure, word: impl FnOnce(&[u8]) -> Vec<u8>) -> Fault {
    match failure {
        Failure::Errno(text, _) => vm.error(word(text.as_bytes())),
        Failure::Refused(error) => raise(vm, &error),
        Failure::Stopped => vm.halt(Stop::Host),
    }
}

/// Returns nil, a message and a number if the failure is the system's, and otherwise raises it.
#[cold]
pub fn give_failure(vm: &mut Machine, failure: Failure, path: Option<&[u8]>) -> Outcome {
    let Failure::Errno(text, number) = failure else {
        return Err(raise_failure(vm, failure, <[u8]>::to_vec));
    };
    let subject = path.map_or_else(Vec::new, |path| [excerpt(path), b": "].concat());
    let message = vm.heap.string(&[&subject, excerpt(text.as_bytes())].concat());
    vm.charge(64);
    vm.give_all([Value::NIL, message.into(), i64::from(number).into()])
}

pub fn give_status(vm: &mut Machine, result: Result<(), Failure>, path: Option<&[u8]>) -> Outcome {
    match result {
        Ok(()) => vm.give(true),
        Err(failure) => give_failure(vm, failure, path),
    }
}
