//! A Lua value: a tag and 64 bits.

use moonpen_compiler::{Literal, Number};

use super::closure::{Bound, Cell, Closure, Coroutine};
use super::code::Code;
use super::space::{SERIAL, Space, read32};
use super::string::Str;
use super::table::Table;

/// What a value is. It is a plain byte and not an enum because it is read back from the heap unchecked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub(super) u8);

impl Tag {
    pub const NIL: Tag = Tag(Literal::Nil as u8);
    pub const FALSE: Tag = Tag(Literal::False as u8);
    pub const TRUE: Tag = Tag(Literal::True as u8);
    pub const INTEGER: Tag = Tag(Literal::Integer as u8);
    pub const FLOAT: Tag = Tag(Literal::Float as u8);
    /// A library function, by its number.
    pub const NATIVE: Tag = Tag(5);
    /// How far a `for` loop has come through a table, or the place of a proxy's value. Scripts never see it.
    pub const CURSOR: Tag = Tag(6);
    /// The key of a table entry whose object has been collected.
    pub(super) const DEAD: Tag = Tag(7);
    /// An interned string: two are equal only if they are the same object.
    pub const SHORT: Tag = Tag(8);
    pub const LONG: Tag = Tag(9);
    pub const TABLE: Tag = Tag(10);
    /// A table whose content only the library can see.
    pub const USERDATA: Tag = Tag(11);
    pub const CLOSURE: Tag = Tag(12);
    /// A library function together with values of its own.
    pub const BOUND: Tag = Tag(13);
    pub const COROUTINE: Tag = Tag(14);
    pub const CELL: Tag = Tag(15);
    pub const CODE: Tag = Tag(16);
    /// A userdata that passes for a table: it stands for one outside the sandbox.
    pub const VIEW: Tag = Tag(17);
}

/// Lua's types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Nil,
    Boolean,
    Number,
    String,
    Table,
    Userdata,
    Function,
    Thread,
}

impl Type {
    pub const fn name(self) -> &'static str {
        ["nil", "boolean", "number", "string", "table", "userdata", "function", "thread"][self as usize]
    }
}

/// A Lua value. One that refers to an object is good until the next collection, unless it is on a Lua stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    bits: u64,
    tag: u8,
}

impl Value {
    pub const NIL: Value = Value::new(Tag::NIL, 0);

    #[inline(always)]
    pub(super) const fn new(tag: Tag, bits: u64) -> Value {
        Value { bits, tag: tag.0 }
    }

    #[inline(always)]
    pub(super) const fn object(tag: Tag, offset: u32) -> Value {
        Value::new(tag, offset as u64)
    }

    /// A constant of an instruction: `kind` is the number of a [`Literal`].
    #[inline(always)]
    pub const fn literal(kind: u8, bits: u64) -> Value {
        Value { bits, tag: kind }
    }

    #[inline(always)]
    pub const fn native(id: u32) -> Value {
        Value::new(Tag::NATIVE, id as u64)
    }

    #[inline(always)]
    pub const fn cursor(position: u32) -> Value {
        Value::new(Tag::CURSOR, position as u64)
    }

    #[inline(always)]
    pub const fn tag(self) -> Tag {
        Tag(self.tag)
    }

    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.bits
    }

    #[inline(always)]
    pub(super) const fn offset(self) -> u32 {
        self.bits as u32
    }

    #[inline(always)]
    pub fn is_nil(self) -> bool {
        self.tag() == Tag::NIL
    }

    /// Whether it counts as true in a condition.
    #[inline(always)]
    pub fn is_true(self) -> bool {
        self.tag > Tag::FALSE.0
    }

    #[inline(always)]
    pub fn is_object(self) -> bool {
        self.tag >= Tag::SHORT.0
    }

    #[inline(always)]
    pub fn is_function(self) -> bool {
        matches!(self.tag(), Tag::CLOSURE | Tag::NATIVE | Tag::BOUND)
    }

    /// Whether the two have the same tag and bits. Equal numbers and long strings may not.
    #[inline(always)]
    pub fn is(self, other: Value) -> bool {
        self.tag == other.tag && self.bits == other.bits
    }

    #[inline]
    pub fn type_of(self) -> Type {
        match self.tag() {
            Tag::NIL => Type::Nil,
            Tag::FALSE | Tag::TRUE => Type::Boolean,
            Tag::INTEGER | Tag::FLOAT => Type::Number,
            Tag::SHORT | Tag::LONG => Type::String,
            Tag::TABLE | Tag::VIEW => Type::Table,
            Tag::NATIVE | Tag::CLOSURE | Tag::BOUND => Type::Function,
            Tag::COROUTINE => Type::Thread,
            _ => Type::Userdata,
        }
    }

    #[inline(always)]
    pub fn as_integer(self) -> Option<i64> {
        (self.tag() == Tag::INTEGER).then_some(self.bits as i64)
    }

    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        (self.tag() == Tag::FLOAT).then_some(f64::from_bits(self.bits))
    }

    #[inline(always)]
    pub fn as_number(self) -> Option<Number> {
        self.as_integer().map(Number::Integer).or(self.as_float().map(Number::Float))
    }

    #[inline(always)]
    pub fn as_string(self) -> Option<Str> {
        matches!(self.tag(), Tag::SHORT | Tag::LONG).then_some(Str { offset: self.offset(), tag: self.tag() })
    }

    #[inline(always)]
    pub fn as_table(self) -> Option<Table> {
        (self.tag() == Tag::TABLE).then_some(Table(self.offset()))
    }

    /// The hidden table behind a userdata or a view.
    #[inline(always)]
    pub fn as_userdata(self) -> Option<Table> {
        matches!(self.tag(), Tag::USERDATA | Tag::VIEW).then_some(Table(self.offset()))
    }

    #[inline(always)]
    pub fn as_closure(self) -> Option<Closure> {
        (self.tag() == Tag::CLOSURE).then_some(Closure(self.offset()))
    }

    #[inline(always)]
    pub fn as_bound(self) -> Option<Bound> {
        (self.tag() == Tag::BOUND).then_some(Bound(self.offset()))
    }

    #[inline(always)]
    pub fn as_coroutine(self) -> Option<Coroutine> {
        (self.tag() == Tag::COROUTINE).then_some(Coroutine(self.offset()))
    }

    #[inline(always)]
    pub fn as_code(self) -> Option<Code> {
        (self.tag() == Tag::CODE).then_some(Code(self.offset()))
    }

    /// The number of a library function, if it is one.
    #[inline(always)]
    pub fn native_id(self, space: &Space) -> Option<u32> {
        if self.tag() == Tag::NATIVE { Some(self.offset()) } else { Some(self.as_bound()?.native(space)) }
    }

    /// The table that the compiler knows this value to be.
    #[inline(always)]
    pub fn table(self) -> Table {
        debug_assert_eq!(self.tag(), Tag::TABLE);
        Table(self.offset())
    }

    /// The cell that the compiler knows this value to be.
    #[inline(always)]
    pub fn cell(self) -> Cell {
        debug_assert_eq!(self.tag(), Tag::CELL);
        Cell(self.offset())
    }

    /// Reads the start of the object, only to have it in the cache.
    #[inline(always)]
    pub fn warm(self, space: &Space) {
        if self.is_object() {
            let byte = |ahead| space.get(self.offset() as usize + ahead).copied().unwrap_or_default();
            std::hint::black_box(byte(0) | byte(64));
        }
    }

    /// A number that stands for this string, function, table, userdata or coroutine for as long as it lives. It tells
    /// nothing about addresses, and is the same in every run.
    #[inline(always)]
    pub fn identity(self, space: &Space) -> Option<u32> {
        match self.tag() {
            Tag::NATIVE => Some(self.offset()),
            Tag::TABLE | Tag::USERDATA | Tag::VIEW | Tag::CLOSURE | Tag::BOUND | Tag::COROUTINE => {
                Some(read32(space, self.offset() as usize + SERIAL))
            }
            _ => self.as_string().map(|string| string.identity(space)),
        }
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(truth: bool) -> Value {
        Value::new(if truth { Tag::TRUE } else { Tag::FALSE }, 0)
    }
}

impl From<i64> for Value {
    #[inline(always)]
    fn from(integer: i64) -> Value {
        Value::new(Tag::INTEGER, integer as u64)
    }
}

/// Lengths and positions, none of which come near 2^63.
impl From<usize> for Value {
    #[inline(always)]
    fn from(count: usize) -> Value {
        Value::from(count as i64)
    }
}

impl From<f64> for Value {
    #[inline(always)]
    fn from(float: f64) -> Value {
        Value::new(Tag::FLOAT, float.to_bits())
    }
}

impl From<Number> for Value {
    #[inline(always)]
    fn from(number: Number) -> Value {
        match number {
            Number::Integer(integer) => integer.into(),
            Number::Float(float) => float.into(),
        }
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline(always)]
    fn from(option: Option<T>) -> Value {
        option.map_or(Value::NIL, Into::into)
    }
}
