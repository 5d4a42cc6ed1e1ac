//! What a host can see of its plugins.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::event::Event;
use super::id::PluginId;
use crate::error::Error;

/// Where a plugin is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Its main chunk has yet to return.
    Starting,
    /// It gets its events, and its tasks run.
    Running,
    /// None of its code runs until it is resumed.
    Suspended,
    /// The host has stopped it, or it has called `os.exit`.
    Stopped,
    /// An error has ended it.
    Failed,
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            State::Starting => "starting",
            State::Running => "running",
            State::Suspended => "suspended",
            State::Stopped => "stopped",
            State::Failed => "failed",
        })
    }
}

/// One plugin at one time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Its name, which is the sender of its events.
    pub name: Arc<str>,
    /// Where it is in its life.
    pub state: State,
    /// Whether a new version is starting beside the one that runs.
    pub is_reloading: bool,
    /// Whether it waits for a host function.
    pub is_waiting: bool,
    /// What ended it, if it has failed. Otherwise, the last error of a handler, a task or a reload.
    pub error: Option<Arc<Error>>,
    /// What it has used since it was loaded.
    pub usage: PluginUsage,
    /// Bytes in use, garbage included.
    pub memory: usize,
    /// The events that wait for it.
    pub queued: usize,
    /// Its handlers.
    pub handlers: usize,
    /// Its unfinished tasks from `task.spawn`.
    pub tasks: usize,
    /// Its unfinished tasks from `task.delay` and `task.every`.
    pub timers: usize,
    /// The host's resources that it holds.
    pub resources: usize,
    /// The leases that it holds, oldest first.
    pub leases: Vec<Arc<str>>,
}

/// What a plugin has used since it was loaded, in all its versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PluginUsage {
    /// Units of work.
    pub fuel: u64,
    /// Time spent running.
    pub time: Duration,
    /// What its calls of host functions have cost.
    pub actions: u64,
    /// The runs of handlers and tasks that ended with an error.
    pub errors: u64,
    /// The events that have come to its handlers.
    pub events_handled: u64,
    /// The events for which it had no handler when their turn came.
    pub events_ignored: u64,
    /// The events that it lost because its queue was full, or because it ended first.
    pub events_missed: u64,
    /// The events that it has emitted.
    pub events_emitted: u64,
    /// The events that it tried to emit, but that went nowhere: it exceeded its rate, or failed to start.
    pub events_dropped: u64,
    /// The lines that it has logged.
    pub logs: u64,
    /// The lines that exceeded its rate.
    pub logs_dropped: u64,
}

/// What happened in one tick.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Tick {
    /// What the host may want to act on, in order.
    pub notices: Vec<Notice>,
    /// Whether the budget ran out while plugins still had work.
    pub is_behind: bool,
}

/// Something that happened during a tick, or since the one before.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// A plugin's main chunk has returned, after a load, a start or a reload.
    Started(PluginId),
    /// A plugin has called `os.exit` with success.
    Exited(PluginId),
    /// An error has ended a plugin.
    Failed(PluginId, Arc<Error>),
    /// A plugin's new version has failed to start, and the old one runs on.
    ReloadFailed(PluginId, Arc<Error>),
    /// A plugin has called a deferred function, and waits for [`Runtime::answer`](super::Runtime::answer).
    Called(PluginId),
    /// A plugin has emitted an event for which the host [listens](super::Runtime::listen).
    Event(Arc<Event>),
}

/// What became of an event of the host's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The plugins for which it was queued.
    pub queued: usize,
    /// The plugins whose queues had no room for it.
    pub missed: usize,
}

impl Receipt {
    pub(super) fn count(&mut self, is_queued: bool) {
        *(if is_queued { &mut self.queued } else { &mut self.missed }) += 1;
    }
}
