//! Compiles Lua 5.4 source to an immutable [`Program`] that many sandboxes and threads can share.

#![forbid(unsafe_code)]

mod instruction;
mod number;
mod program;

pub use instruction::{Instruction, Literal, MAX_COST, MAX_RECORD_FIELDS, OPEN, Op, SHORT_STRING, opcode};
pub use number::{Number, Operator};
pub use program::{Capture, CaptureSource, Function, NameKind, OperandName, Program, RecordField};
