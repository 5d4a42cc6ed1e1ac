//! Strings that the engine itself needs. They come first in every heap, in this order, and the collector moves
//! them first, so their handles are constants.

use super::Heap;
use super::space::FIRST_OBJECT;
use super::string::{FILTER_BIT, Str};
use super::value::Type;

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "__index", "__newindex", "__eq", "__len", "__gc", "__mode",
    "__call", "__close", "__concat", "__lt", "__le", "__name", "__metatable", "__pairs", "__tostring",
    "__add", "__sub", "__mul", "__div", "__mod", "__idiv", "__pow", "__unm",
    "__band", "__bor", "__bxor", "__shl", "__shr", "__bnot",
    "nil", "boolean", "number", "string", "table", "userdata", "function", "thread",
    "true", "false", "integer", "float", "n", "FILE*", "",
    "suspended", "running", "normal", "dead",
];

/// The first names have a filter bit each to themselves, so one test proves that a metatable lacks them.
const EXCLUSIVE: usize = 6;

/// The handle of one of the engine's own strings. A name that is not one of them does not compile.
macro_rules! known {
    ($name:literal) => {
        const { $crate::heap::Str::known($name) }
    };
}
pub(crate) use known;

/// Finds `name` in a list while compiling.
pub const fn same_name(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut at = 0;
    while at < a.len() && at < b.len() && a[at] == b[at] {
        at += 1;
    }
    at == a.len() && at == b.len()
}

impl Str {
    /// Use it through [`known`].
    pub const fn known(name: &str) -> Str {
        let (mut index, mut offset) = (0, FIRST_OBJECT);
        while !same_name(NAMES[index], name) {
            offset += Str::footprint(NAMES[index].len());
            index += 1;
        }
        Str::short(offset as u32)
    }
}

impl Type {
    /// The type's name as a Lua string.
    #[inline]
    pub fn string(self) -> Str {
        match self {
            Type::Nil => known!("nil"),
            Type::Boolean => known!("boolean"),
            Type::Number => known!("number"),
            Type::String => known!("string"),
            Type::Table => known!("table"),
            Type::Userdata => known!("userdata"),
            Type::Function => known!("function"),
            Type::Thread => known!("thread"),
        }
    }
}

/// A metamethod whose absence the key filter proves.
#[derive(Clone, Copy)]
pub enum Event {
    Index,
    NewIndex,
    Eq,
    Len,
    Gc,
    Mode,
}

#[inline(always)]
pub(super) fn shared_filter_bit(hash: u32) -> u8 {
    (EXCLUSIVE as u64 + ((u64::from(hash) * (64 - EXCLUSIVE as u64)) >> 32)) as u8
}

/// The offset of each name.
pub(super) fn offsets() -> impl Iterator<Item = u32> {
    NAMES.iter().scan(FIRST_OBJECT, |next, name| {
        Some(std::mem::replace(next, *next + Str::footprint(name.len())) as u32)
    })
}

pub(super) fn install(heap: &mut Heap) {
    for (index, name) in NAMES.iter().enumerate() {
        let string = heap.string(name.as_bytes());
        if index < EXCLUSIVE {
            heap.space[string.offset as usize + FILTER_BIT] = index as u8;
        }
    }
}
