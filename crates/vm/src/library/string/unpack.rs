//! `unpack`.

use std::ops::Range;

use super::layout::{Field, Kind, Layout};
use super::slices::{find_zero, offset_of, reserve_results};
use crate::heap::{Str, Value};
use crate::machine::{Fault, Machine, Outcome, Task};

/// How many results room is made for at a time.
const BATCH: usize = 64;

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
    /// The field at `at`, if the task suspended before its value was on the stack.
    field: Option<Field>,
    /// How far the search for the end of a `z` has come.
    scanned: usize,
}

impl Task for Unpack {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (format, data) = (vm.string(1)?, vm.string(2)?);
        loop {
            let field = match self.field {
                Some(begun) => {
                    self.field = None;
                    begun
                }
                None => match self.layout.next(vm, format, self.at)? {
                    Some(field) => field,
                    None => break,
                },
            };
            self.at = self.push(vm, data, field).inspect_err(|_| self.field = Some(field))?;
        }
        vm.push(self.at + 1);
        vm.give_from(vm.argument_count() + 1)
    }
}

impl Unpack {
    /// Pushes the field's value, if it has one, and returns where it ends.
    #[inline(always)]
    fn push(&mut self, vm: &mut Machine, data: Str, field: Field) -> Result<usize, Fault> {
        if vm.height().is_multiple_of(BATCH) {
            reserve_results(vm, BATCH + 1, "too many results")?;
        }
        let mut zero = None;
        if field.kind == Kind::Terminated {
            self.scanned = self.scanned.max(self.at);
            zero = find_zero(vm, data, &mut self.scanned)?.then_some(self.scanned);
        }
        let (content, end) = read(data.bytes(&vm.heap), self.at, field, self.layout.is_big_endian, zero)
            .map_err(|flaw| flaw.raise(vm, field))?;
        let value = match content {
            Content::Nothing => return Ok(end),
            Content::Number(number) => number,
            Content::Text(part) => vm.substring(data, part)?,
        };
        vm.push(value);
        Ok(end)
    }
}

/// What a field holds.
pub enum Content {
    Nothing,
    Number(Value),
    Text(Range<usize>),
}

/// Why the data does not have the field.
pub enum Flaw {
    TooShort,
    Unterminated,
    TooWide,
}

impl Flaw {
    #[cold]
    fn raise(self, vm: &mut Machine, field: Field) -> Fault {
        match self {
            Flaw::TooShort => vm.bad_argument(2, "data string too short"),
            Flaw::Unterminated => vm.bad_argument(2, "unfinished string for format 'z'"),
            Flaw::TooWide => vm.error(format!("{}-byte integer does not fit into Lua Integer", field.size)),
        }
    }
}

/// The content of the field at `at`, and where it ends. For a `z`, `zero` is where the next zero byte is.
#[inline(always)]
pub fn read(
    data: &[u8],
    at: usize,
    Field { kind, size, padding }: Field,
    is_big_endian: bool,
    zero: Option<usize>,
) -> Result<(Content, usize), Flaw> {
    let (start, end) = (at + padding, (at + padding).saturating_add(size));
    let bytes = data.get(start..end).ok_or(Flaw::TooShort)?;
    let bits = match kind {
        Kind::Padding | Kind::Alignment | Kind::Setting => return Ok((Content::Nothing, end)),
        Kind::Fixed => return Ok((Content::Text(start..end), end)),
        Kind::Terminated => {
            return zero.map(|zero| (Content::Text(start..zero), zero + 1)).ok_or(Flaw::Unterminated);
        }
        _ => integer(bytes, is_big_endian, kind == Kind::Signed).ok_or(Flaw::TooWide)? as u64,
    };
    let number = match kind {
        Kind::Counted if bits > (data.len() - end) as u64 => return Err(Flaw::TooShort),
        Kind::Counted => return Ok((Content::Text(end..end + bits as usize), end + bits as usize)),
        Kind::Float if size == 4 => f64::from(f32::from_bits(bits as u32)).into(),
        Kind::Float => f64::from_bits(bits).into(),
        _ => (bits as i64).into(),
    };
    Ok((Content::Number(number), end))
}

#[inline(always)]
fn integer(bytes: &[u8], is_big_endian: bool, is_signed: bool) -> Option<i64> {
    let (low, excess) = match bytes.len().saturating_sub(8) {
        excess if is_big_endian => (&bytes[excess..], &bytes[..excess]),
        excess => bytes.split_at(bytes.len() - excess),
    };
    let extend = |little: u64, len: usize| {
        let unused = 64 - 8 * len;
        let high = if is_big_endian { little.swap_bytes() } else { little << unused };
        if is_signed { high as i64 >> unused } else { (high >> unused) as i64 }
    };
    let integer = match *bytes {
        [a] => return Some(extend(a.into(), 1)),
        [a, b] => return Some(extend(u16::from_le_bytes([a, b]).into(), 2)),
        [a, b, c, d] => return Some(extend(u32::from_le_bytes([a, b, c, d]).into(), 4)),
        [a, b, c, d, e, f, g, h] => return Some(extend(u64::from_le_bytes([a, b, c, d, e, f, g, h]), 8)),
        _ => extend(low.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)), low.len()),
    };
    let extension = if is_signed && integer < 0 { 0xFF } else { 0 };
    excess.iter().all(|&byte| byte == extension).then_some(integer)
}
