//! A compiled pattern: a row of items, each of which matches in turn.

use super::set::{Run, Set};

pub const MAX_CAPTURES: usize = 32;

/// C Lua's limit on the captures and repetitions that are under way at once. It bounds the choices left open.
pub const MAX_DEPTH: u32 = 200;

/// The most bytes in one [`Item::Literal`].
pub const LITERAL: usize = 32;

/// What is wrong with a pattern.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Malformed {
    #[error("malformed pattern (ends with '%')")]
    TrailingEscape,
    #[error("malformed pattern (missing ']')")]
    OpenSet,
    #[error("malformed pattern (missing arguments to '%b')")]
    Balance,
    #[error("missing '[' after '%f' in pattern")]
    Frontier,
    #[error("invalid capture index %{0}")]
    CaptureIndex(u8),
    #[error("invalid pattern capture")]
    StrayClose,
    #[error("unfinished capture")]
    UnfinishedCapture,
    #[error("too many captures")]
    TooManyCaptures,
    #[error("pattern too complex")]
    TooComplex,
}

/// `gives_back` is false where the rest of the pattern cannot fail, or cannot start with a byte that the item matches.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Item {
    Literal {
        len: u8,
        bytes: [u8; LITERAL],
    },
    One(Set),
    /// `?`
    Optional {
        gives_back: bool,
        set: Set,
    },
    /// `*` and `+`
    Greedy {
        least: u8,
        gives_back: bool,
        run: Run,
    },
    /// `-`
    Lazy(Set),
    /// The start of a capture, or a position capture.
    Open(u8),
    Close(u8),
    /// `%1` to `%9`
    Again(u8),
    /// `%b`
    Balanced(u8, u8),
    /// `%f`
    Frontier(Set),
    /// `$`
    End,
    Accept,
    Refuse(Malformed),
}

#[derive(Clone, Default)]
pub struct Program {
    /// The last is [`Item::Accept`] or [`Item::Refuse`].
    pub items: Vec<Item>,
    /// For each repetition, the members at which the rest of the pattern cannot match, so that it need not end
    /// before one. It is empty if that is not known.
    hopeless: Vec<Run>,
    /// The bytes at which no match starts, if there are any.
    pub barren: Option<Run>,
    pub captures: u8,
    /// A bit for each capture that is a position, and for each that has not been closed.
    pub positions: u32,
    pub unfinished: u32,
}

impl Program {
    pub fn clear(&mut self) {
        self.items.clear();
        self.hopeless.clear();
        (self.barren, self.captures, self.positions, self.unfinished) = (None, 0, 0, 0);
    }

    pub fn bytes(&self) -> usize {
        self.items.capacity() * size_of::<Item>() + self.hopeless.capacity() * size_of::<Run>()
    }

    #[inline(always)]
    pub fn hopeless(&self, item: usize) -> &Run {
        self.hopeless.get(item).unwrap_or(&Run::EMPTY)
    }

    /// Works out which attempts are bound to fail at their first byte, so that the matcher need not make them.
    /// A long program is left alone, since such an attempt could be the one that is too complex.
    pub fn look_ahead(&mut self) {
        if self.items.len() >= MAX_DEPTH as usize {
            return;
        }
        self.hopeless.resize(self.items.len(), Run::EMPTY);
        // The bytes at which the items after this one may match, and whether they always do.
        let (mut next, mut is_sure) = (Set::ALL, true);
        for (item, hopeless) in self.items.iter_mut().zip(&mut self.hopeless).rev() {
            let mut repeats = |set: Set| {
                *hopeless = Run::new(set & !next);
                !is_sure && set & next != Set::EMPTY
            };
            next = match item {
                Item::Literal { bytes, .. } => Set::of(bytes[0]),
                Item::One(set) => *set,
                Item::Optional { gives_back, set } => {
                    *gives_back = repeats(*set);
                    *set | next
                }
                Item::Greedy { least, gives_back, run } => {
                    *gives_back = repeats(run.set);
                    if *least == 0 { run.set | next } else { run.set }
                }
                Item::Lazy(set) => {
                    repeats(*set);
                    *set | next
                }
                Item::Open(_) | Item::Close(_) => next,
                Item::Balanced(open, _) => Set::of(*open),
                Item::Frontier(set) => *set & next,
                Item::End => Set::EMPTY,
                Item::Again(_) | Item::Accept | Item::Refuse(_) => Set::ALL,
            };
            is_sure &= matches!(item, Item::Open(_) | Item::Close(_) | Item::Accept);
        }
        self.barren = (next != Set::ALL).then(|| Run::new(!next));
    }
}
