//! Starting a call, running it a slice at a time, and concluding it.

use std::sync::atomic::Ordering;
use std::task::Waker;
use std::time::Instant;

use moonpen_vm::Value;

use super::{Sandbox, Step};
use crate::call::Call;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::gate::{Driven, Gate, gate_of};
use crate::limits::{Slice, Usage};
use crate::program::Program;

/// Many sandboxes get a call or two and then wait, so one makes itself small after each of its first few.
const FIRST_CALLS: u8 = 4;

/// It also does after a call of this much fuel, beside which that takes no time.
const LONG_CALL: u64 = 50_000;

/// Calls that run a slice at a time.
impl Sandbox {
    /// Prepares a call of a program, for [`Sandbox::resume`] to run.
    ///
    /// ```
    /// use moonpen::{Program, Sandbox, Slice, Step};
    ///
    /// let program = Program::compile("sum.lua", "local n = 0 for i = 1, ... do n = n + i end return n")?;
    /// let mut sandbox = Sandbox::new();
    /// sandbox.start(&program, &[1000.into()]);
    /// let values = loop {
    ///     if let Step::Finished(values) = sandbox.resume(Slice::fuel(100))? {
    ///         break values;
    ///     }
    ///     // Draw a frame.
    /// };
    /// assert_eq!(values, [500_500.into()]);
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn start(&mut self, program: &Program, arguments: &[Value]) {
        self.start_call(Call::program(program).arguments(arguments.iter().cloned()));
    }

    /// Prepares any [`Call`]. Its budgets start now, and a call that has not ended is abandoned.
    pub fn start_call(&mut self, call: Call) {
        self.abandon();
        self.usage = Usage { peak_memory: self.usage.peak_memory, ..Usage::default() };
        let engine = &mut self.vm.engine();
        let budgets = gate_of(engine).begin_call(&call.0.target);
        engine.start_call(budgets);
        self.run.start(call.0);
    }

    /// Whether a call has been started and has not ended.
    pub fn is_running(&self) -> bool {
        self.run.is_running()
    }

    /// Drops the call that has not ended, if there is one, with the host's work that it waits for. No Lua code runs.
    pub fn abandon(&mut self) {
        let engine = &mut self.vm.engine();
        self.run.abandon(engine);
        engine.clear();
    }

    /// Runs the call that was started for one slice. Its output, results and fuel do not depend on the slicing.
    pub fn resume(&mut self, slice: Slice) -> Result<Step, Error> {
        self.resume_with(Waker::noop(), slice)
    }

    /// The same for a host with a scheduler of its own. After [`Step::Waiting`], resume it again when `waker` has been
    /// woken or at its [`Sandbox::wall_deadline`].
    pub fn resume_with(&mut self, waker: &Waker, slice: Slice) -> Result<Step, Error> {
        if let Err(error) = self.check_alive() {
            self.abandon();
            return Err(error);
        } else if !self.is_running() {
            return Err(Error::new(ErrorCode::InvalidArgument, "there is no call to resume"));
        }
        self.run_slice(waker, Some(slice))
    }

    /// With no slice, it goes on with the one that has been started.
    pub(super) fn run_slice(&mut self, waker: &Waker, slice: Option<Slice>) -> Result<Step, Error> {
        let driven = self.guarded(|run, engine| {
            let stop = slice.and_then(|slice| engine.start_slice(slice.0));
            let driven = run.drive(engine, waker, stop);
            engine.end_slice();
            driven
        })?;
        self.note_usage();
        match driven {
            Driven::Paused => Ok(Step::Paused),
            Driven::Waiting => {
                self.canceller().wakes(waker);
                Ok(Step::Waiting)
            }
            Driven::Ended(result) => self.conclude(result).map(Step::Finished),
        }
    }

    pub(super) fn note_usage(&mut self) {
        let &Gate { calls: host_calls, actions, .. } = self.gate();
        let (reading, peak_memory) =
            (self.vm.engine().reading(), self.vm.peak_memory().max(self.usage.peak_memory));
        let (fuel, time, longest_slice) = (reading.fuel, reading.time, reading.longest_slice);
        self.usage = Usage { fuel, time, longest_slice, peak_memory, host_calls, actions };
    }

    pub(super) fn conclude(&mut self, mut result: Result<Vec<Value>, Error>) -> Result<Vec<Value>, Error> {
        let gate = self.gate_mut();
        let sink_error = gate.sink_error.take();
        if sink_error.is_some()
            || gate.stop.is_none() && result.as_ref().is_err_and(|error| error.code() == ErrorCode::Cancelled)
        {
            gate.cancelled.iter().for_each(|flag| flag.store(false, Ordering::Relaxed));
        }
        if let Some(error) = sink_error {
            result = Err(Error::new(ErrorCode::HostError, format!("cannot write the output: {error}")));
        }
        if let Err(loss) = gate.files.end_call() {
            result = result.and(Err(loss));
        }
        let recorded = gate.audit.end(result.as_ref().err());
        if let Some(stop) = gate.stop.take().filter(|stop| stop.code() == ErrorCode::Terminated) {
            self.terminate(stop.message());
        }
        self.calls = self.calls.saturating_add(1);
        if self.calls <= FIRST_CALLS || self.usage.fuel >= LONG_CALL {
            self.vm.fold();
        }
        result.and_then(|values| recorded.map(|()| values))
    }

    /// When the call runs out of `wall`, however long it waits.
    pub fn wall_deadline(&mut self) -> Option<Instant> {
        self.vm.engine().wall_deadline()
    }

    /// Collects garbage for one slice of the host's idle time, so that a later call need not, and returns whether
    /// nothing is left to do. No call pays for it, and no Lua code runs.
    pub fn collect_idly(&mut self, slice: Slice) -> Result<bool, Error> {
        self.guarded(|run, engine| {
            if !run.is_running() {
                run.abandon(engine);
            }
            run.is_away() || engine.collect_idly(slice.0)
        })
    }
}
