//! Strings. Short ones are interned when they are made; long ones only when they are first used as a table key.

use std::fmt::NumBuffer;
use std::ops::Range;

use moonpen_compiler::SHORT_STRING;

use super::space::{KIND, Space, aligned, block, block_mut, corrupt, read32, write32};
use super::value::{Tag, Value};
use super::{Heap, hash, names};

/// Whether a long string is interned, has an interned twin, or has not been looked up.
pub(super) const STANDING: usize = 1;
/// The bit that stands for the string in a table's key filter.
pub(super) const FILTER_BIT: usize = 2;
pub(super) const LENGTH: usize = 4;
/// The hash of an interned string, or the offset of another one's twin.
pub(super) const HASH: usize = 8;
pub(super) const HEADER: usize = 12;
/// A long string's serial number follows its bytes.
const SERIAL_BYTES: usize = 4;

pub(super) const UNKNOWN: u8 = 0;
pub(super) const INTERNED: u8 = 1;
pub(super) const TWIN: u8 = 2;

/// A string in the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Str {
    pub(super) offset: u32,
    pub(super) tag: Tag,
}

impl Str {
    #[inline(always)]
    pub(super) const fn short(offset: u32) -> Str {
        Str { offset, tag: Tag::SHORT }
    }

    #[inline(always)]
    pub(super) fn header(self, space: &Space) -> &[u8; HEADER] {
        block(space, self.offset as usize)
    }

    #[inline(always)]
    pub fn len(self, space: &Space) -> usize {
        read32(self.header(space), LENGTH) as usize
    }

    #[inline(always)]
    pub fn bytes(self, space: &Space) -> &[u8] {
        let start = self.start();
        space.get(start..start + self.len(space)).unwrap_or_else(|| corrupt())
    }

    /// The first eight bytes, padded with zeros, as a number that is ordered as they are.
    #[inline(always)]
    pub fn prefix(self, space: &Space) -> u64 {
        let bytes = self.bytes(space);
        // Whatever follows a shorter string is read too and masked off, which spares a loop.
        match space[self.start()..].first_chunk() {
            Some(&word) => u64::from_be_bytes(word) & !u64::MAX.unbounded_shr(8 * bytes.len().min(8) as u32),
            None => u64::from_be_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))),
        }
    }

    #[inline(always)]
    pub(super) fn start(self) -> usize {
        self.offset as usize + HEADER
    }

    /// The bytes of a string that is still being filled.
    pub fn draft(self, space: &mut Space) -> &mut [u8] {
        let end = self.start() + self.len(space);
        &mut space[self.start()..end]
    }

    /// Copies part of `source` into a string that is still being filled.
    pub fn fill_from(self, space: &mut Space, at: usize, source: Str, part: Range<usize>) {
        space.copy_within(source.start() + part.start..source.start() + part.end, self.start() + at);
    }

    /// The heap bytes that a string of this length takes.
    #[inline(always)]
    pub const fn footprint(len: usize) -> usize {
        aligned(HEADER + len + if len > SHORT_STRING { SERIAL_BYTES } else { 0 })
    }

    /// What `%p` shows. Equal short strings are one object, even if it was collected in between, so theirs comes
    /// from their bytes. That hash has no secret, because a script sees it.
    pub(super) fn identity(self, space: &Space) -> u32 {
        let bytes = self.bytes(space);
        if bytes.len() > SHORT_STRING {
            return read32(space, self.start() + bytes.len());
        }
        let fnv = bytes
            .iter()
            .fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        fnv | 1 << 31
    }
}

impl From<Str> for Value {
    #[inline(always)]
    fn from(string: Str) -> Value {
        Value::object(string.tag, string.offset)
    }
}

impl Heap {
    /// A string with these bytes.
    #[inline]
    pub fn string(&mut self, bytes: &[u8]) -> Str {
        if bytes.len() > SHORT_STRING {
            let string = self.draft_string(bytes.len());
            string.draft(&mut self.space).copy_from_slice(bytes);
            return string;
        }
        let hash = hash::of_bytes(0, bytes) as u32;
        match self.strings.find(&self.space, hash, bytes) {
            Ok(string) => string,
            Err(vacancy) => {
                let string = self.new_short(bytes.len(), hash, vacancy);
                string.draft(&mut self.space).copy_from_slice(bytes);
                string
            }
        }
    }

    /// The short string with these bytes, if there is one already.
    #[inline]
    pub fn interned(&self, bytes: &[u8]) -> Option<Str> {
        self.strings.find(&self.space, hash::of_bytes(0, bytes) as u32, bytes).ok()
    }

    /// Strings and integers joined, if the result is short. Copies of a fixed size spare it all calls of `memcpy`.
    #[inline(always)]
    pub fn join_short(&mut self, parts: &[Value]) -> Option<Str> {
        let (mut joined, mut len) = ([0; 2 * SHORT_STRING], 0);
        for part in parts {
            let rest = joined.get_mut(len..)?.first_chunk_mut::<SHORT_STRING>()?;
            len += if part.tag() == Tag::SHORT {
                let string = Str::short(part.offset());
                *rest = *self.space.get(string.start()..)?.first_chunk()?;
                string.len(&self.space)
            } else {
                let mut buffer = NumBuffer::new();
                let digits = part.as_integer()?.format_into(&mut buffer).as_bytes();
                rest[..digits.len()].copy_from_slice(digits);
                digits.len()
            };
        }
        (len <= SHORT_STRING).then(|| self.string(&joined[..len]))
    }

    /// A string with part of another's bytes.
    #[inline]
    pub fn substring(&mut self, source: Str, part: Range<usize>) -> Str {
        let string = if part.len() > SHORT_STRING {
            self.draft_string(part.len())
        } else {
            let bytes = &source.bytes(&self.space)[part.clone()];
            let hash = hash::of_bytes(0, bytes) as u32;
            match self.strings.find(&self.space, hash, bytes) {
                Ok(string) => return string,
                Err(vacancy) => self.new_short(part.len(), hash, vacancy),
            }
        };
        string.fill_from(&mut self.space, 0, source, part);
        string
    }

    /// A long string whose bytes the caller must fill before a script sees it.
    #[inline]
    pub fn draft_string(&mut self, len: usize) -> Str {
        debug_assert!(len > SHORT_STRING);
        let (string, serial) = (self.new_string(Tag::LONG, len, UNKNOWN, 0), self.next_serial());
        write32(&mut self.space, string.start() + len, serial);
        string
    }

    #[inline]
    fn new_short(&mut self, len: usize, hash: u32, vacancy: usize) -> Str {
        let string = self.new_string(Tag::SHORT, len, INTERNED, hash);
        self.add_interned(string, hash, vacancy);
        string
    }

    #[inline(always)]
    fn new_string(&mut self, tag: Tag, len: usize, standing: u8, hash: u32) -> Str {
        let offset = self.allocate(Str::footprint(len));
        let header = block_mut::<HEADER, _>(&mut self.space, offset as usize);
        header[KIND] = tag.0;
        header[STANDING] = standing;
        header[FILTER_BIT] = names::shared_filter_bit(hash);
        write32(header, LENGTH, len as u32);
        write32(header, HASH, hash);
        Str { offset, tag }
    }
}
