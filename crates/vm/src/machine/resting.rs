//! Making a machine small between two calls.

use super::Machine;
use crate::heap::{self, Value};

/// A longer stack would take too long to make again.
const LONGEST_STACK: usize = 2048;

pub(super) struct Folded {
    heap: heap::Folded,
    stack: usize,
}

impl Machine {
    /// Gives back most of a small machine's memory, if no call is running. Nothing may use it before it has been
    /// unfolded, and nothing can tell afterwards.
    pub fn fold(&mut self) {
        let stack = self.thread.stack.len();
        if self.folded.is_none()
            && self.thread.frames.is_empty()
            && self.chore.is_none()
            && stack <= LONGEST_STACK
            && let Some(heap) = self.heap.fold()
        {
            self.thread.stack = Vec::new();
            self.folded = Some(Box::new(Folded { heap, stack }));
        }
    }

    #[inline(always)]
    pub fn unfold(&mut self) {
        if self.folded.is_some() {
            self.restore();
        }
    }

    #[cold]
    fn restore(&mut self) {
        let Some(folded) = self.folded.take() else { return };
        self.heap.unfold(&folded.heap);
        self.thread.stack = vec![Value::NIL; folded.stack];
    }
}
