//! The heap, as the host limits and collects it, and what the host holds in it.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use crate::data::{Handle, HostValue};
use crate::machine::Engine;
use crate::meter::Slice;

/// The heap.
impl Engine<'_> {
    /// Collects for one slice of the host's idle time, and returns whether nothing is left to do.
    pub fn collect_idly(&mut self, slice: Slice) -> bool {
        self.0.collect_idly(slice)
    }

    /// Has the heap collected before the next step.
    pub fn demand_collection(&mut self) {
        self.0.heap.demand_collection();
    }

    /// For tests: makes the allocation with this number, from 1, exceed the memory limit. Returns what was left of the
    /// last such number.
    pub fn fail_allocation(&mut self, number: u32) -> u32 {
        self.0.heap.fail_allocation(number)
    }

    /// Gives back the memory that only speeds up the next collection.
    pub fn free_spare(&mut self) {
        if !self.0.is_collecting() {
            self.0.heap.free_spare();
        }
    }

    /// Gives back the room that it has beyond what is in use, where that is much, so that this is all that it takes.
    pub fn shrink(&mut self) {
        if !self.0.is_collecting() {
            self.0.heap.shrink();
            self.0.text.tail().shrink_to(1024);
        }
    }

    /// The bytes in use, garbage included.
    pub fn used_memory(&self) -> usize {
        self.0.heap.used()
    }

    /// The bytes that were in use after the last collection.
    pub fn live_memory(&self) -> usize {
        self.0.heap.live()
    }

    /// The most bytes of live data.
    pub fn memory_limit(&self) -> usize {
        self.0.heap.limit()
    }

    /// Lends out the count of the bytes that the host keeps for the sandbox elsewhere. The host may lower it at any time.
    pub fn with_ledger<T>(&mut self, work: impl FnOnce(&Arc<AtomicUsize>) -> T) -> T {
        self.0.with_ledger(work)
    }

    /// Changes the memory limit, before the next step.
    pub fn set_memory(&mut self, limit: usize) {
        self.0.order(Box::new(move |machine| machine.heap.set_limit(limit)));
    }

    /// Counts a host's value as what it weighs now.
    pub fn weigh(&mut self, value: &HostValue) {
        self.0.weigh(value);
    }

    /// The value with this id, if the heap has a proxy of it.
    pub fn proxied(&self, id: u64) -> Option<&HostValue> {
        self.0.proxied_with(id)
    }

    /// Whether a handle is good in this sandbox.
    pub fn owns(&mut self, handle: &Handle) -> bool {
        handle.key().is_none() || self.0.referent(handle).is_some()
    }

    /// The handle that a script's own use of a starting table gives.
    pub fn pin(&mut self, table: &Handle) -> Option<Handle> {
        let table = self.0.referent(table)?;
        Some(self.0.handle_on(table, None))
    }
}
