//! `pack`, `packsize` and `unpack`.

use super::LONGEST;
use super::layout::{Field, Kind, Layout, WIDEST};
use super::slices::{find_zero, offset_of, reserve_results};
use crate::heap::{Str, Value};
use crate::machine::{Fault, Machine, Outcome, Task};

/// How many zeros are written between two checkpoints.
const PIECE: usize = 4096;

/// What any NaN is packed as, since the bits that an operation gives it depend on the processor.
const SINGLE_NAN: u32 = 0x7fc0_0000;
const DOUBLE_NAN: u64 = 0x7ff8_0000_0000_0000;

pub fn packsize(vm: &mut Machine) -> Outcome {
    vm.start(Measure { layout: Layout::START, total: 0 })
}

#[derive(Clone)]
struct Measure {
    layout: Layout,
    total: usize,
}

impl Task for Measure {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let format = vm.string(1)?;
        while let Some(field) = self.layout.next(vm, format, self.total)? {
            if matches!(field.kind, Kind::Counted | Kind::Terminated) {
                return Err(vm.bad_argument(1, "variable-length format"));
            }
            self.total += field.padding + field.size;
            if self.total > LONGEST {
                return Err(vm.bad_argument(1, "format result too large"));
            }
        }
        vm.give(self.total)
    }
}

pub fn pack(vm: &mut Machine) -> Outcome {
    vm.start(Pack { layout: Layout::START, position: 1, scanned: None, zeros: 0 })
}

#[derive(Clone)]
struct Pack {
    layout: Layout,
    /// The last argument that was taken.
    position: usize,
    /// How much of it is known to have no zero byte, while it is checked for `z`.
    scanned: Option<usize>,
    /// The zeros that the last field still needs.
    zeros: usize,
}

impl Task for Pack {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let format = vm.string(1)?;
        loop {
            if let Some(scanned) = &mut self.scanned {
                let string = vm.string(self.position)?;
                if find_zero(vm, string, scanned)? {
                    return Err(vm.bad_argument(self.position, "string contains zeros"));
                }
                self.scanned = None;
            }
            while self.zeros > 0 {
                vm.checkpoint()?;
                let count = self.zeros.min(PIECE);
                vm.text.push(&[0; PIECE][..count]);
                vm.charge_bytes(count);
                self.zeros -= count;
            }
            match self.layout.next(vm, format, vm.text.len())? {
                Some(field) => self.write(vm, field)?,
                None => return vm.give_text(),
            }
        }
    }
}

impl Pack {
    #[inline(always)]
    fn write(&mut self, vm: &mut Machine, Field { kind, size, padding }: Field) -> Result<(), Fault> {
        if padding > 0 {
            vm.text.push(&[0; WIDEST][..padding]);
        }
        if matches!(kind, Kind::Padding | Kind::Alignment | Kind::Setting) {
            self.zeros = size;
            return Ok(());
        }
        self.position += 1;
        let position = self.position;
        // C Lua reports the first missing argument as a nil.
        if position > vm.argument_count() {
            let expected =
                if matches!(kind, Kind::Signed | Kind::Unsigned | Kind::Float) { "number" } else { "string" };
            return Err(vm.bad_argument(position, format!("{expected} expected, got nil")));
        }
        let require = |vm: &mut Machine, holds: bool, reason: &str| {
            if holds { Ok(()) } else { Err(vm.bad_argument(position, reason)) }
        };
        match kind {
            Kind::Signed => {
                let integer = vm.integer(position)?;
                require(vm, size >= 8 || matches!(integer >> (8 * size - 1), 0 | -1), "integer overflow")?;
                self.push_bits(vm, integer as u128, size);
            }
            Kind::Unsigned => {
                let integer = vm.integer(position)? as u64;
                require(vm, size >= 8 || integer >> (8 * size) == 0, "unsigned overflow")?;
                self.push_bits(vm, integer.into(), size);
            }
            Kind::Float => {
                let float = vm.float(position)?;
                let bits = match (size, float.is_nan()) {
                    (4, false) => (float as f32).to_bits().into(),
                    (4, true) => SINGLE_NAN.into(),
                    (_, false) => float.to_bits(),
                    (_, true) => DOUBLE_NAN,
                };
                self.push_bits(vm, bits.into(), size);
            }
            _ => {
                let string = vm.string(position)?;
                let len = string.len(&vm.heap);
                if kind == Kind::Fixed {
                    require(vm, len <= size, "string longer than given size")?;
                    self.zeros = size - len;
                } else if kind == Kind::Counted {
                    require(
                        vm,
                        size >= 4 || len >> (8 * size) == 0,
                        "string length does not fit in given size",
                    )?;
                    self.push_bits(vm, len as u128, size);
                } else {
                    (self.scanned, self.zeros) = (Some(0), 1);
                }
                vm.text.push_string(&vm.heap, string);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn push_bits(&self, vm: &mut Machine, bits: u128, size: usize) {
        let bytes = if self.layout.is_big_endian {
            (bits << (8 * (WIDEST - size))).to_be_bytes()
        } else {
            bits.to_le_bytes()
        };
        let out = vm.text.tail();
        out.extend_from_slice(&bytes);
        out.truncate(out.len() - (WIDEST - size));
    }
}

pub fn unpack(vm: &mut Machine) -> Outcome {
    let (_, len) = (vm.string(1)?, vm.string(2)?.len(&vm.heap));
    let at = offset_of(vm.integer_or(3, 1)?, len);
    if at > len {
        return Err(vm.bad_argument(3, "initial position out of string"));
    }
    vm.start(Unpack { layout: Layout::START, at, field: None, scanned: at })
}

#[derive(Clone)]
struct Unpack {
    layout: Layout,
    at: usize,
    /// The field at `at`, from when it has been read until its value is on the stack.
    field: Option<Field>,
    /// How far the search for the end of a `z` has come.
    scanned: usize,
}

impl Task for Unpack {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (format, data) = (vm.string(1)?, vm.string(2)?);
        loop {
            if self.field.is_none() {
                (self.field, self.scanned) = (self.layout.next(vm, format, self.at)?, self.at);
            }
            let Some(field) = self.field else { break };
            self.at = self.read(vm, data, field)?;
            self.field = None;
        }
        vm.push(self.at + 1);
        vm.give_from(vm.argument_count() + 1)
    }
}

impl Unpack {
    /// Pushes the field's value, if it has one, and returns where it ends.
    #[inline(always)]
    fn read(
        &mut self,
        vm: &mut Machine,
        data: Str,
        Field { kind, size, padding }: Field,
    ) -> Result<usize, Fault> {
        let (start, len) = (self.at + padding, data.len(&vm.heap));
        let within = |vm: &mut Machine, start: usize, size: u64| match len.checked_sub(start) {
            Some(left) if size <= left as u64 => Ok(start + size as usize),
            _ => Err(vm.bad_argument(2, "data string too short")),
        };
        let end = within(vm, start, size as u64)?;
        reserve_results(vm, 2, "too many results")?;
        let (value, end): (Value, _) = match kind {
            Kind::Padding | Kind::Alignment | Kind::Setting => return Ok(end),
            Kind::Signed | Kind::Unsigned => (self.integer(vm, data, start, size, kind)?.into(), end),
            Kind::Float => {
                let bits = self.integer(vm, data, start, size, kind)? as u64;
                (
                    if size == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }.into(),
                    end,
                )
            }
            Kind::Fixed => (vm.substring(data, start..end)?, end),
            Kind::Counted => {
                let count = self.integer(vm, data, start, size, kind)? as u64;
                let stop = within(vm, end, count)?;
                (vm.substring(data, end..stop)?, stop)
            }
            Kind::Terminated => {
                if !find_zero(vm, data, &mut self.scanned)? {
                    return Err(vm.bad_argument(2, "unfinished string for format 'z'"));
                }
                (vm.substring(data, start..self.scanned)?, self.scanned + 1)
            }
        };
        vm.push(value);
        Ok(end)
    }

    #[inline(always)]
    fn integer(
        &self,
        vm: &mut Machine,
        data: Str,
        start: usize,
        size: usize,
        kind: Kind,
    ) -> Result<i64, Fault> {
        let (bytes, low) = (&data.bytes(&vm.heap)[start..start + size], size.min(8));
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let (bits, excess) = if self.layout.is_big_endian {
            (bytes[size - low..].iter().fold(0, append), &bytes[..size - low])
        } else {
            (bytes[..low].iter().rfold(0, append), &bytes[low..])
        };
        let (is_signed, unused) = (kind == Kind::Signed, 64 - 8 * low);
        let integer = if is_signed { (bits << unused) as i64 >> unused } else { bits as i64 };
        let extension = if is_signed && integer < 0 { 0xFF } else { 0 };
        if excess.iter().any(|&byte| byte != extension) {
            return Err(vm.error(format!("{size}-byte integer does not fit into Lua Integer")));
        }
        Ok(integer)
    }
}
