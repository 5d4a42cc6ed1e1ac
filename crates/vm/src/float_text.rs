//! Floats as text, with exactly the digits that C's `printf` gives.
//!
//! Common values are scaled to an integer in 128-bit arithmetic, which is exact. The others get their digits from
//! the standard library, which is exact too but slower. Both round a tie to even.
//!
//! A NaN is shown without its sign, since which sign an operation gives it depends on the processor.

use std::cmp::Ordering;
use std::fmt::NumBuffer;
use std::io::Write;

/// The fuel for digits that were found the quick way.
const QUICK: usize = 16;

const POWERS_OF_FIVE: [u64; 28] = {
    let (mut powers, mut exponent) = ([1; 28], 1);
    while exponent < powers.len() {
        powers[exponent] = 5 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// C's conversions `%f`, `%e`, `%g` and `%a`. The last is written without its `0x`.
#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Fixed,
    Scientific,
    General,
    Hexadecimal,
}

/// Whether the float is shown with a minus sign.
pub fn is_negative(float: f64) -> bool {
    float.is_sign_negative() && !float.is_nan()
}

/// Appends a float as `tostring` shows it: C's `%.14g`, with `.0` added to what would look like an integer.
/// Returns the fuel that this is worth.
pub fn push_float(out: &mut Vec<u8>, float: f64) -> usize {
    if is_negative(float) {
        out.push(b'-');
    }
    let start = out.len();
    let fuel = push_magnitude(out, float, Notation::General, Some(14), false);
    if out[start..].iter().all(u8::is_ascii_digit) {
        out.extend_from_slice(b".0");
    }
    fuel
}

/// Appends a float without its sign, and returns the fuel that this is worth. `keeps_point` is C's `#` flag.
pub fn push_magnitude(
    out: &mut Vec<u8>,
    float: f64,
    notation: Notation,
    precision: Option<usize>,
    keeps_point: bool,
) -> usize {
    if !float.is_finite() {
        out.extend_from_slice(if float.is_nan() { b"nan" } else { b"inf" });
        return 2;
    }
    let (start, float, places) = (out.len(), float.abs(), precision.unwrap_or(6));
    match notation {
        Notation::Fixed => push_fixed(out, float, places, keeps_point),
        Notation::Scientific => {
            let (exponent, fuel) = push_significant(out, float, places + 1);
            place_point(out, start + 1, keeps_point);
            push_exponent(out, b'e', exponent, 2);
            fuel
        }
        Notation::General => push_general(out, float, places.max(1), keeps_point),
        Notation::Hexadecimal => {
            push_hexadecimal(out, float, precision, keeps_point);
            QUICK + places / 4
        }
    }
}

/// A finite float that is not negative, as an integer and the power of two to multiply it by.
fn decompose(float: f64) -> (u64, i32) {
    let (fraction, biased) = (float.to_bits() & ((1 << 52) - 1), (float.to_bits() >> 52) as i32);
    if biased == 0 { (fraction, -1074) } else { (fraction | 1 << 52, biased - 1075) }
}

/// Rounds a quotient, given how the remainder compares with half of the divisor.
fn round_to_even(quotient: u128, remainder: Ordering) -> u128 {
    quotient + u128::from(remainder.is_gt() || remainder.is_eq() && quotient % 2 == 1)
}

/// `value / 2^bits`, rounded, for `bits` from 1 to 127.
fn shift_rounding(value: u128, bits: u32) -> u128 {
    round_to_even(value >> bits, (value << (128 - bits)).cmp(&(1 << 127)))
}

/// `float * 10^power`, rounded, unless that or a step on the way to it is too large.
#[inline]
fn scale(float: f64, power: i32) -> Option<u64> {
    let (mantissa, exponent) = decompose(float);
    let (fives, twos) = (u128::from(*POWERS_OF_FIVE.get(power.unsigned_abs() as usize)?), exponent + power);
    let shifted = |value: u128, bits: u32| (bits < value.leading_zeros()).then(|| value << bits);
    let scaled = if power >= 0 {
        // The product is below 2^116, so that any longer shift gives zero too.
        let product = u128::from(mantissa) * fives;
        if twos < 0 {
            shift_rounding(product, twos.unsigned_abs().min(127))
        } else {
            shifted(product, twos as u32)?
        }
    } else {
        let dividend = shifted(mantissa.into(), twos.max(0) as u32)?;
        let divisor = shifted(fives, twos.min(0).unsigned_abs())?;
        round_to_even(dividend / divisor, (2 * (dividend % divisor)).cmp(&divisor))
    };
    scaled.try_into().ok()
}

/// The fuel for digits from the standard library, which at worst works on numbers as long as the exponent is large.
fn slow_cost(float: f64, digits: usize) -> usize {
    let words = (decompose(float).1 + 52).unsigned_abs() as usize / 64;
    48 + (digits + 8) * (4 + words)
}

fn push_zeros(out: &mut Vec<u8>, count: usize) {
    out.resize(out.len() + count, b'0');
}

fn push_integer(out: &mut Vec<u8>, integer: u64, least_digits: usize) {
    let mut buffer = NumBuffer::new();
    let digits = integer.format_into(&mut buffer).as_bytes();
    push_zeros(out, least_digits.saturating_sub(digits.len()));
    out.extend_from_slice(digits);
}

fn place_point(out: &mut Vec<u8>, at: usize, keeps_point: bool) {
    if at < out.len() || keeps_point {
        out.insert(at, b'.');
    }
}

fn push_exponent(out: &mut Vec<u8>, letter: u8, exponent: i32, least_digits: usize) {
    out.extend_from_slice(&[letter, if exponent < 0 { b'-' } else { b'+' }]);
    push_integer(out, exponent.unsigned_abs().into(), least_digits);
}

fn push_fixed(out: &mut Vec<u8>, float: f64, places: usize, keeps_point: bool) -> usize {
    if let Some(scaled) = scale(float, places as i32) {
        push_integer(out, scaled, places + 1);
        place_point(out, out.len() - places, keeps_point);
        return QUICK;
    }
    let start = out.len();
    write!(out, "{float:.places$}").expect("a vector takes all bytes");
    if places == 0 && keeps_point {
        out.push(b'.');
    }
    slow_cost(float, out.len() - start)
}

/// Appends `count` significant digits. Returns the power of ten of the first, and the fuel.
#[inline]
fn push_significant(out: &mut Vec<u8>, float: f64, count: usize) -> (i32, usize) {
    if let Some((digits, exponent)) = quick_significant(float, count) {
        push_integer(out, digits, count);
        return (exponent, QUICK);
    }
    let start = out.len();
    write!(out, "{float:.*e}", count - 1).expect("a vector takes all bytes");
    if count > 1 {
        out.remove(start + 1);
    }
    let exponent = str::from_utf8(&out[start + count + 1..]).ok().and_then(|text| text.parse().ok());
    out.truncate(start + count);
    (exponent.expect("an exponent follows the digits"), slow_cost(float, count))
}

#[inline]
fn quick_significant(float: f64, count: usize) -> Option<(u64, i32)> {
    if float == 0.0 {
        return Some((0, 0));
    }
    let too_many = POWERS_OF_FIVE.get(count)?.checked_mul(1 << count)?;
    // The factor is log10(2), closely enough for every exponent. So this is the float's power of ten, or one less.
    let estimate = ((decompose(float).1 + 52) * 78913) >> 18;
    let digits = scale(float, count as i32 - 1 - estimate)?;
    if digits < too_many {
        Some((digits, estimate))
    } else {
        Some((scale(float, count as i32 - 2 - estimate)?, estimate + 1))
    }
}

fn push_general(out: &mut Vec<u8>, float: f64, count: usize, keeps_point: bool) -> usize {
    let start = out.len();
    let (exponent, fuel) = push_significant(out, float, count);
    let is_plain = (-4..count as i32).contains(&exponent);
    let whole_digits = if is_plain { (exponent + 1).max(0) as usize } else { 1 };
    if !keeps_point {
        let zeros = out[start + whole_digits..].iter().rev().take_while(|&&digit| digit == b'0').count();
        out.truncate(out.len() - zeros);
    }
    if whole_digits == 0 {
        let lead = &b"0.000"[..(1 - exponent) as usize];
        out.extend_from_slice(lead);
        out[start..].rotate_right(lead.len());
    } else {
        place_point(out, start + whole_digits, keeps_point);
    }
    if !is_plain {
        push_exponent(out, b'e', exponent, 2);
    }
    fuel
}

fn push_hexadecimal(out: &mut Vec<u8>, float: f64, precision: Option<usize>, keeps_point: bool) {
    let (start, (mantissa, exponent)) = (out.len(), decompose(float));
    let places = precision.unwrap_or(13 - mantissa.trailing_zeros().min(52) as usize / 4);
    let exact = places.min(13);
    let digits = shift_rounding(u128::from(mantissa) << 1, 1 + 4 * (13 - exact as u32)) as u64;
    write!(out, "{digits:0width$x}", width = exact + 1).expect("a vector takes all bytes");
    push_zeros(out, places - exact);
    place_point(out, start + 1, keeps_point);
    push_exponent(out, b'p', if mantissa == 0 { 0 } else { exponent + 52 }, 1);
}
