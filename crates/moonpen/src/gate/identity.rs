//! When two values are one and the same to a script.

use std::hash::{Hash, Hasher};

use moonpen_compiler::Number;
use moonpen_vm::{Field, Value};

/// What a value is as a key. Nil, NaN and copies of tables have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Identity<'a> {
    Boolean(bool),
    Integer(i64),
    Float(u64),
    String(&'a [u8]),
    Null,
    /// The address of something that the value keeps alive, or else the number of a library function.
    Reference(u64),
    StartingTable(&'a str),
}

impl Identity<'_> {
    #[inline(always)]
    pub fn of(value: &Value) -> Option<Identity<'_>> {
        Some(match value {
            Value::Boolean(truth) => Identity::Boolean(*truth),
            Value::Integer(integer) => Identity::Integer(*integer),
            Value::Float(float) if !float.is_nan() => {
                Number::Float(*float).to_integer().map_or(Identity::Float(float.to_bits()), Identity::Integer)
            }
            Value::String(bytes) => Identity::String(bytes),
            Value::Null => Identity::Null,
            Value::Host(value) => Identity::Reference(value.id()),
            Value::Handle(handle) => match handle.starting_name() {
                Some(name) => Identity::StartingTable(name),
                None => Identity::Reference(handle.key().map_or(handle.id(), |key| key as u64)),
            },
            _ => return None,
        })
    }
}

/// One write, since values of different kinds seldom have the same bits.
impl Hash for Identity<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match *self {
            Identity::Integer(integer) => hasher.write_i64(integer),
            Identity::Float(bits) | Identity::Reference(bits) => hasher.write_u64(bits),
            Identity::String(bytes) => hasher.write(bytes),
            Identity::StartingTable(name) => hasher.write(name.as_bytes()),
            Identity::Boolean(truth) => hasher.write_u8(truth.into()),
            Identity::Null => {}
        }
    }
}

impl<'a> From<Field<'a>> for Identity<'a> {
    #[inline]
    fn from(field: Field<'a>) -> Identity<'a> {
        match field {
            Field::Index(index) => Identity::Integer(index),
            Field::Name(name) => Identity::String(name),
        }
    }
}
