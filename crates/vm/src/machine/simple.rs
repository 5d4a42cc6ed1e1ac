//! The values that pass between the host and the heap in one short step.

use super::Machine;
use crate::data::{self, Handle, Referent};
use crate::heap::{Space, Tag, Value};

/// The longest string that does.
const SHORT: usize = 1024;

/// The host's copy of nil, a boolean, a number or a string that is not long.
#[inline(always)]
pub fn plain(space: &Space, value: Value) -> Option<data::Value> {
    Some(match value.tag() {
        Tag::INTEGER => data::Value::Integer(value.bits() as i64),
        Tag::FLOAT => data::Value::Float(f64::from_bits(value.bits())),
        Tag::NIL => data::Value::Nil,
        Tag::FALSE | Tag::TRUE => data::Value::Boolean(value.is_true()),
        _ => Some(value.as_string()?.bytes(space)).filter(|bytes| bytes.len() <= SHORT)?.into(),
    })
}

impl Machine {
    /// What a host's value is in the heap, if that takes little work and none that can suspend.
    #[inline(always)]
    pub fn simple(&mut self, value: &data::Value) -> Option<Value> {
        self.charge(1);
        match value {
            data::Value::Integer(integer) => Some((*integer).into()),
            data::Value::Float(float) => Some((*float).into()),
            data::Value::Nil => Some(Value::NIL),
            data::Value::Boolean(truth) => Some((*truth).into()),
            data::Value::String(bytes) if bytes.len() <= SHORT => {
                self.charge(6 + bytes.len() / 16);
                Some(self.heap.string(bytes).into())
            }
            data::Value::Handle(handle) => self.referent(handle),
            data::Value::Host(value) => self.proxy_of(value.id()),
            _ => None,
        }
    }

    /// What a handle refers to, if it is good in this sandbox.
    #[inline]
    pub fn referent(&mut self, handle: &Handle) -> Option<Value> {
        match &handle.0 {
            Referent::Held(token) => self.held_by(token),
            Referent::Function(number) => Some(Value::native(*number)),
            Referent::Table(name) => self.starting_table(name).map(Value::from),
        }
    }
}
