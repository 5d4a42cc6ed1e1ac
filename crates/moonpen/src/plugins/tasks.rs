//! One plugin's tasks, and when each is due. `tasks.lua` runs them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use moonpen_vm::Value;

use super::clock::Moment;

/// How a task was made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Spawned,
    Delayed(Duration),
    Repeating(Duration),
}

/// What to do for a task that is due.
pub(super) enum Move {
    /// Run this function in a new coroutine.
    Begin(Value),
    Continue(Value),
    /// Close this coroutine, since its task was cancelled.
    Close(Value),
}

struct Task {
    kind: Kind,
    function: Value,
    /// The coroutine, while it waits.
    coroutine: Option<Value>,
    /// When its present or next run was due to begin.
    beat: Duration,
    /// Its place in the agenda, unless it is running.
    due: Option<Moment>,
    is_cancelled: bool,
}

#[derive(Default)]
pub(super) struct Tasks {
    tasks: BTreeMap<u64, Task>,
    agenda: BTreeSet<(Moment, u64)>,
    newest: u64,
    timers: usize,
    /// How long the running task has asked to wait.
    pub pause: Duration,
}

impl Tasks {
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    pub fn timers(&self) -> usize {
        self.timers
    }

    pub fn spawned(&self) -> usize {
        self.len() - self.timers
    }

    pub fn add(&mut self, kind: Kind, function: Value, now: Moment) -> u64 {
        let due = now.after(match kind {
            Kind::Spawned => Duration::ZERO,
            Kind::Delayed(delay) | Kind::Repeating(delay) => delay,
        });
        self.newest += 1;
        self.timers += usize::from(kind != Kind::Spawned);
        let task = Task { kind, function, coroutine: None, beat: due.time, due: None, is_cancelled: false };
        self.tasks.insert(self.newest, task);
        self.schedule(self.newest, Some(due));
        self.newest
    }

    fn schedule(&mut self, id: u64, due: Option<Moment>) {
        let Some(task) = self.tasks.get_mut(&id) else { return };
        if let Some(old) = std::mem::replace(&mut task.due, due) {
            self.agenda.remove(&(old, id));
        }
        self.agenda.extend(due.map(|due| (due, id)));
    }

    fn remove(&mut self, id: u64) {
        self.schedule(id, None);
        let task = self.tasks.remove(&id);
        self.timers -= usize::from(task.is_some_and(|task| task.kind != Kind::Spawned));
    }

    /// Returns whether the task was still to run. One that is running goes on until it waits.
    pub fn cancel(&mut self, id: u64) -> bool {
        let Some(task) = self.tasks.get_mut(&id).filter(|task| !task.is_cancelled) else { return false };
        task.is_cancelled = true;
        if task.coroutine.is_some() {
            self.schedule(id, Some(Moment::default()));
        } else if task.due.is_some() {
            self.remove(id);
        }
        true
    }

    pub fn next_due(&self) -> Option<Moment> {
        self.agenda.first().map(|&(due, _)| due)
    }

    /// Takes the first task off the agenda, until [`Tasks::put_back`].
    pub fn take_next(&mut self) -> Option<(u64, Move)> {
        let (_, id) = self.agenda.pop_first()?;
        let task = self.tasks.get_mut(&id)?;
        (task.due, self.pause) = (None, Duration::ZERO);
        let next = match task.coroutine.take() {
            None => Move::Begin(task.function.clone()),
            Some(coroutine) if task.is_cancelled => Move::Close(coroutine),
            Some(coroutine) => Move::Continue(coroutine),
        };
        Some((id, next))
    }

    /// Takes a task that has run, with its coroutine if that is waiting.
    pub fn put_back(&mut self, id: u64, coroutine: Option<Value>, now: Moment) {
        let Some(task) = self.tasks.get_mut(&id) else { return };
        let due = match (&coroutine, task.kind) {
            (Some(_), _) if task.is_cancelled => Moment::default(),
            (Some(_), _) => now.after(self.pause),
            (None, Kind::Repeating(period)) if !task.is_cancelled => {
                // It keeps to its beat, but does not make up for the runs that it has missed.
                let next = task.beat.saturating_add(period);
                let due = now.after(if next > now.time { next - now.time } else { period });
                task.beat = due.time;
                due
            }
            (None, _) => return self.remove(id),
        };
        task.coroutine = coroutine;
        self.schedule(id, Some(due));
    }
}
