//! The `utf8` table. Lua's UTF-8 is the original one, of up to six bytes and 31 bits, which `char` cannot hold.

use super::catalog::{Constant, native};
use super::string::reserve_results;
use crate::heap::{Str, Value};
use crate::machine::{Done, Fault, Machine, Native, Outcome, Task};

pub const FUNCTIONS: &[Native] = &[
    Native::new("utf8.char", |vm| vm.start(Encode { encoded: 0 })),
    Native::new("utf8.codepoint", codepoint),
    Native::new("utf8.codes", codes),
    Native::new("utf8.len", len),
    Native::new("utf8.offset", offset),
    Native::new("codes step", |vm| codes_step(vm, false)).unlisted(),
    Native::new("lax codes step", |vm| codes_step(vm, true)).unlisted(),
];

pub const CONSTANTS: &[Constant] = &[Constant {
    name: "utf8.charpattern",
    make: |vm| vm.heap.string(b"[\0-\x7F\xC2-\xFD][\x80-\xBF]*").into(),
}];

const INVALID: &str = "invalid UTF-8 code";

/// How many bytes are read between two checkpoints.
const PIECE: usize = 4096;

#[inline(always)]
fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

#[inline(always)]
fn continues_at(bytes: &[u8], at: usize) -> bool {
    bytes.get(at).is_some_and(|&byte| is_continuation(byte))
}

/// How many characters start in at most 255 bytes. A sum that narrow is done in vector registers.
#[inline(always)]
fn count_starts(bytes: &[u8]) -> usize {
    bytes.iter().fold(0_u8, |count, &byte| count.wrapping_add(u8::from(!is_continuation(byte)))).into()
}

/// How many bytes a code takes. Each after the first adds five bits.
#[inline(always)]
fn encoded_len(code: u32) -> usize {
    if code < 0x80 { 1 } else { (code.ilog2() as usize).div_ceil(5) }
}

/// The code that the bytes start with, and its length.
#[inline(always)]
fn decode(bytes: &[u8], is_lax: bool) -> Option<(u32, usize)> {
    let first = *bytes.first()?;
    let len = match first {
        0..0x80 => return Some((first.into(), 1)),
        0xC0..0xE0 => 2,
        0xE0..0xF0 => 3,
        0xF0..0xFE => first.leading_ones() as usize,
        _ => return None,
    };
    let append = |code: u32, &byte: &u8| is_continuation(byte).then_some(code << 6 | u32::from(byte & 0x3F));
    let code = bytes.get(1..len)?.iter().try_fold(u32::from(first & (0x7F >> len)), append)?;
    (encoded_len(code) == len && (is_lax || char::from_u32(code).is_some())).then_some((code, len))
}

/// A position argument, with a negative one counted from the end. Zero stands for any before the start.
fn position(vm: &mut Machine, argument: usize, default: i64, len: usize) -> Result<u64, Fault> {
    let given = vm.integer_or(argument, default)?;
    Ok(if given < 0 { (len as i64 + given + 1).max(0) } else { given } as u64)
}

#[derive(Clone)]
struct Encode {
    encoded: usize,
}

impl Task for Encode {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.encoded < vm.argument_count() {
            vm.checkpoint()?;
            self.encoded += 1;
            let code @ 0..=0x7FFF_FFFF = vm.integer(self.encoded)? else {
                return Err(vm.bad_argument(self.encoded, "value out of range"));
            };
            let (len, out) = (encoded_len(code as u32), vm.text.tail());
            let marker = if len == 1 { 0 } else { !(0xFF >> len) };
            out.push(marker | (code >> (6 * (len - 1))) as u8);
            out.extend((0..len - 1).rev().map(|place| 0x80 | (code >> (6 * place)) as u8 & 0x3F));
            vm.charge(1 + len);
        }
        vm.give_text()
    }
}

fn codepoint(vm: &mut Machine) -> Outcome {
    let len = vm.string(1)?.len(&vm.heap);
    let first = position(vm, 2, 1, len)?;
    let last = position(vm, 3, first as i64, len)?;
    if first == 0 || last > len as u64 {
        return Err(vm.bad_argument(if first == 0 { 2 } else { 3 }, "out of bounds"));
    }
    vm.start(Decode { at: (first - 1).min(last) as usize, end: last as usize })
}

#[derive(Clone)]
struct Decode {
    at: usize,
    end: usize,
}

impl Task for Decode {
    #[inline]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (string, is_lax) = (vm.string(1)?, vm.argument(4).is_true());
        if vm.height() == vm.argument_count() {
            reserve_results(vm, self.end - self.at, "string slice too long")?;
        }
        while self.at < self.end {
            let (code, len) =
                decode(&string.bytes(&vm.heap)[self.at..], is_lax).ok_or_else(|| vm.error(INVALID))?;
            vm.push(i64::from(code));
            self.at += len;
            vm.charge(1 + len);
            vm.checkpoint()?;
        }
        vm.give_from(vm.argument_count() + 1)
    }
}

fn len(vm: &mut Machine) -> Outcome {
    let len = vm.string(1)?.len(&vm.heap);
    let (first, last) = (position(vm, 2, 1, len)?, position(vm, 3, -1, len)?);
    if !(1..=len as u64 + 1).contains(&first) {
        return Err(vm.bad_argument(2, "initial position out of bounds"));
    }
    if last > len as u64 {
        return Err(vm.bad_argument(3, "final position out of bounds"));
    }
    vm.start(Count { at: first as usize - 1, end: last as usize, count: 0 })
}

#[derive(Clone)]
struct Count {
    at: usize,
    end: usize,
    count: usize,
}

impl Task for Count {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (string, is_lax) = (vm.string(1)?, vm.argument(4).is_true());
        while self.at < self.end {
            vm.checkpoint()?;
            let (bytes, stop) = (string.bytes(&vm.heap), self.end.min(self.at + PIECE));
            let (mut at, mut count) = (self.at, self.count);
            vm.meter.charge(1 + (stop - at) / 2);
            // What is standard UTF-8 needs no decoding.
            let valid = str::from_utf8(&bytes[at..stop]).map_or_else(|error| error.valid_up_to(), str::len);
            count += bytes[at..at + valid].chunks(128).map(count_starts).sum::<usize>();
            at += valid;
            vm.meter.charge((stop - at) / 2);
            while at < stop {
                let Some((_, len)) = decode(&bytes[at..], is_lax) else {
                    return vm.give_all([Value::NIL, (at + 1).into()]);
                };
                (at, count) = (at + len, count + 1);
            }
            (self.at, self.count) = (at, count);
        }
        vm.give(self.count)
    }
}

/// A walk over the places where characters start. Both ends of the string count as such.
#[derive(Clone)]
struct Walk {
    at: usize,
    /// How many places are still to be reached: after `at` if positive, and before it if negative.
    left: i64,
}

impl Walk {
    /// The place where it ends, unless that is outside the string. It may suspend, so it is for tasks.
    #[inline(always)]
    fn finish(&mut self, vm: &mut Machine, string: Str) -> Result<Option<usize>, Fault> {
        loop {
            let (bytes, from, direction) = (string.bytes(&vm.heap), self.at, self.left.signum());
            let stop = if direction > 0 { bytes.len().min(from + PIECE) } else { from.saturating_sub(PIECE) };
            let (mut at, mut left) = (from, self.left);
            while left != 0 && at != stop {
                at = at.wrapping_add_signed(direction as isize);
                left -= direction * i64::from(at == 0 || !continues_at(bytes, at));
            }
            (self.at, self.left) = (at, left);
            vm.charge(1 + at.abs_diff(from) / 2);
            if left == 0 || at == from {
                return Ok((left == 0).then_some(at));
            }
            vm.checkpoint()?;
        }
    }
}

impl Task for Walk {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let string = vm.string(1)?;
        let place = self.finish(vm, string)?;
        vm.give(place.map(|at| at + 1))
    }
}

fn offset(vm: &mut Machine) -> Outcome {
    let (string, count) = (vm.string(1)?, vm.integer(2)?);
    let len = string.len(&vm.heap);
    let from = position(vm, 3, if count < 0 { len as i64 + 1 } else { 1 }, len)?;
    if !(1..=len as u64 + 1).contains(&from) {
        return Err(vm.bad_argument(3, "position out of bounds"));
    }
    let at = from as usize - 1;
    let left = match (count, continues_at(string.bytes(&vm.heap), at)) {
        (0, is_inside) => -i64::from(is_inside && at > 0),
        (_, true) => return Err(vm.error("initial position is a continuation byte")),
        (1.., _) => count - 1,
        _ => count,
    };
    vm.start(Walk { at, left })
}

fn codes(vm: &mut Machine) -> Outcome {
    let string = vm.string(1)?;
    if continues_at(string.bytes(&vm.heap), 0) {
        return Err(vm.bad_argument(1, INVALID));
    }
    let step = if vm.argument(2).is_true() { native!("lax codes step") } else { native!("codes step") };
    vm.give_all([step, string.into(), 0_i64.into()])
}

fn codes_step(vm: &mut Machine, is_lax: bool) -> Outcome {
    let string = vm.string(1)?;
    let last = vm.coerce_to_number(vm.argument(2)).and_then(|number| number.to_integer()).unwrap_or(0);
    let bytes = string.bytes(&vm.heap);
    let Some(at) = usize::try_from(last).ok().filter(|&at| at < bytes.len()) else {
        return Ok(Done::Values(0));
    };
    // In valid text, the rest of the last character is five bytes at most.
    match (at..at + 6).find(|&at| !continues_at(bytes, at)) {
        Some(at) => give_code(vm, string, at, is_lax),
        None => vm.start(NextCode { walk: Walk { at, left: 1 }, is_lax }),
    }
}

#[inline(always)]
fn give_code(vm: &mut Machine, string: Str, at: usize, is_lax: bool) -> Outcome {
    vm.charge(2);
    let rest = &string.bytes(&vm.heap)[at..];
    match decode(rest, is_lax) {
        Some((code, len)) if !continues_at(rest, len) => {
            vm.give_all([(at + 1).into(), i64::from(code).into()])
        }
        _ if rest.is_empty() => Ok(Done::Values(0)),
        _ => Err(vm.error(INVALID)),
    }
}

#[derive(Clone)]
struct NextCode {
    walk: Walk,
    is_lax: bool,
}

impl Task for NextCode {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let string = vm.string(1)?;
        let at = self.walk.finish(vm, string)?.unwrap_or(string.len(&vm.heap));
        give_code(vm, string, at, self.is_lax)
    }
}
