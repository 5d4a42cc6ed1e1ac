//! The time by which tasks wake and rates recover.

use std::time::{Duration, Instant};

/// A time on the runtime's clock, and the number of a tick, which orders things while that clock stands still.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    pub time: Duration,
    pub tick: u64,
}

impl Moment {
    /// The first moment that is both this much later and in a later tick.
    pub fn after(self, delay: Duration) -> Moment {
        Moment { time: self.time.saturating_add(delay), tick: self.tick + 1 }
    }

    pub fn has_reached(self, moment: Moment) -> bool {
        self.time >= moment.time && self.tick >= moment.tick
    }
}

/// It is read once, as a tick begins.
pub(super) struct Clock {
    /// When it started, unless only the host moves it.
    origin: Option<Instant>,
    advanced: Duration,
    pub now: Moment,
}

impl Clock {
    pub fn new(is_manual: bool) -> Clock {
        Clock { origin: (!is_manual).then(Instant::now), advanced: Duration::ZERO, now: Moment::default() }
    }

    pub fn advance(&mut self, by: Duration) {
        self.advanced = self.advanced.saturating_add(by);
    }

    fn time_at(&self, instant: Instant) -> Duration {
        self.advanced.saturating_add(self.origin.map_or(Duration::ZERO, |origin| instant - origin))
    }

    /// What it would show if a tick began now.
    pub fn time(&self) -> Duration {
        self.time_at(Instant::now())
    }

    pub fn begin_tick(&mut self, instant: Instant) {
        self.now = Moment { time: self.time_at(instant), tick: self.now.tick + 1 };
    }

    /// How long it is until it shows that time, unless it will not get there by itself.
    pub fn until(&self, time: Duration) -> Option<Duration> {
        let left = time.saturating_sub(self.time());
        (left.is_zero() || self.origin.is_some()).then_some(left)
    }
}
