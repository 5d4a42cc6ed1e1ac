//! A compiled chunk. Nothing in it ever changes, so any number of sandboxes and threads can share it.

use std::ops::Range;
use std::sync::Arc;

use crate::instruction::{Instruction, Literal};

/// A compiled chunk of Lua. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) Arc<Chunk>);

#[derive(Debug, Default)]
pub(crate) struct Chunk {
    pub name: Box<[u8]>,
    pub source: Box<[u8]>,
    pub functions: Vec<Function>,
    pub main: u32,
    pub string_bytes: Vec<u8>,
    pub strings: Vec<Range<u32>>,
    pub record_fields: Vec<RecordField>,
    pub records: Vec<Range<u32>>,
    pub bytes: usize,
}

impl Program {
    /// The chunk's name as `load` takes it: `@file`, `=label`, or else the source itself.
    pub fn name(&self) -> &[u8] {
        &self.0.name
    }

    /// The text that was compiled.
    pub fn source(&self) -> &[u8] {
        &self.0.source
    }

    /// The memory that the program holds, in bytes. It is the same on every machine.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// The index of the function that is the chunk itself. Its one capture is `_ENV`.
    pub fn main(&self) -> u32 {
        self.0.main
    }

    /// Every function of the chunk.
    pub fn functions(&self) -> &[Function] {
        &self.0.functions
    }

    /// Frees all but the first `count` functions of a program that is about to be dropped, so that this can be done
    /// a piece at a time. It does nothing while the program has another owner.
    pub fn dismantle_to(&mut self, count: usize) {
        if let Some(chunk) = Arc::get_mut(&mut self.0) {
            chunk.functions.truncate(count);
        }
    }

    /// A string constant or a name.
    pub fn string(&self, index: u32) -> &[u8] {
        let range = &self.0.strings[index as usize];
        &self.0.string_bytes[range.start as usize..range.end as usize]
    }

    /// Every string constant and name, in the order in which they first appear.
    pub fn strings(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.0.strings.len() as u32).map(|index| self.string(index))
    }

    /// The fields of a record, in the order in which they were written.
    pub fn record(&self, index: u32) -> &[RecordField] {
        let range = &self.0.records[index as usize];
        &self.0.record_fields[range.start as usize..range.end as usize]
    }
}

/// One function of a [`Program`].
#[derive(Debug, Default)]
pub struct Function {
    /// Its instructions.
    pub code: Box<[Instruction]>,
    /// The source line of each instruction.
    pub lines: Box<[u32]>,
    /// For each instruction, how many registers may hold something needed when it is about to run, or
    /// [`OPEN`](crate::OPEN) while an open list waits. The collector clears the rest.
    pub live: Box<[u8]>,
    /// What error messages call the operands, in instruction order.
    pub operands: Box<[OperandName]>,
    /// What a closure of it takes from the function that creates it.
    pub captures: Box<[Capture]>,
    /// How many registers it uses.
    pub registers: u8,
    /// How many named parameters it has. They arrive in the first registers.
    pub parameters: u8,
    /// Whether it takes `...`.
    pub is_vararg: bool,
    /// The line of its `function`, or 0 for the chunk itself.
    pub first_line: u32,
    /// The line of its `end`, or 0 for the chunk itself.
    pub last_line: u32,
}

/// One value that a closure takes with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capture {
    /// Where the value comes from.
    pub source: CaptureSource,
    /// Whether the value is a cell.
    pub is_cell: bool,
    /// The variable's name, as an index for [`Program::string`].
    pub name: u32,
}

/// Where a new closure finds a value to capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureSource {
    /// In a register of the function that creates it.
    Register(u8),
    /// Among the captures of the function that creates it.
    Capture(u8),
    /// It is the new closure: a `local function` that names itself and is never assigned.
    Itself,
}

/// A field of a table constructor whose keys are all known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordField {
    /// Its name, as an index for [`Program::string`].
    pub name: u32,
    /// Its value if that is a literal; otherwise nil, and an `InitField` supplies it.
    pub kind: Literal,
    /// The bits of that value.
    pub bits: u64,
}

/// Names an operand of an instruction that can fail, as in "attempt to call a nil value (global 'f')".
///
/// Indexing names its object, a call its function, `MarkClose` its variable, and operators each operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandName {
    /// The index of the instruction.
    pub instruction: u32,
    /// Which operand: its position in the source expression, from 0, constants included.
    pub position: u8,
    /// What sort of thing it is.
    pub kind: NameKind,
    /// Its name, as an index for [`Program::string`].
    pub name: u32,
}

/// What sort of thing an [`OperandName`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the words of the messages")]
pub enum NameKind {
    Global,
    Local,
    Upvalue,
    Field,
    Method,
    Constant,
}

impl NameKind {
    /// The word that messages use.
    pub fn word(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Local => "local",
            Self::Upvalue => "upvalue",
            Self::Field => "field",
            Self::Method => "method",
            Self::Constant => "constant",
        }
    }
}
