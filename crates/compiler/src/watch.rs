//! Lets the caller follow the compiler's memory and interrupt it.
//!
//! Every loop whose length the source decides reports here after a fixed amount of work. Sizes come from lengths
//! and fixed figures, never from capacities, so the reports are the same on every machine.

/// Unwinds a compilation that has failed or been interrupted. It is empty to keep recursive frames small: a
/// phase that finds a fault stores the details itself.
pub(crate) struct Stop;

pub(crate) type Result<T = ()> = std::result::Result<T, Stop>;

/// How many bytes may be copied, hashed or searched between two reports.
pub(crate) const BYTE_STRIDE: usize = 4096;

/// How many nodes or table entries may be handled between two reports.
pub(crate) const STEP_STRIDE: u32 = 256;

/// A share of the compiler's memory, reported by whoever owns it.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    /// Bytes on their way into place: a decoded string, or the copy of the source.
    Text,
    Strings,
    Tree,
    Output,
}

pub(crate) struct Watch<'a> {
    observer: &'a mut dyn FnMut(usize) -> bool,
    held: [usize; 4],
}

impl<'a> Watch<'a> {
    pub fn new(observer: &'a mut dyn FnMut(usize) -> bool) -> Self {
        Self { observer, held: [0; 4] }
    }

    pub fn set(&mut self, part: Part, bytes: usize) {
        self.held[part as usize] = bytes;
    }

    #[cold]
    pub fn report(&mut self, part: Part, bytes: usize) -> Result {
        self.set(part, bytes);
        if (self.observer)(self.held.iter().sum()) { Ok(()) } else { Err(Stop) }
    }

    /// Appends `bytes` to `buffer`, which with `besides` other bytes makes up `part`.
    #[inline]
    pub fn append(&mut self, part: Part, besides: usize, buffer: &mut Vec<u8>, mut bytes: &[u8]) -> Result {
        while let Some((piece, rest)) = bytes.split_at_checked(BYTE_STRIDE) {
            buffer.extend_from_slice(piece);
            self.report(part, besides + buffer.len())?;
            bytes = rest;
        }
        buffer.extend_from_slice(bytes);
        Ok(())
    }
}
