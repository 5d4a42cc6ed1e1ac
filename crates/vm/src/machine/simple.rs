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

/// Whether it has few parts, all simple, and no keys but names. An empty array is not, as it needs a mark.
pub(super) fn is_flat(table: &data::Table) -> bool {
    let (items, entries) = (table.items(), table.entries());
    let is_name = |key: &data::Value| key.as_bytes().is_some() && is_simple(key);
    items.len() + entries.len() <= FEW
        && (!items.is_empty() || !table.is_array())
        && items.iter().all(is_simple)
        && entries.iter().all(|(key, value)| is_name(key) && is_simple(value))
}

/// The fuel for making a [`plain`] copy.
#[inline(always)]
pub fn copying_cost(copy: &data::Value) -> usize {
    copy.as_bytes().map_or(1, |bytes| string_cost(bytes.len()))
}

#[inline(always)]
fn string_cost(len: usize) -> usize {
    12 + len / 8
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

/// A few values on the stack that all have a plain copy, which is made only when it is asked for.
#[derive(Clone, Copy)]
pub struct Plain<'a> {
    values: &'a [Value],
    space: &'a Space,
}

impl Plain<'_> {
    /// How many there are.
    #[inline(always)]
    pub fn count(self) -> usize {
        self.values.len()
    }

    /// A copy of one, counted from 0, or nil.
    #[inline(always)]
    pub fn get(self, index: usize) -> data::Value {
        // The host mostly goes on to unwrap a number, and then no copy is made at all.
        match self.values.get(index) {
            Some(value) if let Some(integer) = value.as_integer() => data::Value::Integer(integer),
            Some(value) if let Some(float) = value.as_float() => data::Value::Float(float),
            Some(&value) => copy(self.space, value),
            None => data::Value::Nil,
        }
    }
}

fn copy(space: &Space, value: Value) -> data::Value {
    plain(space, value).unwrap_or_default()
}

impl Machine {
    /// The fuel for copying the values from `position` on and the bytes of their strings, if they are few and [`plain`].
    #[inline(always)]
    pub fn measure_plain(&self, position: usize) -> Option<(usize, usize)> {
        let values = self.thread.stack.get(self.base + position - 1..self.thread.top)?;
        if values.len() > FEW {
            return None;
        }
        let (mut fuel, mut bytes) = (values.len(), 0);
        for value in values {
            if !matches!(value.tag(), Tag::INTEGER | Tag::FLOAT | Tag::NIL | Tag::FALSE | Tag::TRUE) {
                let len = Some(value.as_string()?.len(&self.heap)).filter(|&len| len <= SHORT)?;
                (fuel, bytes) = (fuel + string_cost(len) - 1, bytes + len);
            }
        }
        Some((fuel, bytes))
    }

    /// The values from `position` on, which have been [measured](Machine::measure_plain).
    #[inline(always)]
    pub fn plain_from(&self, position: usize) -> Plain<'_> {
        Plain { values: &self.thread.stack[self.base + position - 1..self.thread.top], space: &self.heap }
    }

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

    /// Makes a table that [is flat](is_flat).
    pub(super) fn flat(&mut self, source: &data::Table) -> Value {
        let table = self.heap.table(source.items().len(), source.entries().len());
        let set = |machine: &mut Machine, key: Value, value: &data::Value| {
            let value = machine.simple(value).unwrap_or_default();
            machine.raw_set(table, key, value).expect("a small table grows at once");
            machine.charge(8);
        };
        source.items().iter().zip(1_usize..).for_each(|(item, index)| set(self, index.into(), item));
        for (key, value) in source.entries() {
            let key = self.simple(key).unwrap_or_default();
            set(self, key, value);
        }
        self.charge(8);
        table.into()
    }

    /// What a handle refers to, if it is good in this sandbox.
    #[inline]
    pub fn referent(&mut self, handle: &Handle) -> Option<Value> {
        match &handle.0 {
            Referent::Held(token) => self.held_by(token),
            Referent::Function(number) => Some(Value::native(*number)),
            Referent::Table(name) | Referent::Userdata(name) => self.starting_value(name),
        }
    }
}
