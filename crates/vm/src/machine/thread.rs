//! A coroutine's stacks.
//!
//! A frame's function sits just below its `base`. Every value in `stack`, needed or not, is one that the last
//! collection left valid or that was made since, so a stale register is harmless.

use super::coroutines::Delivery;
use super::native::Task;
use super::text::Text;
use crate::heap::{Closure, Pc, Value, corrupt};

/// How many registers an instruction can name. The stack always has that many above a Lua frame's base, which
/// spares the interpreter all bounds checks on them.
pub(super) const WINDOW: usize = 256;

/// What is done with a frame's results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Then {
    /// They go to the calling Lua function's registers. `count` may be [`OPEN`](moonpen_compiler::OPEN).
    Registers { count: u8, destination: u8 },
    /// The calling instruction jumps if the truth of the first is `expected`.
    Branch { expected: bool },
    /// They are dropped, and the caller goes on with the top of the stack as it was.
    Discard,
    /// The same, but the calling instruction is run again.
    Retry,
    /// The first is the answer that the calling library function waits for.
    Answer,
    /// They are left on the calling library function's stack, where the function was.
    Stacked,
    /// They are the calling library function's results too.
    Forward,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    /// For a Lua function, its next instruction.
    pub pc: u32,
    pub base: u32,
    /// A closure, or a library function's number.
    pub function: u32,
    /// Its flags and its [`Then`] in one word, since reading at once what was written in parts stalls the processor.
    control: u32,
}

impl Frame {
    pub const NATIVE: u8 = 1;
    /// The function took the place of the one that its caller called.
    pub const TAIL: u8 = 2;
    /// Below `base` lies the number of extra arguments, and below that they do.
    pub const VARARG: u8 = 4;
    /// Errors end here.
    pub const PROTECTS: u8 = 8;
    /// The frame's first value is a message handler.
    pub const HANDLES: u8 = 16;
    /// An error that ends here leaves a trace for the host.
    pub const TRACES: u8 = 32;

    #[inline(always)]
    pub fn new(pc: u32, base: usize, function: u32, then: Then, flags: u8) -> Frame {
        let [kind, first, second] = match then {
            Then::Registers { count, destination } => [0, count, destination],
            Then::Branch { expected } => [1, expected.into(), 0],
            Then::Discard => [2, 0, 0],
            Then::Retry => [3, 0, 0],
            Then::Answer => [4, 0, 0],
            Then::Stacked => [5, 0, 0],
            Then::Forward => [6, 0, 0],
        };
        Frame { pc, base: base as u32, function, control: u32::from_le_bytes([flags, kind, first, second]) }
    }

    #[inline(always)]
    pub fn then(self) -> Then {
        match self.control.to_le_bytes() {
            [_, 0, count, destination] => Then::Registers { count, destination },
            [_, 1, expected, _] => Then::Branch { expected: expected != 0 },
            [_, 2, ..] => Then::Discard,
            [_, 3, ..] => Then::Retry,
            [_, 4, ..] => Then::Answer,
            [_, 5, ..] => Then::Stacked,
            _ => Then::Forward,
        }
    }

    /// The count and destination of [`Then::Registers`], which the interpreter asks for without the rest.
    #[inline(always)]
    pub fn registers_wanted(self) -> Option<(u8, u8)> {
        let [_, kind, count, destination] = self.control.to_le_bytes();
        (kind == 0).then_some((count, destination))
    }

    #[inline(always)]
    pub fn has(self, flag: u8) -> bool {
        self.control & u32::from(flag) != 0
    }

    #[inline(always)]
    pub fn set(&mut self, flags: u8) {
        self.control |= u32::from(flags);
    }

    pub fn unset(&mut self, flags: u8) {
        self.control &= !u32::from(flags);
    }

    #[inline(always)]
    pub fn closure(self) -> Closure {
        Closure::from_word(self.function)
    }

    #[inline(always)]
    pub fn pc(self) -> Pc {
        Pc::from_word(self.pc)
    }
}

/// What a library function that has suspended needs in order to go on.
#[derive(Clone)]
pub(super) struct Suspension {
    /// How many frames there are, up to and including its own.
    pub depth: usize,
    pub arguments: usize,
    pub top: usize,
    /// Without one, the function is called again from its start.
    pub task: Option<Box<dyn Task>>,
    pub text: Text,
    /// Whether it, or one below it, keeps the coroutine from yielding.
    pub blocks_yield: bool,
}

/// Where a coroutine stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Status {
    /// It has not started.
    Fresh,
    Suspended,
    Running,
    /// It waits for one that it resumed.
    Normal,
    /// It ended with an error, and has not been closed.
    Failed,
    #[default]
    Dead,
}

#[derive(Default)]
pub(super) struct Thread {
    pub stack: Vec<Value>,
    /// The end of the values of a library function, or of a Lua function's open list.
    pub top: usize,
    pub frames: Vec<Frame>,
    /// The places of the variables to be closed, in rising order.
    pub marked: Vec<u32>,
    /// The depths of the frames that catch errors, in rising order.
    pub protectors: Vec<u32>,
    pub suspensions: Vec<Suspension>,
    /// How many suspensions count as memory. It grows only when a function waits for a call, never when one
    /// pauses, so that the time of the next collection does not depend on pauses.
    pub counted_suspensions: usize,
    /// The values of a coroutine that has handed in its stack, which is then empty.
    pub parked: Vec<Value>,
    pub handle: Value,
    /// The coroutine that waits for this one, or the error that this one failed with.
    pub link: Value,
    /// How many coroutines and suspended library functions wait for this one.
    pub nesting: u32,
    pub status: Status,
    pub delivery: Delivery,
    /// The stack has overflowed, and a message handler may be using the margin.
    pub has_overflowed: bool,
    /// A step waits for the stack to grow, so the collector must not trim it.
    pub is_reserving: bool,
}

/// The room for frames is part of what is counted, so a copy has as much.
impl Clone for Thread {
    fn clone(&self) -> Thread {
        let mut frames = Vec::with_capacity(self.frames.capacity());
        frames.extend_from_slice(&self.frames);
        Thread {
            stack: self.stack.clone(),
            frames,
            marked: self.marked.clone(),
            protectors: self.protectors.clone(),
            suspensions: self.suspensions.clone(),
            parked: self.parked.clone(),
            ..*self
        }
    }
}

impl Thread {
    pub fn new(handle: Value, status: Status) -> Thread {
        Thread { handle, status, ..Thread::default() }
    }

    /// The memory that it counts as, apart from half-built strings. The sizes are those of a 64-bit machine.
    pub fn bytes(&self) -> usize {
        256 + 16 * (self.stack.len() + self.parked.len() + self.frames.capacity())
            + 160 * (self.counted_suspensions + 1)
    }

    #[inline(always)]
    pub fn frame(&self) -> Frame {
        *self.frames.last().unwrap_or_else(|| corrupt())
    }

    #[inline(always)]
    pub fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().unwrap_or_else(|| corrupt())
    }

    /// The record of the running library function, if it has suspended before.
    #[inline(always)]
    pub fn suspension(&mut self) -> Option<&mut Suspension> {
        self.suspensions.last_mut().filter(|suspension| suspension.depth == self.frames.len())
    }

    /// Where the values are now.
    pub fn values_mut(&mut self) -> &mut Vec<Value> {
        if self.stack.is_empty() { &mut self.parked } else { &mut self.stack }
    }
}
