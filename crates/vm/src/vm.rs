//! One sandbox's engine, as the `moonpen` crate drives it.

mod memory;
mod metering;
mod running;
mod tables;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use running::Progress;

use crate::data::Value;
use crate::host::Host;
use crate::library::{Export, Library, NATIVES};
use crate::machine::{Engine, Gatekeeper, Gateway, Machine, Plain};
use crate::meter::Stop;

/// Owns one sandbox's engine.
pub struct Vm(Box<Machine>);

/// How far [`Vm::call_briefly`] got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brief {
    /// Nothing has been started.
    Unfit,
    /// [`Call::running`](crate::Call::running) is to take over.
    Running,
    /// The call has ended, without the host having been asked for anything.
    Returned,
    /// The call has ended, but has used the library or the host, and its slice has yet to be ended.
    ReturnedTimed,
}

impl Vm {
    /// An engine with its library installed, to be [forked](Vm::fork). `stress` is for testing it: it then collects,
    /// and verifies the heap, at each new safe point and after every so much fuel.
    pub fn new(
        library: &Library,
        memory: usize,
        stress: Option<u64>,
        host: Box<dyn Gatekeeper>,
        gateway: &'static Gateway,
    ) -> Vm {
        let mut machine = Machine::new(memory, stress, &NATIVES, host, gateway);
        library.install(&mut machine);
        machine.heap.become_original();
        Vm(Box::new(machine))
    }

    /// A copy of an engine that is new or has [come to rest](Vm::come_to_rest), with its own seed for `math.random`.
    pub fn fork(&self, memory: usize, seed: u64, host: Box<dyn Gatekeeper>) -> Vm {
        let mut machine = Box::new(self.0.fork(seed, host));
        if memory != machine.heap.limit() {
            machine.heap.set_limit(memory);
        }
        Vm(machine)
    }

    /// Drops any call and all garbage, however long that takes. It fails if what is left does not fit the limit.
    pub fn come_to_rest(&mut self) -> Result<(), Stop> {
        self.engine().0.come_to_rest()
    }

    /// Lends the engine out.
    #[inline]
    pub fn engine(&mut self) -> Engine<'_> {
        self.0.unfold();
        self.0.is_poised = false;
        Engine(&mut self.0)
    }

    /// Whether neither the engine nor the host has been lent out since [`Engine::poise`].
    #[inline]
    pub fn is_poised(&self) -> bool {
        self.0.is_poised
    }

    /// Starts a call and a short slice, and ends the call if it is brief: a little work on simple values.
    #[inline(always)]
    pub fn call_briefly(&mut self, function: &Value, arguments: &[Value]) -> Brief {
        let vm = &mut *self.0;
        let is_ready = vm.is_poised && !vm.meter.cancelled.load(Ordering::Relaxed);
        let Some(function) = is_ready.then(|| vm.simple_callee(function, arguments)).flatten() else {
            return Brief::Unfit;
        };
        vm.meter.start_brief_call();
        if !(vm.run_briefly(function, arguments) && Export::admit_plain(vm, 2, true, true)) {
            vm.meter.start_clock();
            return Brief::Running;
        }
        vm.end_briefly();
        if vm.is_poised { Brief::Returned } else { Brief::ReturnedTimed }
    }

    /// What a brief call has just returned.
    #[inline]
    pub fn brief_results(&self) -> Plain<'_> {
        self.0.plain_from(2)
    }

    /// The fuel that the current or last call has used.
    #[inline]
    pub fn fuel(&self) -> u64 {
        self.0.meter.fuel()
    }

    /// The bytes in use, garbage included.
    #[inline]
    pub fn used_memory(&mut self) -> usize {
        self.0.unfold();
        self.0.heap.used()
    }

    /// The most bytes that have been in use, garbage included.
    #[inline]
    pub fn peak_memory(&self) -> usize {
        self.0.heap.peak()
    }

    /// Gives back most of a small engine's memory, if no call is running, until it is next lent out.
    pub fn fold(&mut self) {
        self.0.fold();
    }

    /// The host, if it is of that type.
    pub fn host<H: Host>(&self) -> Option<&H> {
        (&*self.0.host as &dyn Any).downcast_ref()
    }

    /// The same, to be changed.
    #[inline]
    pub fn host_mut<H: Host>(&mut self) -> Option<&mut H> {
        self.0.is_poised = false;
        (&mut *self.0.host as &mut dyn Any).downcast_mut()
    }

    /// The flag that stops any call while it is set.
    pub fn cancel_flag(&self) -> &Arc<AtomicBool> {
        &self.0.meter.cancelled
    }
}
