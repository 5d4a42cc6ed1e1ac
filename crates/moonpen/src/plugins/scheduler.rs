//! Whose turn it is.
//!
//! Of the plugins that have work, the one that has had the least service goes next. A plugin that is idle keeps a
//! bounded credit, so one that needs little always goes ahead of those that take all they can get. An idle plugin is
//! in none of these sets, and costs nothing.

use std::collections::BTreeSet;
use std::mem;
use std::time::Duration;

/// The length of a turn, in nanoseconds or fuel.
pub(super) const TURN: u64 = 32_768;

/// The most that a plugin can save up.
const CREDIT: u64 = 8 * TURN;

/// Garbage is in proportion to fuel, and less than this leaves too little to look at.
const FUEL_WORTH_TIDYING: u64 = 4096;

#[derive(Clone, Copy, Default)]
struct Account {
    service: u64,
    /// A moving average of what its turns have cost.
    usual_cost: u64,
    /// The most that one of its turns has cost, slowly forgotten.
    longest_cost: u64,
    /// Its place among those with the same service, while it is ready.
    arrival: Option<u64>,
    alarm: Option<Duration>,
    untidy_fuel: u64,
}

/// It knows a plugin by the number of its slot.
#[derive(Default)]
pub(super) struct Scheduler {
    accounts: Vec<Account>,
    ready: BTreeSet<(u64, u64, u32)>,
    /// The one among those that was put off, and so goes first.
    put_off: Option<(u64, u64, u32)>,
    alarms: BTreeSet<(Duration, u32)>,
    untidy: BTreeSet<u32>,
    /// The most service with which any plugin has begun a turn.
    front: u64,
    arrivals: u64,
}

impl Scheduler {
    /// Gives a slot a fresh account.
    pub fn reset(&mut self, slot: u32) {
        self.accounts.resize(self.accounts.len().max(slot as usize + 1), Account::default());
        self.set_alarm(slot, None);
        self.untidy.remove(&slot);
        let account = mem::take(&mut self.accounts[slot as usize]);
        if let Some(arrival) = account.arrival {
            self.ready.remove(&(account.service, arrival, slot));
        }
    }

    pub fn wake(&mut self, slot: u32) {
        let account = &mut self.accounts[slot as usize];
        if account.arrival.is_none() {
            self.arrivals += 1;
            account.arrival = Some(self.arrivals);
            account.service = account.service.max(self.front.saturating_sub(CREDIT));
            self.ready.insert((account.service, self.arrivals, slot));
        }
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// Whether the next turn had better be the first of another tick, since a recent one of its plugin's held a step
    /// that could not pause and took well over what is `left`.
    pub fn puts_off_next(&mut self, left: u64) -> bool {
        let may_overrun =
            |&(_, _, slot): &(_, _, u32)| self.accounts[slot as usize].longest_cost > left + 4 * TURN;
        self.put_off = self.ready.first().copied().filter(may_overrun);
        self.put_off.is_some()
    }

    /// Waking the slot has no effect until [`Scheduler::end_turn`].
    pub fn begin_turn(&mut self) -> Option<u32> {
        let put_off = self.put_off.take().filter(|place| self.ready.remove(place));
        let (service, _, slot) = put_off.or_else(|| self.ready.pop_first())?;
        self.front = self.front.max(service);
        Some(slot)
    }

    pub fn end_turn(&mut self, slot: u32, cost: u64, fuel: u64) {
        let account = &mut self.accounts[slot as usize];
        account.longest_cost = cost.max(account.longest_cost - account.longest_cost / 16);
        // A turn that is far longer than usual is more likely one in which the system took the processor away. If such
        // turns recur, they soon count in full.
        let cost = cost.min(2 * TURN + 8 * account.usual_cost);
        account.usual_cost = (7 * account.usual_cost + cost) / 8;
        (account.service, account.arrival) = (account.service + cost, None);
        if account.untidy_fuel < FUEL_WORTH_TIDYING {
            account.untidy_fuel += fuel;
            if account.untidy_fuel >= FUEL_WORTH_TIDYING {
                self.untidy.insert(slot);
            }
        }
    }

    pub fn set_alarm(&mut self, slot: u32, time: Option<Duration>) {
        let old = mem::replace(&mut self.accounts[slot as usize].alarm, time);
        if old != time {
            old.map(|old| self.alarms.remove(&(old, slot)));
            self.alarms.extend(time.map(|time| (time, slot)));
        }
    }

    pub fn next_alarm(&self) -> Option<Duration> {
        self.alarms.first().map(|&(time, _)| time)
    }

    /// Wakes the slot whose alarm is the most overdue, if there is one.
    pub fn ring(&mut self, now: Duration) -> bool {
        let Some(&(_, slot)) = self.alarms.first().filter(|&&(time, _)| time <= now) else { return false };
        self.set_alarm(slot, None);
        self.wake(slot);
        true
    }

    /// A slot whose heap may be worth collecting.
    pub fn next_untidy(&self) -> Option<u32> {
        self.untidy.first().copied()
    }

    pub fn mark_tidy(&mut self, slot: u32) {
        self.untidy.remove(&slot);
        self.accounts[slot as usize].untidy_fuel = 0;
    }
}
