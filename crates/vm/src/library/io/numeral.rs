//! How much of a file the format `n` takes: blanks, and then the longest start of a numeral.

use moonpen_compiler::is_blank;

/// The manual's limit. A longer numeral is not a number.
pub const LONGEST: usize = 200;

/// What the last byte was part of.
#[derive(Clone, Copy, Default, PartialEq)]
enum Part {
    #[default]
    Blanks,
    Sign,
    /// A first digit of zero, which `x` may follow.
    Zero,
    Whole,
    Fraction,
    ExponentMark,
    Exponent,
}

#[derive(Clone, Copy, Default)]
pub struct Numeral {
    part: Part,
    is_hexadecimal: bool,
    has_digits: bool,
}

impl Numeral {
    pub fn has_started(self) -> bool {
        self.part != Part::Blanks
    }

    /// The numeral with one more byte, if that can belong to it.
    #[inline]
    pub fn extended(self, byte: u8) -> Option<Numeral> {
        if byte.is_ascii_digit() && matches!(self.part, Part::Whole | Part::Fraction) {
            return Some(Numeral { has_digits: true, ..self });
        }
        self.turned(byte)
    }

    fn turned(mut self, byte: u8) -> Option<Numeral> {
        let is_digit = if self.is_hexadecimal { byte.is_ascii_hexdigit() } else { byte.is_ascii_digit() };
        let exponent_mark = if self.is_hexadecimal { b'p' } else { b'e' };
        self.part = match (self.part, byte.to_ascii_lowercase()) {
            (Part::Blanks, _) if is_blank(byte) => Part::Blanks,
            (Part::Blanks, b'+' | b'-') => Part::Sign,
            (Part::Blanks | Part::Sign, b'0') => Part::Zero,
            (Part::Zero, b'x') => {
                return Some(Numeral { part: Part::Whole, is_hexadecimal: true, has_digits: false });
            }
            (Part::ExponentMark, b'+' | b'-') | (Part::ExponentMark | Part::Exponent, b'0'..=b'9') => {
                Part::Exponent
            }
            (Part::ExponentMark | Part::Exponent, _) => return None,
            (Part::Fraction, _) if is_digit => Part::Fraction,
            _ if is_digit => Part::Whole,
            (part, b'.') if part != Part::Fraction => Part::Fraction,
            (_, letter) if letter == exponent_mark && self.has_digits => Part::ExponentMark,
            _ => return None,
        };
        self.has_digits |= is_digit;
        Some(self)
    }
}
