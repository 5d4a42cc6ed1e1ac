//! Reading and writing Lua's UTF-8, which is the original one, of up to six bytes and 31 bits. `char` cannot hold it.

use std::ops::Range;

use crate::heap::Value;
use crate::meter::Meter;

/// How many bytes are read between two checkpoints.
pub const PIECE: usize = 4096;

/// The most bytes in a character.
pub const WIDEST: usize = 6;

/// Fewer bytes than this are quicker to go through one by one.
const FEW: usize = 32;

#[inline(always)]
fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

#[inline(always)]
pub fn continues_at(bytes: &[u8], at: usize) -> bool {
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
    match *bytes.first()? {
        first @ 0..0x80 => Some((first.into(), 1)),
        0xC0..0xE0 => decode_sequence(bytes, 2, is_lax),
        0xE0..0xF0 => decode_sequence(bytes, 3, is_lax),
        first @ 0xF0..0xFE => decode_sequence(bytes, first.leading_ones() as usize, is_lax),
        _ => None,
    }
}

#[inline(always)]
fn decode_sequence(bytes: &[u8], len: usize, is_lax: bool) -> Option<(u32, usize)> {
    let append = |code: u32, &byte: &u8| is_continuation(byte).then_some(code << 6 | u32::from(byte & 0x3F));
    let code = bytes.get(1..len)?.iter().try_fold(u32::from(bytes[0] & (0x7F >> len)), append)?;
    let least = if len == 2 { 0x80 } else { 1 << (5 * len - 4) };
    (code >= least && (is_lax || char::from_u32(code).is_some())).then_some((code, len))
}

/// Passes on the bytes of a code, unless it is out of range.
#[inline(always)]
pub fn encode(meter: &mut Meter, code: i64, mut push: impl FnMut(u8)) -> Option<()> {
    let code = u32::try_from(code).ok().filter(|code| code >> 31 == 0)?;
    let len = encoded_len(code);
    let marker = if len == 1 { 0 } else { !(0xFF >> len) };
    push(marker | (code >> (6 * (len - 1))) as u8);
    for place in (0..len - 1).rev() {
        push(0x80 | (code >> (6 * place)) as u8 & 0x3F);
    }
    meter.charge(1 + len);
    Some(())
}

/// Takes characters off the start of `left` while `codes` has room, and returns how many, if they are valid.
#[inline(always)]
pub fn decode_some(
    meter: &mut Meter,
    bytes: &[u8],
    left: &mut Range<usize>,
    is_lax: bool,
    codes: &mut [Value],
) -> Option<usize> {
    let (mut at, mut count) = (left.start, 0);
    while at < left.end && count < codes.len() {
        let (code, len) = decode(&bytes[at..], is_lax)?;
        codes[count] = i64::from(code).into();
        (at, count) = (at + len, count + 1);
    }
    meter.charge(count + at - left.start);
    left.start = at;
    Some(count)
}

/// Takes one piece off the start of `left`. Returns how many characters it has, or where an invalid one is.
#[inline(always)]
pub fn count_some(
    meter: &mut Meter,
    bytes: &[u8],
    left: &mut Range<usize>,
    is_lax: bool,
) -> Result<usize, usize> {
    let stop = left.end.min(left.start + PIECE);
    let piece = &bytes[left.start..stop];
    // What is standard UTF-8 needs no decoding.
    let (valid, mut count) = if piece.is_ascii() {
        (piece.len(), piece.len())
    } else if piece.len() < FEW {
        (0, 0)
    } else {
        let valid = str::from_utf8(piece).map_or_else(|error| error.valid_up_to(), str::len);
        (valid, piece[..valid].chunks(128).map(count_starts).sum())
    };
    meter.charge(1 + piece.len() - valid / 2);
    let mut at = left.start + valid;
    while at < stop {
        at += decode(&bytes[at..], is_lax).ok_or(at)?.1;
        count += 1;
    }
    left.start = at;
    Ok(count)
}

/// Where the next character after `last` bytes starts, if that is as near as it is in valid text.
#[inline(always)]
pub fn next_start(bytes: &[u8], last: usize) -> Option<usize> {
    (last..last + WIDEST).find(|&at| !continues_at(bytes, at))
}

/// The position and code of the character at `at`, if it is valid and no stray byte follows it.
#[inline(always)]
pub fn character_at(meter: &mut Meter, bytes: &[u8], at: usize, is_lax: bool) -> Option<[Value; 2]> {
    meter.charge(2);
    let (code, len) = decode(&bytes[at..], is_lax)?;
    (!continues_at(bytes, at + len)).then_some([(at + 1).into(), i64::from(code).into()])
}

/// A walk over the places where characters start. Both ends of the string count as such.
#[derive(Clone)]
pub struct Walk {
    pub at: usize,
    /// How many places are still to be reached: after `at` if positive, and before it if negative.
    pub left: i64,
}

impl Walk {
    /// Walks one piece. Once the walk is over, gives the place where it ends, unless that is outside the string.
    #[inline(always)]
    pub fn advance(&mut self, meter: &mut Meter, bytes: &[u8]) -> Option<Option<usize>> {
        let (from, is_forward) = (self.at, self.left > 0);
        let (mut at, mut left) = (from, self.left.unsigned_abs());
        let (end, stop) = if is_forward {
            (bytes.len(), bytes.len().min(from + PIECE))
        } else {
            (0, from.saturating_sub(PIECE))
        };
        // Bytes are counted in bulk while they are too few to hold the goal or an end of the string.
        while let room @ FEW.. = left.min(at.abs_diff(stop).min(256) as u64) as usize {
            let run = (room - 1) & !15;
            let passed = if is_forward { at + 1..at + 1 + run } else { at - run..at };
            left -= count_starts(&bytes[passed]) as u64;
            at = if is_forward { at + run } else { at - run };
        }
        while left != 0 && at != stop {
            at = if is_forward { at + 1 } else { at - 1 };
            left -= u64::from(at == 0 || !continues_at(bytes, at));
        }
        meter.charge(1 + at.abs_diff(from) / 4);
        (self.at, self.left) = (at, if is_forward { left as i64 } else { (left as i64).wrapping_neg() });
        (left == 0 || at == end).then_some((left == 0).then_some(at))
    }
}
