//! Conversions between strings, numbers and other values.

use std::io::Write;
use std::ops::Range;

use moonpen_compiler::{MAX_NUMERAL, Number, parse_number};

use super::intrinsics::Intrinsic;
use super::{Fault, Machine, Outcome, excerpt};
use crate::heap::{SMALL, Str, Tag, Value, known};

impl Machine {
    /// A number, or the number that a string spells.
    #[inline]
    pub fn coerce_to_number(&mut self, value: Value) -> Option<Number> {
        value.as_number().or_else(|| self.parse(value.as_string()?))
    }

    fn parse(&mut self, string: Str) -> Option<Number> {
        self.charge(4 + string.len(&self.heap).min(MAX_NUMERAL));
        parse_number(string.bytes(&self.heap))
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
    pub fn display(&mut self, value: Value) -> Result<Str, Fault> {
        let handler = self.metamethod(value, known!("__tostring"));
        if self.answer.is_some() || !handler.is_nil() {
            let result = self.call(handler, &[value])?;
            return self
                .coerce_to_string(result)
                .ok_or_else(|| self.error("'__tostring' must return a string"));
        }
        Ok(match value.tag() {
            Tag::NIL => known!("nil"),
            Tag::FALSE => known!("false"),
            Tag::TRUE => known!("true"),
            _ => self.coerce_to_string(value).unwrap_or_else(|| self.label(value)),
        })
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
