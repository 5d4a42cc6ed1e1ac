//! Compiles Lua 5.4 source to an immutable [`Program`] that many sandboxes and threads can share.

#![forbid(unsafe_code)]

mod arena;
mod chunk_label;
mod compile;
mod error;
mod fold;
mod generator;
mod instruction;
mod lexer;
mod listing;
mod number;
mod numeral;
mod parser;
mod program;
mod strings;
mod survey;
mod tree;
mod watch;

pub use chunk_label::chunk_label;
pub use compile::{compile, compile_watched};
pub use error::{CompileError, SyntaxError};
pub use instruction::{
    Cost, Instruction, Literal, MAX_COST, MAX_RECORD_FIELDS, OPEN, Op, SHORT_STRING, opcode,
};
pub use lexer::is_name;
pub use number::{Number, Operator, whole_modulo};
pub use numeral::{MAX_NUMERAL, is_blank, parse_number};
pub use program::{Capture, CaptureSource, Function, NameKind, OperandName, Program, RecordField};
pub use survey::{Argument, Mention, Role, survey};
