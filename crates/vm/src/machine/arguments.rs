//! A library function's arguments, checked as C Lua checks them. They are counted from 1.

use moonpen_compiler::Number;

use super::{Fault, Machine, excerpt};
use crate::heap::{Str, Table, Value};

impl Machine {
    #[inline(always)]
    pub fn argument_count(&self) -> usize {
        self.arguments
    }

    /// The argument, or nil if there is none.
    #[inline(always)]
    pub fn argument(&self, position: usize) -> Value {
        if position <= self.arguments { self.thread.stack[self.base + position - 1] } else { Value::NIL }
    }

    /// The argument, which may be nil but not absent.
    #[inline(always)]
    pub fn any(&mut self, position: usize) -> Result<Value, Fault> {
        if position <= self.arguments {
            Ok(self.argument(position))
        } else {
            Err(self.bad_argument(position, "value expected"))
        }
    }

    #[inline(always)]
    pub fn number(&mut self, position: usize) -> Result<Number, Fault> {
        self.coerce_to_number(self.argument(position)).ok_or_else(|| self.wrong_type(position, "number"))
    }

    #[inline(always)]
    pub fn float(&mut self, position: usize) -> Result<f64, Fault> {
        self.number(position).map(Number::to_float)
    }

    #[inline(always)]
    pub fn integer(&mut self, position: usize) -> Result<i64, Fault> {
        self.argument(position).as_integer().map_or_else(|| self.coerced_integer(position), Ok)
    }

    #[cold]
    fn coerced_integer(&mut self, position: usize) -> Result<i64, Fault> {
        let number = self.number(position)?;
        number.to_integer().ok_or_else(|| self.bad_argument(position, "number has no integer representation"))
    }

    #[inline(always)]
    pub fn integer_or(&mut self, position: usize, default: i64) -> Result<i64, Fault> {
        if self.argument(position).is_nil() { Ok(default) } else { self.integer(position) }
    }

    /// A number is replaced by its text, so asking again costs nothing.
    #[inline(always)]
    pub fn string(&mut self, position: usize) -> Result<Str, Fault> {
        self.argument(position).as_string().map_or_else(|| self.coerced_string(position), Ok)
    }

    #[cold]
    fn coerced_string(&mut self, position: usize) -> Result<Str, Fault> {
        let string = self
            .coerce_to_string(self.argument(position))
            .ok_or_else(|| self.wrong_type(position, "string"))?;
        self.set_slot(position, string);
        Ok(string)
    }

    #[inline(always)]
    pub fn optional_string(&mut self, position: usize) -> Result<Option<Str>, Fault> {
        if self.argument(position).is_nil() { Ok(None) } else { self.string(position).map(Some) }
    }

    #[inline(always)]
    pub fn table(&mut self, position: usize) -> Result<Table, Fault> {
        self.argument(position).as_table().ok_or_else(|| self.wrong_type(position, "table"))
    }

    #[inline(always)]
    pub fn function(&mut self, position: usize) -> Result<Value, Fault> {
        Some(self.argument(position))
            .filter(|value| value.is_function())
            .ok_or_else(|| self.wrong_type(position, "function"))
    }

    /// One of a fixed set of words.
    pub fn option(
        &mut self,
        position: usize,
        default: Option<&'static str>,
        options: &[&'static str],
    ) -> Result<&'static str, Fault> {
        if let Some(default) = default.filter(|_| self.argument(position).is_nil()) {
            return Ok(default);
        }
        let word = self.string(position)?.bytes(&self.heap);
        match options.iter().find(|option| option.as_bytes() == word) {
            Some(option) => Ok(option),
            None => Err(self.bad_argument(position, [b"invalid option '", excerpt(word), b"'"].concat())),
        }
    }

    /// Raises "bad argument #n to 'f' (… expected, got …)".
    #[cold]
    pub fn wrong_type(&mut self, position: usize, expected: &str) -> Fault {
        let got = if position <= self.arguments {
            self.type_name(self.argument(position))
        } else {
            b"no value".into()
        };
        self.bad_argument(position, [expected.as_bytes(), b" expected, got ", &got].concat())
    }

    /// Raises "bad argument #n to 'f' (…)".
    #[cold]
    pub fn bad_argument(&mut self, position: usize, reason: impl AsRef<[u8]>) -> Fault {
        self.argument_error(position, reason.as_ref())
    }

    fn argument_error(&mut self, position: usize, reason: &[u8]) -> Fault {
        let level = self.level(None, 0).expect("a library function is running");
        let position =
            position - usize::from(level.called_as.as_ref().is_some_and(|(kind, _)| *kind == "method"));
        let name = level
            .called_as
            .map_or_else(|| level.callee.global_name().unwrap_or("?").into(), |(_, name)| name);
        let message = match position {
            0 => [b"calling '", &name[..], b"' on bad self (", reason, b")"].concat(),
            _ => [format!("bad argument #{position} to '").as_bytes(), &name, b"' (", reason, b")"].concat(),
        };
        self.error(message)
    }
}
