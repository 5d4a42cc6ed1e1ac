//! Running `__gc` metamethods, as ordinary metered calls between two instructions.

use super::intrinsics::Intrinsic;
use super::thread::Then;
use super::{Fault, Machine, Outcome, Task};
use crate::heap::known;
use crate::host::Stream;

impl Machine {
    /// Whether a finalizer is running, in any coroutine.
    pub fn is_finalizing(&self) -> bool {
        self.is_finalizing
    }

    /// Runs the waiting finalizers before the next instruction of the Lua function on top.
    pub(super) fn interrupt_for_finalizers(&mut self) -> Result<(), Fault> {
        self.finalizers_due = false;
        self.thread.top = self.live_top();
        // Near a limit they wait for the next collection, so that the script gets no error that is not its own.
        if !self.can_nest() {
            return Ok(());
        }
        self.thread.frame_mut().pc = self.thread.frame().pc().next().word();
        self.enter_intrinsic(Intrinsic::Finalize, &[], Then::Retry)
    }
}

pub(super) fn finalize(vm: &mut Machine) -> Outcome {
    (vm.is_finalizing, vm.finalizers_due) = (true, false);
    vm.start(Finalize)
}

#[derive(Clone)]
struct Finalize;

impl Task for Finalize {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if vm.warns && vm.height() == 2 && !vm.slot(1).is_true() {
            vm.text.push(b"Lua warning: error in __gc (");
            match vm.slot(2).as_string() {
                Some(message) => vm.text.push_string(&vm.heap, message),
                None => vm.text.push(b"error object is not a string"),
            }
            vm.text.push(b")\n");
        }
        vm.set_height(0);
        vm.write_text(Stream::Err)?;
        loop {
            vm.checkpoint()?;
            let Some(object) = vm.heap.next_doomed() else {
                vm.is_finalizing = false;
                return vm.give_all([]);
            };
            vm.charge(8);
            let handler = vm.metamethod(object, known!("__gc"));
            if !handler.is_nil() {
                [Intrinsic::Protect.into(), handler, object].into_iter().for_each(|value| vm.push(value));
                return Err(vm.call_stacked(1));
            }
        }
    }
}
