//! The meter, as the host sets, charges and reads it.

use std::time::{Duration, Instant};

use crate::machine::Engine;
use crate::meter::{Budgets, Reading, Slice, Stop, Verdict};

/// The meter.
impl Engine<'_> {
    /// Starts the budgets of a new call.
    pub fn start_call(&mut self, budgets: Budgets) {
        self.0.meter.start_call(budgets);
    }

    /// The budgets of the running call.
    pub fn budgets(&self) -> Budgets {
        self.0.meter.budgets
    }

    /// Changes the budgets of the running call.
    pub fn set_budgets(&mut self, budgets: Budgets) {
        self.0.meter.set_budgets(budgets);
    }

    /// Starts the clock of running time, and tells whether the call must stop already.
    pub fn start_slice(&mut self, slice: Slice) -> Option<Stop> {
        self.0.meter.start_slice(slice)
    }

    /// Has the slice that is running last as long as the call.
    pub fn lift_slice(&mut self) {
        self.0.meter.lift_slice();
    }

    /// Stops the clock of running time.
    pub fn end_slice(&mut self) {
        self.0.meter.end_slice();
    }

    /// Charges for the host's work.
    #[inline]
    pub fn charge(&mut self, fuel: u64) {
        self.0.meter.charge_any(fuel);
    }

    /// Brings the next look at the clock closer, for work that uses no fuel.
    pub fn hurry(&mut self, work: usize) {
        self.0.meter.look_sooner(work as i64);
    }

    /// The same for work of the host's, which may have taken any time.
    #[inline]
    pub fn mind_the_host(&mut self) {
        self.0.meter.mind_the_host();
    }

    /// Why the call must stop now, if it must.
    pub fn must_stop(&self) -> Option<Stop> {
        self.0.meter.stop()
    }

    /// Whether the slice is over or the call must stop, for work between runs. It is cheap while little was charged.
    pub fn wants_break(&mut self) -> bool {
        self.0.meter.is_spent() && !matches!(self.0.meter.check(), Verdict::Continue)
    }

    /// When the call will run out of time, if it goes on without a pause.
    pub fn deadline(&self) -> Option<Instant> {
        self.0.meter.deadline()
    }

    /// When the call will run out of time, however long it waits.
    pub fn wall_deadline(&self) -> Option<Instant> {
        self.0.meter.wall_deadline()
    }

    /// What the current or last call has used, as of the last slice's end.
    #[inline]
    pub fn reading(&self) -> Reading {
        self.0.meter.reading()
    }

    /// The running time and the elapsed time of the call, during a slice.
    pub fn times(&self) -> (Duration, Duration) {
        (self.0.meter.running_time(), self.0.meter.elapsed())
    }
}
