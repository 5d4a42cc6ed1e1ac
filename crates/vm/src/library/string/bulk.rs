//! Functions whose result has a size that is known beforehand. They write it in place, so it is never held twice.

use moonpen_compiler::SHORT_STRING;

use super::LONGEST;
use crate::heap::{Heap, Space, Str, known};
use crate::machine::{Fault, Machine, Outcome, Task};
use crate::meter::Meter;

/// The most bytes that are written between two checkpoints.
const PIECE: usize = 1 << 14;

/// Makes a long string. `write` fills at least one byte of it from an offset, and returns how many it filled.
#[derive(Clone)]
struct Fill<W> {
    len: usize,
    filled: usize,
    write: W,
}

impl<W: Fn(&mut Machine, Str, usize) -> Result<usize, Fault> + Clone + Send + Sync + 'static> Task
    for Fill<W>
{
    #[inline]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if self.filled == 0 {
            vm.reserve(Str::footprint(self.len))?;
            let draft = vm.heap.draft_string(self.len);
            vm.push(draft);
        }
        let draft = vm.slot(vm.height()).as_string().expect("the draft is on top");
        loop {
            let written = (self.write)(vm, draft, self.filled)?;
            self.filled += written;
            vm.charge(3 + written / 16);
            if self.filled == self.len {
                return vm.give(draft);
            }
            vm.checkpoint()?;
        }
    }
}

/// Makes a short string, which has to be complete before it can be interned.
#[inline(always)]
fn make_short(heap: &mut Heap, meter: &mut Meter, len: usize, write: impl FnOnce(&Space, &mut [u8])) -> Str {
    let bytes = &mut [0; SHORT_STRING][..len];
    write(heap, bytes);
    meter.charge(4 + len / 4);
    heap.string(bytes)
}

pub fn lower(vm: &mut Machine) -> Outcome {
    transform(vm, false, <[u8]>::make_ascii_lowercase)
}

pub fn upper(vm: &mut Machine) -> Outcome {
    transform(vm, false, <[u8]>::make_ascii_uppercase)
}

pub fn reverse(vm: &mut Machine) -> Outcome {
    transform(vm, true, <[u8]>::reverse)
}

/// A changed copy of a string, if that takes one piece.
#[inline(always)]
pub fn transform_small(
    heap: &mut Heap,
    meter: &mut Meter,
    source: Str,
    change: impl Fn(&mut [u8]),
) -> Option<Str> {
    let len = source.len(heap);
    if len <= SHORT_STRING {
        return Some(make_short(heap, meter, len, |space, bytes| {
            bytes.copy_from_slice(source.bytes(space));
            change(bytes);
        }));
    }
    (len <= PIECE).then(|| {
        let copy = heap.draft_string(len);
        copy.fill_from(heap, 0, source, 0..len);
        change(copy.draft(heap));
        meter.charge(4 + len / 8);
        copy
    })
}

/// Copies the argument piece by piece, last piece first if `backwards`, and changes each.
fn transform(
    vm: &mut Machine,
    backwards: bool,
    change: impl Fn(&mut [u8]) + Copy + Send + Sync + 'static,
) -> Outcome {
    let source = vm.string(1)?;
    if let Some(string) = transform_small(&mut vm.heap, &mut vm.meter, source, change) {
        return vm.give(string);
    }
    let len = source.len(&vm.heap);
    let write = move |vm: &mut Machine, draft: Str, at: usize| {
        let (source, count) = (vm.string(1)?, PIECE.min(len - at));
        let from = if backwards { len - at - count } else { at };
        draft.fill_from(&mut vm.heap, at, source, from..from + count);
        change(&mut draft.draft(&mut vm.heap)[at..at + count]);
        vm.charge_bytes(count);
        Ok(count)
    };
    vm.start(Fill { len, filled: 0, write })
}

fn separator(vm: &mut Machine) -> Result<Str, Fault> {
    Ok(vm.optional_string(3)?.unwrap_or(known!("")))
}

pub fn rep(vm: &mut Machine) -> Outcome {
    let (unit, count, gap) = (vm.string(1)?, vm.integer(2)?.max(0), separator(vm)?);
    let (unit_len, gap_len) = (unit.len(&vm.heap), gap.len(&vm.heap));
    let period = unit_len + gap_len;
    let Some(whole) = (period as i64).checked_mul(count).filter(|&whole| whole <= LONGEST as i64) else {
        return Err(vm.error("resulting string too large"));
    };
    let len = (whole as usize).saturating_sub(gap_len);
    if len > vm.heap.limit() {
        return Err(vm.out_of_memory());
    }
    if len <= SHORT_STRING {
        let string = make_short(&mut vm.heap, &mut vm.meter, len, |space, bytes| {
            let (unit, gap) = (unit.bytes(space), gap.bytes(space));
            for at in 0..len {
                bytes[at] = match at.checked_sub(period) {
                    Some(earlier) => bytes[earlier],
                    None => *unit.get(at).unwrap_or_else(|| &gap[at - unit_len]),
                };
            }
        });
        return vm.give(string);
    }
    let write = move |vm: &mut Machine, draft: Str, at: usize| {
        // After the first period, the string is its own source, and so doubles.
        let (source, part) = match at {
            _ if at < unit_len => (vm.string(1)?, at..unit_len),
            _ if at < period => (separator(vm)?, at - unit_len..gap_len),
            _ => (draft, at % period..at),
        };
        let count = part.len().min(PIECE).min(len - at);
        draft.fill_from(&mut vm.heap, at, source, part.start..part.start + count);
        Ok(count)
    };
    vm.start(Fill { len, filled: 0, write })
}
