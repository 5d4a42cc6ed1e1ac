//! `pack` and `packsize`.

use super::LONGEST;
use super::layout::{Field, Kind, Layout, WIDEST};
use super::slices::find_zero;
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
            self.total = add_size(self.total, field).map_err(|reason| vm.bad_argument(1, reason))?;
        }
        vm.give(self.total)
    }
}

/// The size of a format with one more field, or why it has none.
#[inline(always)]
pub fn add_size(total: usize, field: Field) -> Result<usize, &'static str> {
    match total + field.padding + field.size {
        _ if matches!(field.kind, Kind::Counted | Kind::Terminated) => Err("variable-length format"),
        total @ ..=LONGEST => Ok(total),
        _ => Err("format result too large"),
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
