//! Spending one tick.
//!
//! What must stay true:
//!
//! - The allowance is looked at after every piece of work, and each piece is small: a slice of a call, the routing of
//!   one event, the writing of one line.
//! - All that a plugin causes is done in its own turns, and it does not run again until that is done.
//! - A tick does some work, however small its budget.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_timer::Delay;

use super::allowance::Allowance;
use super::event::Event;
use super::instance::Outcome;
use super::runtime::Runtime;
use super::scheduler::TURN;
use super::status::{Notice, Tick};
use crate::limits::Slice;

/// What the runtime's own work counts as, in a tick that is measured in fuel.
const STEP_FUEL: u64 = 128;
const DELIVERY_FUEL: u64 = 16;
const LINE_FUEL: u64 = 1024;

impl Runtime {
    /// Runs plugins until none has anything to do or the budget is spent, and collects garbage in what is left.
    ///
    /// The budget is a [`Duration`], or else a [`Slice`] of fuel, with which ticks repeat exactly.
    pub fn tick(&mut self, budget: impl Into<Slice>) -> Tick {
        let mut allowance = Allowance::new(budget.into());
        self.clock.begin_tick(allowance.started);
        self.gather(&mut allowance);
        while let Some(number) = self.scheduler.begin_turn() {
            self.take_turn(number, &mut allowance);
            let left = allowance.left();
            if left == 0 || left < allowance.spent() && self.scheduler.puts_off_next(left) {
                break;
            }
        }
        if !self.scheduler.has_ready() {
            self.tidy(&mut allowance);
        }
        Tick { notices: mem::take(&mut self.notices), is_behind: self.scheduler.has_ready() }
    }

    /// Waits until there is something to do, and then runs one tick. It works on any executor, and always lets that
    /// one's other tasks run first. Dropping it loses nothing.
    pub async fn next_tick(&mut self, budget: impl Into<Slice>) -> Tick {
        let idle_time = self.idle_time();
        let mut timer = idle_time.filter(|time| !time.is_zero()).map(Delay::new);
        let (signals, mut is_due, mut has_yielded) =
            (&self.signals, idle_time == Some(Duration::ZERO), false);
        poll_fn(|task| {
            signals.wake_on_next(task.waker());
            is_due = is_due
                || !signals.is_empty()
                || timer.as_mut().is_some_and(|timer| Pin::new(timer).poll(task).is_ready());
            match (is_due, mem::replace(&mut has_yielded, true)) {
                (true, true) => return Poll::Ready(()),
                (true, false) => task.waker().wake_by_ref(),
                (false, _) => {}
            }
            Poll::Pending
        })
        .await;
        self.tick(budget)
    }

    /// How long it is until a tick would have something to do. `None` means that only the host or a host function can
    /// give it anything.
    pub fn idle_time(&self) -> Option<Duration> {
        let has_work = self.scheduler.has_ready()
            || self.scheduler.next_untidy().is_some()
            || !(self.remains.is_empty() && self.notices.is_empty() && self.signals.is_empty());
        if has_work { Some(Duration::ZERO) } else { self.clock.until(self.scheduler.next_alarm()?) }
    }

    /// Takes in what has happened since the last tick. It leaves half of the budget for the plugins.
    fn gather(&mut self, allowance: &mut Allowance) {
        for id in self.signals.take_woken() {
            if let Ok(slot) = self.slots.find(id) {
                slot.instances_mut().for_each(|instance| instance.is_woken = true);
                self.scheduler.wake(id.slot);
            }
        }
        let mut events = self.signals.event_count();
        loop {
            let mut fuel = u64::from(self.free_remains()) * TURN;
            fuel += u64::from(self.scheduler.ring(self.clock.now.time)) * DELIVERY_FUEL;
            if events > 0
                && let Some(event) = self.signals.take_event()
            {
                events -= 1;
                fuel += self.publish(event);
            }
            if fuel == 0 {
                break;
            }
            allowance.charge(fuel);
            if allowance.spent() >= allowance.left() {
                break;
            }
        }
    }

    /// Routes an event, and gives what that is worth in fuel.
    pub(super) fn publish(&mut self, event: Event) -> u64 {
        let event = Arc::new(event);
        let receipt = self.deliver(&event);
        if event.sender().is_some() && self.router.host_hears(event.name()) {
            self.notices.push(Notice::Event(event));
        }
        DELIVERY_FUEL * (1 + receipt.queued + receipt.missed) as u64
    }

    fn take_turn(&mut self, number: u32, allowance: &mut Allowance) {
        let (began, fuel_before) = (allowance.spent(), self.slots.at(number).usage.fuel);
        let mut left = allowance.left().clamp(1, TURN);
        while left > 0 && self.work(number, left, allowance) {
            left = (began + TURN).saturating_sub(allowance.spent()).min(allowance.left());
        }
        allowance.charge(DELIVERY_FUEL);
        let fuel = self.slots.at(number).usage.fuel - fuel_before;
        self.scheduler.end_turn(number, allowance.spent() - began, fuel);
        if left == 0 {
            self.scheduler.wake(number);
        }
    }

    /// Does a plugin's next piece of work, of at most that many units, and returns whether there was one.
    fn work(&mut self, number: u32, units: u64, allowance: &mut Allowance) -> bool {
        let slot = self.slots.at(number);
        if let Some((line, redactor)) = slot.lines.pop_front() {
            line.write(&slot.plugin.name, &redactor);
            allowance.charge(LINE_FUEL);
            return true;
        }
        if let Some(event) = slot.outbox.pop_front() {
            allowance.charge(self.publish(event));
            return true;
        }
        let before = (slot.usage.fuel, slot.usage.time);
        let (version, outcome) = slot.step(self.clock.now, allowance.slice(units));
        let (fuel, time) = (STEP_FUEL + slot.usage.fuel - before.0, slot.usage.time - before.1);
        let outcome = match outcome {
            Outcome::Idle(alarm) => {
                self.scheduler.set_alarm(number, alarm);
                return false;
            }
            Outcome::Erred(error) => slot.note_error(error),
            outcome => outcome,
        };
        slot.collect(version, |event, is_heard| self.router.set(number, event, is_heard));
        match outcome {
            Outcome::Idle(_) | Outcome::Worked | Outcome::Erred(_) => {
                allowance.charge_timed(fuel, time);
                return true;
            }
            Outcome::Called => self.notices.push(Notice::Called(slot.id)),
            Outcome::Started => self.promote(number),
            Outcome::Exited => self.conclude(number, version, None),
            Outcome::Failed(error) => self.conclude(number, version, Some(error)),
        }
        allowance.charge(fuel);
        true
    }

    /// Collects the garbage of plugins that have run, so that they need not do it in their turns.
    fn tidy(&mut self, allowance: &mut Allowance) {
        while allowance.left() > 0
            && let Some(number) = self.scheduler.next_untidy()
        {
            let units = TURN.min(allowance.left());
            let slice = allowance.slice(units);
            let is_tidy = self.slots.at(number).instances_mut().all(|instance| instance.tidy(slice));
            if is_tidy {
                self.scheduler.mark_tidy(number);
            }
            allowance.charge(if is_tidy { STEP_FUEL } else { units });
        }
    }
}
