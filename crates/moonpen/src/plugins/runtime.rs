//! The runtime, and what a host says to its plugins and asks about them.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::assembly::Assembly;
use super::clock::Clock;
use super::event::Event;
use super::id::PluginId;
use super::instance::Instance;
use super::leases::Holder;
use super::plugin::Plugin;
use super::router::Router;
use super::scheduler::Scheduler;
use super::signals::{Emitter, Signals};
use super::slot::Slot;
use super::status::{Notice, Receipt, Status};
use super::tenant::claim;
use crate::code::ErrorCode;
use crate::convert::IntoValue;
use crate::error::Error;
use crate::{HostResult, IntoValues, PendingCall, Registry};

/// Runs plugins, each in a sandbox of its own, within the time that the host gives to [`Runtime::tick`].
///
/// No script runs outside a tick. It is `Send`, and dropping it stops all its plugins, newest first.
///
/// ```
/// use moonpen::plugins::{Plugin, Runtime, State};
///
/// let mut runtime = Runtime::new();
/// let id = runtime.load(Plugin::script("greeter", "print 'hello'")?)?;
/// runtime.tick(moonpen::Slice::fuel(100_000));
/// assert_eq!(runtime.status(id).unwrap().state, State::Running);
/// # Ok::<(), moonpen::Error>(())
/// ```
pub struct Runtime {
    pub(super) assembly: Assembly,
    pub(super) clock: Clock,
    pub(super) slots: Slots,
    pub(super) names: HashMap<Arc<str>, PluginId>,
    pub(super) scheduler: Scheduler,
    pub(super) router: Router,
    pub(super) signals: Arc<Signals>,
    pub(super) notices: Vec<Notice>,
    /// Large sandboxes that ended during a tick. Freeing one takes long enough to need the start of another.
    pub(super) remains: VecDeque<Instance>,
}

#[derive(Default)]
pub(super) struct Slots {
    pub all: Vec<Option<Box<Slot>>>,
    pub vacant: Vec<u32>,
}

impl Slots {
    /// For a number that the scheduler or the router has, and they forget a slot before it is vacated.
    pub fn at(&mut self, number: u32) -> &mut Slot {
        self.all[number as usize].as_mut().expect("the slot is in use")
    }

    pub fn get(&self, id: PluginId) -> Option<&Slot> {
        self.all.get(id.slot as usize)?.as_deref().filter(|slot| slot.id == id)
    }

    pub fn find(&mut self, id: PluginId) -> Result<&mut Slot, Error> {
        let slot = self.all.get_mut(id.slot as usize).and_then(Option::as_deref_mut);
        let unknown = || Error::new(ErrorCode::InvalidArgument, "the plugin is not loaded in this runtime");
        slot.filter(|slot| slot.id == id).ok_or_else(unknown)
    }
}

impl Runtime {
    pub(super) fn assemble(assembly: Assembly, clock: Clock) -> Runtime {
        let (slots, names, scheduler, router, signals, notices, remains) = Default::default();
        Runtime { assembly, clock, slots, names, scheduler, router, signals, notices, remains }
    }

    /// The host's registry with the runtime's own functions, for stubs and checks.
    pub fn registry(&self) -> &Registry {
        &self.assembly.registry
    }

    /// Moves the clock forward, as of the next tick.
    pub fn advance(&mut self, time: Duration) {
        self.clock.advance(time);
    }

    /// Queues an event for every plugin that listens for it. Each gets its own copy of the payload.
    ///
    /// A name has ASCII letters, digits and `._-:/`. The payload may hold the host's objects, but no handles.
    pub fn emit(&mut self, name: &str, payload: impl IntoValue) -> Result<Receipt, Error> {
        Ok(self.deliver(&Arc::new(Event::from_host(name, payload.into_value()?)?)))
    }

    /// The same for one plugin.
    pub fn send(&mut self, id: PluginId, name: &str, payload: impl IntoValue) -> Result<Receipt, Error> {
        let (slot, event) = (self.slots.find(id)?, Arc::new(Event::from_host(name, payload.into_value()?)?));
        let mut receipt = Receipt::default();
        if self.router.hears(id.slot, name) {
            receipt.count(slot.offer(&event, self.clock.now));
            self.scheduler.wake(id.slot);
        }
        Ok(receipt)
    }

    pub(super) fn deliver(&mut self, event: &Arc<Event>) -> Receipt {
        let mut receipt = Receipt::default();
        for number in self.router.hearers(event.name()) {
            let slot = self.slots.at(number);
            receipt.count(slot.offer(event, self.clock.now));
            if !slot.is_suspended {
                self.scheduler.wake(number);
            }
        }
        receipt
    }

    /// A handle by which other threads and host functions can emit events.
    pub fn emitter(&self) -> Emitter {
        Emitter(Arc::downgrade(&self.signals))
    }

    /// Has each tick tell of the plugins' events with this name, or that match a pattern such as `chat.*`.
    pub fn listen(&mut self, pattern: &str) {
        self.router.add_host_pattern(pattern);
    }

    /// The loaded plugins, oldest first.
    pub fn plugins(&self) -> Vec<PluginId> {
        let mut ids: Vec<_> = self.names.values().copied().collect();
        ids.sort();
        ids
    }

    /// The plugin with that name.
    pub fn find(&self, name: &str) -> Option<PluginId> {
        self.names.get(name).copied()
    }

    /// What a plugin was loaded from, or last reloaded from with success.
    pub fn plugin(&self, id: PluginId) -> Option<&Plugin> {
        self.slots.get(id).map(|slot| &slot.plugin)
    }

    /// A plugin's state and usage. They outlast the plugin's end, until it is unloaded.
    pub fn status(&self, id: PluginId) -> Option<Status> {
        self.slots.get(id).map(Slot::status)
    }

    /// The call of a deferred function for whose answer a plugin waits.
    pub fn pending_call(&self, id: PluginId) -> Option<&PendingCall> {
        self.slots.get(id)?.instances().find_map(|instance| instance.pending_call())
    }

    /// Answers that call. If the plugin has ended or lost its lease meanwhile, there is none, and this fails.
    pub fn answer<R: IntoValues>(&mut self, id: PluginId, result: HostResult<R>) -> Result<(), Error> {
        let mut instances = self.slots.find(id)?.instances_mut();
        let Some(instance) = instances.find(|instance| instance.pending_call().is_some()) else {
            return Err(Error::new(ErrorCode::InvalidArgument, "the plugin waits for no answer"));
        };
        instance.is_woken = true;
        self.scheduler.wake(id.slot);
        instance.sandbox.answer(result)
    }

    /// Adds a grant, as [`Sandbox::grant`](crate::Sandbox::grant) does, until the plugin next starts.
    pub fn grant(&mut self, id: PluginId, grant: &str) -> Result<(), Error> {
        let slot = self.slots.find(id)?;
        slot.instances_mut().try_for_each(|instance| instance.sandbox.grant(grant))?;
        self.router.follow(slot);
        Ok(())
    }

    /// Takes back `CAPABILITY` or `CAPABILITY=SCOPE` with the handlers and leases that needed it. Starting the
    /// plugin again does not undo this.
    pub fn revoke(&mut self, id: PluginId, grant: &str) -> Result<(), Error> {
        let slot = self.slots.find(id)?;
        slot.revoke(grant, &self.assembly.lease_uses);
        self.router.follow(slot);
        Ok(())
    }

    /// Takes a lease for the host, as when the player takes the controls, or gives `LEASE_CONFLICT`.
    pub fn acquire(&mut self, lease: &str, priority: i32) -> Result<(), Error> {
        claim(&self.assembly.leases, &lease.into(), priority, None)
    }

    /// Gives a lease back, if the host holds it.
    pub fn release(&mut self, lease: &str) {
        self.assembly.leases.lock().vacate(lease, None);
    }

    /// Who holds a lease.
    pub fn holder(&self, lease: &str) -> Option<Holder> {
        self.assembly.leases.lock().holder(lease)
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Runtime").field("plugins", &self.names.len()).finish_non_exhaustive()
    }
}
