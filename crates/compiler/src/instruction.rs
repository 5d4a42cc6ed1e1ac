//! The instruction set: the contract between the compiler and the interpreter.
//!
//! Notation: `R[n]` is a register of the running function, `U[n]` a value that its closure captured, `S[n]` one
//! of the program's strings, and `K` the constant whose [`Literal`] kind is `c` and whose bits are `x` and `y`.
//!
//! What the compiler guarantees:
//!
//! - **Captures are by value.** A local that is both captured and assigned after its declaration lives in a
//!   cell, and its register and every capture hold that cell. So no closure points into a stack.
//! - **A destination is written last.** An instruction may name one register as operand and as destination.
//! - **Jumps** are `x` instructions (an `i32`) from the next one. Only `Loop`, `ForLoop`, `IterNext` and
//!   `IterLoop` go backwards.
//! - **Fuel.** Calls, returns, backward jumps and `Charge` carry a [`Cost`] in `y`, which covers every path from
//!   the previous such instruction, itself included. `Charge` is placed so that no path is longer than [`MAX_COST`].
//! - **Open lists.** A count of [`OPEN`] means "up to the top of the stack". Only `Close` and `Charge` come
//!   between an instruction that leaves such a list and the one that takes it.
//! - **Field names** are at most [`SHORT_STRING`] bytes. Longer ones go through a register.

/// The count of arguments, results or items that stands for "all up to the top of the stack".
pub const OPEN: u8 = u8::MAX;

/// The longest string, in bytes, that an instruction can use as a field name or compare with.
pub const SHORT_STRING: usize = 40;

/// The most instructions that run between two charges.
pub const MAX_COST: u16 = 128;

/// The most fields of a [`Op::NewRecord`].
pub const MAX_RECORD_FIELDS: usize = 16;

/// The kind of a constant that fits in an instruction. Its bits are zero unless it is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Literal {
    /// `nil`
    Nil = 0,
    /// `false`
    False = 1,
    /// `true`
    True = 2,
    /// The bits are an `i64`.
    Integer = 3,
    /// The bits are an `f64`.
    Float = 4,
}

/// One instruction. [`Op`] says what each field means; unused ones are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each operation gives the fields its own meaning")]
pub struct Instruction {
    pub op: Op,
    pub a: u8,
    pub b: u8,
    pub c: u8,
    pub x: u32,
    pub y: u32,
}

/// What the paths to a charging instruction take at most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Instructions.
    pub steps: u16,
    /// Those of them that [follow a reference](Op::reads), and may have to wait for memory.
    pub reads: u16,
}

impl Cost {
    /// What covers both paths.
    pub fn max(self, other: Cost) -> Cost {
        Cost { steps: self.steps.max(other.steps), reads: self.reads.max(other.reads) }
    }

    pub(crate) fn word(self) -> u32 {
        u32::from(self.steps) | u32::from(self.reads) << 16
    }
}

impl Op {
    /// Whether it pays for the path to it.
    #[inline]
    pub fn charges(self) -> bool {
        use Op::*;
        matches!(
            self,
            Loop | Charge | ForLoop | IterNext | Call | CallUp | TailCall | Return0 | Return1 | Return
        )
    }

    /// Whether it needs something from an object that may lie anywhere in the heap. Stores are not among these, since
    /// nothing waits for them.
    #[inline]
    pub fn reads(self) -> bool {
        use Op::*;
        matches!(self, GetCell | GetUpCell | GetIndex | GetUpIndex | GetItem | GetField | GetUpField | Method)
            || matches!(self, Length | Concat | IterNext | Call | CallUp | TailCall)
    }
}

impl Instruction {
    /// The cost that it carries, if it [charges](Op::charges).
    #[inline]
    pub fn cost(self) -> Cost {
        Cost { steps: self.y as u16, reads: (self.y >> 16) as u16 }
    }

    /// The bits of `K`: `x` is the low half and `y` the high one.
    pub fn constant_bits(self) -> u64 {
        u64::from(self.x) | u64::from(self.y) << 32
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])+ $name:ident,)+) => {
        /// What an instruction does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])+ $name,)+ }

        impl Op {
            /// Every operation, at the index of its number.
            pub const ALL: &[Op] = &[$(Op::$name,)+];
        }

        /// The number of each [`Op`], for matching on a byte.
        #[expect(non_upper_case_globals, reason = "they mirror the variants")]
        pub mod opcode {
            $($(#[$doc])+ pub const $name: u8 = super::Op::$name as u8;)+
        }
    };
}

operations! {
    /// `R[a] = R[b]`
    Move,
    /// `R[a] = K`
    Load,
    /// `R[a] = S[y]`, of any length.
    LoadString,
    /// Sets the `b` registers from `R[a]` on to nil.
    LoadNil,

    /// `R[a] = U[b]`
    GetUp,
    /// `R[a] =` a new cell that holds `R[b]`.
    NewCell,
    /// `R[a] =` the content of the cell `R[b]`.
    GetCell,
    /// The content of the cell `R[a]` `= R[b]`.
    SetCell,
    /// `R[a] =` the content of the cell `U[b]`.
    GetUpCell,
    /// The content of the cell `U[a]` `= R[b]`.
    SetUpCell,
    /// `R[a] =` a closure of the program's function `x`, with that function's captures.
    Closure,

    /// `R[a] = R[b][R[c]]`
    GetIndex,
    /// `R[a] = U[b][R[c]]`
    GetUpIndex,
    /// `R[a] = R[b][y]`, where `y` is an `i32`.
    GetItem,
    /// `R[a] = R[b][S[y]]`
    GetField,
    /// `R[a] = U[b][S[y]]`
    GetUpField,
    /// `R[a + 1] = R[b]; R[a] = R[b][S[y]]`
    Method,
    /// `R[a][R[b]] = R[c]`
    SetIndex,
    /// `U[a][R[b]] = R[c]`
    SetUpIndex,
    /// `R[a][R[b]] = K`
    SetIndexK,
    /// `R[a][y] = R[b]`, where `y` is an `i32`.
    SetItem,
    /// `R[a][S[y]] = R[b]`
    SetField,
    /// `U[a][S[y]] = R[b]`
    SetUpField,
    /// `R[a][S[y]] =` nil, a boolean or an integer: `b` is the `Literal` kind and the high half of `x` an `i16`.
    SetFieldK,

    /// `R[a] =` a table with room for `x` items and `y` other entries.
    NewTable,
    /// `R[a] =` a copy of the program's record `y`, with room for `x` items. It serves constructors whose keys
    /// are all distinct field names.
    NewRecord,
    /// Field number `x` (from 0) of the record under construction in `R[a]` `= R[b]`.
    InitField,
    /// `R[a][y + n] = R[b + n - 1]` for `n` in `1..=c`, on a table under construction. `c` may be `OPEN`.
    SetList,

    /// `R[a] = R[b] + R[c]`
    Add,
    /// `R[a] = R[b] - R[c]`
    Sub,
    /// `R[a] = R[b] * R[c]`
    Mul,
    /// `R[a] = R[b] / R[c]`
    Div,
    /// `R[a] = R[b] % R[c]`
    Mod,
    /// `R[a] = R[b] // R[c]`
    FloorDiv,
    /// `R[a] = R[b] ^ R[c]`
    Pow,
    /// `R[a] = R[b] & R[c]`
    And,
    /// `R[a] = R[b] | R[c]`
    Or,
    /// `R[a] = R[b] ~ R[c]`
    Xor,
    /// `R[a] = R[b] << R[c]`
    Shl,
    /// `R[a] = R[b] >> R[c]`
    Shr,
    /// `R[a] = R[b] + K`. Here and below, `K` is a number.
    AddK,
    /// `R[a] = R[b] - K`
    SubK,
    /// `R[a] = R[b] * K`
    MulK,
    /// `R[a] = R[b] / K`
    DivK,
    /// `R[a] = R[b] % K`
    ModK,
    /// `R[a] = R[b] // K`
    FloorDivK,
    /// `R[a] = R[b] ^ K`
    PowK,
    /// `R[a] = R[b] & K`
    AndK,
    /// `R[a] = R[b] | K`
    OrK,
    /// `R[a] = R[b] ~ K`
    XorK,
    /// `R[a] = R[b] << K`
    ShlK,
    /// `R[a] = R[b] >> K`
    ShrK,
    /// `R[a] = K + R[b]`
    KAdd,
    /// `R[a] = K - R[b]`
    KSub,
    /// `R[a] = K * R[b]`
    KMul,
    /// `R[a] = K / R[b]`
    KDiv,
    /// `R[a] = -R[b]`
    Negate,
    /// `R[a] = ~R[b]`
    Complement,
    /// `R[a] = not R[b]`
    Not,
    /// `R[a] = #R[b]`
    Length,
    /// `R[a] = R[b] .. R[b + 1] .. …`, `c` operands in all. They are temporaries, and may be overwritten.
    Concat,

    /// Jumps forwards.
    Jump,
    /// Jumps if the truth of `R[a]` is `c` (0 or 1).
    JumpIf,
    /// If the truth of `R[b]` is `c`, sets `R[a] = R[b]` and jumps.
    MoveJumpIf,
    /// Jumps if `(R[a] ==` the nil or boolean of `Literal` kind `b)` is `c`.
    JumpIfIs,
    /// Jumps if `(R[a] == R[b])` is `c`.
    JumpIfEq,
    /// Jumps if `(R[a] == y)` is `c`, where `y` is an `i32`.
    JumpIfEqI,
    /// Jumps if `(R[a] == S[y])` is `c`. The string is short.
    JumpIfEqString,
    /// Jumps if `(R[a] < R[b])` is `c`.
    JumpIfLt,
    /// Jumps if `(R[a] <= R[b])` is `c`.
    JumpIfLe,
    /// Jumps if `(R[a] < y)` is `c`. Here and below, `y` is an `i32`, and `b` is the `Literal` kind that it
    /// was written as, which a metamethod can tell.
    JumpIfLtI,
    /// Jumps if `(R[a] <= y)` is `c`.
    JumpIfLeI,
    /// Jumps if `(y < R[a])` is `c`.
    JumpIfGtI,
    /// Jumps if `(y <= R[a])` is `c`.
    JumpIfGeI,

    /// Charges `y` and jumps backwards.
    Loop,
    /// Charges `y`.
    Charge,
    /// Starts a numeric `for` with start, limit and step in `R[a]`, `R[a + 1]` and `R[a + 2]`, or jumps past its
    /// `ForLoop` if it makes no pass. `R[a]` is the counter: the body may read it, but not write it.
    ForPrepare,
    /// Charges `y`, and if a pass is left, advances `R[a]` and jumps back to the body.
    ForLoop,
    /// Starts a generic `for` with iterator, state, control and closing value in `R[a]` to `R[a + 3]`, marks the
    /// last as to be closed, and jumps to the loop's `IterNext`.
    IterPrepare,
    /// Charges `y` and puts the iterator's next `c` results in the registers from `R[a + 4]` on. It may use
    /// three of those whatever `c` is. An `IterLoop` follows, whose work it may do itself: `x` leads to the body.
    IterNext,
    /// Unless `R[a + 4]` is nil, copies it to `R[a + 2]` and jumps back to the body. It is charged as part of
    /// its `IterNext`.
    IterLoop,
    /// Marks `R[a]` as to be closed.
    MarkClose,
    /// Closes the marked registers from `R[a]` upwards, last first.
    Close,

    /// Charges `y` and calls the function in the register named by the second byte of `x`, which is `a` or a
    /// local that is never assigned. `R[a]` is given up to the call, and `b` arguments follow it. `c` results go
    /// to the registers from the first byte of `x` on, which is `a` unless `c` is 1. `b` and `c` may be `OPEN`.
    Call,
    /// As `Call`, but the second byte of `x` names a captured value.
    CallUp,
    /// Charges `y` and calls `R[a]` with `b` arguments (maybe `OPEN`) in place of the running function. A
    /// `Return` of an open list at `R[a]` follows, for callees that are not Lua functions.
    TailCall,
    /// Charges `y` and returns nothing.
    Return0,
    /// Charges `y` and returns `R[a]`.
    Return1,
    /// Charges `y` and returns the `b` values (maybe `OPEN`) from `R[a]` on.
    Return,
    /// Puts `c` (maybe `OPEN`) of the extra arguments in the registers from `R[a]` on.
    Vararg,
}
