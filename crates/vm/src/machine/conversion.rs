//! Conversions between strings, numbers and other values.

use std::fmt::NumBuffer;
use std::io::Write;
use std::ops::Range;

use moonpen_compiler::{MAX_NUMERAL, Number, parse_number};

use super::intrinsics::Intrinsic;
use super::{Fault, Machine, Outcome, excerpt};
use crate::heap::{Heap, SMALL, Space, Str, Tag, Value, known};
use crate::meter::Meter;

/// A number, or the number that a string spells.
#[inline(always)]
pub fn number_of(space: &Space, meter: &mut Meter, value: Value) -> Option<Number> {
    value.as_number().or_else(|| parse(space, meter, value.as_string()?))
}

fn parse(space: &Space, meter: &mut Meter, string: Str) -> Option<Number> {
    let text = string.bytes(space);
    meter.charge(4 + text.len().min(MAX_NUMERAL));
    parse_number(text)
}

/// What `tostring` gives for nil, a boolean or an integer, none of which can have a metatable.
#[inline(always)]
pub fn plain_text(heap: &mut Heap, meter: &mut Meter, value: Value) -> Option<Str> {
    match value.tag() {
        Tag::NIL => Some(known!("nil")),
        Tag::FALSE => Some(known!("false")),
        Tag::TRUE => Some(known!("true")),
        _ => value.as_integer().map(|integer| {
            meter.charge(6);
            heap.string(integer.format_into(&mut NumBuffer::new()).as_bytes())
        }),
    }
}

impl Machine {
    /// A number, or the number that a string spells.
    #[inline]
    pub fn coerce_to_number(&mut self, value: Value) -> Option<Number> {
        number_of(&self.heap, &mut self.meter, value)
    }

    /// A string, or a number's text.
    #[inline]
    pub fn coerce_to_string(&mut self, value: Value) -> Option<Str> {
        value.as_string().or_else(|| Some(self.number_to_string(value.as_number()?)))
    }

    /// Borrows the end of the text, and leaves it as it was.
    fn with_tail(&mut self, write: impl FnOnce(&mut Machine)) -> Str {
        let start = self.text.tail().len();
        write(self);
        let string = self.heap.string(&self.text.tail()[start..]);
        self.text.tail().truncate(start);
        self.charge(4);
        string
    }

    fn number_to_string(&mut self, number: Number) -> Str {
        self.with_tail(|vm| vm.meter.charge(vm.text.push_number(number)))
    }

    /// What `tostring` gives. It may call Lua.
    #[inline]
    pub fn display(&mut self, value: Value) -> Result<Str, Fault> {
        if let Some(result) = self.take_answer() {
            return self
                .coerce_to_string(result)
                .ok_or_else(|| self.error("'__tostring' must return a string"));
        }
        let handler = self.metamethod(value, known!("__tostring"));
        if !handler.is_nil() {
            return Err(self.call_for_answer(handler, &[value]));
        }
        Ok(value.as_string().unwrap_or_else(|| self.default_text(value)))
    }

    fn default_text(&mut self, value: Value) -> Str {
        plain_text(&mut self.heap, &mut self.meter, value)
            .or_else(|| self.coerce_to_string(value))
            .unwrap_or_else(|| self.label(value))
    }

    fn label(&mut self, value: Value) -> Str {
        let (name, identity) = (self.type_name(value), value.identity(&self.heap).unwrap_or_default());
        self.charge(16 + name.len() / 16);
        self.with_tail(|vm| {
            vm.text.push(&name);
            write!(vm.text.tail(), ": {identity:#010x}").expect("a vector takes all bytes");
        })
    }

    /// The name of a value's type, or its metatable's `__name`.
    pub fn type_name(&self, value: Value) -> Vec<u8> {
        match self.metamethod(value, known!("__name")).as_string().filter(|_| value.as_string().is_none()) {
            Some(name) => excerpt(name.bytes(&self.heap)).to_vec(),
            None => value.type_of().name().into(),
        }
    }

    /// Part of a string, of any size. A large one suspends the function, as a call of Lua would.
    #[inline]
    pub fn substring(&mut self, string: Str, part: Range<usize>) -> Result<Value, Fault> {
        if part.len() > SMALL {
            return self.call(Intrinsic::Substring, &[string.into(), part.start.into(), part.end.into()]);
        }
        self.charge(2 + part.len() / 16);
        Ok(self.heap.substring(string, part).into())
    }
}

pub(super) fn large_substring(vm: &mut Machine) -> Outcome {
    let (string, start, end) = (vm.string(1)?, vm.integer(2)?, vm.integer(3)?);
    vm.text.push_part(&vm.heap, string, start as usize..end as usize);
    vm.give_text()
}
