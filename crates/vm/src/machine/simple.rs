//! The values that pass between the host and the heap in one short step.

use std::iter::once_with;

use super::Machine;
use crate::data::{self, Handle, Referent};
use crate::heap::{Space, Tag, Value};

/// The longest string that does.
const SHORT: usize = 1024;

/// So many values are moved without a task.
pub const FEW: usize = 16;

/// Whether it is nil, a boolean, a number or a string that is not long.
#[inline(always)]
pub fn is_simple(value: &data::Value) -> bool {
    value.is_scalar() || value.as_bytes().is_some_and(|bytes| bytes.len() <= SHORT)
}

/// The bytes that the [`plain`] copy of a value owns, if it has one.
#[inline(always)]
pub fn plain_bytes(space: &Space, value: Value) -> Option<usize> {
    match value.tag() {
        Tag::INTEGER | Tag::FLOAT | Tag::NIL | Tag::FALSE | Tag::TRUE => Some(0),
        _ => Some(value.as_string()?.len(space)).filter(|&len| len <= SHORT),
    }
}

/// The fuel for making a [`plain`] copy.
#[inline(always)]
pub fn copying_cost(copy: &data::Value) -> usize {
    copy.as_bytes().map_or(1, |bytes| 12 + bytes.len() / 8)
}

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
    /// Adds the copies of the values from `position` on to `copies` while they are few and [`plain`], and gives the
    /// position of the first one that is left.
    #[inline(always)]
    pub fn copy_few(&mut self, position: usize, copies: &mut Vec<data::Value>) -> Option<usize> {
        let (values, mut done, mut fuel) = (self.slots_from(position), 0, 0);
        for &value in &values[..values.len().min(FEW)] {
            // Each kind is made in its place, since copying what was just written in parts stalls the processor.
            match value.tag() {
                Tag::INTEGER => copies.extend(once_with(|| data::Value::Integer(value.bits() as i64))),
                Tag::FLOAT => copies.extend(once_with(|| data::Value::Float(f64::from_bits(value.bits())))),
                _ => {
                    let Some(copy) = plain(&self.heap, value) else { break };
                    fuel += copying_cost(&copy) - 1;
                    copies.push(copy);
                }
            }
            done += 1;
        }
        let left = (done < values.len()).then_some(position + done);
        self.charge(fuel + done);
        left
    }

    /// What a host's value is in the heap, if that takes little work and none that can suspend.
    #[inline(always)]
    pub fn simple(&mut self, value: &data::Value) -> Option<Value> {
        self.charge(1);
        if let data::Value::Integer(integer) = value {
            return Some((*integer).into());
        }
        match value {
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
