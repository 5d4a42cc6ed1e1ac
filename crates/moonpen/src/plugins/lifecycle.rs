//! Loading, suspending, reloading and ending plugins. Every end of an instance goes through [`Runtime::retire`].

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::event::{HOST, check_name};
use super::id::PluginId;
use super::instance::Instance;
use super::log::{self, Line};
use super::plugin::Plugin;
use super::runtime::Runtime;
use super::signals::Bell;
use super::slot::{Slot, Version};
use super::status::Notice;
use super::tenant::attempt_drop;
use crate::code::ErrorCode;
use crate::error::{Error, invalid};

/// A sandbox that has grown to this size takes tens of microseconds to free.
const SLOW_TO_FREE: usize = 512 << 10;

static SERIALS: AtomicU64 = AtomicU64::new(0);

impl Runtime {
    /// Compiles a plugin, on the caller's time, and starts it: its main chunk runs in the coming ticks.
    ///
    /// Events that it may hear are kept for it from now on.
    pub fn load(&mut self, plugin: Plugin) -> Result<PluginId, Error> {
        let name = plugin.name.clone();
        let rename = || Some("give it another name with `Plugin::named`".into());
        check_name("a plugin", &name).map_err(|error| error.with_help(rename))?;
        if name.eq_ignore_ascii_case(HOST) || self.names.contains_key(&name) {
            return Err(invalid(format!("the name '{name}' is taken")).with_help(rename));
        }
        let number = self.slots.vacant.last().copied().unwrap_or(self.slots.all.len() as u32);
        let id = PluginId { serial: SERIALS.fetch_add(1, Ordering::Relaxed), slot: number };
        let waker = Bell::waker(id, &self.signals);
        let instance = self.assembly.assemble(id, &plugin, waker.clone())?;
        if self.slots.vacant.pop().is_none() {
            self.slots.all.push(None);
        }
        self.slots.all[number as usize] = Some(Box::new(Slot::new(id, plugin.clone(), waker)));
        self.names.insert(name, id);
        self.scheduler.reset(number);
        self.begin(number, instance, plugin);
        Ok(id)
    }

    /// Starts a new version beside the one that runs. It takes over, with the queued events, when its main chunk
    /// returns. If it fails here or before that, the old one runs on.
    ///
    /// The plugin keeps its id, its name and its usage. One that has ended simply starts again.
    pub fn reload(&mut self, id: PluginId, plugin: Plugin) -> Result<(), Error> {
        let slot = self.slots.find(id)?;
        let plugin = plugin.named(&slot.plugin.name);
        let instance = self.assembly.assemble(id, &plugin, slot.waker.clone())?;
        if let Err(failure) = self.retire(id.slot, Version::Next, false) {
            return self.end_for_host(id.slot, Some(failure));
        }
        self.begin(id.slot, instance, plugin);
        Ok(())
    }

    /// Starts a plugin again that has stopped or failed.
    pub fn start(&mut self, id: PluginId) -> Result<(), Error> {
        let slot = self.slots.find(id)?;
        if !slot.has_ended() {
            return Err(invalid(format!("the plugin {} has not ended", slot.plugin.name)));
        }
        let plugin = slot.plugin.clone();
        self.reload(id, plugin)
    }

    fn begin(&mut self, number: u32, instance: Instance, plugin: Plugin) {
        let slot = self.slots.at(number);
        if slot.current.is_none() {
            (slot.limits, slot.plugin) = (instance.limits, plugin.clone());
            (slot.has_failed, slot.error) = (false, None);
        }
        slot.next = Some(Box::new((instance, plugin)));
        self.router.follow(slot);
        self.scheduler.wake(number);
    }

    /// Lets the version whose main chunk has returned take over.
    pub(super) fn promote(&mut self, number: u32) {
        if let Err(failure) = self.retire(number, Version::Current, true) {
            return self.end_in_tick(number, Some(failure));
        }
        let slot = self.slots.at(number);
        let Some((instance, plugin)) = slot.next.take().map(|next| *next) else { return };
        (slot.limits, slot.plugin, slot.error) = (instance.limits, plugin, None);
        slot.current = Some(Box::new(instance));
        slot.collect(Version::Current, |_, _| {});
        self.router.follow(slot);
        log::note(&slot.plugin.name, "started");
        self.notices.push(Notice::Started(slot.id));
    }

    /// Ends one version after an error or `os.exit`, and the plugin with it unless the other goes on.
    pub(super) fn conclude(&mut self, number: u32, version: Version, error: Option<Error>) {
        let slot = self.slots.at(number);
        let has_both = slot.instances().count() == 2;
        if !has_both || error.as_ref().is_some_and(|error| error.code() == ErrorCode::CleanupFailed) {
            return self.end_in_tick(number, error);
        }
        let redactor = slot.redactor(version);
        if let Err(failure) = self.retire(number, version, true) {
            return self.end_in_tick(number, Some(with_cause(failure, error)));
        }
        let slot = self.slots.at(number);
        let exited = || Error::new(ErrorCode::RuntimeError, "it exited during the reload");
        let error = Arc::new(error.unwrap_or_else(exited));
        let what = if version == Version::Next { "the new version failed" } else { "the old version failed" };
        slot.lines.push_back((Line::of_error(what, &error), redactor));
        slot.error = Some(error.clone());
        self.router.follow(slot);
        if version == Version::Next {
            self.notices.push(Notice::ReloadFailed(slot.id, error));
        }
    }

    /// Holds a plugin still, even in the middle of a call. Its events queue up meanwhile, and it loses its leases.
    pub fn suspend(&mut self, id: PluginId) -> Result<(), Error> {
        let slot = self.slots.find(id)?;
        slot.is_suspended = !slot.has_ended();
        slot.instances().rev().for_each(|instance| instance.lose_leases(|_| true));
        Ok(())
    }

    /// Lets a suspended plugin go on.
    pub fn resume(&mut self, id: PluginId) -> Result<(), Error> {
        let slot = self.slots.find(id)?;
        if mem::take(&mut slot.is_suspended) {
            let now = self.clock.time();
            slot.instances_mut().for_each(|instance| instance.restart_wait(now));
            self.scheduler.wake(id.slot);
        }
        Ok(())
    }

    /// Ends a plugin now, and releases all that it holds, newest first. None of its code runs.
    ///
    /// If a cleanup fails, the others still run, and this gives `CLEANUP_FAILED`.
    pub fn stop(&mut self, id: PluginId) -> Result<(), Error> {
        if self.slots.find(id)?.has_ended() { Ok(()) } else { self.end_for_host(id.slot, None) }
    }

    /// Stops a plugin and forgets it, even if a cleanup fails. Its id means nothing afterwards.
    pub fn unload(&mut self, id: PluginId) -> Result<(), Error> {
        self.slots.find(id)?;
        let stopped = self.stop(id);
        while let Some(event) = self.slots.at(id.slot).outbox.pop_front() {
            self.publish(event);
        }
        let slot = self.slots.at(id.slot);
        slot.write_lines();
        self.names.remove(&slot.plugin.name);
        self.scheduler.reset(id.slot);
        self.slots.all[id.slot as usize] = None;
        self.slots.vacant.push(id.slot);
        stopped
    }

    fn end_for_host(&mut self, number: u32, error: Option<Error>) -> Result<(), Error> {
        let failure = self.end(number, error, false);
        self.slots.at(number).write_lines();
        failure.map_or(Ok(()), |failure| Err(failure.restated()))
    }

    fn end_in_tick(&mut self, number: u32, error: Option<Error>) {
        let (error, id) = (self.end(number, error, true), self.slots.at(number).id);
        self.notices.push(error.map_or(Notice::Exited(id), |error| Notice::Failed(id, error)));
    }

    /// Ends a plugin, and gives the error that it is left with.
    fn end(&mut self, number: u32, mut error: Option<Error>, is_in_tick: bool) -> Option<Arc<Error>> {
        let redactor = self.slots.at(number).redactor(Version::Current);
        for version in [Version::Next, Version::Current] {
            if let Err(failure) = self.retire(number, version, is_in_tick) {
                error = Some(with_cause(failure, error));
            }
        }
        self.scheduler.set_alarm(number, None);
        let slot = self.slots.at(number);
        self.router.follow(slot);
        slot.usage.events_missed += mem::take(&mut slot.inbox).len() as u64;
        (slot.is_suspended, slot.has_failed) = (false, error.is_some());
        let Some(error) = error.map(Arc::new) else {
            log::note(&slot.plugin.name, "stopped");
            return None;
        };
        slot.lines.push_back((Line::of_error("stopped", &error), redactor));
        slot.error = Some(error.clone());
        Some(error)
    }

    /// Ends one version, if the plugin has it, and releases all that this holds.
    fn retire(&mut self, number: u32, version: Version, is_in_tick: bool) -> Result<(), Error> {
        let slot = self.slots.at(number);
        let Some(mut instance) = slot.take(version) else { return Ok(()) };
        let released = instance.end();
        slot.usage.events_dropped += instance.tenant.port().take_events().len() as u64;
        if is_in_tick && instance.sandbox.usage().peak_memory >= SLOW_TO_FREE {
            self.remains.push_back(instance);
            return released;
        }
        released.and(free(instance))
    }

    /// Frees one sandbox that has ended, and returns whether there was one.
    pub(super) fn free_remains(&mut self) -> bool {
        let Some(instance) = self.remains.pop_front() else { return false };
        let (name, redactor) = (instance.tenant.name.clone(), instance.redactor());
        if let Err(failure) = free(instance) {
            Line::of_error("after its end", &failure).write(&name, &redactor);
        }
        true
    }
}

fn free(instance: Instance) -> Result<(), Error> {
    attempt_drop("the host's state", || drop(instance))
}

/// A failed cleanup, with the reason for which the plugin was ending.
fn with_cause(failure: Error, cause: Option<Error>) -> Error {
    match cause {
        None => failure,
        Some(cause) if cause.code() == ErrorCode::CleanupFailed => cause,
        Some(cause) => {
            let (failed, code, reason) = (failure.message(), cause.code(), cause.message());
            Error::new(ErrorCode::CleanupFailed, format!("{failed} (after {code}: {reason})"))
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        for id in self.plugins().into_iter().rev() {
            // A failure has been logged, and there is no one else to tell.
            let _ = self.stop(id);
            self.slots.at(id.slot).write_lines();
        }
        while self.free_remains() {}
    }
}
