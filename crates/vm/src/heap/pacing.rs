//! The account of a sandbox's memory: when to collect, and whether what is alive fits the limit.
//!
//! The limit is judged on live bytes, after a collection, so garbage fails no script. Allocation may run an
//! eighth past it, or a script that stays just under it would collect all the time. Two spaces of that size, and
//! what lies outside them, stay within two and a half times the limit.

use std::mem;

use super::surcharge::Band;
use super::{GROWTH_STEP, Heap, SMALL};

/// The largest memory limit, which keeps every offset within 32 bits.
pub const MAX_MEMORY: usize = 3 << 30;

/// The least that is allocated between two collections, memory permitting.
const LEAST_HEADROOM: usize = 512 << 10;

/// What a live string's place among the interned ones counts as. The rest of that set is there for garbage.
const INTERNED_BYTES: usize = 8;

#[derive(Clone)]
pub(super) struct Pacing {
    limit: usize,
    /// The highest limit that there has been. The heap may still be as large as that allowed.
    highest_limit: usize,
    /// The bytes held outside the heap: stacks, programs, half-built strings and the interned set.
    outside: usize,
    /// A collection is due when more than this is in use.
    trigger: usize,
    /// What was in use after the last collection.
    pub live: usize,
    /// The part of that which the limit leaves out, and which so must not take the room to allocate in.
    uncounted: usize,
    peak: usize,
    /// Whether to collect before memory runs out.
    automatic: bool,
    must_collect: bool,
    /// That of the most that has been in use since the last collection.
    band: Band,
    /// For tests: how many allocations are left up to and including the one that is to fail, or zero.
    fuse: u32,
    /// That one has been made, so the next collection finds that it does not fit.
    is_blown: bool,
}

impl Pacing {
    pub fn new(limit: usize) -> Pacing {
        let limit = limit.min(MAX_MEMORY);
        let mut pacing = Pacing {
            limit,
            highest_limit: limit,
            outside: 0,
            trigger: 0,
            live: 0,
            uncounted: 0,
            peak: 0,
            automatic: true,
            must_collect: false,
            band: Band::of(0),
            fuse: 0,
            is_blown: false,
        };
        pacing.plan(0);
        pacing
    }

    fn ceiling(&self) -> usize {
        self.limit + self.limit / 8
    }

    /// The most that may survive a collection, counting objects that only wait for their finalizers.
    pub fn hard_limit(&self) -> usize {
        self.limit + self.limit / 4
    }

    /// The most that the two spaces and what lies outside them may take of the host's memory.
    fn most_resident(&self) -> usize {
        2 * self.limit + self.limit / 3 + 8 * GROWTH_STEP
    }

    /// No offset reaches this, whatever the steps between two safe points allocate.
    pub fn largest_heap(&self) -> usize {
        self.highest_limit + self.highest_limit / 4 + (8 << 20)
    }

    /// Sets the next trigger, given that `wanted` more bytes are about to be allocated.
    fn plan(&mut self, wanted: usize) {
        let needed = self.live + wanted;
        // Small heaps get more room in proportion, since it costs little and halves the copying.
        let headroom = (needed + (3 * needed).min(16 << 20)).max(LEAST_HEADROOM);
        let goal = if self.automatic { needed + headroom } else { usize::MAX };
        // A sandbox that was stopped over its limit gets a little room to let go of its data, less each time.
        let room = self.hard_limit().saturating_sub(needed) / 2;
        let least =
            needed + if needed - self.uncounted <= self.limit { room.max(self.limit / 32) } else { room };
        self.trigger = goal.min(self.ceiling().max(least));
    }
}

impl Heap {
    pub fn limit(&self) -> usize {
        self.pacing.limit
    }

    /// Changes the limit, between two collections. The next one judges the live data by it.
    pub fn set_limit(&mut self, limit: usize) {
        self.pacing.limit = limit.min(MAX_MEMORY);
        self.pacing.highest_limit = self.pacing.highest_limit.max(self.pacing.limit);
        self.widen_interner(self.pacing.largest_heap());
        self.pacing.plan(0);
        self.review();
    }

    /// What was in use after the last collection.
    pub fn live(&self) -> usize {
        self.pacing.live
    }

    /// The bytes in use, garbage included.
    #[inline]
    pub fn used(&self) -> usize {
        self.top + self.pacing.outside
    }

    /// The same, without the part of the interned set that only garbage needs.
    pub fn counted(&self) -> usize {
        self.used() - self.strings.bytes() + self.strings.count * INTERNED_BYTES
    }

    /// The most that has been in use.
    #[inline]
    pub fn peak(&self) -> usize {
        self.pacing.peak.max(self.used())
    }

    /// What the host has given: both spaces, used or not, and what lies outside them.
    fn resident(&self) -> usize {
        self.space.len() + self.spare.len() + self.pacing.outside
    }

    /// Counts bytes that are held outside the heap.
    pub fn hold(&mut self, bytes: usize) {
        self.pacing.outside += bytes;
        self.count_allocation();
        // The spaces may still be as large as they once had to be, and a collection trims them.
        self.pacing.must_collect |= self.resident() > self.pacing.most_resident();
        self.review();
    }

    pub fn release(&mut self, bytes: usize) {
        self.note_peak();
        self.pacing.outside -= bytes;
        self.place_end();
    }

    /// Whether that many more bytes, in the heap or outside it, call for a collection first.
    pub fn must_collect_for(&self, bytes: usize) -> bool {
        self.used().saturating_add(bytes) > self.pacing.trigger
    }

    /// How much one step may hold outside the heap, if it lets go of it before it ends.
    pub fn room_for_scratch(&self) -> usize {
        let within_limit = self.pacing.limit.saturating_sub(self.counted());
        within_limit.min(self.pacing.most_resident().saturating_sub(self.resident()))
    }

    /// Whether to collect before memory runs out, and not only then.
    pub fn is_automatic(&self) -> bool {
        self.pacing.automatic
    }

    pub fn set_automatic(&mut self, automatic: bool) {
        self.pacing.automatic = automatic;
        self.pacing.plan(0);
        self.review();
    }

    /// Whether enough has been allocated since the last collection to make one in idle time worth its while.
    pub fn is_worth_collecting(&self) -> bool {
        self.used().saturating_sub(self.pacing.live)
            > self.pacing.trigger.saturating_sub(self.pacing.live) / 4
    }

    fn allowed(&self) -> usize {
        self.pacing.trigger.saturating_sub(self.pacing.outside)
    }

    /// What can be allocated without a collection or a larger space.
    pub(super) fn room(&self) -> usize {
        self.allowed().min(self.space.len()).saturating_sub(self.top)
    }

    pub(super) fn review(&mut self) {
        self.pacing.must_collect |= self.top > self.allowed();
        self.due |= self.pacing.must_collect;
        if self.used() > self.pacing.band.end {
            (self.pacing.band, self.due) = (Band::of(self.used()), true);
        }
        self.place_end();
    }

    /// For tests: makes the allocation with this number, from 1, exceed the limit. Returns what was left of the last
    /// such number.
    pub fn fail_allocation(&mut self, number: u32) -> u32 {
        (self.end, self.pacing.is_blown) = (0, false);
        mem::replace(&mut self.pacing.fuse, number)
    }

    #[inline]
    pub(super) fn count_allocation(&mut self) {
        if self.pacing.fuse > 0 {
            self.pacing.fuse -= 1;
            self.pacing.is_blown = self.pacing.fuse == 0;
            self.pacing.must_collect |= self.pacing.is_blown;
        }
    }

    pub fn demand_collection(&mut self) {
        (self.pacing.must_collect, self.due) = (true, true);
    }

    /// What a read costs beyond its unit of work. From here on, only a collection is left due.
    #[inline]
    pub fn take_surcharge(&mut self) -> u8 {
        self.due = self.pacing.must_collect;
        self.pacing.band.surcharge
    }

    pub(super) fn place_end(&mut self) {
        let in_band = self.pacing.band.end.saturating_sub(self.pacing.outside);
        self.end = if self.pacing.fuse > 0 { 0 } else { self.allowed().min(in_band).min(self.space.len()) };
    }

    pub(super) fn note_peak(&mut self) {
        self.pacing.peak = self.peak();
    }

    /// Closes the books on a collection, and returns whether the live data and `wanted` more bytes fit the limit.
    /// `doomed` bytes were kept only for finalizers.
    pub(super) fn settle(&mut self, doomed: usize, wanted: usize) -> bool {
        let needed = self.counted() + wanted;
        let fits = !mem::take(&mut self.pacing.is_blown)
            && needed - doomed <= self.pacing.limit
            && needed <= self.pacing.hard_limit();
        (self.pacing.live, self.pacing.uncounted) = (self.used(), self.used().saturating_sub(self.counted()));
        self.pacing.plan(if fits { wanted } else { 0 });
        (self.pacing.band, self.pacing.must_collect, self.due) = (Band::of(self.used()), false, false);
        self.place_end();
        fits
    }

    /// Gives back one step of the memory that the spaces no longer need, and returns whether there was any.
    pub(super) fn trim(&mut self) -> bool {
        let needed = self.allowed().max(self.top);
        let most = (2 * needed).min(self.pacing.ceiling().saturating_sub(self.pacing.outside)).max(needed)
            + 4 * SMALL;
        let Some(space) = [&mut self.space, &mut self.spare].into_iter().find(|space| space.len() > most)
        else {
            return false;
        };
        space.truncate(most.max(space.len().saturating_sub(8 * GROWTH_STEP)));
        space.shrink_to_fit();
        true
    }
}
