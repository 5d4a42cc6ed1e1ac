//! One plugin through all its versions: its queue, its usage, and the instances that run for it.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::Waker;

use super::clock::Moment;
use super::event::Event;
use super::id::PluginId;
use super::inbox::Inbox;
use super::instance::{Instance, Outcome};
use super::limits::{Excess, PluginLimits};
use super::log::Line;
use super::permissions::LeaseUses;
use super::plugin::Plugin;
use super::status::{PluginUsage, State, Status};
use crate::code::Budget;
use crate::error::Error;
use crate::limits::Slice;
use crate::redaction::Redactor;

/// Which of a plugin's two instances is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Current,
    /// The one whose main chunk has yet to return. Nothing that it emits leaves until then.
    Next,
}

impl Version {
    fn of<'a>(
        self,
        current: &'a Option<Box<Instance>>,
        next: &'a Option<Box<(Instance, Plugin)>>,
    ) -> Option<&'a Instance> {
        match self {
            Version::Current => current.as_deref(),
            Version::Next => next.as_deref().map(|(instance, _)| instance),
        }
    }
}

pub(super) struct Slot {
    pub id: PluginId,
    /// What the current instance was made from, or else the last.
    pub plugin: Plugin,
    pub limits: PluginLimits,
    pub current: Option<Box<Instance>>,
    pub next: Option<Box<(Instance, Plugin)>>,
    pub waker: Waker,
    pub is_suspended: bool,
    pub has_failed: bool,
    pub error: Option<Arc<Error>>,
    pub usage: PluginUsage,
    pub inbox: Inbox,
    /// Its events and lines that have yet to go out. That is done in its own turns, before it runs again.
    pub outbox: VecDeque<Event>,
    pub lines: VecDeque<(Line, Redactor)>,
    stepped_last: Version,
}

impl Slot {
    pub fn new(id: PluginId, plugin: Plugin, waker: Waker) -> Slot {
        Slot {
            id,
            limits: plugin.limits,
            plugin,
            current: None,
            next: None,
            waker,
            is_suspended: false,
            has_failed: false,
            error: None,
            usage: PluginUsage::default(),
            inbox: Inbox::default(),
            outbox: VecDeque::new(),
            lines: VecDeque::new(),
            stepped_last: Version::Next,
        }
    }

    /// The current instance, and then the next.
    pub fn instances(&self) -> impl DoubleEndedIterator<Item = &Instance> {
        self.current.as_deref().into_iter().chain(self.next.as_deref().map(|(instance, _)| instance))
    }

    pub fn instances_mut(&mut self) -> impl Iterator<Item = &mut Instance> {
        self.current.as_deref_mut().into_iter().chain(self.next.as_deref_mut().map(|(instance, _)| instance))
    }

    pub fn has_ended(&self) -> bool {
        self.current.is_none() && self.next.is_none()
    }

    /// Takes a version out, once all that it has printed is among the lines.
    pub fn take(&mut self, version: Version) -> Option<Instance> {
        // It is ending, so it is too late to stop it for one line too many.
        let _ = version.of(&self.current, &self.next)?.tenant.port().end_line();
        self.collect(version, |_, _| {});
        match version {
            Version::Current => self.current.take().map(|instance| *instance),
            Version::Next => self.next.take().map(|next| next.0),
        }
    }

    /// Takes a grant from the instances, and from what they would be started from again.
    pub fn revoke(&mut self, grant: &str, uses: &LeaseUses) {
        self.plugin.revoked.push(grant.into());
        self.next.iter_mut().for_each(|next| next.1.revoked.push(grant.into()));
        for instance in self.instances().rev() {
            instance.sandbox.grants().revoke(grant);
            instance.remove_forbidden_handlers();
            instance.lose_leases(|lease| matches!(uses.missing(instance.sandbox.gate(), lease), Ok(Some(_))));
        }
    }

    /// Queues an event, and returns whether there was room.
    pub fn offer(&mut self, event: &Arc<Event>, now: Moment) -> bool {
        let is_queued = self.inbox.offer(event, now, &self.limits);
        if !is_queued {
            self.usage.events_missed += 1;
            let is_strangers = event.sender().is_some_and(|sender| sender != self.id);
            if self.limits.on_excess == Excess::Stop
                && !is_strangers
                && !self.is_suspended
                && let Some(instance) = self.instances().next()
            {
                instance.tenant.condemn(self.limits.exceeded(Budget::Queue));
            }
        }
        is_queued
    }

    /// Runs one slice. During a reload, the two versions take turns.
    pub fn step(&mut self, now: Moment, slice: Slice) -> (Version, Outcome) {
        let order = match self.stepped_last {
            Version::Current => [Version::Next, Version::Current],
            Version::Next => [Version::Current, Version::Next],
        };
        let mut alarm = None;
        for version in order {
            let instance = match version {
                Version::Current => self.current.as_deref_mut(),
                Version::Next => self.next.as_deref_mut().map(|(instance, _)| instance),
            };
            let Some(instance) = instance else { continue };
            let outcome = match self.is_suspended {
                true => instance.tenant.port().failure.take().map_or(Outcome::Idle(None), Outcome::Failed),
                false => instance.step(now, slice, &mut self.inbox, &mut self.usage),
            };
            if let Outcome::Idle(time) = outcome {
                alarm = alarm.into_iter().chain(time).min();
            } else {
                self.stepped_last = version;
                return (version, outcome);
            }
        }
        (Version::Current, Outcome::Idle(alarm))
    }

    /// Takes over what a version has logged and counted, and what the current one has emitted. `on_change` hears of
    /// each event for which that one has gained its first handler or lost its last.
    pub fn collect(&mut self, version: Version, mut on_change: impl FnMut(Arc<str>, bool)) {
        let Some(instance) = version.of(&self.current, &self.next).filter(|it| it.tenant.is_touched()) else {
            return;
        };
        let mut port = instance.tenant.port();
        let tally = mem::take(&mut port.tally);
        self.usage.events_dropped += tally.events_dropped;
        self.usage.logs_dropped += tally.logs_dropped;
        self.usage.logs += port.lines.len() as u64;
        self.lines.extend(port.lines.drain(..).map(|line| (line, instance.redactor())));
        let changed = port.handlers.take_changed();
        if version == Version::Current {
            let events = port.take_events();
            self.usage.events_emitted += events.len() as u64;
            self.outbox.extend(events);
            for event in changed.into_iter().flatten() {
                let is_heard = port.handlers.has(&event);
                on_change(event, is_heard);
            }
        }
    }

    /// Counts and logs the error of a handler or a task. Those lines are under the same rate as the plugin's own.
    pub fn note_error(&mut self, error: Error) -> Outcome {
        self.usage.errors += 1;
        let log = |instance: &Instance| instance.tenant.port().log(|| Line::of_error("error", &error));
        let logged = self.current.as_deref().map_or(Ok(false), log);
        self.error = Some(Arc::new(error));
        logged.map_or_else(Outcome::Failed, |_| Outcome::Worked)
    }

    /// That version's redactor, or else the other's.
    pub fn redactor(&self, version: Version) -> Redactor {
        let instance =
            if version == Version::Current { self.instances().next() } else { self.instances().last() };
        instance.map(Instance::redactor).unwrap_or_default()
    }

    pub fn write_lines(&mut self) {
        self.lines.drain(..).for_each(|(line, redactor)| line.write(&self.plugin.name, &redactor));
    }

    pub fn status(&self) -> Status {
        let state = match (&self.current, &self.next) {
            (None, None) if self.has_failed => State::Failed,
            (None, None) => State::Stopped,
            _ if self.is_suspended => State::Suspended,
            (None, Some(_)) => State::Starting,
            (Some(_), _) => State::Running,
        };
        let mut status = Status {
            name: self.plugin.name.clone(),
            state,
            is_reloading: self.current.is_some() && self.next.is_some(),
            is_waiting: self.instances().any(|instance| instance.waiting_since.is_some()),
            error: self.error.clone(),
            usage: self.usage,
            memory: self.inbox.bytes(),
            queued: self.inbox.len(),
            handlers: 0,
            tasks: 0,
            timers: 0,
            resources: 0,
            leases: Vec::new(),
        };
        for instance in self.instances() {
            status.memory += instance.memory + instance.tenant.port().bytes();
        }
        if let Some(port) = self.instances().next().map(|instance| instance.tenant.port()) {
            (status.handlers, status.tasks, status.timers) =
                (port.handlers.len(), port.tasks.spawned(), port.tasks.timers());
            (status.resources, status.leases) = (port.holdings.resources(), port.holdings.leases());
        }
        status
    }
}
