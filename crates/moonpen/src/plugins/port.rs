//! What a plugin's script has asked of the runtime, and the budgets on asking.
//!
//! The script's functions touch only their own plugin's port. The runtime collects from it between two slices.

use std::collections::BTreeSet;
use std::sync::Arc;

use moonpen_vm::Value;

use super::action::Action;
use super::bucket::Bucket;
use super::clock::Moment;
use super::event::Event;
use super::handlers::Handlers;
use super::holdings::Holdings;
use super::limits::{Excess, PluginLimits, over};
use super::log::Line;
use super::prelude::TaskTraceback;
use super::tasks::{Kind, Tasks};
use crate::code::Budget;
use crate::error::Error;
use crate::{Function, Source};

/// What a handler, a task or a holding counts as, with the longest name and its entries in every index.
const ENTRY_BYTES: usize = 512;

/// Counts that have yet to be added to the plugin's usage.
#[derive(Default)]
pub(super) struct Tally {
    pub events_dropped: u64,
    pub logs_dropped: u64,
}

pub(super) struct Port {
    pub limits: PluginLimits,
    pub now: Moment,
    pub handlers: Handlers,
    pub tasks: Tasks,
    pub holdings: Holdings,
    pub actions: Vec<Action>,
    /// The leases that were taken from it, of which it has yet to be told.
    pub lost: BTreeSet<Arc<str>>,
    pub lines: Vec<Line>,
    pub tally: Tally,
    /// Where the running task has failed.
    pub traceback: Option<TaskTraceback>,
    /// The main chunk, for the source line of such a failure.
    pub entry: Source,
    /// Why it must be stopped, when that was found outside its own calls.
    pub failure: Option<Error>,
    pub has_ended: bool,
    outbox: Vec<Event>,
    outbox_bytes: usize,
    printed: Line,
    events: Bucket,
    logs: Bucket,
}

impl Port {
    pub fn new(limits: PluginLimits, entry: Source) -> Port {
        Port {
            limits,
            now: Moment::default(),
            handlers: Handlers::default(),
            tasks: Tasks::default(),
            holdings: Holdings::default(),
            actions: Vec::new(),
            lost: BTreeSet::new(),
            lines: Vec::new(),
            tally: Tally::default(),
            traceback: None,
            entry,
            failure: None,
            has_ended: false,
            outbox: Vec::new(),
            outbox_bytes: 0,
            printed: Line::default(),
            events: Bucket::new(limits.events),
            logs: Bucket::new(limits.logs),
        }
    }

    pub fn bytes(&self) -> usize {
        (self.handlers.len() + self.tasks.len() + self.holdings.len()) * ENTRY_BYTES + self.outbox_bytes
    }

    fn reserve(&self, bytes: usize) -> Result<(), Error> {
        let fits = self.bytes() + bytes <= self.limits.side_memory();
        if fits { Ok(()) } else { Err(self.limits.exceeded(Budget::Memory)) }
    }

    /// Makes sure of the room for one more handler, task or holding.
    pub fn reserve_entry(&self) -> Result<(), Error> {
        self.reserve(ENTRY_BYTES)
    }

    fn throttle(&self, budget: Budget) -> Result<(), Error> {
        match self.limits.on_excess {
            Excess::Throttle => Ok(()),
            Excess::Stop => Err(self.limits.exceeded(budget)),
        }
    }

    pub fn add_handler(&mut self, event: &str, function: Function) -> Result<u64, Error> {
        self.reserve_entry()?;
        Ok(self.handlers.add(event.into(), function))
    }

    pub fn add_task(&mut self, kind: Kind, function: Value) -> Result<u64, Error> {
        let (field, count, most) = match kind {
            Kind::Spawned => ("tasks", self.tasks.spawned(), self.limits.tasks),
            Kind::Delayed(_) | Kind::Repeating(_) => ("timers", self.tasks.timers(), self.limits.timers),
        };
        if count >= most {
            return Err(over(Budget::Queue, field, &format!("{most} {field}")));
        }
        self.reserve_entry()?;
        Ok(self.tasks.add(kind, function, self.now))
    }

    /// Returns whether the event was within the rate.
    pub fn emit(&mut self, event: Event) -> Result<bool, Error> {
        if !self.events.take(self.now.time) {
            self.tally.events_dropped += 1;
            return self.throttle(Budget::Events).map(|()| false);
        }
        self.reserve(event.bytes).inspect_err(|_| self.tally.events_dropped += 1)?;
        self.outbox_bytes += event.bytes;
        self.outbox.push(event);
        Ok(true)
    }

    /// The plugin must not run again until they have been routed, as they no longer count as its memory.
    pub fn take_events(&mut self) -> impl ExactSizeIterator<Item = Event> {
        self.outbox_bytes = 0;
        self.outbox.drain(..)
    }

    /// Returns whether the line was within the rate.
    pub fn log(&mut self, line: impl FnOnce() -> Line) -> Result<bool, Error> {
        if !self.logs.take(self.now.time) {
            self.tally.logs_dropped += 1;
            return self.throttle(Budget::Logs).map(|()| false);
        }
        self.lines.push(line());
        Ok(true)
    }

    /// Logs each line that a piece of the script's output completes.
    pub fn print(&mut self, mut piece: &[u8], is_warning: bool) -> Result<(), Error> {
        while let Some(end) = memchr::memchr(b'\n', piece) {
            let mut line = self.printed.take();
            line.append(&piece[..end], is_warning);
            piece = &piece[end + 1..];
            if !self.log(|| line)? {
                // The clock stands still during a tick, so no later line of the piece is within the rate either.
                self.tally.logs_dropped += memchr::memchr_iter(b'\n', piece).count() as u64;
                piece = &piece[memchr::memrchr(b'\n', piece).map_or(0, |end| end + 1)..];
            }
        }
        if !piece.is_empty() {
            self.printed.append(piece, is_warning);
        }
        Ok(())
    }

    /// Logs what a call has printed since its last line end.
    pub fn end_line(&mut self) -> Result<(), Error> {
        if self.printed.is_empty() { Ok(()) } else { self.print(b"\n", false) }
    }
}
