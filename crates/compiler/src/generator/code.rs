//! Appends instructions, with their lines, live counts and costs.

use super::Generator;
use crate::instruction::{Cost, Instruction, Literal, MAX_COST, OPEN, Op};
use crate::program::{Function, OperandName};

/// What the longest uncharged path may come to, leaving room for an `IterNext` with its `IterLoop` to end it.
const MAX_UNCHARGED: u16 = MAX_COST - 2;

#[inline]
pub(super) fn instruction(op: Op, a: u8, b: u8, c: u8) -> Instruction {
    Instruction { op, a, b, c, x: 0, y: 0 }
}

impl Instruction {
    #[inline]
    pub(super) fn with_x(self, x: u32) -> Self {
        Self { x, ..self }
    }

    #[inline]
    pub(super) fn with_y(self, y: u32) -> Self {
        Self { y, ..self }
    }

    #[inline]
    pub(super) fn with_constant(self, (kind, bits): (Literal, u64)) -> Self {
        Self { c: kind as u8, x: bits as u32, y: (bits >> 32) as u32, ..self }
    }
}

/// The function under construction.
pub(super) struct Code {
    pub instructions: Vec<Instruction>,
    pub lines: Vec<u32>,
    pub live: Vec<u8>,
    pub operands: Vec<OperandName>,
}

impl Code {
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            instructions: Vec::with_capacity(capacity),
            lines: Vec::with_capacity(capacity),
            live: Vec::with_capacity(capacity),
            operands: Vec::with_capacity(capacity),
        }
    }

    pub fn held(&self) -> usize {
        17 * self.instructions.len() + 12 * self.operands.len()
    }

    /// Moves the lists into a function, and leaves them empty for the next.
    pub fn finish(&mut self) -> Function {
        Function {
            code: drain(&mut self.instructions),
            lines: drain(&mut self.lines),
            live: drain(&mut self.live),
            operands: drain(&mut self.operands),
            ..Function::default()
        }
    }
}

/// Copies a short list, so that its buffer serves again, and hands a long one over whole.
fn drain<T: Copy>(list: &mut Vec<T>) -> Box<[T]> {
    if list.len() > 4096 {
        return std::mem::take(list).into();
    }
    let copy = list[..].into();
    list.clear();
    copy
}

impl Generator<'_, '_> {
    /// The index of the next instruction.
    #[inline]
    pub(super) fn here(&self) -> u32 {
        self.code.instructions.len() as u32
    }

    #[inline]
    pub(super) fn emit(&mut self, instruction: Instruction) {
        self.emit_weighing(instruction, 1);
    }

    pub(super) fn load_nils(&mut self, first: u8, count: u8) {
        self.emit_weighing(instruction(Op::LoadNil, first, count, 0), u16::from(count).div_ceil(4));
    }

    #[inline]
    fn emit_weighing(&mut self, instruction: Instruction, weight: u16) {
        if self.cost.steps + weight > MAX_UNCHARGED {
            self.charge();
        }
        self.count(instruction.op, weight);
        self.append(instruction);
    }

    #[cold]
    pub(super) fn charge(&mut self) {
        self.emit_charging(instruction(Op::Charge, 0, 0, 0));
    }

    /// Emits an instruction that pays for the path to it.
    #[inline]
    pub(super) fn emit_charging(&mut self, instruction: Instruction) {
        self.count(instruction.op, 1);
        self.append(instruction.with_y(self.cost.word()));
        self.cost = Cost::default();
    }

    #[inline]
    fn count(&mut self, op: Op, weight: u16) {
        self.cost.steps += weight;
        self.cost.reads += u16::from(op.reads());
    }

    /// Emits a charging instruction that control does not come back from.
    pub(super) fn leave(&mut self, instruction: Instruction) {
        self.emit_charging(instruction);
        (self.is_reachable, self.is_open) = (false, false);
    }

    /// Adds an instruction without counting its cost.
    pub(super) fn append(&mut self, instruction: Instruction) {
        if self.is_reachable {
            self.code.instructions.push(instruction);
            self.code.lines.push(self.line);
            self.code.live.push(if self.is_open { OPEN } else { self.free });
        }
    }
}
