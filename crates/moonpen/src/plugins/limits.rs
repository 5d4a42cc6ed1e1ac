//! What one plugin may use.

use std::time::Duration;

use crate::code::Budget;
use crate::error::Error;
use crate::limits::{Limits, size};

/// What one plugin may use. A *call* is its main chunk, one run of a handler, or a task from one wait to the next.
///
/// ```
/// use moonpen::plugins::{PluginLimits, Rate};
///
/// let limits = PluginLimits { memory: 2 << 20, logs: Rate::per_second(5), ..Default::default() };
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PluginLimits {
    /// The work of one call. The default is 10⁸, and `None` lifts the limit.
    pub fuel: Option<u64>,
    /// The running time of one call, pauses left out. The default is 1 s, and `None` lifts the limit.
    pub time: Option<Duration>,
    /// How long one host function may keep it waiting. The default is 60 s, and `None` lifts the limit.
    pub wall: Option<Duration>,
    /// Bytes of live data: three quarters for its heap, an eighth for the events in its queue, and an eighth for its
    /// handlers, tasks, resources and unsent events. The default is 8 MiB.
    pub memory: usize,
    /// Bytes of one chunk that is compiled during a tick, which cannot pause meanwhile. The default is 16 KiB. Its own
    /// files may be larger, since they are compiled when it is loaded.
    pub source: usize,
    /// Bytes of one payload that it emits. The default is 64 KiB.
    pub payload: usize,
    /// The events that it emits. The default is 1,000 a second.
    pub events: Rate,
    /// The lines that it logs or prints. The default is 100 a second.
    pub logs: Rate,
    /// What its calls of host functions cost. The default is 10,000 a second.
    pub actions: Rate,
    /// The events that wait for it. The default is 1,024.
    pub queue: usize,
    /// Unfinished tasks from `task.spawn`. The default is 256.
    pub tasks: usize,
    /// Unfinished tasks from `task.delay` and `task.every`. The default is 256.
    pub timers: usize,
    /// What exceeding `events`, `logs` or `queue` leads to. The default is to throttle.
    pub on_excess: Excess,
}

/// So many in a stretch of time. All of them may come at once, and the allowance returns evenly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    /// How many.
    pub count: u32,
    /// In how long, by the runtime's clock.
    pub per: Duration,
}

/// What becomes of a plugin that has too many events or log lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Excess {
    /// The excess is dropped and counted.
    #[default]
    Throttle,
    /// The plugin is stopped with `BUDGET_EXCEEDED`, unless it is another plugin's event that does not fit.
    Stop,
}

impl Default for PluginLimits {
    fn default() -> PluginLimits {
        PluginLimits {
            fuel: Some(100_000_000),
            time: Some(Duration::from_secs(1)),
            wall: Some(Duration::from_secs(60)),
            memory: 8 << 20,
            source: 16 << 10,
            payload: 64 << 10,
            events: Rate::per_second(1000),
            logs: Rate::per_second(100),
            actions: Rate::per_second(10_000),
            queue: 1024,
            tasks: 256,
            timers: 256,
            on_excess: Excess::Throttle,
        }
    }
}

impl Rate {
    /// So many a second.
    pub const fn per_second(count: u32) -> Rate {
        Rate { count, per: Duration::from_secs(1) }
    }

    fn describe(self) -> String {
        format!("{} in {:?}", self.count, self.per)
    }
}

impl PluginLimits {
    /// The memory for its queue, and again for all else that the runtime keeps for it. The shares are fixed so that
    /// nothing that is sent to a plugin can take room from its heap.
    pub(super) fn side_memory(&self) -> usize {
        self.memory / 8
    }

    pub(super) fn heap_memory(&self) -> usize {
        self.memory - 2 * self.side_memory()
    }

    /// The limits of its sandbox. Waits are timed by the runtime, since a call may be paused for any length of time.
    pub(super) fn for_calls(&self) -> Limits {
        let PluginLimits { fuel, time, source, .. } = *self;
        let (memory, actions) = (self.heap_memory(), Some(self.actions.count.into()));
        Limits { fuel, time, wall: None, memory, source, actions, ..Limits::default() }
    }

    /// The error for one of these limits.
    pub(super) fn exceeded(&self, budget: Budget) -> Error {
        let (field, amount) = match budget {
            Budget::Fuel => ("fuel", self.fuel.unwrap_or_default().to_string()),
            Budget::Time => ("time", format!("{:?}", self.time.unwrap_or_default())),
            Budget::Wall => ("wall", format!("{:?} for one wait", self.wall.unwrap_or_default())),
            Budget::Source => ("source", format!("{} for a chunk compiled during a tick", size(self.source))),
            Budget::Actions => ("actions", self.actions.describe()),
            Budget::Events => ("events", self.events.describe()),
            Budget::Logs => ("logs", self.logs.describe()),
            Budget::Queue => ("queue", format!("{} events or {}", self.queue, size(self.side_memory()))),
            Budget::Memory | Budget::Output | Budget::Storage => ("memory", size(self.memory)),
        };
        over(budget, field, &amount)
    }

    /// Words an error of the sandbox's own limits in terms of these.
    pub(super) fn restate(&self, error: Error) -> Error {
        let is_sandboxes = |budget: &Budget| {
            matches!(budget, Budget::Fuel | Budget::Time | Budget::Memory | Budget::Source | Budget::Actions)
                && error.message().starts_with(&format!("exceeded the {budget} budget"))
        };
        let Some(budget) = error.budget().filter(is_sandboxes) else { return error };
        self.exceeded(budget).at(error.location().cloned(), error.traceback().into())
    }
}

/// The error for the limit that a field of [`PluginLimits`] sets.
pub(super) fn over(budget: Budget, field: &'static str, amount: &str) -> Error {
    Error::exceeded(budget, format!("exceeded the {budget} budget of {amount}"))
        .with_help(move || Some(format!("if the plugin needs more, raise `PluginLimits::{field}`")))
}
