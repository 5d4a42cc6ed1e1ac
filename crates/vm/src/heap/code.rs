//! A function's instructions as one sandbox runs them.
//!
//! They live in the heap, so that one pointer and one length serve the interpreter for code and data alike, and
//! so that they are charged, freed and copied like any object. Unlike the program's, they hold their strings,
//! record templates and inner functions directly, in `y`; jumps are in bytes from themselves; costs are tolls; and field accesses keep a hint in
//! the low half of `x` and the name's filter bit in `c`.

use moonpen_compiler::{Capture, CaptureSource, Function, Instruction, OPEN, Op};

use super::space::{KIND, Space, aligned, block, block_mut, read32, read64, write32};
use super::string::{FILTER_BIT, Str};
use super::table::{Field, Table};
use super::value::{Tag, Value};
use super::{Heap, forms};
use crate::meter::toll;

const PARAMETERS: usize = 1;
const REGISTERS: usize = 2;
const CAPTURES: usize = 3;
/// The program's place in the machine's list.
pub(super) const PROGRAM: usize = 8;
const FUNCTION: usize = 12;
pub(super) const LENGTH: usize = 16;
/// How many instructions have been written so far.
pub(super) const LINKED: usize = 20;
const IS_VARARG: usize = 24;
/// The instructions follow, and then two bytes for each capture.
pub(super) const HEADER: usize = 28;

pub(super) const INSTRUCTION_BYTES: usize = 12;
const X: usize = 4;
pub(super) const Y: usize = 8;

/// Whether `y` refers to an object, or is zero until it does.
#[inline]
pub(super) fn holds_object(op: Op) -> bool {
    matches!(op, Op::LoadString | Op::JumpIfEqString | Op::NewRecord | Op::Closure) || names_field(op)
}

#[inline]
fn names_field(op: Op) -> bool {
    matches!(op, Op::GetField | Op::GetUpField | Op::Method | Op::SetField | Op::SetUpField | Op::SetFieldK)
}

fn jumps(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Jump | JumpIf | MoveJumpIf | JumpIfIs | JumpIfEq | JumpIfEqI | JumpIfEqString | JumpIfLt | JumpIfLe
    ) || matches!(op, JumpIfLtI | JumpIfLeI | JumpIfGtI | JumpIfGeI)
        || matches!(op, Loop | ForPrepare | ForLoop | IterPrepare | IterNext | IterLoop)
}

/// One function of a program, linked into this heap.
#[derive(Clone, Copy, Debug)]
pub struct Code(pub(super) u32);

/// What a call or a new closure needs to know of a function.
#[derive(Clone, Copy)]
pub struct Outline {
    pub parameters: u8,
    pub registers: u8,
    pub captures: u8,
    pub is_vararg: bool,
}

impl Code {
    #[inline(always)]
    fn header(self, space: &Space) -> &[u8; HEADER] {
        block(space, self.0 as usize)
    }

    #[inline(always)]
    pub fn outline(self, space: &Space) -> Outline {
        let header = self.header(space);
        let is_vararg = header[IS_VARARG] != 0;
        Outline {
            parameters: header[PARAMETERS],
            registers: header[REGISTERS],
            captures: header[CAPTURES],
            is_vararg,
        }
    }

    pub fn program(self, space: &Space) -> u32 {
        read32(self.header(space), PROGRAM)
    }

    pub fn function(self, space: &Space) -> u32 {
        read32(self.header(space), FUNCTION)
    }

    /// How many instructions have been linked.
    pub fn linked(self, space: &Space) -> usize {
        read32(self.header(space), LINKED) as usize
    }

    #[inline(always)]
    pub fn entry(self) -> Pc {
        Pc(self.0 + HEADER as u32)
    }

    /// Which of the function's instructions `pc` points to.
    pub fn index_of(self, pc: Pc) -> usize {
        (pc.0 - self.entry().0) as usize / INSTRUCTION_BYTES
    }

    #[inline(always)]
    pub(super) fn captures_at(self, space: &Space) -> usize {
        self.entry().0 as usize + read32(self.header(space), LENGTH) as usize * INSTRUCTION_BYTES
    }

    #[inline(always)]
    pub fn capture_source(self, space: &Space, index: u8) -> CaptureSource {
        match *block(space, self.captures_at(space) + 2 * usize::from(index)) {
            [0, register] => CaptureSource::Register(register),
            [1, capture] => CaptureSource::Capture(capture),
            _ => CaptureSource::Itself,
        }
    }

    /// Writes the first of the instructions that remain. `object` is the string or template that it names, if any.
    #[inline]
    pub fn link(self, space: &mut Space, remaining: &[Instruction], object: Option<Value>) {
        let Instruction { op, a, b, mut c, mut x, mut y } = remaining[0];
        if jumps(op) {
            x = x.wrapping_add(1).wrapping_mul(INSTRUCTION_BYTES as u32);
        }
        if holds_object(op) {
            y = object.map_or(0, Value::offset);
        } else if op.charges() {
            let cost = remaining[0].cost();
            y = toll(cost.steps.into(), cost.reads.into()) as u32;
        }
        if names_field(op) {
            c = Str::short(y).header(space)[FILTER_BIT];
        } else if op == Op::TailCall {
            // This is how it calls what is not a Lua function.
            (c, x) = (OPEN, a.into());
        } else if op == Op::LoadString {
            c = space[y as usize + KIND];
        }
        let linked = self.linked(space);
        let stored =
            block_mut::<INSTRUCTION_BYTES, _>(space, self.entry().0 as usize + linked * INSTRUCTION_BYTES);
        stored[..X].copy_from_slice(&[forms::choose(remaining), a, b, c]);
        write32(stored, X, x);
        write32(stored, Y, y);
        write32(space, self.0 as usize + LINKED, linked as u32 + 1);
    }

    /// The heap bytes that the function's code takes.
    pub fn footprint(function: &Function) -> usize {
        footprint(function.code.len(), function.captures.len())
    }

    pub(super) fn bytes(self, space: &Space) -> usize {
        footprint(read32(self.header(space), LENGTH) as usize, self.outline(space).captures.into())
    }
}

fn footprint(instructions: usize, captures: usize) -> usize {
    aligned(HEADER + instructions * INSTRUCTION_BYTES + (2 * captures).max(INSTRUCTION_BYTES))
}

impl From<Code> for Value {
    fn from(code: Code) -> Value {
        Value::object(Tag::CODE, code.0)
    }
}

impl Heap {
    /// Code for function number `index` of a program, with no instruction linked yet.
    pub fn code(&mut self, program: u32, index: u32, function: &Function) -> Code {
        let code = Code(self.allocate(Code::footprint(function)));
        let header = block_mut::<HEADER, _>(&mut self.space, code.0 as usize);
        header[KIND] = Tag::CODE.0;
        header[PARAMETERS] = function.parameters;
        header[REGISTERS] = function.registers;
        header[CAPTURES] = function.captures.len() as u8;
        header[IS_VARARG] = function.is_vararg.into();
        for (field, word) in
            [(PROGRAM, program), (FUNCTION, index), (LENGTH, function.code.len() as u32), (LINKED, 0)]
        {
            write32(header, field, word);
        }
        let start = code.captures_at(&self.space);
        for (index, Capture { source, .. }) in function.captures.iter().enumerate() {
            *block_mut(&mut self.space, start + 2 * index) = match *source {
                CaptureSource::Register(register) => [0, register],
                CaptureSource::Capture(capture) => [1, capture],
                CaptureSource::Itself => [2, 0],
            };
        }
        code
    }
}

/// The place of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pc(pub(super) u32);

impl Pc {
    /// For frames, which hold either this or a library function's state.
    #[inline(always)]
    pub fn from_word(word: u32) -> Pc {
        Pc(word)
    }

    #[inline(always)]
    pub fn word(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub fn fetch(self, space: &Space) -> Operands<'_> {
        Operands(block(space, self.0 as usize), None)
    }

    /// The same, having made sure that the next instruction can be read too. Code ends with room for one.
    #[inline(always)]
    pub fn fetch_ahead(self, space: &Space) -> Operands<'_> {
        Operands(block(block::<{ 2 * INSTRUCTION_BYTES }, _>(space, self.0 as usize), 0), None)
    }

    /// The next instruction, which needs no check of its own after [`Pc::fetch_ahead`].
    #[inline(always)]
    pub fn fetch_second(self, space: &Space) -> Operands<'_> {
        Operands(
            block(block::<{ 2 * INSTRUCTION_BYTES }, _>(space, self.0 as usize), INSTRUCTION_BYTES),
            None,
        )
    }

    #[inline(always)]
    pub fn next(self) -> Pc {
        Pc(self.0.wrapping_add(INSTRUCTION_BYTES as u32))
    }

    #[inline(always)]
    pub fn previous(self) -> Pc {
        Pc(self.0.wrapping_sub(INSTRUCTION_BYTES as u32))
    }

    /// Where the jump here leads, given its `x`.
    #[inline(always)]
    pub fn jump(self, x: u32) -> Pc {
        Pc(self.0.wrapping_add(x))
    }

    /// Remembers where the instruction found its field.
    #[inline(always)]
    pub fn set_hint(self, space: &mut Space, hint: u16) {
        *block_mut(space, self.0 as usize + X) = hint.to_le_bytes();
    }

    /// Gives a `Closure` instruction its function.
    pub fn set_code(self, space: &mut Space, code: Code) {
        write32(space, self.0 as usize + Y, code.0);
    }
}

/// A linked instruction, read where it lies so that each handler loads only the fields that it uses.
#[derive(Clone, Copy)]
pub struct Operands<'a>(&'a [u8; INSTRUCTION_BYTES], Option<u8>);

impl Operands<'_> {
    #[inline(always)]
    pub fn opcode(self) -> u8 {
        self.0[0]
    }

    /// The operation, whatever form the opcode stands for.
    #[inline(always)]
    pub fn op(self) -> Op {
        forms::operation(self.opcode())
    }

    #[inline(always)]
    pub fn a(self) -> u8 {
        self.0[1]
    }

    #[inline(always)]
    pub fn b(self) -> u8 {
        self.0[2]
    }

    #[inline(always)]
    pub fn c(self) -> u8 {
        self.1.unwrap_or(self.0[3])
    }

    /// Lets the optimiser know what `c` is.
    #[inline(always)]
    pub fn knowing_c(self, c: u8) -> Self {
        debug_assert_eq!(c, self.c());
        Operands(self.0, Some(c))
    }

    #[inline(always)]
    pub fn x(self) -> u32 {
        read32(self.0, X)
    }

    #[inline(always)]
    pub fn y(self) -> u32 {
        read32(self.0, Y)
    }

    /// `y` as a signed integer.
    #[inline(always)]
    pub fn immediate(self) -> i64 {
        (self.y() as i32).into()
    }

    #[inline(always)]
    pub fn constant(self) -> Value {
        Value::literal(self.c(), read64(self.0, X))
    }

    /// The constant of a bitwise instruction, which is always an integer.
    #[inline(always)]
    pub fn integer_constant(self) -> Value {
        (read64(self.0, X) as i64).into()
    }

    /// The value that a `SetFieldK` stores.
    #[inline(always)]
    pub fn small_constant(self) -> Value {
        Value::literal(self.b(), i64::from(i16::from_le_bytes(*block(self.0, X + 2))) as u64)
    }

    /// The register for a call's first result.
    #[inline(always)]
    pub fn destination(self) -> u8 {
        self.0[X]
    }

    /// The register or capture that holds the function to call.
    #[inline(always)]
    pub fn callee(self) -> u8 {
        self.0[X + 1]
    }

    /// The string of a `LoadString`.
    #[inline(always)]
    pub fn string(self) -> Value {
        Value::object(Tag(self.c()), self.y())
    }

    #[inline(always)]
    pub fn field(self) -> Field {
        Field {
            name: Str::short(self.y()),
            filter_bit: self.c(),
            hint: u16::from_le_bytes(*block(self.0, X)),
        }
    }

    #[inline(always)]
    pub fn template(self) -> Table {
        Table(self.y())
    }

    /// The function of a `Closure`, once it has been linked.
    #[inline(always)]
    pub fn code(self) -> Option<Code> {
        Some(Code(self.y())).filter(|code| code.0 != 0)
    }
}
