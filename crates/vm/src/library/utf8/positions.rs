//! What the position arguments of the `utf8` functions stand for.

use std::ops::Range;

use super::encoding::{Walk, continues_at};
use crate::machine::{Fault, Machine};

/// Why positions stand for nothing, and the argument that is to blame if there is one.
pub struct Refusal(Option<usize>, &'static str);

impl Refusal {
    #[cold]
    pub fn raise(self, vm: &mut Machine) -> Fault {
        match self {
            Refusal(Some(argument), reason) => vm.bad_argument(argument, reason),
            Refusal(None, reason) => vm.error(reason),
        }
    }
}

/// A negative position is counted from the end. Zero stands for any before the start.
#[inline(always)]
fn absolute(position: i64, len: usize) -> u64 {
    (if position < 0 { (len as i64 + position + 1).max(0) } else { position }) as u64
}

/// The bytes at which the characters that `codepoint` gives may start.
#[inline(always)]
pub fn to_decode(first: i64, last: i64, len: usize) -> Result<Range<usize>, Refusal> {
    let (first, last) = (absolute(first, len), absolute(last, len));
    if first == 0 || last > len as u64 {
        return Err(Refusal(Some(if first == 0 { 2 } else { 3 }), "out of bounds"));
    }
    Ok((first - 1).min(last) as usize..last as usize)
}

/// The same for the characters that `len` counts.
#[inline(always)]
pub fn to_count(first: i64, last: i64, len: usize) -> Result<Range<usize>, Refusal> {
    let (first, last) = (absolute(first, len), absolute(last, len));
    if !(1..=len as u64 + 1).contains(&first) {
        return Err(Refusal(Some(2), "initial position out of bounds"));
    }
    if last > len as u64 {
        return Err(Refusal(Some(3), "final position out of bounds"));
    }
    Ok((first - 1).min(last) as usize..last as usize)
}

/// Where `offset` starts if it is not told.
#[inline(always)]
pub fn default_start(count: i64, len: usize) -> i64 {
    if count < 0 { len as i64 + 1 } else { 1 }
}

/// The walk that `offset` makes.
#[inline(always)]
pub fn to_walk(bytes: &[u8], count: i64, from: i64) -> Result<Walk, Refusal> {
    let from = absolute(from, bytes.len());
    if !(1..=bytes.len() as u64 + 1).contains(&from) {
        return Err(Refusal(Some(3), "position out of bounds"));
    }
    let at = from as usize - 1;
    let left = match (count, continues_at(bytes, at)) {
        (0, is_inside) => -i64::from(is_inside && at > 0),
        (_, true) => return Err(Refusal(None, "initial position is a continuation byte")),
        (1.., _) => count - 1,
        _ => count,
    };
    Ok(Walk { at, left })
}
