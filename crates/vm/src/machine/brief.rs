//! The start and the end of the commonest call from the host: that of a Lua function, with simple values.
//!
//! It takes the steps that a root task would, at the same cost in fuel, so that one can take over at any point.

use std::mem;

use super::calls::NATIVE_COST;
use super::driver::MAIN;
use super::intrinsics::Intrinsic;
use super::simple::is_simple;
use super::thread::{Frame, Then};
use super::{FEW, Fault, Machine};
use crate::data;
use crate::heap::Value;

impl Machine {
    /// The function of a call for [`Machine::push_simple_call`], if it is such a call.
    #[inline(always)]
    pub fn simple_callee(&mut self, function: &data::Value, arguments: &[data::Value]) -> Option<Value> {
        let data::Value::Handle(handle) = function else { return None };
        if self.is_screening || arguments.len() > FEW || !arguments.iter().all(is_simple) {
            return None;
        }
        self.referent(handle)
    }

    /// Pushes a protected call of a function.
    #[inline(always)]
    pub fn push_simple_call(&mut self, function: Value, arguments: &[data::Value]) {
        self.push(Intrinsic::ProtectForHost);
        self.push(function);
        for argument in arguments {
            let argument = self.simple(argument).unwrap_or_default();
            self.push(argument);
        }
    }

    /// Whether an earlier call has made room for the frames of the next, and has left nothing to be seen to.
    #[inline(always)]
    pub fn is_clear(&self) -> bool {
        let thread = &self.thread;
        let has_leftovers =
            self.must_reset | self.must_enter | self.was_stopped | self.is_halted | self.has_failed;
        let has_duties = self.finalizers_due | self.heap.is_due() | self.chore.is_some() | self.has_orders();
        !(has_leftovers | has_duties | thread.has_overflowed | self.stress.is_some())
            && self.kept_output | self.file_buffers == 0
            && thread.frames.len() == usize::from(self.has_idle_root)
            && self.current == MAIN
            && thread.counted_suspensions >= 2
    }

    /// Calls a function on a machine that [is clear](Machine::is_clear), until anything but the interpreter is needed.
    /// Returns whether it has returned by then, with its results from position 2 on.
    #[inline(always)]
    pub fn run_briefly(&mut self, function: Value, arguments: &[data::Value]) -> bool {
        self.heap.inherit_finalizers();
        if mem::take(&mut self.has_idle_root) {
            self.charge(NATIVE_COST);
        } else {
            self.thread.top = 0;
            self.push_root();
        }
        let slot = self.thread.top;
        self.push_simple_call(function, arguments);
        let stepped =
            self.enter_native(Intrinsic::ProtectForHost as u32, slot, Then::Stacked).and_then(|()| {
                self.start_protecting(Frame::TRACES);
                self.enter(slot + 1, Then::Forward)?;
                self.interpret()
            });
        if stepped.is_err() {
            self.is_halted |= self.unwind_fully(stepped) == Err(Fault::Stopped);
            return false;
        }
        self.base = slot;
        self.thread.frames.len() == 1 && !self.needs_attention() && self.slot(1).is_true()
    }

    /// Ends a call that [`Machine::run_briefly`] has seen return.
    #[inline(always)]
    pub fn end_briefly(&mut self) {
        (self.thread.top, self.has_idle_root) = (self.base, true);
    }

    /// Leaves the stacks as any other call does.
    pub(super) fn drop_idle_root(&mut self) {
        if mem::take(&mut self.has_idle_root) {
            self.thread.suspensions.clear();
            self.thread.frames.clear();
        }
    }
}
