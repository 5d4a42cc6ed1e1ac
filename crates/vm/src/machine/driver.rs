//! The loop that runs steps until a call finishes, pauses or stops.

use std::mem;

use super::calls::NATIVE_COST;
use super::chores::Chore;
use super::intrinsics::Intrinsic;
use super::stress::Stress;
use super::thread::{Frame, Status, Then};
use super::{Fault, Machine, Outcome, Task, Trace};
use crate::data::Litter;
use crate::heap::Value;
use crate::meter::{Meter, Stop, Verdict};

/// The main coroutine's place among the threads.
pub(super) const MAIN: u32 = 0;

/// How far a slice got.
#[derive(Debug)]
pub enum Progress {
    /// The root task has returned.
    Finished,
    Paused,
    /// The script waits for the host's reply.
    Waiting,
    Stopped(Stop),
}

impl Machine {
    /// Abandons any call that has not ended.
    pub fn clear(&mut self) {
        self.stress.iter_mut().for_each(Stress::start_call);
        self.remains.clear();
        self.trace = Trace::default();
        (self.must_reset, self.has_failed, self.has_idle_root) = (true, false, false);
        self.chore.take_if(|chore| !matches!(chore, Chore::Collect(_)));
        if let Some(Chore::Collect(collecting)) = &mut self.chore {
            collecting.disown();
        }
    }

    /// Has the next run start a root task: the bottom frame, or one on top of a step that waits for the host.
    pub fn enter_root(&mut self) {
        self.must_enter = true;
    }

    /// Ends the root task that is running, with no results.
    pub fn leave_root(&mut self) -> Outcome {
        self.has_returned = true;
        self.give_all([])
    }

    /// Runs until the slice is over or the innermost root task, which is `root`, has returned. That task calls what
    /// the host wants called, under protection.
    pub fn run(&mut self, root: &mut dyn Task) -> Progress {
        let progress = if self.is_halted { Progress::Stopped(self.stop) } else { self.drive(root) };
        if let Progress::Stopped(stop) = progress {
            self.stop_run(stop);
        }
        progress
    }

    /// Ends the run from outside.
    pub fn stop_run(&mut self, stop: Stop) {
        (self.stop, self.is_halted, self.was_stopped) = (stop, self.open_steps > 0, true);
        if self.is_halted || self.must_reset {
            return;
        }
        let thread = if self.is_collecting() { &mut self.threads[self.current] } else { &mut self.thread };
        self.remains.extend(
            thread.suspensions.iter_mut().filter_map(|suspension| Some(suspension.task.take()? as _)),
        );
        if !self.is_collecting() {
            self.trace = self.trace_at_rest();
            for suspension in
                self.thread.suspensions.iter_mut().filter(|suspension| suspension.text.held() > 0)
            {
                self.heap.release(suspension.text.held());
                self.remains.push(Box::new(mem::take(&mut suspension.text)));
            }
            self.reset();
            self.must_reset = true;
        }
    }

    /// Ends the run once the step that the host is in has ended.
    pub fn halt_step(&mut self, stop: Stop) {
        (self.stop, self.is_halted) = (stop, true);
    }

    /// Whether the run was stopped while the host was in the middle of a step.
    #[inline(always)]
    pub fn is_halted(&self) -> bool {
        self.is_halted
    }

    pub fn last_stop(&self) -> Stop {
        self.stop
    }

    /// Where the last run stopped, or raised the error that ended it.
    pub fn take_trace(&mut self) -> Trace {
        self.has_failed = false;
        mem::take(&mut self.trace)
    }

    /// Does what is due between two steps, and nothing more. `None` means that all of it is done.
    pub fn settle(&mut self) -> Option<Progress> {
        self.attend().inspect(|progress| {
            if let Progress::Stopped(stop) = progress {
                self.stop_run(*stop);
            }
        })
    }

    /// Drops any call and all garbage, whatever that takes, so that the machine can be forked.
    pub fn come_to_rest(&mut self) -> Result<(), Stop> {
        self.meter = Meter::new(false);
        self.clear();
        self.must_enter = false;
        self.settle();
        self.heap.demand_collection();
        if let Some(Progress::Stopped(stop)) = self.settle() {
            return Err(stop);
        }
        self.resize_thread(|thread| thread.stack = Vec::new());
        self.heap.free_spare();
        self.heap.become_original();
        Ok(())
    }

    fn drive(&mut self, root: &mut dyn Task) -> Progress {
        loop {
            let is_at_an_end = self.must_enter || self.has_returned;
            if (self.needs_attention() || self.chore.is_some() || is_at_an_end || self.has_orders())
                && let Some(progress) = self.attend()
            {
                return progress;
            }
            if mem::take(&mut self.has_returned) {
                return Progress::Finished;
            }
            let frame = self.thread.frame();
            let stepped = if frame.has(Frame::NATIVE) {
                self.run_native(frame, (frame.function == Intrinsic::Root as u32).then_some(&mut *root))
            } else if self.finalizers_due {
                self.interrupt_for_finalizers()
            } else {
                self.interpret()
            };
            if self.unwind_fully(stepped) == Err(Fault::Stopped) {
                return Progress::Stopped(self.stop);
            }
        }
    }

    /// Takes any error that a step has raised to where the next step can deal with it.
    #[inline]
    pub(super) fn unwind_fully(&mut self, mut stepped: Result<(), Fault>) -> Result<(), Fault> {
        while stepped == Err(Fault::Raised) {
            stepped = self.unwind();
        }
        stepped
    }

    /// Sees to the meter and does all chores, unless the run must pause, wait or stop first.
    #[inline(never)]
    fn attend(&mut self) -> Option<Progress> {
        if self.stress.is_some() && self.chore.is_none() {
            self.apply_stress();
        }
        loop {
            self.update_surcharge();
            if self.meter.is_spent() {
                match self.meter.check() {
                    Verdict::Continue => {}
                    Verdict::Pause => return Some(Progress::Paused),
                    Verdict::Stop(stop) => return Some(Progress::Stopped(stop)),
                }
            }
            if self.chore.take_if(|chore| matches!(chore, Chore::Wait)).is_some() {
                return Some(Progress::Waiting);
            } else if let Some(work) = Litter::clear_gathered() {
                self.meter.hurry(work);
            } else if self.chore.is_some() {
                if self.work_on_chore().is_err() {
                    return Some(Progress::Stopped(self.stop));
                }
            } else if self.was_stopped {
                // A finalizer left by a stopped run would carry on its work, at the cost of the calls that follow.
                self.was_stopped = self.heap.forget_finalizer();
                self.meter.hurry(8);
            } else if mem::take(&mut self.must_reset) {
                self.reset();
                self.heap.inherit_finalizers();
                self.heap.release(mem::take(&mut self.kept_output));
                if self.file_buffers > 0 {
                    self.count_file_buffers();
                }
            } else if let Some(order) = self.orders.0.pop_front() {
                order(self);
                self.chore = None;
            } else if mem::take(&mut self.must_enter) {
                self.charge(NATIVE_COST);
                self.push_root_frame();
            } else if self.heap.is_due() {
                self.start_collection(0, true);
            } else {
                return None;
            }
        }
    }

    /// Brings the account of memory up to date with the files that the host has opened or closed.
    pub fn count_file_buffers(&mut self) {
        self.heap.release(mem::replace(&mut self.file_buffers, self.host.buffer_bytes()));
        self.heap.hold(self.file_buffers);
    }

    pub(super) fn push_root_frame(&mut self) {
        let slot = self.thread.top;
        self.push(Intrinsic::Root);
        self.push_native_frame(Intrinsic::Root as u32, slot, Then::Discard)
            .expect("the host has asked whether there is room");
        self.arguments = 0;
        self.add_suspension();
    }

    /// Abandons the run. The coroutines that it was in die, and none of their variables is closed.
    fn reset(&mut self) {
        self.clear_text();
        (self.callout, self.successor, self.answer, self.error) = (None, None, None, Value::NIL);
        (self.chore, self.reply, self.is_finalizing, self.has_returned) = (None, None, false, false);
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
