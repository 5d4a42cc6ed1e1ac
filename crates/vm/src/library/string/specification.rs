//! One conversion of `string.format`: reading its modifiers, and laying out a value by them.

use std::fmt::NumBuffer;
use std::io::Write;

use crate::float_text::{Notation, is_negative, push_magnitude};

/// The most bytes between a `%` and its conversion.
pub const LONGEST_MODIFIERS: usize = 20;

/// The flags, as bits.
const LEFT: u8 = 1;
const PLUS: u8 = 2;
const SPACE: u8 = 4;
const ALTERNATE: u8 = 8;
const ZEROS: u8 = 16;

#[derive(Clone, Copy)]
pub struct Specification {
    conversion: u8,
    flags: u8,
    width: usize,
    pub precision: Option<usize>,
}

fn flag(byte: u8) -> u8 {
    match byte {
        b'-' => LEFT,
        b'+' => PLUS,
        b' ' => SPACE,
        b'#' => ALTERNATE,
        b'0' => ZEROS,
        _ => 0,
    }
}

/// Whether a byte may stand between a `%` and its conversion.
#[inline(always)]
pub fn is_modifier(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b' ' | b'#')
}

/// Reads up to two digits.
fn number(text: &[u8]) -> (usize, &[u8]) {
    match *text {
        [tens @ b'0'..=b'9', units @ b'0'..=b'9', ref rest @ ..] => {
            (usize::from(10 * (tens - b'0') + (units - b'0')), rest)
        }
        [units @ b'0'..=b'9', ref rest @ ..] => (usize::from(units - b'0'), rest),
        _ => (0, text),
    }
}

impl Specification {
    /// `None` means that the modifiers are malformed, or not for this conversion.
    #[inline]
    pub fn read(mut modifiers: &[u8], conversion: u8) -> Option<Specification> {
        let mut specification = Specification { conversion, flags: 0, width: 0, precision: None };
        if modifiers.is_empty() {
            return Some(specification);
        }
        while let [first, rest @ ..] = modifiers
            && flag(*first) != 0
        {
            (specification.flags, modifiers) = (specification.flags | flag(*first), rest);
        }
        (specification.width, modifiers) = number(modifiers);
        if let [b'.', rest @ ..] = modifiers
            && !matches!(conversion, b'c' | b'p')
        {
            let (precision, rest) = number(rest);
            (specification.precision, modifiers) = (Some(precision), rest);
        }
        let allowed = match conversion {
            b'c' | b'p' | b's' => LEFT,
            b'u' => LEFT | ZEROS,
            b'd' | b'i' => LEFT | ZEROS | PLUS | SPACE,
            b'o' | b'x' | b'X' => LEFT | ZEROS | ALTERNATE,
            _ => u8::MAX,
        };
        (modifiers.is_empty() && specification.flags & !allowed == 0).then_some(specification)
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Widens what was written from `start`: with zeros at `zeros_at` if that is given and asked for, else with spaces.
    #[inline]
    pub fn pad(&self, out: &mut Vec<u8>, start: usize, zeros_at: Option<usize>) {
        let (end, missing) = (out.len(), self.width.saturating_sub(out.len() - start));
        if missing == 0 {
            return;
        }
        let (at, filler) = match zeros_at {
            _ if self.has(LEFT) => (end, b' '),
            Some(at) if self.has(ZEROS) => (at, b'0'),
            _ => (start, b' '),
        };
        out.resize(end + missing, filler);
        out.copy_within(at..end, at + missing);
        out[at..at + missing].fill(filler);
    }

    fn push_sign(&self, out: &mut Vec<u8>, is_negative: bool) {
        if is_negative {
            out.push(b'-');
        } else if self.has(PLUS | SPACE) {
            out.push(if self.has(PLUS) { b'+' } else { b' ' });
        }
    }

    fn finish_number(&self, out: &mut Vec<u8>, start: usize, zeros_at: Option<usize>) {
        if self.conversion.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
        self.pad(out, start, zeros_at);
    }

    #[inline]
    pub fn push_integer(&self, out: &mut Vec<u8>, integer: i64) {
        let (start, mut decimal, mut other) = (out.len(), NumBuffer::new(), [0; 22]);
        let digits = match self.conversion {
            _ if integer == 0 && self.precision == Some(0) => &[],
            b'd' | b'i' => integer.unsigned_abs().format_into(&mut decimal).as_bytes(),
            b'u' => (integer as u64).format_into(&mut decimal).as_bytes(),
            b'o' => in_power_of_two(integer as u64, 3, &mut other),
            _ => in_power_of_two(integer as u64, 4, &mut other),
        };
        let mut zeros = self.precision.unwrap_or(0).saturating_sub(digits.len());
        match self.conversion {
            b'd' | b'i' => self.push_sign(out, integer < 0),
            b'o' if self.has(ALTERNATE) && digits != b"0" => zeros = zeros.max(1),
            b'x' | b'X' if self.has(ALTERNATE) && integer != 0 => out.extend_from_slice(b"0x"),
            _ => {}
        }
        let zeros_at = out.len();
        out.resize(zeros_at + zeros, b'0');
        out.extend_from_slice(digits);
        self.finish_number(out, start, self.precision.is_none().then_some(zeros_at));
    }

    /// Returns the fuel that it is worth.
    pub fn push_float(&self, out: &mut Vec<u8>, float: f64) -> usize {
        let notation = match self.conversion.to_ascii_lowercase() {
            b'f' => Notation::Fixed,
            b'e' => Notation::Scientific,
            b'g' => Notation::General,
            _ => Notation::Hexadecimal,
        };
        let start = out.len();
        self.push_sign(out, is_negative(float));
        if notation == Notation::Hexadecimal && float.is_finite() {
            out.extend_from_slice(b"0x");
        }
        let zeros_at = float.is_finite().then_some(out.len());
        let fuel = push_magnitude(out, float, notation, self.precision, self.has(ALTERNATE));
        self.finish_number(out, start, zeros_at);
        fuel
    }

    pub fn push_identity(&self, out: &mut Vec<u8>, identity: Option<u32>) {
        let start = out.len();
        match identity {
            Some(identity) => write!(out, "{identity:#010x}").expect("a vector takes all bytes"),
            None => out.extend_from_slice(b"(null)"),
        }
        self.pad(out, start, None);
    }

    /// `%a`, which is how `%q` writes a float.
    pub const EXACT: Specification = Specification { conversion: b'a', flags: 0, width: 0, precision: None };
}

/// The digits of a number in the base with that many bits to a digit.
fn in_power_of_two(number: u64, bits: u32, buffer: &mut [u8; 22]) -> &[u8] {
    let digits = &mut buffer[..((number | 1).ilog2() / bits + 1) as usize];
    for (place, digit) in (0..).zip(digits.iter_mut().rev()) {
        *digit = b"0123456789abcdef"[(number >> (place * bits) & ((1 << bits) - 1) & 15) as usize];
    }
    digits
}
