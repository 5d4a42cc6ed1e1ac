//! What is left of a tick.

use std::time::{Duration, Instant};

use crate::limits::Slice;

/// About the nanoseconds that it takes to choose, start and end a call.
const AROUND_A_SLICE: u64 = 128;

/// What a slice says of its own time may be an estimate, so the clock is read again after this much of that.
const MOST_UNCHECKED: u64 = 4096;

/// Counts in nanoseconds or in fuel, whichever the tick was given. A unit of fuel takes about a nanosecond, so the
/// scheduler treats them alike.
pub(super) struct Allowance {
    pub started: Instant,
    is_timed: bool,
    total: u64,
    spent: u64,
    /// What had been spent at the last charge that was not a slice's own.
    checked: u64,
}

impl From<Duration> for Slice {
    fn from(time: Duration) -> Slice {
        Slice::time(time)
    }
}

impl Allowance {
    pub fn new(Slice(budget): Slice) -> Allowance {
        let total = budget.time.map(nanos).or(budget.fuel).unwrap_or(u64::MAX);
        Allowance { started: Instant::now(), is_timed: budget.time.is_some(), total, spent: 0, checked: 0 }
    }

    /// Accounts for what has been done since the last charge, which is worth this much fuel.
    pub fn charge(&mut self, fuel: u64) {
        self.spent = if self.is_timed { nanos(self.started.elapsed()) } else { self.spent + fuel };
        self.checked = self.spent;
    }

    /// The same for a slice that has timed itself, which saves reading the clock again. The next charge corrects it.
    pub fn charge_timed(&mut self, fuel: u64, time: Duration) {
        self.spent += if self.is_timed { nanos(time) + AROUND_A_SLICE } else { fuel };
        if self.spent - self.checked > MOST_UNCHECKED {
            self.charge(0);
        }
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    pub fn left(&self) -> u64 {
        self.total.saturating_sub(self.spent)
    }

    /// A slice of that many units. It is bounded in fuel too, which bounds what a script can pile up in it.
    pub fn slice(&self, units: u64) -> Slice {
        let time = self.is_timed.then(|| Duration::from_nanos(units));
        Slice(moonpen_vm::Slice { fuel: Some(units), time })
    }
}

fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}
