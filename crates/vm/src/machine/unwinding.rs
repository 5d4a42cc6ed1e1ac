//! Protected calls, message handlers and variables to be closed.

use super::intrinsics::Intrinsic;
use super::native::MAX_NESTING;
use super::thread::{Frame, Then};
use super::{Done, Fault, Machine, Outcome, Task};
use crate::heap::{Pc, Value, known};

impl Machine {
    /// Makes the frame on top catch errors. `flags` say what else it does.
    #[inline]
    pub(super) fn start_protecting(&mut self, flags: u8) {
        self.thread.frame_mut().set(Frame::PROTECTS | flags);
        self.thread.protectors.push(self.thread.frames.len() as u32);
    }

    /// Makes the running library function a protected call of its value at `position`.
    fn protect(&mut self, position: u32, flags: u8) -> Outcome {
        self.start_protecting(flags);
        // Each level may catch an error and raise a longer one, so without a limit the cost could be quadratic.
        if self.thread.protectors.len() > MAX_NESTING {
            return Err(self.fail("C stack overflow"));
        }
        Ok(Done::Forward(position))
    }

    /// The depth of the innermost frame that catches errors.
    fn protected_depth(&self) -> Option<usize> {
        self.thread.protectors.last().map(|&depth| depth as usize)
    }

    /// Takes the error that has been raised one stage further. That may raise another.
    pub(super) fn unwind(&mut self) -> Result<(), Fault> {
        self.answer = None;
        let frame = self.thread.frame();
        if !frame.has(Frame::NATIVE) {
            self.thread.top = frame.base as usize + frame.closure().registers(&self.heap);
        }
        let skips_handler = std::mem::take(&mut self.skips_handler);
        let Some(depth) = self.protected_depth() else { return self.fail_coroutine() };
        let protector = self.thread.frames[depth - 1];
        if protector.has(Frame::HANDLES) && !skips_handler {
            let handler = self.thread.stack[protector.base as usize];
            return self.enter_intrinsic(Intrinsic::Handle, &[handler, self.error], Then::Discard);
        }
        if protector.has(Frame::TRACES) {
            (self.trace, self.has_failed) = (self.trace(None, 0), true);
        }
        self.recover(depth, Some(self.error))
    }

    /// Pushes a frame for one of the machine's own functions on top of the stack.
    pub(super) fn enter_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Value],
        then: Then,
    ) -> Result<(), Fault> {
        let slot = self.thread.top;
        self.push_call(intrinsic.into(), arguments);
        self.enter(slot, then)
    }

    /// Drops the frames above the protected call at `depth`, closes their variables, and returns from it.
    pub(super) fn recover(&mut self, depth: usize, error: Option<Value>) -> Result<(), Fault> {
        self.thread.frames.truncate(depth);
        self.drop_suspensions(depth);
        let base = self.thread.frame().base;
        let highest = self.thread.marked.last().copied().filter(|&slot| slot >= base);
        // The message handler, at `base`, stays for the errors that closing may raise.
        self.thread.top = highest.unwrap_or(base) as usize + 1;
        self.forget_overflow();
        let results = [error.is_none().into(), error.into()];
        if highest.is_some() {
            return self.enter_intrinsic(Intrinsic::Recover, &results, Then::Forward);
        }
        self.thread.protectors.pop();
        let first = self.thread.top;
        results.into_iter().for_each(|result| self.push(result));
        self.return_values(first, 2);
        Ok(())
    }

    /// The `MarkClose` instruction, and the same for a generic `for`.
    #[inline(never)]
    pub(super) fn mark_to_close(&mut self, register: u8) -> Result<(), Fault> {
        let slot = self.base + usize::from(register);
        let value = self.thread.stack[slot];
        if !value.is_true() {
            return Ok(());
        }
        if self.metamethod(value, known!("__close")).is_nil() {
            let name = self.operand_name(0).map_or_else(|| b"(for state)".into(), |(_, name)| name);
            return Err(self.fail([b"variable '", &name[..], b"' got a non-closable value"].concat()));
        }
        self.charge(4);
        self.thread.marked.push(slot as u32);
        Ok(())
    }

    /// The `Close` instruction `at`, when there is something to close. It is run again for the next variable.
    #[inline(never)]
    pub(super) fn close_instruction(&mut self, at: Pc) -> Result<(), Fault> {
        // An open list may be waiting, and then the top must be kept.
        let slot = self.live_top_at(at);
        let (handler, value) = self.unmark();
        self.thread.top = slot;
        self.push_call(handler, &[value, Value::NIL]);
        self.enter(slot, Then::Retry)
    }

    /// Takes the last variable that is to be closed, and gives its handler and its value.
    fn unmark(&mut self) -> (Value, Value) {
        let value = self.thread.marked.pop().map_or(Value::NIL, |slot| self.thread.stack[slot as usize]);
        self.charge(8);
        (self.metamethod(value, known!("__close")), value)
    }
}

pub(super) fn recover(vm: &mut Machine) -> Outcome {
    vm.start(Recover)
}

/// Runs just above a protected call, which still catches errors, with the results that it is to give.
#[derive(Clone)]
struct Recover;

impl Task for Recover {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let protector = vm.thread.frames.len() - 2;
        vm.take_answer();
        if vm.thread.marked.last().is_some_and(|&slot| slot >= vm.thread.frames[protector].base) {
            let (handler, value) = vm.unmark();
            return Err(vm.call_for_answer(handler, &[value, vm.argument(2)]));
        }
        vm.thread.frames[protector].unset(Frame::PROTECTS);
        vm.thread.protectors.pop();
        vm.give_from(1)
    }
}

/// Runs above the frame that raised an error, with a message handler and the error.
pub(super) fn handle(vm: &mut Machine) -> Outcome {
    let error = vm.call(vm.argument(1), &[vm.argument(2)])?;
    let depth = vm.protected_depth().expect("only a protected call has a handler");
    vm.recover(depth, Some(error)).map(|()| Done::Moved)
}

pub(super) fn pcall(vm: &mut Machine) -> Outcome {
    vm.any(1)?;
    vm.protect(1, 0)
}

pub(super) fn xpcall(vm: &mut Machine) -> Outcome {
    let (function, handler) = (vm.argument(1), vm.function(2)?);
    vm.set_slot(1, handler);
    vm.set_slot(2, function);
    vm.protect(2, Frame::HANDLES)
}

pub(super) fn protect_for_host(vm: &mut Machine) -> Outcome {
    vm.protect(1, Frame::TRACES)
}
