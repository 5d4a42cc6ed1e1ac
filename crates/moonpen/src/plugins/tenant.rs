//! One version of a plugin, as its host functions and the lease table see it, and the release of what it holds.
//!
//! What must stay true:
//!
//! - The host's code never runs while a port or the lease table is locked.
//! - The port lies outside the sandbox, so that what it holds is released even after a panic there.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};

use super::holdings::Holding;
use super::id::PluginId;
use super::leases::{Holder, LeaseTable};
use super::plugin::Plugin;
use super::port::Port;
use crate::HostResult;
use crate::code::ErrorCode;
use crate::error::{Error, panic_message};

pub(super) const PENDING_CALL: &str = "a pending call";

pub(super) type SharedLeases = Arc<Mutex<LeaseTable<Tenant>>>;

pub(super) struct Tenant {
    pub id: PluginId,
    pub name: Arc<str>,
    pub priority: i32,
    pub waker: Waker,
    pub leases: SharedLeases,
    port: Mutex<Port>,
    /// Whether the port has been used since the present call began. Most calls of handlers leave nothing to collect.
    is_touched: AtomicBool,
}

/// Takes a lease for the host or for a plugin. Whoever had it has let go by the time that this returns.
pub(super) fn claim(
    leases: &SharedLeases,
    name: &Arc<str>,
    priority: i32,
    claimant: Option<&Arc<Tenant>>,
) -> Result<(), Error> {
    let holder = claimant.map_or(Holder::Host, |tenant| Holder::Plugin(tenant.id));
    let losers = leases.lock().claim(name, holder, priority, claimant.cloned())?;
    losers.iter().rev().for_each(|loser| loser.lose(name));
    Ok(())
}

impl Tenant {
    pub fn new(id: PluginId, plugin: &Plugin, port: Port, waker: Waker, leases: SharedLeases) -> Tenant {
        let (name, priority, port) = (plugin.name.clone(), plugin.priority, Mutex::new(port));
        Tenant { id, name, priority, waker, leases, port, is_touched: AtomicBool::new(true) }
    }

    pub fn port(&self) -> MutexGuard<'_, Port> {
        let port = self.port.lock();
        self.is_touched.store(true, Ordering::Relaxed);
        port
    }

    pub fn mark_untouched(&self, _port: MutexGuard<Port>) {
        self.is_touched.store(false, Ordering::Relaxed);
    }

    pub fn is_touched(&self) -> bool {
        self.is_touched.load(Ordering::Relaxed)
    }

    /// Has the plugin stopped in its next turn. A failed cleanup outranks any other reason.
    pub fn condemn(&self, error: Error) {
        let mut port = self.port();
        if port.failure.as_ref().is_none_or(|earlier| earlier.code() != ErrorCode::CleanupFailed) {
            port.failure = Some(error);
        }
        drop(port);
        self.waker.wake_by_ref();
    }

    /// Takes a lease until the present call ends, unless it has it already.
    pub fn acquire(self: &Arc<Tenant>, name: &str) -> Result<(), Error> {
        if self.port().holdings.has_lease(name) {
            return Ok(());
        }
        let name = name.into();
        claim(&self.leases, &name, self.priority, Some(self))?;
        self.port().holdings.add(Holding::Lease(name));
        Ok(())
    }

    /// Gives a lease up, once the actions that need it have been cancelled and what depends on it has been released.
    /// Returns whether it was held.
    pub fn let_go(&self, name: &str) -> Result<bool, Error> {
        let mut port = self.port();
        let mut holdings = port.holdings.take_lease(name);
        let was_held = !holdings.is_empty();
        holdings.extend(port.actions.extract_if(.., |action| *action.lease == *name).map(|action| {
            Holding::resource(PENDING_CALL, None, move || {
                action.cancel();
                Ok(())
            })
        }));
        drop(port);
        self.release_now(holdings).map(|()| was_held)
    }

    /// Takes a lease away, and tells the plugin.
    pub fn lose(&self, name: &Arc<str>) {
        // A failure stops this plugin, and is no concern of the one that takes the lease.
        let _ = self.let_go(name);
        self.port().lost.insert(name.clone());
        self.waker.wake_by_ref();
    }

    /// Releases all of them, newest first, and gives the first failure.
    fn release(&self, holdings: Vec<Holding>) -> Result<(), Error> {
        let mut outcome = Ok(());
        for holding in holdings.into_iter().rev() {
            match holding {
                Holding::Lease(name) => self.leases.lock().vacate(&name, Some(self)),
                Holding::Resource { label, cleanup, .. } => outcome = outcome.and(attempt(&label, cleanup)),
            }
        }
        outcome
    }

    /// Releases them while the plugin lives. A failure stops it, whatever the caller makes of the error.
    pub fn release_now(&self, holdings: Vec<Holding>) -> Result<(), Error> {
        self.release(holdings).inspect_err(|failure| self.condemn(failure.restated()))
    }

    /// Releases everything. It also gives an earlier failure of a cleanup that has not stopped the plugin yet.
    pub fn end(&self) -> Result<(), Error> {
        let mut port = self.port();
        port.has_ended = true;
        let functions = (mem::take(&mut port.handlers), mem::take(&mut port.tasks));
        let holdings = port.holdings.take_all();
        let earlier = port.failure.take().filter(|error| error.code() == ErrorCode::CleanupFailed);
        drop((port, functions));
        earlier.map_or(Ok(()), Err).and(self.release(holdings))
    }
}

/// Runs a cleanup of the host's, which may fail or panic.
fn attempt(label: &str, cleanup: impl FnOnce() -> HostResult<()>) -> Result<(), Error> {
    let reason = match catch_unwind(AssertUnwindSafe(cleanup)) {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => format!("it panicked: {}", panic_message(&*panic)),
    };
    Err(Error::new(ErrorCode::CleanupFailed, format!("cannot release {label}: {reason}")))
}

/// Drops something of the host's, which may panic as it goes.
pub(super) fn attempt_drop(label: &str, work: impl FnOnce()) -> Result<(), Error> {
    attempt(label, || {
        work();
        Ok(())
    })
}
