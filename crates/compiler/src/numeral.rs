//! Text to numbers, for the lexer and for Lua's coercion of strings.

use crate::number::Number;

/// The longest text, in bytes, that can be a number. It bounds the work of one conversion.
pub const MAX_NUMERAL: usize = 65_536;

/// Reads `text` as `tonumber` does: a decimal or hexadecimal numeral, with an optional sign and blanks around it.
///
/// A hexadecimal integer wraps around, and a decimal one that does not fit becomes a float.
pub fn parse_number(text: &[u8]) -> Option<Number> {
    if text.len() > MAX_NUMERAL {
        return None;
    }
    let start = text.iter().position(|&byte| !is_blank(byte))?;
    let end = text.iter().rposition(|&byte| !is_blank(byte))?;
    let (negative, digits) = split_sign(&text[start..=end]);
    let magnitude = match digits {
        [b'0', b'x' | b'X', digits @ ..] => hexadecimal(digits)?,
        [b'0'..=b'9' | b'.', ..] => match decimal_integer(digits) {
            Some(whole) if whole <= i64::MAX as u64 + u64::from(negative) => Number::Integer(whole as i64),
            _ => Number::Float(str::from_utf8(digits).ok()?.parse().ok()?),
        },
        _ => return None,
    };
    Some(match magnitude {
        Number::Integer(n) if negative => Number::Integer(n.wrapping_neg()),
        Number::Float(n) if negative => Number::Float(-n),
        positive => positive,
    })
}

/// Lua's blanks. Unlike Rust's ASCII whitespace, they include the vertical tab.
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub(crate) fn hex_digit(byte: u8) -> Option<u32> {
    char::from(byte).to_digit(16)
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn decimal_integer(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0u64, |sum, &byte| {
        sum.checked_mul(10)?.checked_add(u64::from(char::from(byte).to_digit(10)?))
    })
}

fn hexadecimal(text: &[u8]) -> Option<Number> {
    let whole = text.iter().try_fold(0, |sum, &byte| Some(sum << 4 | i64::from(hex_digit(byte)?)));
    match whole {
        Some(whole) if !text.is_empty() => Some(Number::Integer(whole)),
        _ => hexadecimal_float(text).map(Number::Float),
    }
}

fn hexadecimal_float(text: &[u8]) -> Option<f64> {
    let (digits, mut exponent) = match memchr::memchr2(b'p', b'P', text) {
        Some(at) => (&text[..at], binary_exponent(&text[at + 1..])?),
        None => (text, 0),
    };
    let (whole, fraction) = match memchr::memchr(b'.', digits) {
        Some(at) => (&digits[..at], &digits[at + 1..]),
        None => (digits, &[][..]),
    };
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    exponent -= 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for &byte in whole.iter().chain(fraction) {
        let digit = u64::from(hex_digit(byte)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits this far down can only break a tie, for which one bit is enough.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    Some(nearest_float(mantissa, exponent))
}

fn binary_exponent(text: &[u8]) -> Option<i64> {
    // Far beyond what the digits of the longest numeral could make up for.
    const CEILING: i64 = 1 << 32;
    let (negative, digits) = split_sign(text);
    if digits.is_empty() {
        return None;
    }
    let size = digits
        .iter()
        .try_fold(0, |sum, &byte| Some(CEILING.min(sum * 10 + i64::from(char::from(byte).to_digit(10)?))))?;
    Some(if negative { -size } else { size })
}

/// Rounds `mantissa × 2^exponent` once, to even, subnormal results included.
fn nearest_float(mantissa: u64, exponent: i64) -> f64 {
    if mantissa == 0 {
        return 0.0;
    }
    let zeros = mantissa.leading_zeros();
    let top_bit = exponent + 63 - i64::from(zeros);
    if top_bit > 1023 {
        return f64::INFINITY;
    }
    let dropped = 11 + (-1022 - top_bit).clamp(0, 64);
    let wide = u128::from(mantissa << zeros);
    let odd = wide >> dropped & 1;
    let kept = ((wide + (1 << (dropped - 1)) - 1 + odd) >> dropped) as u64;
    // The leading bit of `kept`, and any carry out of it, add to the exponent field.
    f64::from_bits((((top_bit + 1022).max(0) as u64) << 52) + kept)
}
