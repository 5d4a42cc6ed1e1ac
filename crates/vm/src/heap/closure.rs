//! The small objects: closures, library functions with values of their own, cells and coroutine handles.

use super::Heap;
use super::code::{self, Code, Pc};
use super::space::{KIND, SERIAL, Slot, Space, VALUE_BYTES, aligned, block, block_mut, read32, write32};
use super::value::{Tag, Value};

/// How many values follow the header.
pub(super) const COUNT: usize = 1;
/// Copied from the code, so that a call reads one object: the number of parameters, or [`VARARG`].
const ARITY: usize = 2;
const REGISTERS: usize = 3;
/// A closure's first instruction, a bound function's number, or a coroutine's place in the machine's list.
pub(super) const TARGET: usize = 8;
pub(super) const HEADER: usize = 12;

/// A cell has no identity, so its value follows the first word.
pub(super) const CELL_VALUE: usize = 7;
pub(super) const CELL_BYTES: usize = CELL_VALUE + VALUE_BYTES;

/// The arity of a function that takes `...`. No call has that as its count of arguments, not even an open one.
const VARARG: u8 = moonpen_compiler::OPEN - 1;

#[inline(always)]
pub(super) const fn footprint(values: usize) -> usize {
    aligned(HEADER + values * VALUE_BYTES)
}

/// A Lua function with the values that it captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closure(pub(super) u32);

impl Closure {
    /// For frames, which hold either this or a library function's number.
    #[inline(always)]
    pub fn from_word(word: u32) -> Closure {
        Closure(word)
    }

    #[inline(always)]
    pub fn word(self) -> u32 {
        self.0
    }

    #[inline(always)]
    fn header(self, space: &Space) -> &[u8; HEADER] {
        block(space, self.0 as usize)
    }

    #[inline(always)]
    pub fn entry(self, space: &Space) -> Pc {
        Pc(read32(self.header(space), TARGET))
    }

    #[inline(always)]
    pub fn code(self, space: &Space) -> Code {
        Code(self.entry(space).0 - code::HEADER as u32)
    }

    /// The number of parameters, unless it takes `...`.
    #[inline(always)]
    pub fn fixed_arity(self, space: &Space) -> Option<u8> {
        Some(self.header(space)[ARITY]).filter(|&arity| arity != VARARG)
    }

    /// Whether it has exactly that many parameters, and no `...`.
    #[inline(always)]
    pub fn takes(self, space: &Space, count: u8) -> bool {
        self.header(space)[ARITY] == count
    }

    #[inline(always)]
    pub fn registers(self, space: &Space) -> usize {
        self.header(space)[REGISTERS].into()
    }

    #[inline(always)]
    pub fn capture(self, index: u8) -> Slot {
        Slot(self.0 as usize + HEADER).skip(index.into())
    }
}

/// A library function with values of its own, such as the iterator of `gmatch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound(pub(super) u32);

impl Bound {
    #[inline(always)]
    pub fn native(self, space: &Space) -> u32 {
        read32(space, self.0 as usize + TARGET)
    }

    #[inline(always)]
    pub fn value(self, index: u8) -> Slot {
        Slot(self.0 as usize + HEADER).skip(index.into())
    }
}

/// A variable that is both captured and assigned.
#[derive(Clone, Copy, Debug)]
pub struct Cell(pub(super) u32);

impl Cell {
    #[inline(always)]
    pub fn slot(self) -> Slot {
        Slot(self.0 as usize + CELL_VALUE)
    }
}

/// What stands for a coroutine in the heap. Its stacks are outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coroutine(pub(super) u32);

impl Coroutine {
    #[inline(always)]
    pub fn thread(self, space: &Space) -> u32 {
        read32(space, self.0 as usize + TARGET)
    }
}

impl From<Closure> for Value {
    #[inline(always)]
    fn from(closure: Closure) -> Value {
        Value::object(Tag::CLOSURE, closure.0)
    }
}

impl Heap {
    #[inline(always)]
    fn identified(&mut self, tag: Tag, values: u8, target: u32) -> u32 {
        let offset = self.allocate(footprint(values.into()));
        let serial = self.next_serial();
        let header = block_mut::<HEADER, _>(&mut self.space, offset as usize);
        header[KIND] = tag.0;
        header[COUNT] = values;
        write32(header, SERIAL, serial);
        write32(header, TARGET, target);
        offset
    }

    /// A closure whose captures the caller must set.
    #[inline(always)]
    pub fn closure(&mut self, code: Code) -> Closure {
        let outline = code.outline(&self.space);
        let offset = self.identified(Tag::CLOSURE, outline.captures, code.entry().0);
        let header = block_mut::<HEADER, _>(&mut self.space, offset as usize);
        header[ARITY] = if outline.is_vararg { VARARG } else { outline.parameters };
        header[REGISTERS] = outline.registers;
        Closure(offset)
    }

    /// The library function `native` with these values, of which there are few.
    pub fn bind(&mut self, native: Value, values: &[Value]) -> Value {
        debug_assert_eq!(native.tag(), Tag::NATIVE);
        let bound = Bound(self.identified(Tag::BOUND, values.len() as u8, native.offset()));
        for (index, &value) in values.iter().enumerate() {
            bound.value(index as u8).set(&mut self.space, value);
        }
        Value::object(Tag::BOUND, bound.0)
    }

    #[inline(always)]
    pub fn cell(&mut self, value: Value) -> Value {
        let offset = self.allocate(CELL_BYTES);
        let cell = block_mut::<CELL_BYTES, _>(&mut self.space, offset as usize);
        cell[KIND] = Tag::CELL.0;
        Slot(CELL_VALUE).set(cell, value);
        Value::object(Tag::CELL, offset)
    }

    pub fn coroutine(&mut self, thread: u32) -> Value {
        Value::object(Tag::COROUTINE, self.identified(Tag::COROUTINE, 0, thread))
    }
}
