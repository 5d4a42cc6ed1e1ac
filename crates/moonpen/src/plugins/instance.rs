//! Running one version of a plugin, one slice of one call at a time.

use std::sync::Arc;
use std::time::Duration;

use moonpen_vm::Value;

use super::bucket::Bucket;
use super::clock::Moment;
use super::dispatch::{Dispatcher, Job, Start};
use super::inbox::Inbox;
use super::limits::PluginLimits;
use super::permissions::{HEAR, allows_event, patterns};
use super::prelude::{Prelude, relocate};
use super::status::PluginUsage;
use super::tenant::{PENDING_CALL, Tenant, attempt_drop};
use crate::code::Budget;
use crate::error::Error;
use crate::limits::{Slice, Usage};
use crate::{Call, PendingCall, Redactor, Sandbox, Step};

/// What came of one step.
pub(super) enum Outcome {
    /// It had nothing to do, and unless something wakes it will have nothing until that time.
    Idle(Option<Duration>),
    Worked,
    /// It has begun to wait for the host's answer.
    Called,
    Started,
    /// A handler or a task has failed, and the plugin goes on.
    Erred(Error),
    Exited,
    Failed(Error),
}

pub(super) struct Instance {
    pub sandbox: Sandbox,
    pub tenant: Arc<Tenant>,
    pub limits: PluginLimits,
    /// Whether what it waits for may be ready.
    pub is_woken: bool,
    /// Since when it has waited for a host function.
    pub waiting_since: Option<Duration>,
    /// The bytes that its sandbox had in use when it last ran or was collected.
    pub memory: usize,
    dispatcher: Dispatcher,
    job: Option<Job>,
    actions: Bucket,
    /// How much of the call in progress has been accounted for.
    counted: Usage,
}

impl Instance {
    /// Takes a sandbox that has the call of the main chunk ready.
    pub fn new(
        mut sandbox: Sandbox,
        tenant: Arc<Tenant>,
        prelude: Prelude,
        limits: PluginLimits,
    ) -> Instance {
        Instance {
            memory: sandbox.used_memory(),
            sandbox,
            tenant,
            limits,
            is_woken: false,
            waiting_since: None,
            dispatcher: Dispatcher::new(prelude),
            job: Some(Job::Main),
            actions: Bucket::new(limits.actions),
            counted: Usage::default(),
        }
    }

    /// Runs one slice of its call, or of the next one.
    pub fn step(&mut self, now: Moment, slice: Slice, inbox: &mut Inbox, usage: &mut PluginUsage) -> Outcome {
        let mut port = self.tenant.port();
        port.now = now;
        if let Some(failure) = port.failure.take() {
            return Outcome::Failed(failure);
        }
        if self.job.is_some() {
            drop(port);
            let is_blocked = self.waiting_since.is_some() && !self.is_woken;
            return if is_blocked {
                self.wait(now, Outcome::Idle)
            } else {
                self.run(None, now, slice, usage)
            };
        }
        // A plugin that is handed much work is slowed down, rather than stopped for a lack of actions.
        if let Some(time) = self.actions.half_full_at(now.time) {
            return Outcome::Idle(Some(time));
        }
        let start = match self.dispatcher.next(&mut port, inbox, usage) {
            Ok(start) => start,
            Err(time) => return Outcome::Idle(time),
        };
        self.tenant.mark_untouched(port);
        self.counted = Usage::default();
        self.run(Some(start), now, slice, usage)
    }

    /// Fails if it has waited for too long. Otherwise `outcome` gets the time at which it will have.
    fn wait(&self, now: Moment, outcome: impl FnOnce(Option<Duration>) -> Outcome) -> Outcome {
        match self.waiting_since.zip(self.limits.wall).map(|(since, wall)| since.saturating_add(wall)) {
            Some(deadline) if deadline <= now.time => Outcome::Failed(self.limits.exceeded(Budget::Wall)),
            deadline => outcome(deadline),
        }
    }

    /// Runs one slice of the call that is to start, or else of the one that has.
    #[inline]
    fn advance(&mut self, start: Option<Start>, slice: Slice) -> Result<Step, Error> {
        match start {
            Some(Start::Handler(handler, event)) => {
                self.job = Some(Job::Handler);
                // Where a brief call leaves off depends on the clock, and ticks of fuel must repeat.
                if slice.0.time.is_none() {
                    self.sandbox.start_call(
                        Call::function(&handler).arguments(event.arguments.clone()).returning::<()>(),
                    );
                } else if self.sandbox.invoke_briefly::<()>(&handler, &event.arguments)?.is_some() {
                    return Ok(Step::Finished(Vec::new()));
                }
            }
            Some(Start::Task(id, call)) => {
                self.job = Some(Job::Task(id));
                self.sandbox.start_call(*call);
            }
            None => {}
        }
        self.sandbox.resume_with(&self.tenant.waker, slice)
    }

    fn run(&mut self, start: Option<Start>, now: Moment, slice: Slice, usage: &mut PluginUsage) -> Outcome {
        let actions = Some(self.counted.actions + self.actions.available(now.time));
        // A sandbox that is left untouched starts its next call sooner.
        if self.sandbox.gate().recipe.limits.actions != actions {
            self.sandbox.gate_mut().recipe.limits.actions = actions;
        }
        self.is_woken = false;
        let step = self.advance(start, slice);
        let sandbox = &mut self.sandbox;
        let (before, used) = (self.counted, sandbox.usage());
        (self.counted, self.memory) = (used, sandbox.used_memory());
        usage.fuel += used.fuel.saturating_sub(before.fuel);
        // A call that ends before its clock starts takes about a nanosecond for a unit.
        usage.time += match used.time {
            Duration::ZERO => Duration::from_nanos(used.fuel),
            time => time.saturating_sub(before.time),
        };
        if used.actions > before.actions {
            usage.actions += used.actions - before.actions;
            self.actions.spend(used.actions - before.actions, now.time);
        }
        let since = self.waiting_since.take().filter(|_| used.host_calls == before.host_calls);
        match step {
            Ok(Step::Paused) => Outcome::Worked,
            Ok(Step::Waiting) => {
                self.waiting_since = since.or(Some(now.time));
                let is_new_question = since.is_none() && sandbox.pending_call().is_some();
                self.wait(now, |_| if is_new_question { Outcome::Called } else { Outcome::Worked })
            }
            Ok(Step::Finished(_)) if sandbox.exit_status().is_some() => Outcome::Exited,
            Ok(Step::Finished(_)) if matches!(self.job, Some(Job::Handler)) && !self.tenant.is_touched() => {
                self.job = None;
                Outcome::Worked
            }
            Ok(Step::Finished(values)) => self.end_call(Ok(values)),
            Err(error) if sandbox.exit_status().is_some() || error.code().stops() => {
                Outcome::Failed(self.limits.restate(error))
            }
            Err(error) => self.end_call(Err(error)),
        }
    }

    fn end_call(&mut self, result: Result<Vec<Value>, Error>) -> Outcome {
        let mut port = self.tenant.port();
        let (values, error) = match (result, port.traceback.take()) {
            (Ok(values), _) => (values, None),
            (Err(error), None) => (Vec::new(), Some(error)),
            (Err(error), Some(traceback)) => (Vec::new(), Some(relocate(error, &traceback))),
        };
        let job = self.job.take();
        if let Some(Job::Task(id)) = job {
            let now = port.now;
            port.tasks.put_back(id, values.into_iter().next().filter(|value| *value != Value::Nil), now);
        }
        let printed = port.end_line();
        let (failure, leases) = (port.failure.take(), port.holdings.take_passing_leases());
        drop(port);
        if let Err(failure) = self.tenant.release_now(leases).and(failure.map_or(printed, Err)) {
            return Outcome::Failed(failure);
        }
        match (job, error) {
            (Some(Job::Main), None) => Outcome::Started,
            (Some(Job::Main), Some(error)) => Outcome::Failed(error),
            (_, None) => Outcome::Worked,
            (_, Some(error)) => Outcome::Erred(error),
        }
    }

    /// Gives it a full wait again, since it could not have taken an answer while it was suspended.
    pub fn restart_wait(&mut self, now: Duration) {
        self.is_woken = true;
        self.waiting_since = self.waiting_since.and(Some(now));
    }

    /// Takes leases away, newest first.
    pub fn lose_leases(&self, is_lost: impl Fn(&str) -> bool) {
        let leases = self.tenant.port().holdings.leases();
        leases.iter().rev().filter(|lease| is_lost(lease)).for_each(|lease| self.tenant.lose(lease));
    }

    /// Removes the handlers that its grants no longer allow.
    pub fn remove_forbidden_handlers(&self) {
        let mut port = self.tenant.port();
        let is_forbidden = |event: &&Arc<str>| !allows_event(self.sandbox.gate(), HEAR, event);
        let events: Vec<_> = port.handlers.events().filter(is_forbidden).cloned().collect();
        for event in &events {
            port.handlers.remove_where(event, |_, _| true);
        }
    }

    pub fn heard_patterns(&self) -> Vec<String> {
        patterns(self.sandbox.gate(), HEAR).map(String::from).collect()
    }

    /// The call that waits for the host's answer, unless it has been cancelled.
    pub fn pending_call(&self) -> Option<&PendingCall> {
        let pending = self.sandbox.gate().pending.as_ref().filter(|pending| !pending.answer.is_canceled());
        pending.map(|pending| &pending.call)
    }

    pub fn redactor(&self) -> Redactor {
        self.sandbox.redactor().clone()
    }

    /// Collects garbage for one slice, and returns whether nothing is left to do.
    pub fn tidy(&mut self, slice: Slice) -> bool {
        let is_tidy = self.sandbox.collect_idly(slice).map_err(|error| self.tenant.condemn(error));
        self.memory = self.sandbox.used_memory();
        is_tidy.unwrap_or(true)
    }

    /// Releases all that it holds. A pending call is the newest of that, since a plugin does nothing else meanwhile.
    pub fn end(&mut self) -> Result<(), Error> {
        attempt_drop(PENDING_CALL, || self.sandbox.abandon()).and(self.tenant.end())
    }
}
