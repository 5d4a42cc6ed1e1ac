//! Creating coroutines and switching between them.
//!
//! A coroutine that yields with few values on its stack copies them aside and hands the stack in, since a stack
//! has room for a whole window of registers. So a parked coroutine costs hundreds of bytes and not thousands.

use std::mem;

use super::driver::MAIN;
use super::intrinsics::Intrinsic;
use super::native::MAX_NESTING;
use super::thread::{Status, Then, Thread, WINDOW};
use super::{Done, Fault, Machine, Outcome};
use crate::heap::{Coroutine, Value};

const MOST_PARKED_VALUES: usize = 96;
const MOST_SPARE_STACKS: usize = 4;
const SWITCH_COST: usize = 8;

/// How the function that resumed a coroutine passes on what comes back.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Delivery {
    /// After `true` or `false`, as `coroutine.resume` does.
    #[default]
    Flagged,
    /// As it is, raising errors again, as the function from `coroutine.wrap` does.
    Plain,
}

impl Thread {
    /// Makes the parked values the stack again, for when they have to make room for very many more.
    pub(super) fn unpark_in_place(&mut self) {
        if self.stack.is_empty() {
            mem::swap(&mut self.stack, &mut self.parked);
        }
    }
}

impl Machine {
    /// A coroutine that will run `function`.
    pub fn create_coroutine(&mut self, function: Value) -> Value {
        let index = self.threads.insert(Box::default());
        let mut thread = Thread::new(self.heap.coroutine(index), Status::Fresh);
        (thread.parked, thread.top) = (vec![Intrinsic::Finish.into(), function], 2);
        self.heap.hold(thread.bytes());
        self.charge(32);
        *self.threads[index] = thread;
        self.threads[index].handle
    }

    pub fn status(&self, coroutine: Coroutine) -> Status {
        self.thread_at(coroutine.thread(&self.heap)).status
    }

    /// The running coroutine, and whether it is the main one.
    pub fn running(&self) -> (Value, bool) {
        (self.thread.handle, self.current == MAIN)
    }

    pub fn is_yieldable(&self, coroutine: Coroutine) -> bool {
        let index = coroutine.thread(&self.heap);
        index != MAIN
            && !self.thread_at(index).suspensions.last().is_some_and(|innermost| innermost.blocks_yield)
    }

    #[inline]
    fn switch_to(&mut self, index: u32) {
        mem::swap(&mut self.thread, &mut self.threads[index]);
        self.threads.swap(self.current, index);
        (self.current, self.thread.status) = (index, Status::Running);
        self.charge_reads(SWITCH_COST, 3);
    }

    /// Makes a coroutine the running one, with a stack that has room for `count` more values.
    #[inline]
    fn enter_coroutine(&mut self, index: u32, delivery: Delivery, count: usize) {
        let (link, nesting) = (self.thread.handle, self.nesting() as u32 + 1);
        self.thread.status = Status::Normal;
        self.switch_to(index);
        (self.thread.link, self.thread.nesting, self.thread.delivery) = (link, nesting, delivery);
        let (top, is_parked) = (self.thread.top, self.thread.stack.is_empty());
        if is_parked {
            self.thread.stack = self.spare_stacks.pop().unwrap_or_default();
        }
        if self.thread.stack.len() < top + count + WINDOW {
            self.grow_stack(top + count + WINDOW);
        }
        if is_parked {
            self.thread.stack[..top].copy_from_slice(&self.thread.parked[..top]);
        }
    }

    /// Goes back to the coroutine that resumed the running one, whose values above its top are lost.
    #[inline]
    pub(super) fn leave_coroutine(&mut self, status: Status) {
        let resumer = self.resumer();
        let top = self.thread.top;
        (self.thread.status, self.thread.link) = (status, Value::NIL);
        if top <= MOST_PARKED_VALUES {
            if self.thread.parked.len() < top {
                self.resize_thread(|thread| thread.parked = vec![Value::NIL; top]);
            }
            self.thread.parked[..top].copy_from_slice(&self.thread.stack[..top]);
            let stack = mem::take(&mut self.thread.stack);
            if self.spare_stacks.len() < MOST_SPARE_STACKS {
                self.spare_stacks.push(stack);
            } else {
                self.heap.release(stack.len() * size_of::<Value>());
            }
        }
        self.switch_to(resumer);
    }

    #[inline]
    fn resumer(&self) -> u32 {
        self.thread.link.as_coroutine().expect("only the main coroutine has no resumer").thread(&self.heap)
    }

    /// Resumes a coroutine with the running function's values from `position` on. `Ok(Err(…))` says why it cannot.
    pub fn resume(
        &mut self,
        coroutine: Coroutine,
        position: usize,
        delivery: Delivery,
    ) -> Result<Result<Done, &'static str>, Fault> {
        let (index, resumer) = (coroutine.thread(&self.heap), self.current);
        let (status, top) = (self.thread_at(index).status, self.thread_at(index).top);
        let (first, count) = (self.base + position - 1, self.height() + 1 - position);
        match status {
            Status::Running | Status::Normal => return Ok(Err("cannot resume non-suspended coroutine")),
            Status::Failed | Status::Dead => return Ok(Err("cannot resume dead coroutine")),
            _ if self.nesting() + 1 >= MAX_NESTING => return Ok(Err("C stack overflow")),
            _ if !self.reserve_on(index, top + count + WINDOW)? => {
                return Ok(Err("too many arguments to resume"));
            }
            _ => {}
        }
        self.thread.top = first;
        self.enter_coroutine(index, delivery, count);
        self.charge(count / 2);
        self.thread.stack[top..top + count]
            .copy_from_slice(&self.threads[resumer].stack[first..first + count]);
        self.thread.top += count;
        if status == Status::Fresh {
            self.enter(0, Then::Discard)?;
            self.enter(1, Then::Stacked)?;
        } else {
            self.return_values(top, count);
        }
        Ok(Ok(Done::Moved))
    }

    /// Gives the running function's values to the resumer, as the results of its call.
    fn hand_back(&mut self, status: Status) -> Outcome {
        let (resumer, first, count) = (self.resumer(), self.base, self.height());
        let (start, is_flagged) = (self.threads[resumer].top, self.thread.delivery == Delivery::Flagged);
        if !self.reserve_on(resumer, start + count + WINDOW)? {
            return Err(self.fail("too many results to resume"));
        }
        let target = &mut self.threads[resumer];
        if target.stack.len() < start + 1 + count {
            self.heap.hold((start + 1 + count - target.stack.len()) * size_of::<Value>());
            target.stack.resize(start + 1 + count, Value::NIL);
        }
        target.stack[start] = true.into();
        target.stack[start + 1..start + 1 + count].copy_from_slice(&self.thread.stack[first..first + count]);
        self.charge(count / 2);
        self.thread.top = first;
        if status == Status::Dead {
            self.thread.top = 0;
            self.thread.frames.clear();
        }
        self.leave_coroutine(status);
        self.return_values(start + usize::from(!is_flagged), count + usize::from(is_flagged));
        Ok(Done::Moved)
    }

    /// Yields the running function's arguments.
    pub fn yield_arguments(&mut self) -> Outcome {
        if self.current == MAIN {
            return Err(self.fail("attempt to yield from outside a coroutine"));
        }
        if self.thread.suspensions.last().is_some_and(|innermost| innermost.blocks_yield) {
            return Err(self.fail("attempt to yield across a C-call boundary"));
        }
        self.hand_back(Status::Suspended)
    }

    /// Ends the running coroutine with the error that nothing in it caught. It keeps its frames for a traceback.
    pub(super) fn fail_coroutine(&mut self) -> Result<(), Fault> {
        assert!(self.current != MAIN, "the host's call is not protected");
        let (index, error) = (self.current, self.error);
        if self.thread.delivery == Delivery::Plain {
            return self.start_closing(Some(error));
        }
        self.drop_suspensions(0);
        self.leave_coroutine(Status::Failed);
        self.threads[index].link = error;
        self.return_pair(false.into(), error);
        Ok(())
    }

    fn return_pair(&mut self, first: Value, second: Value) {
        self.push(first);
        self.push(second);
        self.return_values(self.thread.top - 2, 2);
    }

    /// Closes a coroutine that is not running or waiting, for `coroutine.close`.
    pub fn close_coroutine(&mut self, coroutine: Coroutine) -> Outcome {
        if self.nesting() + 1 >= MAX_NESTING {
            return Err(self.fail("C stack overflow"));
        }
        let index = coroutine.thread(&self.heap);
        let error = (self.threads[index].status == Status::Failed).then_some(self.threads[index].link);
        self.enter_coroutine(index, Delivery::Flagged, 2);
        self.start_closing(error).map(|()| Done::Moved)
    }

    /// Replaces the running coroutine's frames by a protected call that is already unwinding.
    fn start_closing(&mut self, error: Option<Value>) -> Result<(), Fault> {
        self.drop_suspensions(0);
        self.thread.protectors.clear();
        self.thread.frames.clear();
        self.thread.stack[0] = Intrinsic::Closed.into();
        self.thread.top = 1;
        self.enter(0, Then::Discard)?;
        self.arguments = 0;
        // The record keeps the closing handlers from yielding.
        self.add_suspension();
        self.push(Intrinsic::Protect);
        self.enter(1, Then::Stacked)?;
        self.start_protecting(0);
        self.recover(2, error)
    }
}

/// The bottom frame of a coroutine. It runs when the coroutine's function has returned, with the results.
pub(super) fn finish(vm: &mut Machine) -> Outcome {
    vm.hand_back(Status::Dead)
}

/// The bottom frame of a coroutine that is being closed. It runs with a flag and an error.
pub(super) fn closed(vm: &mut Machine) -> Outcome {
    let (succeeded, error, delivery) = (vm.argument(1), vm.argument(2), vm.thread.delivery);
    vm.thread.frames.clear();
    vm.thread.top = 0;
    vm.leave_coroutine(Status::Dead);
    match delivery {
        Delivery::Plain => vm.enter_intrinsic(Intrinsic::Rethrow, &[error], Then::Discard)?,
        Delivery::Flagged if succeeded.is_true() => {
            vm.push(true);
            vm.return_values(vm.thread.top - 1, 1);
        }
        Delivery::Flagged => vm.return_pair(succeeded, error),
    }
    Ok(Done::Moved)
}

pub(super) fn rethrow(vm: &mut Machine) -> Outcome {
    vm.raise_at(vm.argument(1), 1)
}
