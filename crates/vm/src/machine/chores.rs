//! Work that is too large for one step, done a piece at a time while the script waits.

use std::mem;

use moonpen_compiler::OPEN;

use super::roots::{Discarded, Outside};
use super::stack::GROWTH_STEP;
use super::thread::Frame;
use super::{Fault, Machine};
use crate::heap::{Collection, Interning, Pc, Progress, Rebuild, Value};
use crate::meter::{Budget, Slice, Stop, Verdict};

/// What touching one step of new memory counts as when deciding to look at the clock. It costs no fuel, since
/// whatever fills that memory is charged.
const GROWTH_WORK: usize = 8192;

/// What any collection costs, beyond the objects that it copies.
const COLLECTION_COST: usize = 256;

/// The collector's reads do not wait for each other, so this much of its work counts as one.
const WORK_A_READ: usize = 8;

/// A collection of a heap this large may outlast a deadline, so the script's place is noted before it starts.
const SLOW_TO_COLLECT: usize = 256 << 10;

pub(super) enum Chore {
    /// Get this many bytes ready for one allocation, collecting first if need be.
    Room(usize),
    /// The same, without collecting.
    Prepare(usize),
    /// The only chore that must be finished once it has begun.
    Collect(Box<Collecting>),
    Rebuild(Box<Rebuild>),
    Intern(Interning),
    Stack {
        thread: u32,
        len: usize,
    },
    /// Leave the run to the host, which owes a reply.
    Wait,
}

pub(super) struct Collecting {
    collection: Collection,
    wanted: usize,
    /// Whether the running call pays for it.
    is_owned: bool,
    /// Whether that call is stopped if its data does not fit.
    is_binding: bool,
    is_quick: bool,
    discarded: Discarded,
}

impl Collecting {
    pub fn disown(&mut self) {
        (self.is_owned, self.is_binding, self.wanted) = (false, false, 0);
    }
}

impl Machine {
    /// Suspends the running step until the chore is done.
    #[cold]
    pub(super) fn request(&mut self, chore: Chore) -> Fault {
        self.chore = Some(chore);
        Fault::Suspended
    }

    /// Makes sure that one allocation of this size can be made. Call it before any side effect.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> Result<(), Fault> {
        if self.heap.has_room(bytes) { Ok(()) } else { Err(self.request(Chore::Room(bytes))) }
    }

    #[cold]
    pub fn out_of_memory(&mut self) -> Fault {
        self.halt(Stop::Exceeded(Budget::Memory))
    }

    /// Passes on what the heap's size makes a read cost.
    #[inline]
    pub fn update_surcharge(&mut self) {
        self.meter.set_surcharge(self.heap.take_surcharge());
    }

    pub fn is_collecting(&self) -> bool {
        matches!(self.chore, Some(Chore::Collect(_)))
    }

    /// The end of the running coroutine's values, between two steps.
    pub(super) fn live_top(&self) -> usize {
        let frame = self.thread.frames.last().filter(|frame| !frame.has(Frame::NATIVE));
        frame.map_or(self.thread.top, |frame| self.live_top_at(frame.pc()))
    }

    /// The same, when the Lua function on top is about to run the instruction `at`.
    pub(super) fn live_top_at(&self, at: Pc) -> usize {
        let frame = self.thread.frame();
        let code = frame.closure().code(&self.heap);
        match self.function_of(code).live[code.index_of(at)] {
            OPEN => self.thread.top,
            live => frame.base as usize + usize::from(live),
        }
    }

    pub(super) fn start_collection(&mut self, wanted: usize, is_owned: bool) {
        let is_quick = self.heap.used() < SLOW_TO_COLLECT;
        let is_binding = is_owned || !self.must_reset && !self.thread.frames.is_empty();
        if !is_quick && !self.has_failed {
            self.trace = self.trace_at_rest();
        }
        self.thread.top = self.live_top();
        mem::swap(&mut self.thread, &mut self.threads[self.current]);
        for stack in self.spare_stacks.drain(..) {
            self.heap.release(stack.len() * size_of::<Value>());
        }
        self.threads.start_sweep();
        self.programs.start_sweep();
        self.proxies.start_sweep();
        self.forget_reads();
        let collection = Collection::new(&mut self.heap, wanted, self.stress.is_some());
        let collecting = Collecting { collection, wanted, is_owned, is_binding, is_quick, discarded: None };
        self.chore = Some(Chore::Collect(Box::new(collecting)));
    }

    /// Does a bounded piece of the chore.
    pub(super) fn work_on_chore(&mut self) -> Result<(), Fault> {
        self.chore = match self.chore.take() {
            None | Some(Chore::Wait) => None,
            Some(Chore::Collect(collecting)) => self.collect(collecting)?,
            Some(Chore::Room(bytes)) if bytes > self.heap.limit() => return Err(self.out_of_memory()),
            Some(Chore::Room(bytes)) if self.heap.must_collect_for(bytes) || self.heap.is_due() => {
                self.start_collection(bytes, true);
                return Ok(());
            }
            Some(Chore::Room(bytes) | Chore::Prepare(bytes)) => {
                self.meter.hurry(GROWTH_WORK);
                let is_ready = self.heap.prepare(bytes).ok_or_else(|| self.out_of_memory())?;
                (!is_ready).then_some(Chore::Prepare(bytes))
            }
            Some(Chore::Rebuild(mut rebuild)) => match rebuild.step(&mut self.heap) {
                Progress::Worked(work) => {
                    self.charge(2 * work);
                    Some(Chore::Rebuild(rebuild))
                }
                Progress::NeedsRoom(bytes) => Some(Chore::Room(bytes)),
                Progress::Done => None,
            },
            Some(Chore::Intern(mut interning)) => {
                self.meter.hurry(Interning::PIECE / 16);
                (!interning.step(&mut self.heap)).then_some(Chore::Intern(interning))
            }
            Some(Chore::Stack { thread: index, len }) => {
                self.meter.hurry(GROWTH_WORK);
                let thread = if index == self.current { &mut self.thread } else { &mut self.threads[index] };
                let before = thread.bytes();
                thread.unpark_in_place();
                thread.lengthen(len.min(thread.stack.len() + GROWTH_STEP));
                thread.is_reserving = true;
                self.heap.hold(thread.bytes() - before);
                // The step asks again after a collection, which judges the growth so far.
                (thread.stack.len() < len && !self.heap.is_due())
                    .then_some(Chore::Stack { thread: index, len })
            }
        };
        Ok(())
    }

    fn collect(&mut self, mut collecting: Box<Collecting>) -> Result<Option<Chore>, Fault> {
        let mut outside = Outside {
            threads: &mut self.threads,
            programs: &mut self.programs,
            handles: &mut self.handles,
            proxies: &mut self.proxies,
            current: self.current,
            tables: [
                &mut self.globals,
                &mut self.registry,
                &mut self.string_metatable,
                &mut self.string_stand_in,
            ],
            answer: &mut self.answer,
            discarded: &mut collecting.discarded,
        };
        let mut work = 0;
        let is_over = loop {
            match collecting.collection.step(&mut self.heap, &mut outside) {
                Some(done) => work += done,
                None => break true,
            }
            if !collecting.is_quick {
                break false;
            }
        };
        work += if is_over { COLLECTION_COST } else { 0 };
        // The stress mode's collections are not the script's doing.
        if collecting.is_owned && self.stress.is_none() {
            self.charge_reads(work, work / WORK_A_READ)
        } else {
            self.meter.hurry(work)
        }
        if !is_over {
            return Ok(Some(Chore::Collect(collecting)));
        }
        mem::swap(&mut self.thread, &mut self.threads[self.current]);
        self.finalizers_due = self.heap.has_doomed() && !self.is_finalizing;
        if !collecting.collection.fits() && collecting.is_binding {
            return Err(self.out_of_memory());
        }
        Ok((collecting.wanted > 0).then_some(Chore::Prepare(collecting.wanted)))
    }

    /// Collects for one slice of the host's idle time, if that is worth it, and returns whether nothing is left to
    /// do. No call pays for it, but a paused one is held to its verdict.
    pub fn collect_idly(&mut self, slice: Slice) -> bool {
        self.drop_idle_root();
        // A collection would undo any other chore, which might then never get done.
        if self.chore.is_none() && self.heap.is_worth_collecting() {
            self.start_collection(0, false);
        }
        let mut meter = crate::meter::Meter::new(false);
        meter.start_slice(slice);
        mem::swap(&mut self.meter, &mut meter);
        while self.is_collecting()
            && (!self.meter.is_spent() || matches!(self.meter.check(), Verdict::Continue))
        {
            if self.work_on_chore().is_err() {
                // This stops the call for its memory when it is resumed.
                self.chore = Some(Chore::Room(usize::MAX));
            }
        }
        self.meter = meter;
        self.update_surcharge();
        if !self.is_collecting() && self.thread.frames.is_empty() {
            self.heap.free_spare();
        }
        !self.is_collecting()
    }
}
