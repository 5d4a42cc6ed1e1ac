//! Reading JSON numbers.

use super::location::Flaw;
use crate::heap::Value;

/// Enough to write any float exactly, without an exponent.
const LONGEST: usize = 1100;

/// With more significant digits than this, rounding can take microseconds.
const MOST_QUICK_DIGITS: usize = 19;

/// So many digits always fit in an integer.
const MOST_SAFE_DIGITS: usize = 18;

pub(super) struct Numeral {
    pub(super) value: Value,
    pub(super) len: usize,
    pub(super) fuel: usize,
}

/// The number that a text starts with, or else what is wrong and how far in.
#[inline(always)]
pub(super) fn read_number(text: &[u8]) -> Result<Numeral, (Flaw, usize)> {
    let text = &text[..text.len().min(LONGEST + 2)];
    let start = usize::from(text.starts_with(b"-"));
    let (mut end, mut magnitude) = (start, 0_i64);
    while let Some(&digit @ b'0'..=b'9') = text.get(end) {
        (end, magnitude) = (end + 1, magnitude.wrapping_mul(10).wrapping_add((digit - b'0').into()));
    }
    if end == start {
        return Err((Flaw::Expected("a digit"), end));
    }
    if text[start] == b'0' && end > start + 1 {
        return Err((Flaw::Other("number with a leading zero"), 0));
    }
    // Only a float can hold the sign of "-0".
    let is_integer = !matches!(text.get(end), Some(b'.' | b'e' | b'E')) && (magnitude != 0 || start == 0);
    if is_integer && end - start <= MOST_SAFE_DIGITS {
        let value = Value::from(if start == 0 { magnitude } else { -magnitude });
        return Ok(Numeral { value, len: end, fuel: end / 2 });
    }
    read_on(text, end, is_integer)
}

/// Goes on from the end of the whole part.
fn read_on(text: &[u8], mut end: usize, is_integer: bool) -> Result<Numeral, (Flaw, usize)> {
    let after_digits =
        |from: usize| match text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
            _ if from > LONGEST => Err((Flaw::Other("number too long"), 0)),
            0 => Err((Flaw::Expected("a digit"), from)),
            count => Ok(from + count),
        };
    if text.get(end) == Some(&b'.') {
        end = after_digits(end + 1)?;
    }
    let significand = text[..end].iter().skip_while(|byte| matches!(byte, b'-' | b'0' | b'.'));
    let is_slow = end > MOST_QUICK_DIGITS + 1
        && significand.filter(|byte| byte.is_ascii_digit()).count() > MOST_QUICK_DIGITS;
    if matches!(text.get(end), Some(b'e' | b'E')) {
        end = after_digits(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))))?;
    }
    if end > LONGEST {
        return Err((Flaw::Other("number too long"), 0));
    }
    let numeral = str::from_utf8(&text[..end]).unwrap_or_default();
    let value = is_integer
        .then(|| numeral.parse::<i64>().ok().map(Value::from))
        .flatten()
        .or_else(|| numeral.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::from))
        .ok_or((Flaw::Other("number out of range"), 0))?;
    Ok(Numeral { value, len: end, fuel: if is_slow { 2048 + 4 * end } else { 8 + end } })
}
