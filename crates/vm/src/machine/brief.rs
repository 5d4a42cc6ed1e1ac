//! The start and the end of the commonest call from the host: that of a Lua function, with simple values and flat tables.
//!
//! It takes the steps that a root task would, at the same cost in fuel, so that one can take over at any point.

use std::mem;

use super::calls::NATIVE_COST;
use super::driver::MAIN;
use super::intrinsics::Intrinsic;
use super::simple::{is_flat, is_simple};
use super::thread::{Frame, Then};
use super::{FEW, Fault, Machine};
use crate::data;
use crate::heap::Value;
use crate::meter::Budgets;

/// Where the root task's values start.
const SLOT: usize = 1;

impl Machine {
    /// The function of a call for [`Machine::push_simple_call`], if it is such a call.
    #[inline(always)]
    pub fn simple_callee(&mut self, function: &data::Value, arguments: &[data::Value]) -> Option<Value> {
        let data::Value::Handle(handle) = function else { return None };
        let is_fit = |argument| is_simple(argument) || data::Value::as_table(argument).is_some_and(is_flat);
        if self.is_screening || arguments.len() > FEW || !arguments.iter().all(is_fit) {
            return None;
        }
        self.referent(handle)
    }

    /// Pushes a protected call of a function.
    #[inline(always)]
    pub fn push_simple_call(&mut self, function: Value, arguments: &[data::Value]) {
        self.push_call(Intrinsic::ProtectForHost.into(), &[function]);
        for argument in arguments {
            if let data::Value::Integer(integer) = argument {
                self.charge(1);
                self.push(*integer);
            } else {
                self.push_simple_argument(argument);
            }
        }
    }

    #[inline(never)]
    fn push_simple_argument(&mut self, argument: &data::Value) {
        let copy = self.simple(argument).or_else(|| Some(self.flat(argument.as_table()?)));
        self.push(copy.unwrap_or_default());
    }

    /// Whether an earlier call has made room for the frames of the next, and has left nothing to be seen to.
    #[inline(always)]
    fn is_clear(&self) -> bool {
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

    /// Makes it ready for brief calls under these budgets, if it can be.
    #[inline]
    pub fn poise(&mut self, budgets: Budgets) -> bool {
        self.is_poised = self.is_clear() && self.meter.poise(budgets);
        if self.is_poised && !mem::replace(&mut self.has_idle_root, true) {
            self.thread.top = 0;
            self.push_root_frame();
        }
        self.is_poised
    }

    /// Calls a function on a machine that is poised, until anything but the interpreter and the library is needed.
    /// Returns whether it has returned by then, with its results from position 2 on.
    #[inline(always)]
    pub fn run_briefly(&mut self, function: Value, arguments: &[data::Value]) -> bool {
        (self.thread.top, self.has_idle_root, self.is_poised) = (SLOT, false, false);
        self.heap.inherit_finalizers();
        self.charge(NATIVE_COST);
        self.push_simple_call(function, arguments);
        let stepped = self.run_protected();
        if stepped.is_err() {
            self.is_halted |= self.unwind_fully(stepped) == Err(Fault::Stopped);
            return false;
        }
        self.base = SLOT;
        self.thread.frames.len() == 1 && !self.needs_attention() && self.slot(1).is_true()
    }

    #[inline(always)]
    fn run_protected(&mut self) -> Result<(), Fault> {
        self.enter_native(Intrinsic::ProtectForHost as u32, SLOT, Then::Stacked)?;
        self.start_protecting(Frame::TRACES);
        self.enter(SLOT + 1, Then::Forward)?;
        self.interpret()
    }

    /// Ends a call that [`Machine::run_briefly`] has seen return. Only the library and the host start the clock, so
    /// without that, nothing has changed that the next call would have to look at.
    #[inline(always)]
    pub fn end_briefly(&mut self) {
        (self.has_idle_root, self.is_poised) = (true, !self.meter.is_timed());
    }

    /// Leaves the stacks as any other call does.
    pub(super) fn drop_idle_root(&mut self) {
        if mem::take(&mut self.has_idle_root) {
            self.thread.suspensions.clear();
            self.thread.frames.clear();
            self.thread.top = 0;
        }
    }
}
