//! `string.format`.

use moonpen_compiler::Number;

use super::slices::find_zero;
use super::specification::{LONGEST_MODIFIERS, Specification, is_modifier};
use crate::heap::{Str, Type};
use crate::machine::{Fault, Machine, Outcome, Task};

/// How many bytes are read between two checkpoints.
const PIECE: usize = 4096;

pub fn format(vm: &mut Machine) -> Outcome {
    vm.start(Format { at: 0, position: 2, scanned: None })
}

#[derive(Clone)]
struct Format {
    /// How much of the format is done, and the argument that is next.
    at: usize,
    position: usize,
    /// How much of that argument has been read, once `%s` or `%q` has started on it.
    scanned: Option<usize>,
}

impl Task for Format {
    #[inline]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let format = vm.string(1)?;
        loop {
            vm.checkpoint()?;
            let rest = &format.bytes(&vm.heap)[self.at..];
            let (used, is_last) = match rest {
                [] => break,
                [b'%', b'%', ..] => {
                    vm.text.push(b"%");
                    (2, false)
                }
                [b'%', after @ ..] => {
                    let count = after
                        .iter()
                        .take(LONGEST_MODIFIERS + 1)
                        .take_while(|&&byte| is_modifier(byte))
                        .count();
                    let conversion = after.get(count).copied().unwrap_or(0);
                    let specification = Specification::read(&after[..count], conversion);
                    let is_last = after.len() == count + 1;
                    self.convert(vm, format, count, conversion, specification)?;
                    vm.charge(2 + count);
                    (self.position, self.scanned) = (self.position + 1, None);
                    (count + 2, is_last)
                }
                _ => {
                    let plain = rest.iter().take(PIECE).take_while(|&&byte| byte != b'%').count();
                    vm.text.push_part(&vm.heap, format, self.at..self.at + plain);
                    (plain, false)
                }
            };
            self.at += used;
            vm.charge(2 + used / 4);
            if is_last {
                break;
            }
        }
        vm.give_text()
    }
}

impl Format {
    /// Appends the next argument. Which fault is reported first, its or the specification's, follows C Lua.
    #[inline(always)]
    fn convert(
        &mut self,
        vm: &mut Machine,
        format: Str,
        modifiers: usize,
        conversion: u8,
        specification: Option<Specification>,
    ) -> Result<(), Fault> {
        let (at, position) = (self.at, self.position);
        let complain = |vm: &mut Machine, before: &str, after: &str| {
            let text = &format.bytes(&vm.heap)[at..at + 1 + modifiers + usize::from(conversion != 0)];
            vm.error([before.as_bytes(), b" '", text, b"'", after.as_bytes()].concat())
        };
        let valid = |vm: &mut Machine| {
            specification.ok_or_else(|| complain(vm, "invalid conversion specification:", ""))
        };
        if position > vm.argument_count() {
            return Err(vm.bad_argument(position, "no value"));
        }
        if modifiers > LONGEST_MODIFIERS {
            return Err(vm.error("invalid format (too long)"));
        }
        let start = vm.text.tail().len();
        match conversion {
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let integer = vm.integer(position)?;
                valid(vm)?.push_integer(vm.text.tail(), integer);
                vm.charge(4);
            }
            b'a' | b'A' | b'e' | b'E' | b'f' | b'g' | b'G' => {
                if matches!(conversion, b'a' | b'A') {
                    valid(vm)?;
                }
                let float = vm.float(position)?;
                let fuel = valid(vm)?.push_float(vm.text.tail(), float);
                vm.charge(fuel);
            }
            b'c' => {
                let (specification, code) = (valid(vm)?, vm.integer(position)?);
                vm.text.push(&[code as u8]);
                specification.pad(vm.text.tail(), start, None);
            }
            b'p' => {
                let identity = vm.argument(position).identity(&vm.heap);
                valid(vm)?.push_identity(vm.text.tail(), identity);
                vm.charge(16);
            }
            b's' if modifiers == 0 => {
                let value = vm.argument(position);
                let value = if value.as_number().is_some() { value } else { vm.display(value)?.into() };
                vm.push_text(value);
            }
            b's' => {
                let string = self.text_without_zeros(vm)?;
                let (specification, len) = (valid(vm)?, string.len(&vm.heap));
                let (shown, before) = (specification.precision.unwrap_or(len).min(len), vm.text.len());
                vm.text.push_part(&vm.heap, string, 0..shown);
                // A part that the text only notes is wider than any width.
                if vm.text.tail().len() - start == vm.text.len() - before {
                    specification.pad(vm.text.tail(), start, None);
                }
            }
            b'q' if modifiers > 0 => return Err(vm.error("specifier '%q' cannot have modifiers")),
            b'q' => self.push_literal(vm)?,
            _ => return Err(complain(vm, "invalid conversion", " to 'format'")),
        }
        Ok(())
    }

    /// The argument as `tostring` shows it, which then takes its place.
    fn text_without_zeros(&mut self, vm: &mut Machine) -> Result<Str, Fault> {
        if self.scanned.is_none() {
            let string = vm.display(vm.argument(self.position))?;
            vm.set_slot(self.position, string);
        }
        let (string, scanned) = (vm.string(self.position)?, self.scanned.get_or_insert(0));
        if find_zero(vm, string, scanned)? {
            return Err(vm.bad_argument(self.position, "string contains zeros"));
        }
        Ok(string)
    }

    /// Appends the argument as Lua source.
    fn push_literal(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        let value = vm.argument(self.position);
        if let Some(string) = value.as_string() {
            return self.push_quoted(vm, string);
        }
        match value.as_number() {
            // In decimal it would be read as a float.
            Some(Number::Integer(i64::MIN)) => vm.text.push(b"0x8000000000000000"),
            Some(Number::Float(f64::INFINITY)) => vm.text.push(b"1e9999"),
            Some(Number::Float(f64::NEG_INFINITY)) => vm.text.push(b"-1e9999"),
            Some(Number::Float(float)) if float.is_nan() => vm.text.push(b"(0/0)"),
            Some(Number::Float(float)) => {
                vm.meter.charge(Specification::EXACT.push_float(vm.text.tail(), float))
            }
            Some(integer) => vm.meter.charge(vm.text.push_number(integer)),
            None if matches!(value.type_of(), Type::Nil | Type::Boolean) => {
                let word = vm.display(value)?;
                vm.text.push_string(&vm.heap, word);
            }
            None => return Err(vm.bad_argument(self.position, "value has no literal form")),
        }
        Ok(())
    }

    fn push_quoted(&mut self, vm: &mut Machine, string: Str) -> Result<(), Fault> {
        if self.scanned.is_none() {
            vm.text.push(b"\"");
        }
        let scanned = self.scanned.get_or_insert(0);
        loop {
            let (rest, out) = (&string.bytes(&vm.heap)[*scanned..], vm.text.tail());
            let (count, start) = (rest.len().min(PIECE), out.len());
            for (at, &byte) in rest[..count].iter().enumerate() {
                match byte {
                    b'"' | b'\\' | b'\n' => out.extend_from_slice(&[b'\\', byte]),
                    0..32 | 127 => {
                        let digits = [byte / 100, byte / 10 % 10, byte % 10].map(|digit| b'0' + digit);
                        let is_before_digit = rest.get(at + 1).is_some_and(u8::is_ascii_digit);
                        let zeros = if is_before_digit {
                            0
                        } else {
                            usize::from(byte < 100) + usize::from(byte < 10)
                        };
                        out.push(b'\\');
                        out.extend_from_slice(&digits[zeros..]);
                    }
                    _ => out.push(byte),
                }
            }
            *scanned += count;
            vm.meter.charge(out.len() - start);
            if count == rest.len() {
                out.push(b'"');
                return Ok(());
            }
            vm.checkpoint()?;
        }
    }
}
