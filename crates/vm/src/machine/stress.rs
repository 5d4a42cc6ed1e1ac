//! The mode for testing the engine, in which checked collections run at safe points that would not need one.

use std::collections::BTreeSet;

use super::Machine;
use super::thread::Frame;

/// A place in a program: its number, the function, the instruction, and the library function that runs above it.
type Place = (u32, u32, usize, Option<u32>);

#[derive(Clone)]
pub(super) struct Stress {
    /// The fuel between two collections. At zero, every pass through every safe point has one.
    interval: u64,
    next: u64,
    /// A safe point that is new gets a collection whatever the interval, so that none goes untested.
    seen: BTreeSet<Place>,
}

impl Stress {
    pub fn new(interval: u64) -> Stress {
        Stress { interval, next: 0, seen: BTreeSet::new() }
    }

    pub fn start_call(&mut self) {
        self.next = 0;
    }
}

impl Machine {
    /// Asks for a collection at this safe point, if the stress mode wants one.
    #[cold]
    pub(super) fn apply_stress(&mut self) {
        let (place, fuel) = (self.place_now(), self.meter.fuel());
        let Some(stress) = &mut self.stress else { return };
        if place.is_some_and(|place| stress.seen.insert(place)) || fuel > stress.next {
            stress.next = fuel + stress.interval;
            self.heap.demand_collection();
        }
    }

    fn place_now(&self) -> Option<Place> {
        let native = self.thread.frames.last().filter(|frame| frame.has(Frame::NATIVE));
        let frame = self.thread.frames.iter().rev().take(4).find(|frame| !frame.has(Frame::NATIVE))?;
        let code = frame.closure().code(&self.heap);
        Some((
            code.program(&self.heap),
            code.function(&self.heap),
            code.index_of(frame.pc()),
            native.map(|frame| frame.function),
        ))
    }
}
