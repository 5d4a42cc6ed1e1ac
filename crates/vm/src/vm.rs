//! One sandbox's engine, as the `moonpen` crate drives it.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::call::{Call, Request};
use crate::ending::{Ending, Traceback};
use crate::host::Host;
use crate::library::{Library, NATIVES};
use crate::machine::{Machine, Progress};
use crate::meter::{Budgets, Reading, Slice};

/// What is fixed for the life of a sandbox.
pub struct Settings {
    /// The most bytes of live data.
    pub memory: usize,
    /// The seed of `math.random`.
    pub seed: u64,
    /// The standard functions that it has.
    pub library: Library,
    /// For testing the engine: collect, and verify the heap, at each new safe point and after every so much fuel.
    pub stress: Option<u64>,
}

/// One sandbox's engine.
pub struct Vm {
    machine: Machine,
    /// It outlives an end that may leave a large result half copied: dropping that would make the end late.
    call: Option<Call>,
    is_running: bool,
}

impl Vm {
    /// An engine with its library installed.
    pub fn new(settings: &Settings, host: Box<dyn Host>) -> Vm {
        let mut machine = Machine::new(settings.memory, settings.seed, settings.stress, &NATIVES, host);
        settings.library.install(&mut machine);
        Vm { machine, call: None, is_running: false }
    }

    /// Prepares a call, and abandons any that has not ended. Nothing runs yet.
    pub fn start(&mut self, request: Request, budgets: Budgets) {
        (self.call, self.is_running) = (Some(Call::new(request)), true);
        self.machine.begin(budgets);
    }

    /// Whether a call has been started and has not ended.
    pub fn is_running(&self) -> bool {
        self.is_running
    }

    /// Runs the call for one slice. `None` means that it has paused, or that there is none.
    pub fn run(&mut self, slice: Slice) -> Option<(Ending, Traceback)> {
        let call = self.call.as_mut().filter(|_| self.is_running)?;
        let progress = self.machine.run(call, slice);
        self.is_running = matches!(progress, Progress::Paused);
        match progress {
            Progress::Paused => None,
            Progress::Stopped(stop) => {
                Some((Ending::Stopped(stop), Traceback::new(&self.machine.take_trace())))
            }
            Progress::Finished => {
                let ending = call.ending.take().expect("the root task returns with an ending");
                let traceback = Traceback::new(&call.trace);
                self.call.take_if(|_| !matches!(ending, Ending::Unreturnable(_)));
                Some((ending, traceback))
            }
        }
    }

    /// Collects for one slice of the host's idle time, and returns whether nothing is left to do.
    pub fn collect_idly(&mut self, slice: Slice) -> bool {
        self.call.take_if(|_| !self.is_running);
        self.machine.collect_idly(slice)
    }

    /// What the current or last call has used.
    pub fn reading(&self) -> Reading {
        self.machine.meter.reading()
    }

    /// The most bytes that have been in use, garbage included.
    pub fn peak_memory(&self) -> usize {
        self.machine.heap.peak()
    }

    /// The flag that stops any call while it is set.
    pub fn cancel_flag(&self) -> &Arc<AtomicBool> {
        &self.machine.meter.cancelled
    }

    /// The host, if it is of that type.
    pub fn host<H: Host>(&mut self) -> Option<&mut H> {
        (&mut *self.machine.host as &mut dyn Any).downcast_mut()
    }
}
