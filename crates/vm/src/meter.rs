//! The one meter: fuel, deadlines, cancellation and the end of a slice.
//!
//! What must stay true:
//!
//! - All work is charged here, before or right after it is done, in pieces of bounded size.
//! - The hot path only subtracts from a small allowance. Everything else is looked at when that runs out.
//! - A read of an object that may lie anywhere costs a surcharge, which is zero until the heap outgrows the
//!   processor's caches. The same subtraction counts those reads, in the allowance's low bits.
//! - The fuel that a run uses, and where it runs out, do not depend on when the allowance is renewed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Some microseconds of ordinary work, beside which reading the clock is little, and under a millisecond even if
/// every instruction waits for main memory.
const ALLOWANCE: u64 = 4096;

/// The work that a brief call may do before the clock starts: about a microsecond's.
const UNTIMED: u64 = 512;

/// A call with less time than this has its clock started at once.
const LEAST_TIME: Duration = Duration::from_micros(500);

/// What a call of the host counts as in deciding when to look at the clock.
const HOST_WORK: i64 = 128;

/// The low bits of the allowance, which count reads. There are never more reads than units of work.
const READ_BITS: u32 = 24;
const READS: i64 = (1 << READ_BITS) - 1;

/// Some units of work, of which some are reads, as the one word that the meter subtracts.
#[inline(always)]
pub const fn toll(work: usize, reads: usize) -> usize {
    (work << READ_BITS) - reads
}

/// What one call from the host may use. `None` lifts a budget.
#[derive(Clone, Copy, Debug)]
pub struct Budgets {
    /// Units of work.
    pub fuel: Option<u64>,
    /// Time spent running.
    pub time: Option<Duration>,
    /// Time from the start of the call, pauses included.
    pub wall: Option<Duration>,
    /// Bytes printed and returned.
    pub output: usize,
    /// Bytes of one chunk of source.
    pub source: usize,
}

impl Budgets {
    /// For work that is the host's own.
    pub const NONE: Budgets =
        Budgets { fuel: None, time: None, wall: None, output: usize::MAX, source: usize::MAX };
}

/// One of the budgets, or the sandbox's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the fields of `Budgets`")]
pub enum Budget {
    Fuel,
    Time,
    Wall,
    Memory,
    Output,
    Source,
}

/// Why a run ended in a way that no script can catch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It used up a budget.
    Exceeded(Budget),
    /// The host cancelled it.
    Cancelled,
    /// It called `os.exit` with this status.
    Exit(i64),
    /// The host ended it for a reason of its own.
    Host,
}

/// How long to run before pausing. The default never pauses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slice {
    /// Pause once this much fuel has been used.
    pub fuel: Option<u64>,
    /// Pause once this much time has passed.
    pub time: Option<Duration>,
}

/// What the current or last call has used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// Units of work.
    pub fuel: u64,
    /// Time spent running.
    pub time: Duration,
    /// The longest stretch between two pauses.
    pub longest_slice: Duration,
    /// Bytes printed and returned.
    pub output: usize,
}

/// What to do when the allowance has run out.
pub enum Verdict {
    Continue,
    Pause,
    Stop(Stop),
}

pub struct Meter {
    /// What remains of the allowance, above the number of reads since it was renewed. It is negative when that has
    /// run out.
    left: i64,
    /// The fuel that will have been used when none of the allowance remains, without the surcharge on those reads.
    used_at_zero: i64,
    surcharge: u8,
    largest_allowance: u64,
    pub budgets: Budgets,
    pub cancelled: Arc<AtomicBool>,
    /// What a cheap clock, which moves every few milliseconds, said when the host last answered.
    tick: coarsetime::Instant,
    /// Whether the next two are those of this call.
    is_timed: bool,
    call_started: Instant,
    slice_started: Instant,
    slice_fuel_end: u64,
    slice_time: Duration,
    /// Everything but fuel, as of the start of the slice.
    reading: Reading,
    /// What the calls before this one used.
    earlier_fuel: u64,
    earlier_time: Duration,
}

impl Meter {
    /// An `eager` meter runs out at every charge, so that the machine comes to rest at every safe point.
    pub fn new(eager: bool) -> Meter {
        let now = Instant::now();
        Meter {
            left: 0,
            used_at_zero: 0,
            surcharge: 0,
            largest_allowance: if eager { 0 } else { ALLOWANCE },
            budgets: Budgets::NONE,
            tick: coarsetime::Instant::default(),
            cancelled: Arc::default(),
            is_timed: true,
            call_started: now,
            slice_started: now,
            slice_fuel_end: u64::MAX,
            slice_time: Duration::MAX,
            reading: Reading::default(),
            earlier_fuel: 0,
            earlier_time: Duration::ZERO,
        }
    }

    pub fn start_call(&mut self, budgets: Budgets) {
        self.reset(budgets);
        self.start_clock();
    }

    /// Sets the budgets of brief calls. False means that one may have to stop before the clock has started, and
    /// nothing has changed.
    #[inline(always)]
    pub fn poise(&mut self, budgets: Budgets) -> bool {
        let is_short = |time: Option<Duration>| time.is_some_and(|time| time < LEAST_TIME);
        if is_short(budgets.time) || is_short(budgets.wall) {
            return false;
        }
        self.reset(budgets);
        (self.slice_fuel_end, self.slice_time) = (UNTIMED, Duration::MAX);
        true
    }

    /// Starts a call and a short slice without a look at the clock, which takes longer than a brief call does. The
    /// clock must be started before anything runs but a little of the interpreter.
    #[inline(always)]
    pub fn start_brief_call(&mut self) {
        self.earlier_fuel = self.total_fuel();
        self.reading.output = 0;
        self.allow(0, self.budgets.fuel.unwrap_or(u64::MAX), UNTIMED);
    }

    #[inline(always)]
    pub fn start_clock(&mut self) {
        if !self.is_timed {
            self.read_clock();
        }
    }

    #[cold]
    fn read_clock(&mut self) {
        let now = Instant::now();
        (self.call_started, self.slice_started, self.is_timed) = (now, now, true);
    }

    #[inline(always)]
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    #[inline(always)]
    fn reset(&mut self, budgets: Budgets) {
        self.earlier_fuel = self.total_fuel();
        if self.is_timed {
            self.earlier_time += self.reading.time;
        }
        (self.left, self.used_at_zero, self.reading) = (0, 0, Reading::default());
        (self.budgets, self.is_timed) = (budgets, false);
    }

    pub fn set_budgets(&mut self, budgets: Budgets) {
        self.budgets = budgets;
        self.look_soon();
    }

    /// A slice always gets some work done, however short it is.
    pub fn start_slice(&mut self, slice: Slice) -> Option<Stop> {
        self.slice_started = Instant::now();
        self.slice_fuel_end = slice.fuel.map_or(u64::MAX, |fuel| self.fuel().saturating_add(fuel.max(1)));
        self.slice_time = slice.time.unwrap_or(Duration::MAX);
        self.renew();
        self.stop_at(self.slice_started)
    }

    pub fn end_slice(&mut self) {
        let took = self.slice_started.elapsed();
        self.reading.time += took;
        self.reading.longest_slice = self.reading.longest_slice.max(took);
    }

    #[inline(always)]
    pub fn charge(&mut self, fuel: usize) {
        self.pay(toll(fuel, 0));
    }

    /// Charges a [`toll`].
    #[inline(always)]
    pub fn pay(&mut self, toll: usize) {
        self.left -= toll as i64;
    }

    /// Charges for long work that is about to begin. If the budget does not cover it, the run stops first, and so
    /// pays for no more than it had.
    pub fn charge_ahead(&mut self, fuel: usize) {
        let left = self.budgets.fuel.map_or(u64::MAX, |most| most.saturating_sub(self.fuel()));
        self.charge_any((fuel as u64).min(left.saturating_add(1)));
    }

    /// Charges an amount that no step's size bounds.
    #[inline]
    pub fn charge_any(&mut self, fuel: u64) {
        // More than this exceeds any budget that a clock would let a script use, and could overflow the sums.
        let fuel = fuel.min(1 << 48) as i64;
        self.used_at_zero += fuel;
        self.look_sooner(fuel);
    }

    /// Sets what each read costs from now on, beyond its unit of work.
    #[inline]
    pub fn set_surcharge(&mut self, surcharge: u8) {
        if surcharge != self.surcharge {
            self.used_at_zero += self.owed_for_reads();
            (self.left, self.surcharge) = (self.left & !READS, surcharge);
            self.look_soon();
        }
    }

    #[inline]
    fn owed_for_reads(&self) -> i64 {
        (self.left & READS) * i64::from(self.surcharge)
    }

    /// Brings the next look at the clock and the end of the slice closer without using fuel, for work whose amount is
    /// not repeatable or not the script's doing.
    #[inline(always)]
    pub fn hurry(&mut self, work: usize) {
        self.look_sooner(work as i64);
        self.slice_fuel_end = self.slice_fuel_end.saturating_sub(work as u64);
    }

    /// Has everything looked at before the next step, without moving the end of the slice.
    pub fn look_soon(&mut self) {
        self.look_sooner((self.left >> READ_BITS).max(-1) + 1);
    }

    #[inline(always)]
    pub fn look_sooner(&mut self, work: i64) {
        let work = work.min(2 * ALLOWANCE as i64);
        self.left -= work << READ_BITS;
        self.used_at_zero -= work;
    }

    /// There is no telling how long a host's function takes, and the precise clock costs more than a short one.
    #[inline(always)]
    pub fn mind_the_host(&mut self) {
        let tick = coarsetime::Instant::now_without_cache_update();
        let has_ticked = std::mem::replace(&mut self.tick, tick) != tick;
        self.look_sooner(if has_ticked { ALLOWANCE as i64 } else { HOST_WORK });
    }

    /// Keeps the slice from ending until [`Meter::restore_slice`] is given what this returns.
    pub fn lift_slice(&mut self) -> (u64, Duration) {
        (
            std::mem::replace(&mut self.slice_fuel_end, u64::MAX),
            std::mem::replace(&mut self.slice_time, Duration::MAX),
        )
    }

    pub fn restore_slice(&mut self, slice: (u64, Duration)) {
        (self.slice_fuel_end, self.slice_time) = slice;
        if slice != (u64::MAX, Duration::MAX) {
            self.look_soon();
        }
    }

    /// When the call will run out of time, if it runs without a pause from now on.
    pub fn deadline(&self) -> Option<Instant> {
        let left = self.budgets.time.map(|time| time.saturating_sub(self.reading.time));
        left.and_then(|left| self.slice_started.checked_add(left))
            .into_iter()
            .chain(self.wall_deadline())
            .min()
    }

    pub fn wall_deadline(&self) -> Option<Instant> {
        self.call_started.checked_add(self.budgets.wall?)
    }

    /// The time since the call started.
    pub fn elapsed(&self) -> Duration {
        self.call_started.elapsed()
    }

    /// Whether the allowance covers this much more.
    #[inline(always)]
    pub fn covers(&self, fuel: usize) -> bool {
        self.left >= toll(fuel, 0) as i64
    }

    #[inline(always)]
    pub fn is_spent(&self) -> bool {
        self.left < 0
    }

    #[inline]
    pub fn fuel(&self) -> u64 {
        (self.used_at_zero - (self.left >> READ_BITS) + self.owed_for_reads()) as u64
    }

    /// Counts bytes of output, unless they would exceed the budget.
    #[inline]
    pub fn admit_output(&mut self, bytes: usize) -> bool {
        let fits = bytes <= self.budgets.output.saturating_sub(self.reading.output);
        self.reading.output += if fits { bytes } else { 0 };
        fits
    }

    /// What has been used, between slices.
    #[inline]
    pub fn reading(&self) -> Reading {
        Reading { fuel: self.fuel(), ..self.reading }
    }

    /// The time that the call has spent running, during a slice.
    pub fn running_time(&self) -> Duration {
        self.reading.time + self.slice_started.elapsed()
    }

    /// The same for all calls so far.
    pub fn total_running_time(&self) -> Duration {
        self.earlier_time + self.running_time()
    }

    /// The fuel that all calls so far have used.
    #[inline]
    pub fn total_fuel(&self) -> u64 {
        self.earlier_fuel + self.fuel()
    }

    /// Why the run must stop now, if it must.
    pub fn stop(&self) -> Option<Stop> {
        self.stop_at(Instant::now())
    }

    fn stop_at(&self, now: Instant) -> Option<Stop> {
        let budget = if self.budgets.fuel.is_some_and(|fuel| self.fuel() > fuel) {
            Budget::Fuel
        } else if self.cancelled.load(Ordering::Relaxed) {
            return Some(Stop::Cancelled);
        } else if self.budgets.time.is_some_and(|time| self.reading.time + (now - self.slice_started) >= time)
        {
            Budget::Time
        } else if self.budgets.wall.is_some_and(|wall| now - self.call_started >= wall) {
            Budget::Wall
        } else {
            return None;
        };
        Some(Stop::Exceeded(budget))
    }

    /// Looks at everything, and renews the allowance if the run may go on.
    pub fn check(&mut self) -> Verdict {
        let now = Instant::now();
        if let Some(stop) = self.stop_at(now) {
            return Verdict::Stop(stop);
        }
        if self.fuel() >= self.slice_fuel_end || now - self.slice_started >= self.slice_time {
            return Verdict::Pause;
        }
        self.renew();
        Verdict::Continue
    }

    fn renew(&mut self) {
        let end = self.budgets.fuel.unwrap_or(u64::MAX).min(self.slice_fuel_end.saturating_sub(1));
        self.allow(self.fuel(), end, self.largest_allowance);
    }

    #[inline(always)]
    fn allow(&mut self, used: u64, end: u64, most: u64) {
        let mut allowance = end.saturating_sub(used);
        if self.surcharge > 0 {
            // Even if all of it goes on reads, it runs out no later than the fuel does.
            allowance /= 1 + u64::from(self.surcharge);
        }
        let allowance = allowance.min(most) as i64;
        (self.left, self.used_at_zero) = (allowance << READ_BITS, used as i64 + allowance);
    }
}
