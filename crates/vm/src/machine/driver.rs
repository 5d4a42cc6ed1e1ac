//! The loop that runs steps until a call finishes, pauses or stops.

use std::mem;

use super::chores::Chore;
use super::intrinsics::Intrinsic;
use super::stress::Stress;
use super::thread::{Frame, Status, Then};
use super::{Fault, Machine, Task, Trace};
use crate::heap::Value;
use crate::meter::{Budgets, Slice, Stop, Verdict};

/// The main coroutine's place among the threads.
pub(super) const MAIN: u32 = 0;

/// How far a slice got.
#[derive(Debug)]
pub enum Progress {
    /// The root task has returned.
    Finished,
    Paused,
    Stopped(Stop),
}

impl Machine {
    /// Starts the budgets of a new call from the host, and abandons any that has not ended.
    pub fn begin(&mut self, budgets: Budgets) {
        self.meter.start_call(budgets);
        self.stress.iter_mut().for_each(Stress::start_call);
        self.trace = Trace::default();
        (self.must_reset, self.has_failed) = (true, false);
        self.chore.take_if(|chore| !matches!(chore, Chore::Collect(_)));
        if let Some(Chore::Collect(collecting)) = &mut self.chore {
            collecting.disown();
        }
    }

    /// Runs for one slice. `root` is the bottom frame: it calls what the host wants called, under protection.
    pub fn run(&mut self, root: &mut dyn Task, slice: Slice) -> Progress {
        let progress = match self.meter.start_slice(slice) {
            Some(stop) => Progress::Stopped(stop),
            None => self.drive(root),
        };
        self.was_stopped |= matches!(progress, Progress::Stopped(_));
        if matches!(progress, Progress::Stopped(_)) && !self.is_collecting() && !self.must_reset {
            self.trace = self.trace_at_rest();
            self.reset();
        }
        self.meter.end_slice();
        progress
    }

    /// Where the last run stopped, or raised the error that ended it.
    pub fn take_trace(&mut self) -> Trace {
        mem::take(&mut self.trace)
    }

    fn drive(&mut self, root: &mut dyn Task) -> Progress {
        loop {
            if self.needs_attention() || self.chore.is_some() || self.must_reset {
                match self.attend() {
                    Verdict::Continue => {}
                    Verdict::Pause => return Progress::Paused,
                    Verdict::Stop(stop) => return Progress::Stopped(stop),
                }
            }
            let Some(&frame) = self.thread.frames.last() else { return Progress::Finished };
            let mut stepped = if frame.has(Frame::NATIVE) {
                self.run_native(frame, (frame.function == Intrinsic::Root as u32).then_some(&mut *root))
            } else if self.finalizers_due {
                self.interrupt_for_finalizers()
            } else {
                self.interpret()
            };
            while stepped == Err(Fault::Raised) {
                stepped = self.unwind();
            }
            if stepped == Err(Fault::Stopped) {
                return Progress::Stopped(self.stop);
            }
        }
    }

    /// Sees to the meter and does all chores, unless the run must pause or stop first.
    #[inline(never)]
    fn attend(&mut self) -> Verdict {
        if self.stress.is_some() && self.chore.is_none() {
            self.apply_stress();
        }
        loop {
            if self.meter.is_spent()
                && let verdict @ (Verdict::Pause | Verdict::Stop(_)) = self.meter.check()
            {
                return verdict;
            }
            if self.chore.is_some() {
                if self.work_on_chore().is_err() {
                    return Verdict::Stop(self.stop);
                }
            } else if self.was_stopped {
                // A finalizer left by a stopped run would carry on its work, at the cost of the calls that follow.
                self.was_stopped = self.heap.forget_finalizer();
                self.meter.hurry(8);
            } else if mem::take(&mut self.must_reset) {
                self.reset();
                self.heap.inherit_finalizers();
                self.heap.release(mem::take(&mut self.kept_output));
                self.push_root();
            } else if self.heap.is_due() {
                self.start_collection(0, true);
            } else {
                return Verdict::Continue;
            }
        }
    }

    fn push_root(&mut self) {
        self.push(Intrinsic::Root);
        self.enter(0, Then::Discard).expect("an empty stack has room");
        self.arguments = 0;
        self.add_suspension();
    }

    /// Abandons the run. The coroutines that it was in die, and none of their variables is closed.
    fn reset(&mut self) {
        self.clear_text();
        (self.callout, self.successor, self.answer, self.error) = (None, None, None, Value::NIL);
        (self.chore, self.is_finalizing) = (None, false);
        self.finalizers_due = self.heap.has_doomed();
        loop {
            self.drop_suspensions(0);
            self.thread.marked.clear();
            self.thread.protectors.clear();
            self.thread.frames.clear();
            (self.thread.top, self.thread.is_reserving) = (0, false);
            self.forget_overflow();
            if self.current == MAIN {
                return;
            }
            self.leave_coroutine(Status::Dead);
        }
    }
}
