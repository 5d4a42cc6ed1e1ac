//! The lists of objects whose finalizers have yet to run.

use super::Heap;
use super::space::KIND;
use super::table::{FINALIZABLE, FLAGS, Table};
use super::value::{Tag, Value};

impl Heap {
    /// Whether a finalizer waits to run.
    #[inline(always)]
    pub fn has_doomed(&self) -> bool {
        !self.doomed.is_empty()
    }

    /// Queues every finalizer, as when the sandbox closes.
    pub fn doom_all(&mut self) {
        self.inherited = 0;
        self.doomed.extend(self.finalizable.drain(..).rev());
    }

    /// The next unreachable object whose finalizer should run.
    pub fn next_doomed(&mut self) -> Option<Value> {
        self.doomed.pop_front().map(|table| self.unlist(table))
    }

    /// Notes that the finalizers there are so far belong to earlier calls.
    #[inline]
    pub fn inherit_finalizers(&mut self) {
        self.inherited = self.finalizable.len();
    }

    /// Gives up on one finalizer that is waiting or that the last call set, and returns whether there was one.
    pub fn forget_finalizer(&mut self) -> bool {
        let own = if self.finalizable.len() > self.inherited { self.finalizable.pop() } else { None };
        own.or_else(|| self.doomed.pop_back()).map(|table| self.unlist(table)).is_some()
    }

    fn unlist(&mut self, table: Table) -> Value {
        let header = table.header_mut(&mut self.space);
        header[FLAGS] &= !FINALIZABLE;
        Value::object(Tag(header[KIND]), table.0)
    }
}
