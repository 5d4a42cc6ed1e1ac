//! The format strings of `pack`, `packsize` and `unpack`.
//!
//! Native sizes, order and alignment are those of x86-64 on every machine, so that results do not depend on it.

use super::LONGEST;
use crate::heap::Str;
use crate::machine::{Fault, Machine};
use crate::meter::Meter;

/// The most bytes in an integer.
pub const WIDEST: usize = 16;

const NATIVE_ALIGNMENT: usize = 8;

/// How many of a size's leading zeros are passed between two checkpoints.
const ZEROS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    /// `c`
    Fixed,
    /// `s`, whose size is that of the length before it.
    Counted,
    /// `z`
    Terminated,
    /// `x`
    Padding,
    /// `X`
    Alignment,
    /// A space, or a change of order or alignment.
    Setting,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub kind: Kind,
    pub size: usize,
    /// The bytes before it that align it.
    pub padding: usize,
}

/// What keeps the next field from being read.
pub enum Snag {
    /// A piece of a size's leading zeros has been passed, and there may be more.
    Zeros,
    NothingToAlignTo,
    OddAlignment,
    MissingSize,
    Width(usize),
    Letter(u8),
}

impl Snag {
    /// Raises the error, if it is one.
    #[cold]
    fn raise(self, vm: &mut Machine) -> Result<(), Fault> {
        Err(match self {
            Snag::Zeros => return Ok(()),
            Snag::NothingToAlignTo => vm.bad_argument(1, "invalid next option for option 'X'"),
            Snag::OddAlignment => vm.bad_argument(1, "format asks for alignment not power of 2"),
            Snag::MissingSize => vm.error("missing size for format option 'c'"),
            Snag::Width(width) => vm.error(format!("integral size ({width}) out of limits [1,{WIDEST}]")),
            Snag::Letter(letter) => vm.error([b"invalid format option '", &[letter][..], b"'"].concat()),
        })
    }
}

/// A place in a format, and the settings there.
#[derive(Clone)]
pub struct Layout {
    at: usize,
    pub is_big_endian: bool,
    most_alignment: usize,
    /// How many leading zeros of the next size have been passed.
    zeros: usize,
}

impl Layout {
    pub const START: Layout = Layout { at: 0, is_big_endian: false, most_alignment: 1, zeros: 0 };

    /// The next field, which is to follow `offset` bytes. It may suspend, so it is for tasks.
    #[inline(always)]
    pub fn next(&mut self, vm: &mut Machine, format: Str, offset: usize) -> Result<Option<Field>, Fault> {
        loop {
            vm.checkpoint()?;
            match self.advance(&mut vm.meter, format.bytes(&vm.heap), offset) {
                Ok(field) => return Ok(field),
                Err(snag) => snag.raise(vm)?,
            }
        }
    }

    /// One bounded try at the same.
    #[inline(always)]
    pub fn advance(
        &mut self,
        meter: &mut Meter,
        format: &[u8],
        offset: usize,
    ) -> Result<Option<Field>, Snag> {
        let mut at = self.at;
        let Some((kind, size)) = self.option(meter, format, &mut at)? else { return Ok(None) };
        let alignment = match kind {
            Kind::Alignment => self.alignment(meter, format, &mut at)?,
            Kind::Fixed => 1,
            _ => size,
        };
        let mut padding = 0;
        if self.most_alignment > 1 {
            let alignment = alignment.clamp(1, self.most_alignment);
            if !alignment.is_power_of_two() {
                return Err(Snag::OddAlignment);
            }
            padding = offset.wrapping_neg() & (alignment - 1);
        }
        meter.charge(3);
        self.at = at;
        Ok(Some(Field { kind, size, padding }))
    }

    /// The size of the option after an `X`.
    #[inline(always)]
    fn alignment(&mut self, meter: &mut Meter, format: &[u8], at: &mut usize) -> Result<usize, Snag> {
        match self.option(meter, format, at)? {
            Some((kind, size @ 1..)) if kind != Kind::Fixed => Ok(size),
            _ => Err(Snag::NothingToAlignTo),
        }
    }

    #[inline(always)]
    fn option(
        &mut self,
        meter: &mut Meter,
        format: &[u8],
        at: &mut usize,
    ) -> Result<Option<(Kind, usize)>, Snag> {
        let letter = format.get(*at).copied().unwrap_or(0);
        *at += 1;
        let integer = if letter.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        Ok(Some(match letter {
            // C Lua's formats end at a zero byte.
            0 => return Ok(None),
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'l' | b'L' | b'j' | b'J' | b'T' => (integer, 8),
            b'i' | b'I' => (integer, self.width(meter, format, at, 4)?),
            b'f' => (Kind::Float, 4),
            b'd' | b'n' => (Kind::Float, 8),
            b's' => (Kind::Counted, self.width(meter, format, at, 8)?),
            b'c' => (Kind::Fixed, self.size(meter, format, at)?.ok_or(Snag::MissingSize)?),
            b'z' => (Kind::Terminated, 0),
            b'x' => (Kind::Padding, 1),
            b'X' => (Kind::Alignment, 0),
            b' ' => (Kind::Setting, 0),
            b'<' | b'>' | b'=' => {
                self.is_big_endian = letter == b'>';
                (Kind::Setting, 0)
            }
            b'!' => {
                self.most_alignment = self.width(meter, format, at, NATIVE_ALIGNMENT)?;
                (Kind::Setting, 0)
            }
            _ => return Err(Snag::Letter(letter)),
        }))
    }

    #[inline(always)]
    fn width(
        &mut self,
        meter: &mut Meter,
        format: &[u8],
        at: &mut usize,
        default: usize,
    ) -> Result<usize, Snag> {
        match self.size(meter, format, at)?.unwrap_or(default) {
            width @ 1..=WIDEST => Ok(width),
            width => Err(Snag::Width(width)),
        }
    }

    /// Reads digits for as long as another could not make the number too large.
    #[inline(always)]
    fn size(&mut self, meter: &mut Meter, format: &[u8], at: &mut usize) -> Result<Option<usize>, Snag> {
        let (start, mut size) = (*at, 0);
        if format.get(start) == Some(&b'0') {
            if format[start + self.zeros..].starts_with(&[b'0'; ZEROS]) {
                self.zeros += ZEROS;
                meter.charge(ZEROS / 16);
                return Err(Snag::Zeros);
            }
            *at += std::mem::take(&mut self.zeros);
        }
        let first = *at;
        while let Some(digit @ b'0'..=b'9') = format.get(*at)
            && size <= (LONGEST - 9) / 10
        {
            size = 10 * size + usize::from(digit - b'0');
            *at += 1;
        }
        meter.charge((*at - first) / 2);
        Ok((*at > start).then_some(size))
    }
}
