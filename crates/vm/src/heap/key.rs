//! Table keys.

use super::hash;
use super::space::{Space, read32};
use super::string::{FILTER_BIT, HASH, INTERNED, STANDING, Str, TWIN};
use super::value::{Tag, Value};

/// A value in the one form in which tables store it, so that equal keys have equal tags and bits: whole floats
/// are integers and long strings are interned.
#[derive(Clone, Copy, Debug)]
pub struct Key(pub(super) Value);

/// Why a value is not a [`Key`].
#[derive(Clone, Copy, Debug)]
pub enum NotAKey {
    Nil,
    Nan,
    /// It will be once this long string has been through an [`Interning`](super::Interning).
    Uninterned(Str),
}

impl Key {
    #[inline(always)]
    pub fn new(space: &Space, value: Value) -> Result<Key, NotAKey> {
        match Key::at_sight(value) {
            Some(key) => Ok(key),
            None => Key::normalised(space, value),
        }
    }

    /// The value as a key, if its type alone shows that it is one.
    #[inline(always)]
    pub fn at_sight(value: Value) -> Option<Key> {
        const OTHERS: u32 = 1 << Tag::NIL.0 | 1 << Tag::FLOAT.0 | 1 << Tag::LONG.0;
        (OTHERS.wrapping_shr(value.tag().0.into()) & 1 == 0).then_some(Key(value))
    }

    fn normalised(space: &Space, value: Value) -> Result<Key, NotAKey> {
        if let Some(string) = value.as_string() {
            let header = string.header(space);
            return match header[STANDING] {
                INTERNED => Ok(Key(value)),
                TWIN => Ok(Key(Value::object(Tag::LONG, read32(header, HASH)))),
                _ => Err(NotAKey::Uninterned(string)),
            };
        }
        match value.as_number() {
            None => Err(NotAKey::Nil),
            Some(number) if number.to_float().is_nan() => Err(NotAKey::Nan),
            Some(number) => Ok(Key(number.to_integer().map_or(value, Value::from))),
        }
    }

    /// The key for a string that is known to be short.
    #[inline(always)]
    pub fn field(name: Str) -> Key {
        debug_assert_eq!(name.tag, Tag::SHORT);
        Key(Str::short(name.offset).into())
    }

    #[inline(always)]
    pub(super) fn hash(self, space: &Space) -> u32 {
        match self.0.as_string() {
            Some(string) => read32(string.header(space), HASH),
            None if self.0.is_object() => hash::of_word(self.0.identity(space).map_or(0, u64::from)),
            None => hash::of_word(self.0.bits()),
        }
    }

    /// The bits that the key sets in a table's filter: one for a short string, and otherwise none.
    #[inline(always)]
    pub(super) fn filter(self, space: &Space) -> u64 {
        if self.0.tag() == Tag::SHORT {
            1 << (Str::short(self.0.offset()).header(space)[FILTER_BIT] & 63)
        } else {
            0
        }
    }
}

impl From<Key> for Value {
    #[inline(always)]
    fn from(key: Key) -> Value {
        key.0
    }
}

impl From<i64> for Key {
    #[inline(always)]
    fn from(index: i64) -> Key {
        Key(index.into())
    }
}
