//! What is left of a [`Rate`].

use std::time::Duration;

use super::limits::Rate;

/// A token bucket. It counts in parts so small that one comes back for each token in each nanosecond, which keeps
/// the arithmetic exact.
pub(super) struct Bucket {
    count: u128,
    parts_of_one: u128,
    /// The parts that were missing from a full bucket at the time `since`.
    missing: u128,
    since: Duration,
}

impl Bucket {
    pub fn new(rate: Rate) -> Bucket {
        let parts_of_one = rate.per.as_nanos().max(1);
        Bucket { count: rate.count.into(), parts_of_one, missing: 0, since: Duration::ZERO }
    }

    #[inline]
    fn missing_at(&self, now: Duration) -> u128 {
        if self.missing == 0 {
            return 0;
        }
        self.missing.saturating_sub(now.saturating_sub(self.since).as_nanos() * self.count)
    }

    pub fn available(&self, now: Duration) -> u64 {
        match self.missing_at(now) {
            0 => self.count as u64,
            missing => self.count.saturating_sub(missing.div_ceil(self.parts_of_one)) as u64,
        }
    }

    /// Takes tokens that have been used already, or all that there are.
    pub fn spend(&mut self, tokens: u64, now: Duration) {
        let parts = u128::from(tokens).min(self.count) * self.parts_of_one;
        (self.missing, self.since) =
            ((self.missing_at(now) + parts).min(self.count * self.parts_of_one), now);
    }

    /// Takes one token, if there is one.
    pub fn take(&mut self, now: Duration) -> bool {
        let has_one = self.missing_at(now) + self.parts_of_one <= self.count * self.parts_of_one;
        if has_one {
            self.spend(1, now);
        }
        has_one
    }

    /// When it will hold half of its tokens again, unless it does now.
    pub fn half_full_at(&self, now: Duration) -> Option<Duration> {
        let excess = self.missing_at(now).saturating_sub(self.count / 2 * self.parts_of_one);
        let nanos = || u64::try_from(excess.div_ceil(self.count)).unwrap_or(u64::MAX);
        (excess > 0).then(|| now.saturating_add(Duration::from_nanos(nanos())))
    }
}
