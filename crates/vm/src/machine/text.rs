//! The one string builder. It charges for what it holds, so that no library function can forget to.
//!
//! Large parts of existing strings are noted and not copied, so every `push` is quick. The copying is done by
//! [`Machine::finish_text`], in pieces.

use std::fmt::NumBuffer;
use std::ops::Range;

use moonpen_compiler::Number;

use super::{Fault, Machine, Outcome, Task};
use crate::float_text::push_float;
use crate::heap::{SMALL, Space, Str, Tracer, Value, reserve_ahead};
use crate::host::Stream;
use crate::meter::{Budget, Stop};

/// Parts longer than this are noted and not copied.
const LONGEST_COPIED: usize = 1024;

/// How much may be pushed before it is booked. A buffer of this size is kept for the next function.
const UNSETTLED: usize = 1 << 14;

#[derive(Clone)]
struct Borrowed {
    /// How many of the text's own bytes come before it.
    after: usize,
    string: Str,
    part: Range<usize>,
}

/// The next bytes of a text.
enum Part {
    Own(Range<usize>),
    Borrowed(Str, Range<usize>),
}

/// A string being built.
#[derive(Clone, Default)]
pub struct Text {
    bytes: Vec<u8>,
    borrowed: Vec<Borrowed>,
    borrowed_len: usize,
    /// The length when it was last booked, what was booked for it, and what the function booked besides.
    settled: usize,
    booked: usize,
    extra: usize,
    /// How much has been copied out: in all, of its own bytes, and of its borrowed parts.
    sent: usize,
    sent_own: usize,
    sent_borrowed: usize,
    draft: Option<Str>,
}

impl Text {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.bytes.len() + self.borrowed_len
    }

    /// Appends at most some kilobytes.
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// The end of the text, for appending at most some kilobytes in place.
    #[inline(always)]
    pub fn tail(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    /// Appends part of a string, of any size.
    #[inline]
    pub fn push_part(&mut self, space: &Space, string: Str, part: Range<usize>) {
        if part.len() <= LONGEST_COPIED {
            self.push(&string.bytes(space)[part]);
        } else {
            self.borrowed_len += part.len();
            self.borrowed.push(Borrowed { after: self.bytes.len(), string, part });
        }
    }

    #[inline]
    pub fn push_string(&mut self, space: &Space, string: Str) {
        self.push_part(space, string, 0..string.len(space));
    }

    /// Appends a number as `tostring` shows it, and returns the fuel that this is worth.
    #[inline]
    #[must_use]
    pub fn push_number(&mut self, number: Number) -> usize {
        match number {
            Number::Integer(integer) => {
                self.push(integer.format_into(&mut NumBuffer::new()).as_bytes());
                2
            }
            Number::Float(float) => push_float(&mut self.bytes, float),
        }
    }

    #[inline(always)]
    pub(super) fn is_in_use(&self) -> bool {
        self.len() | self.extra != 0
    }

    #[inline(always)]
    pub(super) fn is_unsettled(&self) -> bool {
        self.len() > self.settled + UNSETTLED
    }

    /// The memory that has been booked for it.
    pub(super) fn held(&self) -> usize {
        self.booked + self.extra
    }

    pub(super) fn trace(&mut self, tracer: &mut Tracer) {
        self.borrowed
            .iter_mut()
            .map(|part| &mut part.string)
            .chain(&mut self.draft)
            .for_each(|string| tracer.string(string));
    }

    fn next_part(&mut self) -> Part {
        let own_end = self.borrowed.get(self.sent_borrowed).map_or(self.bytes.len(), |next| next.after);
        if self.sent_own < own_end {
            let part = self.sent_own..own_end.min(self.sent_own + SMALL);
            (self.sent_own, self.sent) = (part.end, self.sent + part.len());
            return Part::Own(part);
        }
        let next = &mut self.borrowed[self.sent_borrowed];
        let part = next.part.start..next.part.end.min(next.part.start + SMALL);
        next.part.start = part.end;
        self.sent_borrowed += usize::from(next.part.is_empty());
        self.sent += part.len();
        Part::Borrowed(next.string, part)
    }
}

#[derive(Clone)]
struct GiveText;

impl Task for GiveText {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let string = vm.finish_text()?;
        vm.give(string)
    }
}

impl Machine {
    /// Appends a string or a number to the text. False means that the value is neither.
    #[inline]
    pub fn push_text(&mut self, value: Value) -> bool {
        match (value.as_string(), value.as_number()) {
            (Some(string), _) => self.text.push_string(&self.heap, string),
            (_, Some(number)) => self.meter.charge(self.text.push_number(number)),
            _ => return false,
        }
        true
    }

    /// Counts memory that the running task holds in its own state, until it ends.
    pub fn hold(&mut self, bytes: usize) {
        self.text.extra += bytes;
        self.heap.hold(bytes);
    }

    #[cold]
    pub(super) fn settle_text(&mut self) -> Result<(), Fault> {
        if self.text.len() > self.heap.limit() {
            return Err(self.out_of_memory());
        }
        let added = self.text.bytes.len() + 32 * self.text.borrowed.len() - self.text.booked;
        (self.text.settled, self.text.booked) = (self.text.len(), self.text.booked + added);
        let soon = self.text.bytes.len() + 2 * SMALL;
        reserve_ahead(&mut self.text.bytes, soon, self.heap.limit() + 2 * SMALL);
        self.heap.hold(added);
        self.charge(added / 8);
        Ok(())
    }

    /// Drops the text, and all that the function has booked.
    #[inline]
    pub(super) fn clear_text(&mut self) {
        if self.text.is_in_use() {
            self.heap.release(std::mem::take(&mut self.text.extra));
            self.discard_text();
        }
    }

    /// Empties the text.
    #[inline]
    pub fn discard_text(&mut self) {
        if self.text.booked == 0 && self.text.borrowed_len == 0 && self.text.bytes.len() <= SMALL {
            self.text.bytes.clear();
            (self.text.sent, self.text.sent_own) = (0, 0);
        } else {
            self.heap.release(self.text.booked);
            self.text = Text { extra: self.text.extra, ..Text::default() };
        }
    }

    /// The text as a string, if it is small enough to make at once. The text is then empty.
    #[inline]
    pub fn finish_small_text(&mut self) -> Option<Str> {
        let len = self.text.len();
        if len > SMALL {
            return None;
        }
        self.charge(4 + len / 16);
        let string = if self.text.borrowed_len == 0 {
            self.heap.string(&self.text.bytes)
        } else {
            let string = self.heap.draft_string(len);
            while self.text.sent < len {
                self.send_part(string);
            }
            string
        };
        self.discard_text();
        Some(string)
    }

    fn send_part(&mut self, draft: Str) {
        let at = self.text.sent;
        match self.text.next_part() {
            Part::Own(part) => {
                draft.draft(&mut self.heap)[at..at + part.len()].copy_from_slice(&self.text.bytes[part])
            }
            Part::Borrowed(source, part) => draft.fill_from(&mut self.heap, at, source, part),
        }
    }

    /// The text as a string; the text is then empty. It may suspend, so it is for tasks.
    #[inline]
    pub fn finish_text(&mut self) -> Result<Str, Fault> {
        self.finish_small_text().map_or_else(|| self.finish_large_text(), Ok)
    }

    fn finish_large_text(&mut self) -> Result<Str, Fault> {
        let len = self.text.len();
        let draft = match self.text.draft {
            Some(draft) => draft,
            None => {
                self.reserve(Str::footprint(len))?;
                *self.text.draft.insert(self.heap.draft_string(len))
            }
        };
        while self.text.sent < len {
            self.checkpoint()?;
            let before = self.text.sent;
            self.send_part(draft);
            self.charge(1 + (self.text.sent - before) / 16);
        }
        self.discard_text();
        Ok(draft)
    }

    /// Returns the text as the function's one result.
    #[inline]
    pub fn give_text(&mut self) -> Outcome {
        match self.finish_small_text() {
            Some(string) => self.give(string),
            None => self.start(GiveText),
        }
    }

    /// Writes the text to the host; the text is then empty. It may suspend, so it is for tasks.
    pub fn write_text(&mut self, stream: Stream) -> Result<(), Fault> {
        if self.text.sent == 0 && !self.meter.admit_output(self.text.len()) {
            return Err(self.halt(Stop::Exceeded(Budget::Output)));
        }
        while self.text.sent < self.text.len() {
            if self.text.sent > 0 {
                self.checkpoint()?;
            }
            let bytes = match self.text.next_part() {
                Part::Own(part) => &self.text.bytes[part],
                Part::Borrowed(source, part) => &source.bytes(&self.heap)[part],
            };
            self.host.write(stream, bytes);
            let written = bytes.len();
            if self.host.keeps_output() {
                self.kept_output += written;
                self.heap.hold(written);
            }
            self.meter.charge(16 + written / 4);
            // There is no telling how long the host takes.
            self.meter.hurry(512);
        }
        self.discard_text();
        Ok(())
    }
}
