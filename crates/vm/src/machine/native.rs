//! Library functions, and the one mechanism by which they pause, wait for memory and call Lua.
//!
//! A library function takes its arguments from the machine and pushes its results. Anything that it cannot get at
//! once (a Lua call's result, a large allocation, more time) comes as [`Fault::Suspended`], which it passes on
//! with `?`. **It is then run again**, and this time the same request succeeds. So:
//!
//! - A plain function is run again from its start, with only its arguments on the stack and an empty
//!   [`Text`]. It must have had no side effect yet, and may call Lua once at most.
//! - Anything that loops, calls Lua more than once, or can take more than some tens of microseconds is a [`Task`].
//!   Its `step` is run again, with its stack and text as it left them. It records its progress before each `?`, so
//!   that the first request it comes to again is the one that suspended it, and calls [`Machine::checkpoint`] in
//!   every loop.
//! - The heap may have been collected in between. A task holds plain data only; its values stay on the stack.
//! - Pauses fall where the host likes, so a task charges and allocates only for progress that it records.

use dyn_clone::DynClone;

use super::shortcut::Shortcut;
use super::thread::{Frame, Suspension, Then};
use super::{Machine, Text};
use crate::heap::Value;
use crate::meter::{Stop, toll};

/// How deeply coroutines and library functions that call Lua may nest, and likewise protected calls.
pub(super) const MAX_NESTING: usize = 200;
/// How much deeper message handlers may go, to deal with that error.
const NESTING_MARGIN: usize = 20;

/// Why a step did not finish. The details are in the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It raised a Lua error.
    Raised,
    /// It is to be run again.
    Suspended,
    /// The run is over.
    Stopped,
}

/// How a library function finished.
#[derive(Clone, Copy, Debug)]
pub enum Done {
    /// Its results are this many values on top of the stack.
    Values(u32),
    /// Its results are those of a call of its value at this position, with those above as arguments.
    Forward(u32),
    /// It has handed control to another frame itself.
    Moved,
}

pub type Outcome = Result<Done, Fault>;

/// A function written in Rust.
#[derive(Clone, Copy)]
pub struct Native {
    /// Where scripts find it, such as `string.rep`.
    pub name: &'static str,
    pub run: fn(&mut Machine) -> Outcome,
    pub shortcut: Option<Shortcut>,
    /// Whether a preset installs it under its name.
    pub is_listed: bool,
    /// Whether it is part of an instruction's work, which tracebacks and error levels pass over.
    pub is_hidden: bool,
    /// Whether it only passes its call on to a function of the host's, whose frame is then hidden.
    pub is_front: bool,
    /// Whether the Lua code that it calls may yield.
    pub allows_yield: bool,
}

impl Native {
    pub const fn new(name: &'static str, run: fn(&mut Machine) -> Outcome) -> Native {
        Native {
            name,
            run,
            shortcut: None,
            is_listed: true,
            is_hidden: false,
            is_front: false,
            allows_yield: false,
        }
    }

    pub const fn or(self, shortcut: Shortcut) -> Native {
        Native { shortcut: Some(shortcut), ..self }
    }

    /// For iterators, methods and metamethods, which scripts get hold of by other ways.
    pub const fn unlisted(self) -> Native {
        Native { is_listed: false, ..self }
    }

    pub const fn hidden(self) -> Native {
        Native { is_hidden: true, ..self.unlisted() }
    }

    pub const fn front(self) -> Native {
        Native { is_front: true, ..self }
    }

    pub const fn yielding(self) -> Native {
        Native { allows_yield: true, ..self }
    }
}

/// The state of a library function that keeps its progress when it suspends.
///
/// It is `Clone` so that a sandbox with suspended coroutines can be forked.
pub trait Task: DynClone + Send + Sync + 'static {
    fn step(&mut self, vm: &mut Machine) -> Outcome;
}

dyn_clone::clone_trait_object!(Task);

impl Machine {
    /// Goes on as `task`, which costs no allocation unless it suspends.
    #[inline(always)]
    pub fn start<T: Task>(&mut self, mut task: T) -> Outcome {
        let outcome = task.step(self);
        match outcome {
            Err(Fault::Suspended) if self.successor.is_none() => self.successor = Some(Box::new(task)),
            Err(Fault::Suspended) => {}
            _ => self.clear_text(),
        }
        outcome
    }

    /// Charges fuel. A unit is about one simple instruction: a few nanoseconds, and never more than fifteen.
    #[inline(always)]
    pub fn charge(&mut self, fuel: usize) {
        self.meter.charge(fuel);
    }

    /// Charges for work that reads this many objects, which may lie anywhere in the heap.
    #[inline(always)]
    pub fn charge_reads(&mut self, fuel: usize, reads: usize) {
        self.meter.pay(toll(fuel, reads));
    }

    /// Charges for copying, comparing or searching bytes at the speed of `memcpy` or `memchr`.
    #[inline(always)]
    pub fn charge_bytes(&mut self, bytes: usize) {
        self.meter.charge(bytes / 16);
    }

    /// Suspends a task if the meter or the collector wants a turn.
    #[inline(always)]
    pub fn checkpoint(&mut self) -> Result<(), Fault> {
        if self.text.is_unsettled() {
            self.settle_text()?;
        }
        if self.needs_attention() { Err(Fault::Suspended) } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn needs_attention(&self) -> bool {
        self.meter.is_spent() | self.heap.is_due()
    }

    /// Ends the run.
    #[cold]
    pub fn halt(&mut self, stop: Stop) -> Fault {
        self.stop = stop;
        Fault::Stopped
    }

    /// Returns one value.
    #[inline(always)]
    pub fn give(&mut self, value: impl Into<Value>) -> Outcome {
        self.push(value);
        Ok(Done::Values(1))
    }

    #[inline(always)]
    pub fn give_all<const N: usize>(&mut self, values: [Value; N]) -> Outcome {
        for value in values {
            self.push(value);
        }
        Ok(Done::Values(N as u32))
    }

    /// Returns the values from `position` to the top.
    #[inline(always)]
    pub fn give_from(&mut self, position: usize) -> Outcome {
        Ok(Done::Values((self.height() + 1 - position) as u32))
    }

    /// One of the values that the running library function was bound to.
    #[inline]
    pub fn bound(&self, index: u8) -> crate::heap::Slot {
        self.thread.stack[self.base - 1].as_bound().expect("only bound functions ask").value(index)
    }

    /// The name under which the running library function was registered.
    pub fn own_name(&self) -> &'static str {
        self.natives[self.thread.frame().function as usize].name
    }

    /// Calls a function and gives its first result.
    #[inline]
    pub fn call(&mut self, function: impl Into<Value>, arguments: &[Value]) -> Result<Value, Fault> {
        self.answer.take().ok_or_else(|| self.call_for_answer(function.into(), arguments))
    }

    /// The result of the call that the function suspended for. A request that might not come to the same call
    /// again, because that has changed things, looks here first.
    #[inline(always)]
    pub fn take_answer(&mut self) -> Option<Value> {
        self.answer.take()
    }

    /// Whether such a result waits, in which case no shortcut may take the request's place.
    #[inline(always)]
    pub fn has_answer(&self) -> bool {
        self.answer.is_some()
    }

    /// Suspends a task to call a function. Its next step takes the first result with [`Machine::take_answer`].
    #[inline(always)]
    pub fn call_for_answer(&mut self, function: Value, arguments: &[Value]) -> Fault {
        self.callout = Some((self.thread.top, Then::Answer));
        self.push_call(function, arguments);
        Fault::Suspended
    }

    /// Suspends a task to call its value at `position` with those above. Its next step finds all the results there.
    pub fn call_stacked(&mut self, position: usize) -> Fault {
        self.callout = Some((self.base + position - 1, Then::Stacked));
        Fault::Suspended
    }

    /// Runs the library function whose frame is on top, from its start.
    #[inline(always)]
    pub(super) fn start_native(&mut self, id: u32, base: usize) -> Outcome {
        (self.base, self.arguments) = (base, self.thread.top - base);
        self.meter.start_clock();
        (self.natives[id as usize].run)(self)
    }

    fn run_native_afresh(&mut self, frame: Frame) -> Result<(), Fault> {
        let outcome = self.start_native(frame.function, frame.base as usize);
        self.conclude(outcome)
    }

    /// Runs a step of the library function whose frame is on top. `root` is the task of the bottom frame.
    #[inline(never)]
    pub(super) fn run_native(&mut self, frame: Frame, root: Option<&mut dyn Task>) -> Result<(), Fault> {
        self.base = frame.base as usize;
        let Some(suspension) = self.thread.suspension() else {
            return self.run_native_afresh(frame);
        };
        self.arguments = suspension.arguments;
        let mut own = suspension.task.take();
        let Some(task) = own.as_deref_mut().or(root) else {
            self.thread.suspensions.pop();
            return self.run_native_afresh(frame);
        };
        if suspension.text.is_in_use() {
            std::mem::swap(&mut suspension.text, &mut self.text);
        }
        let outcome = task.step(self);
        if matches!(outcome, Err(Fault::Suspended)) {
            let task = self.successor.take().or(own);
            return self.suspend(task);
        }
        // A stop may have come in a call that the host made meanwhile, and then the stacks are not this task's.
        if matches!(outcome, Err(Fault::Stopped)) {
            self.remains.extend(own.map(|task| task as _));
            return Err(Fault::Stopped);
        }
        self.thread.suspensions.pop();
        self.clear_text();
        self.conclude(outcome)
    }

    #[inline(always)]
    fn conclude(&mut self, outcome: Outcome) -> Result<(), Fault> {
        match outcome {
            Ok(Done::Values(count)) => {
                debug_assert!(!self.text.is_in_use() && self.answer.is_none());
                self.return_values(self.thread.top - count as usize, count as usize);
                Ok(())
            }
            _ => self.conclude_otherwise(outcome),
        }
    }

    pub(super) fn conclude_otherwise(&mut self, outcome: Outcome) -> Result<(), Fault> {
        match outcome {
            Ok(Done::Forward(position)) => self.enter(self.base + position as usize - 1, Then::Forward),
            Ok(_) => Ok(()),
            Err(Fault::Suspended) => self.suspend_first(),
            Err(fault) => {
                self.clear_text();
                Err(fault)
            }
        }
    }

    fn suspend_first(&mut self) -> Result<(), Fault> {
        let task = self.successor.take();
        if task.is_none() {
            self.clear_text();
            // What it pushed before it suspended is dropped, and the call that it asked for moves down.
            let end = self.base + self.arguments;
            let first = self.callout.map_or(self.thread.top, |(slot, _)| slot);
            self.thread.stack.copy_within(first..self.thread.top, end);
            self.thread.top = end + (self.thread.top - first);
            self.callout = self.callout.map(|(_, then)| (end, then));
        }
        self.add_suspension();
        self.suspend(task)
    }

    pub(super) fn nesting(&self) -> usize {
        self.thread.nesting as usize + self.thread.suspensions.len()
    }

    pub(super) fn add_suspension(&mut self) {
        if self.thread.suspensions.len() == self.thread.suspensions.capacity() {
            self.thread.suspensions.reserve_exact(self.thread.suspensions.len() + 1);
        }
        let allows_yield = self.natives[self.thread.frame().function as usize].allows_yield;
        let blocks_yield =
            !allows_yield || self.thread.suspensions.last().is_some_and(|below| below.blocks_yield);
        let (depth, arguments, top) = (self.thread.frames.len(), self.arguments, self.thread.top);
        self.thread.suspensions.push(Suspension {
            depth,
            arguments,
            top,
            task: None,
            text: Text::default(),
            blocks_yield,
        });
    }

    #[inline(always)]
    fn suspend(&mut self, task: Option<Box<dyn Task>>) -> Result<(), Fault> {
        let callout = self.callout.take();
        if callout.is_some() {
            self.admit_callout()?;
        }
        let top = callout.map_or(self.thread.top, |(slot, _)| slot);
        let suspension = self.thread.suspensions.last_mut().expect("a suspended function has a record");
        (suspension.task, suspension.top) = (task, top);
        if self.text.is_in_use() {
            std::mem::swap(&mut suspension.text, &mut self.text);
        }
        match callout {
            Some((slot, then)) => self.enter(slot, then),
            None if self.chore.is_some() => Err(Fault::Suspended),
            None => Ok(()),
        }
    }

    /// Counts the text and record of a function that is about to wait for a call, against memory and the nesting limit.
    /// It is done here and not when the record is made, which a pause may bring about earlier.
    #[inline(always)]
    fn admit_callout(&mut self) -> Result<(), Fault> {
        if self.text.is_unsettled() {
            self.settle_text()?;
        }
        if 2 * self.thread.suspensions.len() > self.thread.counted_suspensions {
            self.resize_thread(|thread| thread.counted_suspensions = 2 * thread.suspensions.len());
        }
        // The record stays, so that a message handler's own nesting passes the limit instead of meeting it again.
        let below = self.nesting() - 1;
        if below == MAX_NESTING || below >= MAX_NESTING + NESTING_MARGIN {
            self.clear_text();
            return Err(if below == MAX_NESTING {
                self.fail("C stack overflow")
            } else {
                self.fail_in_handler()
            });
        }
        Ok(())
    }

    /// Drops the records of functions that an error or a stop has abandoned, from `depth` frames up.
    pub(super) fn drop_suspensions(&mut self, depth: usize) {
        while let Some(suspension) = self.thread.suspensions.pop_if(|suspension| suspension.depth > depth) {
            self.heap.release(suspension.text.held());
        }
    }
}
