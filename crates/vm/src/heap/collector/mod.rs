//! The collector: it copies what is reachable into the spare space, breadth first, a bounded step at a time.
//!
//! What must stay true:
//!
//! - No script runs from the first step to the last, so there is no write barrier, and no handle is good then.
//! - The new space is a gapless row of objects, each table followed by its items and entries. Those from `scanned`
//!   on still refer to the old space.
//! - A reference that does not keep its object alive is copied as it is, marked pending, and settled at the end.
//! - The work that a step reports depends only on the objects, never on hashes.

mod tracer;
mod verifier;
mod weak;

use std::mem;

pub use tracer::Tracer;
use tracer::{Job, Ledger, moved};

use super::space::FIRST_OBJECT;
use super::table::Table;
use super::{GROWTH_STEP, Heap, Value, extend_towards, names};

/// About how much work a step does, in units of one value copied.
const STEP: usize = 2048;

/// What refers to objects from outside the heap.
pub trait Roots {
    /// Traces the few values that are always alive.
    fn trace(&mut self, tracer: &mut Tracer);

    /// Traces a bounded part of a reachable coroutine's stacks, and returns where to go on if there is more.
    fn trace_thread(&mut self, thread: u32, from: usize, tracer: &mut Tracer) -> Option<usize>;

    /// Notes that code of this program is reachable.
    fn keep_program(&mut self, program: u32);

    /// Frees a bounded number of the threads and programs that were not reached. Returns the bytes that they
    /// held and the work done, or `None` when none are left. `survivor` gives an old object anew, if it was reached.
    fn sweep(&mut self, survivor: &dyn Fn(Value) -> Option<Value>) -> Option<(usize, usize)>;
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The spare space must hold everything, should everything be alive.
    GrowSpare,
    EmptyInterner,
    Reach,
    /// Weak values let go before finalizers can bring their objects back; weak keys only afterwards.
    ClearWeakValues,
    SortFinalizable,
    QueueDoomed,
    ReviveDoomed,
    ClearWeak,
    Sweep,
    Trim,
}

/// A collection in progress.
#[derive(Clone)]
pub struct Collection {
    stage: Stage,
    /// How far the stage has come.
    at: usize,
    ledger: Ledger,
    interner_size: usize,
    /// How many of the finalizable objects are still reachable, and those that are not, oldest first.
    kept: usize,
    unreachable: Vec<Table>,
    /// The size of what was reachable without the help of finalizers.
    reached: usize,
    wanted: usize,
    fits: bool,
    checked: bool,
}

impl Collection {
    /// Starts a collection, after which `wanted` bytes are to be allocated. A `checked` one shifts every object,
    /// poisons the old space and verifies the new one, so that a stale handle shows.
    pub fn new(heap: &mut Heap, wanted: usize, checked: bool) -> Collection {
        heap.note_peak();
        Collection {
            stage: Stage::GrowSpare,
            at: 0,
            ledger: Ledger::default(),
            interner_size: heap.strings.next_size(heap.pacing.live),
            kept: 0,
            unreachable: Vec::new(),
            reached: 0,
            wanted,
            fits: true,
            checked,
        }
    }

    /// Whether the live data and the bytes wanted fit the limit. It is known once the collection is over.
    pub fn fits(&self) -> bool {
        self.fits
    }

    /// Does a bounded amount of work and returns how much, or `None` when the collection is over.
    pub fn step(&mut self, heap: &mut Heap, roots: &mut impl Roots) -> Option<usize> {
        match self.stage {
            Stage::GrowSpare => {
                match extend_towards(
                    &mut heap.spare,
                    heap.top + verifier::LARGEST_SHIFT,
                    heap.pacing.hard_limit(),
                ) {
                    Some(true) => {
                        heap.release(heap.strings.bytes());
                        heap.strings.slots.clear();
                        heap.strings.slots.shrink_to(self.interner_size);
                        heap.strings.slots.reserve_exact(self.interner_size);
                        self.stage = Stage::EmptyInterner;
                    }
                    Some(false) => return Some(STEP),
                    None => {
                        self.fits = false;
                        return None;
                    }
                }
            }
            Stage::EmptyInterner => {
                let slots = &mut heap.strings.slots;
                let added = (self.interner_size - slots.len()).min(GROWTH_STEP / 4);
                slots.resize(slots.len() + added, 0);
                if slots.len() == self.interner_size {
                    self.flip(heap, roots);
                }
                return Some(added / 32);
            }
            Stage::Sweep => {
                match roots.sweep(&|old| Some(Value::object(old.tag(), moved(&heap.spare, old.offset())?))) {
                    Some((bytes, work)) => {
                        heap.release(bytes);
                        return Some(work);
                    }
                    None => {
                        heap.strings.survivors = heap.strings.count;
                        self.fits = heap.settle(heap.top - self.reached, self.wanted);
                        self.stage = Stage::Trim;
                    }
                }
            }
            Stage::Trim if heap.trim() => return Some(STEP),
            Stage::Trim => {
                if self.checked {
                    verifier::poison_and_verify(heap);
                }
                return None;
            }
            _ => return Some(self.copy(heap, roots)),
        }
        Some(0)
    }

    fn flip(&mut self, heap: &mut Heap, roots: &mut impl Roots) {
        heap.strings.count = 0;
        heap.hold(heap.strings.bytes());
        mem::swap(&mut heap.space, &mut heap.spare);
        let shift = self.checked.then_some(heap.top);
        (heap.top, self.ledger.scanned) = (FIRST_OBJECT, FIRST_OBJECT);
        let mut tracer =
            Tracer::new(&mut heap.spare, &mut heap.space, heap.top, &mut heap.strings, &mut self.ledger);
        for name in names::offsets() {
            tracer.forward(name);
        }
        if let Some(seed) = shift {
            verifier::shift(&mut tracer, seed);
        }
        roots.trace(&mut tracer);
        heap.top = tracer.top;
        self.stage = Stage::Reach;
    }

    /// A step of one of the stages that copy. Each waits until all that was reached so far has been scanned.
    fn copy(&mut self, heap: &mut Heap, roots: &mut impl Roots) -> usize {
        let mut tracer =
            Tracer::new(&mut heap.spare, &mut heap.space, heap.top, &mut heap.strings, &mut self.ledger);
        while tracer.drain(roots, STEP) && self.stage != Stage::Sweep {
            tracer.work += 1;
            let at = self.at;
            self.at += 1;
            let next = match self.stage {
                Stage::Reach => {
                    self.reached = tracer.top;
                    Stage::ClearWeakValues
                }
                Stage::ClearWeakValues | Stage::ClearWeak => {
                    let values_only = self.stage == Stage::ClearWeakValues;
                    match tracer.ledger.weak.get(at) {
                        Some(&(_, false)) if values_only => continue,
                        Some(&(table, _)) => {
                            tracer.ledger.jobs.push(Job::Clear { table, from: 0, values_only });
                            continue;
                        }
                        None if values_only => Stage::SortFinalizable,
                        None => Stage::Sweep,
                    }
                }
                Stage::SortFinalizable => {
                    match heap.finalizable.get(at).map(|table| (*table, tracer.moved(table.0))) {
                        Some((_, Some(moved))) => {
                            heap.finalizable[self.kept] = Table(moved);
                            self.kept += 1;
                            continue;
                        }
                        Some((table, None)) => {
                            heap.inherited -= usize::from(self.kept < heap.inherited);
                            self.unreachable.push(table);
                            continue;
                        }
                        None => {
                            heap.finalizable.truncate(self.kept);
                            Stage::QueueDoomed
                        }
                    }
                }
                Stage::QueueDoomed => match self.unreachable.pop() {
                    Some(table) => {
                        heap.doomed.push_back(table);
                        continue;
                    }
                    None => Stage::ReviveDoomed,
                },
                _ => match heap.doomed.get_mut(at) {
                    Some(table) => {
                        table.0 = tracer.forward(table.0);
                        continue;
                    }
                    None => Stage::ClearWeak,
                },
            };
            (self.stage, self.at) = (next, 0);
        }
        heap.top = tracer.top;
        tracer.work
    }
}
