//! The frameless forms of the `utf8` functions, for valid text and work that takes one piece.

use super::encoding::{PIECE, WIDEST, character_at, count_some, decode_some, encode, next_start};
use super::positions::{default_start, to_count, to_decode, to_walk};
use crate::heap::{Heap, Value};
use crate::machine::{MOST_RESULTS, Output, Results, integer_or};
use crate::meter::Meter;

/// The most characters that are encoded.
const MOST_CODES: usize = 4;

#[inline(always)]
fn is_lax(arguments: &[Value]) -> bool {
    arguments.get(3).is_some_and(|flag| flag.is_true())
}

pub fn char(heap: &mut Heap, meter: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    if arguments.len() > MOST_CODES {
        return None;
    }
    let (mut bytes, mut len) = ([0; MOST_CODES * WIDEST], 0);
    for code in arguments {
        encode(meter, code.as_integer()?, |byte| {
            bytes[len] = byte;
            len += 1;
        })?;
    }
    meter.charge(4);
    Some(heap.string(&bytes[..len]).store(results))
}

pub fn codepoint(
    heap: &mut Heap,
    meter: &mut Meter,
    arguments: &[Value],
    results: &mut Output,
) -> Option<u8> {
    let (bytes, first) = (arguments.first()?.as_string()?.bytes(heap), integer_or(arguments, 1, 1)?);
    let mut left = to_decode(first, integer_or(arguments, 2, first)?, bytes.len()).ok()?;
    // There are then no more characters than results.
    if left.len() > MOST_RESULTS {
        return None;
    }
    decode_some(meter, bytes, &mut left, is_lax(arguments), results).map(|count| count as u8)
}

pub fn len(heap: &mut Heap, meter: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    let bytes = arguments.first()?.as_string()?.bytes(heap);
    let mut left = to_count(integer_or(arguments, 1, 1)?, integer_or(arguments, 2, -1)?, bytes.len()).ok()?;
    if left.len() > PIECE {
        return None;
    }
    Some(count_some(meter, bytes, &mut left, is_lax(arguments)).ok()?.store(results))
}

pub fn offset(heap: &mut Heap, meter: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    let bytes = arguments.first()?.as_string()?.bytes(heap);
    let count =
        arguments.get(1)?.as_integer().filter(|count| count.unsigned_abs() <= (PIECE / WIDEST) as u64)?;
    let mut walk =
        to_walk(bytes, count, integer_or(arguments, 2, default_start(count, bytes.len()))?).ok()?;
    Some(walk.advance(meter, bytes)?.map(|at| at + 1).store(results))
}

pub fn codes_step<const IS_LAX: bool>(
    heap: &mut Heap,
    meter: &mut Meter,
    arguments: &[Value],
    results: &mut Output,
) -> Option<u8> {
    let [string, last] = *arguments else { return None };
    let bytes = string.as_string()?.bytes(heap);
    let last = usize::try_from(last.as_integer()?).ok().filter(|&last| last <= bytes.len())?;
    match next_start(bytes, last)? {
        at if at == bytes.len() => Some(0),
        at => Some(character_at(meter, bytes, at, IS_LAX)?.store(results)),
    }
}
