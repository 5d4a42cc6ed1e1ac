//! Growing the stacks within their limits, and a library function's view of its own values.

use super::chores::Chore;
use super::thread::{Thread, WINDOW};
use super::{Fault, Machine};
use crate::heap::{Value, reserve_ahead};

/// The deepest that calls nest, and the most values on one stack. Both trip well within the default memory limit.
pub(super) const MAX_FRAMES: usize = 200_000;
pub(super) const MAX_VALUES: usize = 1_000_000;

/// The extra frames and values that a message handler gets after an overflow.
const FRAME_MARGIN: usize = 1000;
const VALUE_MARGIN: usize = 20_000;

/// A stack grows by at most this many values in one step, as the first touch of memory is slow.
pub(super) const GROWTH_STEP: usize = 8192;

impl Thread {
    pub fn lengthen(&mut self, len: usize) {
        reserve_ahead(&mut self.stack, len, MAX_VALUES + VALUE_MARGIN + WINDOW);
        self.stack.resize(len, Value::NIL);
    }

    fn most_values(&self) -> usize {
        MAX_VALUES + if self.has_overflowed { VALUE_MARGIN } else { 0 }
    }
}

impl Machine {
    /// Runs `change` on the running coroutine and books the difference that it makes in memory.
    pub(super) fn resize_thread(&mut self, change: impl FnOnce(&mut Thread)) {
        self.heap.release(self.thread.bytes());
        change(&mut self.thread);
        self.heap.hold(self.thread.bytes());
    }

    #[cold]
    pub(super) fn grow_stack(&mut self, len: usize) {
        let len = (len + (len / 2).min(GROWTH_STEP)).min(self.thread.most_values()).max(len);
        self.resize_thread(|thread| thread.lengthen(len));
    }

    /// Makes room for one more frame, with a full window of registers from `base`.
    #[inline(always)]
    pub(super) fn reserve_frame(&mut self, base: usize) -> Result<(), Fault> {
        if self.thread.frames.len() < self.thread.frames.capacity()
            && base + WINDOW <= self.thread.stack.len()
        {
            Ok(())
        } else {
            self.grow_for_frame(base)
        }
    }

    #[cold]
    fn grow_for_frame(&mut self, base: usize) -> Result<(), Fault> {
        let depth = self.thread.frames.len();
        let most_frames = MAX_FRAMES + if self.thread.has_overflowed { FRAME_MARGIN } else { 0 };
        if depth >= most_frames || base + WINDOW > self.thread.most_values() {
            return Err(self.overflow());
        }
        if depth == self.thread.frames.capacity() {
            self.resize_thread(|thread| {
                thread.frames.reserve_exact(depth.clamp(4, GROWTH_STEP).min(most_frames - depth))
            });
        }
        if base + WINDOW > self.thread.stack.len() {
            self.grow_stack(base + WINDOW);
        }
        Ok(())
    }

    pub(super) fn overflow(&mut self) -> Fault {
        if std::mem::replace(&mut self.thread.has_overflowed, true) {
            return self.fail_in_handler();
        }
        self.fail("stack overflow")
    }

    /// Takes the margin back, once an error has unwound the stacks far enough.
    pub(super) fn forget_overflow(&mut self) {
        if self.thread.has_overflowed
            && self.thread.frames.len() < MAX_FRAMES
            && self.thread.top + WINDOW < MAX_VALUES
        {
            self.resize_thread(|thread| {
                thread.has_overflowed = false;
                thread.frames.shrink_to(MAX_FRAMES);
                thread.stack.truncate(MAX_VALUES);
            });
        }
    }

    /// Makes room to push `count` values. False means that no stack may hold that many.
    #[inline]
    pub fn reserve_stack(&mut self, count: usize) -> Result<bool, Fault> {
        let len = self.thread.top.saturating_add(count).saturating_add(WINDOW);
        self.reserve_on(self.current, len)
    }

    /// Makes sure that a coroutine's stack is within one step of `len` values, and the running one's has them.
    #[inline]
    pub(super) fn reserve_on(&mut self, index: u32, len: usize) -> Result<bool, Fault> {
        let thread = if index == self.current { &mut self.thread } else { &mut self.threads[index] };
        if len > thread.most_values() {
            return Ok(false);
        }
        if len > thread.stack.len() + GROWTH_STEP {
            return Err(self.request(Chore::Stack { thread: index, len }));
        }
        thread.is_reserving = false;
        if index == self.current && len > self.thread.stack.len() {
            self.grow_stack(len);
        }
        Ok(true)
    }

    #[inline]
    pub(super) fn thread_at(&self, index: u32) -> &Thread {
        if index == self.current { &self.thread } else { &self.threads[index] }
    }

    /// Pushes a value. To push more than a few thousand, call [`Machine::reserve_stack`] first.
    #[inline(always)]
    pub fn push(&mut self, value: impl Into<Value>) {
        let (top, value) = (self.thread.top, value.into());
        match self.thread.stack.get_mut(top) {
            Some(place) => *place = value,
            None => self.grow_stack_for(value),
        }
        self.thread.top = top + 1;
    }

    #[cold]
    fn grow_stack_for(&mut self, value: Value) {
        self.grow_stack(self.thread.top + 1);
        self.thread.stack[self.thread.top] = value;
    }

    /// Pushes a function and its few arguments.
    #[inline(always)]
    pub(super) fn push_call(&mut self, function: Value, arguments: &[Value]) {
        let (slot, end) = (self.thread.top, self.thread.top + 1 + arguments.len());
        if end > self.thread.stack.len() {
            self.grow_stack(end);
        }
        let places = &mut self.thread.stack[slot..end];
        places[0] = function;
        for (place, &argument) in places[1..].iter_mut().zip(arguments) {
            *place = argument;
        }
        self.thread.top = end;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Value {
        debug_assert!(self.height() > 0);
        self.thread.top -= 1;
        self.thread.stack[self.thread.top]
    }

    /// How many values the running library function has: its arguments, and what it has pushed.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.thread.top - self.base
    }

    /// The running library function's values from `position` on.
    #[inline(always)]
    pub fn slots_from(&self, position: usize) -> &[Value] {
        self.thread.stack.get(self.base + position - 1..self.thread.top).unwrap_or_default()
    }

    /// Drops values, or pushes a few nils, until there are `height`.
    #[inline]
    pub fn set_height(&mut self, height: usize) {
        while self.height() < height {
            self.push(Value::NIL);
        }
        self.thread.top = self.base + height;
    }

    /// Puts a value at `position`, and moves those from there on up by one.
    pub fn insert(&mut self, position: usize, value: Value) {
        self.push(value);
        self.charge(self.height() / 2);
        self.thread.stack[self.base + position - 1..self.thread.top].rotate_right(1);
    }

    /// The running library function's value number `position`, counted from 1 as arguments are.
    #[inline(always)]
    pub fn slot(&self, position: usize) -> Value {
        debug_assert!(position <= self.height());
        self.thread.stack[self.base + position - 1]
    }

    #[inline(always)]
    pub fn set_slot(&mut self, position: usize, value: impl Into<Value>) {
        debug_assert!(position <= self.height());
        self.thread.stack[self.base + position - 1] = value.into();
    }
}
