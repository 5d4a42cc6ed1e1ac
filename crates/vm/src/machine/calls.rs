//! Entering and leaving frames in full generality. The interpreter does the commonest cases itself.

use moonpen_compiler::{OPEN, Op};

use super::interpreter::quick;
use super::thread::{Frame, Then, WINDOW};
use super::{Done, Fault, Machine};
use crate::heap::{Closure, Pc, Value, block_mut, known};

/// How many `__call`, `__index` or `__newindex` values one operation follows before it takes them for a loop.
pub(super) const MAX_CHAIN: usize = 2000;

/// What a library function costs before it has done anything.
pub(super) const NATIVE_COST: usize = 4;

impl Machine {
    /// Pushes a frame for the value at `slot`, with the values up to the top as arguments. Nothing runs yet.
    #[inline(always)]
    pub(super) fn enter(&mut self, slot: usize, then: Then) -> Result<(), Fault> {
        match self.thread.stack[slot].as_closure() {
            Some(closure)
                if u8::try_from(self.thread.top - slot - 1)
                    .is_ok_and(|count| count < OPEN - 1 && closure.takes(&self.heap, count)) =>
            {
                self.reserve_frame(slot + 1)?;
                self.push_frame(closure, slot + 1, then, 0);
                Ok(())
            }
            _ => self.enter_otherwise(slot, then),
        }
    }

    #[inline(always)]
    fn push_frame(&mut self, closure: Closure, base: usize, then: Then, flags: u8) {
        let pc = closure.entry(&self.heap).word();
        self.thread.frames.push(Frame::new(pc, base, closure.word(), then, flags));
    }

    #[inline(never)]
    fn enter_otherwise(&mut self, slot: usize, then: Then) -> Result<(), Fault> {
        let mut function = self.thread.stack[slot];
        if !function.is_function() {
            function = self.resolve_callable(slot)?;
        }
        match function.as_closure() {
            Some(closure) => self.enter_closure(closure, slot, then, 0),
            None => self.enter_native(function.native_id(&self.heap).unwrap_or_default(), slot, then),
        }
    }

    #[inline(always)]
    pub(super) fn enter_native(&mut self, id: u32, slot: usize, then: Then) -> Result<(), Fault> {
        self.push_native_frame(id, slot, then).map(|()| self.meter.charge(NATIVE_COST))
    }

    #[inline(always)]
    pub(super) fn push_native_frame(&mut self, id: u32, slot: usize, then: Then) -> Result<(), Fault> {
        if self.thread.frames.len() == self.thread.frames.capacity() {
            self.reserve_frame(slot + 1)?;
        }
        self.thread.frames.push(Frame::new(0, slot + 1, id, then, Frame::NATIVE));
        Ok(())
    }

    #[inline(always)]
    fn enter_closure(
        &mut self,
        closure: Closure,
        slot: usize,
        then: Then,
        mut flags: u8,
    ) -> Result<(), Fault> {
        let (mut base, top) = (slot + 1, self.thread.top);
        if let Some(parameters) = closure.fixed_arity(&self.heap) {
            self.reserve_frame(base)?;
            if let Some(missing) = self.thread.stack.get_mut(top..base + usize::from(parameters)) {
                missing.fill(Value::NIL);
            }
        } else {
            let parameters = usize::from(closure.code(&self.heap).outline(&self.heap).parameters);
            let (first, end) = (base, top.max(base + parameters));
            base = end + 1;
            self.reserve_frame(base)?;
            let stack = &mut self.thread.stack;
            for index in 0..parameters {
                stack[base + index] =
                    if first + index < top { std::mem::take(&mut stack[first + index]) } else { Value::NIL };
            }
            stack[end] = Value::from(end - first - parameters);
            flags |= Frame::VARARG;
        }
        self.push_frame(closure, base, then, flags);
        Ok(())
    }

    /// Replaces a value that is not a function by its `__call`, until it is one.
    #[inline(never)]
    fn resolve_callable(&mut self, slot: usize) -> Result<Value, Fault> {
        let mut function = self.thread.stack[slot];
        let mut inner = Vec::new();
        loop {
            self.charge_reads(4, 2);
            let handler = self.metamethod(function, known!("__call"));
            if handler.is_nil() {
                return Err(self.not_callable(function));
            }
            function = handler;
            if function.is_function() {
                break;
            }
            if inner.len() + 1 == MAX_CHAIN {
                return Err(self.fail("'__call' chain too long; possible loop"));
            }
            inner.push(function);
        }
        let (top, steps) = (self.thread.top, inner.len() + 1);
        self.reserve_frame(top + steps)?;
        self.charge((top - slot) / 2);
        let places = &mut self.thread.stack[slot..top + steps];
        for place in (steps..places.len()).rev() {
            places[place] = places[place - steps];
        }
        places[0] = function;
        places[1..].iter_mut().zip(inner.into_iter().rev()).for_each(|(place, callable)| *place = callable);
        self.thread.top += steps;
        Ok(function)
    }

    /// The call instruction `at`, whose function is in `R[a]`.
    #[inline(never)]
    pub(super) fn call_instruction(&mut self, at: Pc) -> Result<(), Fault> {
        let instruction = at.fetch(&self.heap);
        let slot = self.base + usize::from(instruction.a());
        let (wanted, destination) = (instruction.c(), instruction.destination());
        if instruction.b() != OPEN {
            self.thread.top = slot + 1 + usize::from(instruction.b());
        }
        if instruction.opcode() == Op::TailCall as u8 && self.tail_call(slot)? {
            return Ok(());
        }
        self.call_from_lua(slot, wanted, destination)
    }

    /// Calls the value at `slot`, with the values up to the top as arguments. A library function is run at once.
    #[inline(always)]
    pub(super) fn call_from_lua(&mut self, slot: usize, wanted: u8, destination: u8) -> Result<(), Fault> {
        let Some(id) = self.thread.stack[slot].native_id(&self.heap) else {
            return self.enter(slot, Then::Registers { count: wanted, destination });
        };
        let base = self.base;
        self.enter_native(id, slot, Then::Registers { count: wanted, destination })?;
        let outcome = self.start_native(id, slot + 1);
        let Ok(Done::Values(count)) = outcome else { return self.conclude_otherwise(outcome) };
        self.thread.frames.pop();
        self.deliver(
            self.thread.top - count as usize,
            count as usize,
            base + usize::from(destination),
            wanted,
        );
        Ok(())
    }

    /// Calls a function for the instruction that is running, above all its registers.
    #[inline(always)]
    pub(super) fn call_for_instruction<const N: usize>(
        &mut self,
        function: Value,
        arguments: &[Value; N],
        then: Then,
    ) -> Result<(), Fault> {
        let slot = self.base + self.closure.registers(&self.heap);
        self.thread.top = slot;
        self.push_call(function, arguments);
        self.charge(8);
        self.enter(slot, then)
    }

    /// Puts the function at `slot` in the running one's place, if it is a Lua function.
    fn tail_call(&mut self, slot: usize) -> Result<bool, Fault> {
        let mut function = self.thread.stack[slot];
        if !function.is_function() {
            function = self.resolve_callable(slot)?;
        }
        let Some(closure) = function.as_closure() else { return Ok(false) };
        // An overflow must be raised while the caller is still there.
        self.reserve_frame(self.thread.top + WINDOW)?;
        let frame = self.thread.frame();
        let (origin, count) = (self.origin(frame), self.thread.top - slot);
        self.charge(count / 2);
        self.place(slot, count, origin, count);
        self.thread.top = origin + count;
        self.thread.frames.pop();
        self.enter_closure(closure, origin, frame.then(), Frame::TAIL).map(|()| true)
    }

    /// Where the frame's function was when it was called.
    #[inline]
    fn origin(&self, frame: Frame) -> usize {
        let below = frame.base as usize - 1;
        if !frame.has(Frame::VARARG) {
            return below;
        }
        let parameters = frame.closure().code(&self.heap).outline(&self.heap).parameters;
        below - self.thread.stack[below].bits() as usize - usize::from(parameters) - 1
    }

    /// The `Vararg` instruction.
    #[inline(never)]
    pub(super) fn vararg(&mut self, register: u8, wanted: u8) -> Result<(), Fault> {
        let (to, extras) =
            (self.base + usize::from(register), self.thread.stack[self.base - 1].bits() as usize);
        let mut count = usize::from(wanted);
        if wanted == OPEN {
            self.thread.top = to;
            if !self.reserve_stack(extras)? {
                return Err(self.overflow());
            }
            (count, self.thread.top) = (extras, to + extras);
        }
        self.charge(count / 2);
        self.place(self.base - 1 - extras, extras, to, count);
        Ok(())
    }

    /// Gives a Lua function the results that it wants, in its registers from the place `to` on.
    #[inline(always)]
    fn deliver(&mut self, first: usize, count: usize, to: usize, wanted: u8) {
        if wanted == 1 && count > 0 {
            self.thread.stack[to] = self.thread.stack[first];
            return;
        }
        let wanted = if wanted == OPEN { count } else { wanted.into() };
        self.charge(wanted / 2);
        self.place(first, count, to, wanted);
        self.thread.top = to + wanted;
    }

    /// Copies `count` values so that there are `wanted`.
    #[inline(always)]
    fn place(&mut self, first: usize, count: usize, to: usize, wanted: usize) {
        if wanted <= 8 {
            return quick::place(&mut self.thread.stack, first, count, to, wanted);
        }
        let copied = count.min(wanted);
        self.thread.stack.copy_within(first..first + copied, to);
        self.thread.stack[to + copied..to + wanted].fill(Value::NIL);
    }

    /// The `Return1` instruction, whose caller is most likely a library function or a comparison.
    #[inline(never)]
    pub(super) fn return_one(&mut self, register: u8) -> Result<(), Fault> {
        let (frame, result) = (self.thread.frame(), self.thread.stack[self.base + usize::from(register)]);
        match frame.then() {
            Then::Answer if !frame.has(Frame::VARARG) => {
                self.thread.frames.pop();
                (self.answer, self.thread.top) = (Some(result), self.base - 1);
            }
            Then::Branch { expected } => {
                self.thread.frames.pop();
                self.branch(result.is_true() == expected);
            }
            Then::Forward
                if let [.., caller, _] = self.thread.frames[..]
                    && caller.has(Frame::TRACES) =>
            {
                // The host's protected call, whose results go where it was.
                let slot = caller.base as usize - 1;
                self.thread.frames.truncate(self.thread.frames.len() - 2);
                self.thread.protectors.pop();
                *block_mut(&mut self.thread.stack, slot) = [true.into(), result];
                self.thread.top = slot + 2;
                self.charge(2);
            }
            _ => self.return_values(self.base + usize::from(register), 1),
        }
        Ok(())
    }

    /// A return instruction.
    #[inline(never)]
    pub(super) fn return_from_lua(&mut self, register: u8, count: u8) -> Result<(), Fault> {
        let first = self.base + usize::from(register);
        self.return_values(first, if count == OPEN { self.thread.top - first } else { count.into() });
        Ok(())
    }

    /// Ends the frame on top, whose results are the `count` values from `first` on.
    pub(super) fn return_values(&mut self, mut first: usize, mut count: usize) {
        while let Some(frame) = self.thread.frames.pop() {
            let Some(&caller) = self.thread.frames.last() else { return };
            let result = if count == 0 { Value::NIL } else { self.thread.stack[first] };
            match frame.then() {
                Then::Forward => {
                    self.charge(1);
                    if caller.has(Frame::PROTECTS) {
                        self.thread.protectors.pop();
                        (first, count) = (first - 1, count + 1);
                        self.thread.stack[first] = true.into();
                    }
                    continue;
                }
                Then::Registers { destination, count: wanted } => {
                    self.deliver(first, count, caller.base as usize + usize::from(destination), wanted);
                }
                Then::Branch { expected } => self.branch(result.is_true() == expected),
                Then::Discard => self.thread.top = self.origin(frame),
                Then::Retry => {
                    self.thread.top = self.origin(frame);
                    self.thread.frame_mut().pc = caller.pc().previous().word();
                }
                Then::Answer => (self.answer, self.thread.top) = (Some(result), self.waiting_top(caller)),
                Then::Stacked => {
                    let to = self.waiting_top(caller);
                    self.charge(count / 2);
                    self.place(first, count, to, count);
                    self.thread.top = to + count;
                }
            }
            return;
        }
    }

    /// Where the function was that `caller`, a library function and now on top, called.
    #[inline(always)]
    fn waiting_top(&mut self, caller: Frame) -> usize {
        self.thread.suspension().map_or(caller.base as usize, |suspension| suspension.top)
    }

    /// Finishes a conditional jump that is running out of the interpreter's loop.
    #[inline]
    pub(super) fn branch(&mut self, taken: bool) {
        if taken {
            let at = self.thread.frame().pc().previous();
            self.thread.frame_mut().pc = at.jump(at.fetch(&self.heap).x()).word();
        }
    }
}
