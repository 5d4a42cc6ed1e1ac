//! Finding one string in another, in linear time and constant space.
//!
//! `memmem` does the work a window at a time. A needle too long for that gets Crochemore and Perrin's two-way
//! search, in a form that can pause after any comparison.

use std::cmp::Ordering;

use memchr::{memchr, memmem};

use super::matcher::Step;
use super::set::Set;
use super::{PIECE, WINDOW};

/// How many starting places one call of `memmem` tries.
const STRIDE: usize = 4 * WINDOW;

const GUESSES: usize = 6;

/// Whether a pattern's text has no special character, and so stands for itself.
#[inline(always)]
pub fn is_plain(text: &[u8]) -> bool {
    !text.iter().any(|&byte| const { Set::ranges(b"$%((*+-.??[[^^") }.has(byte))
}

#[derive(Clone)]
pub struct PlainSearch {
    /// The earliest place at which the needle may still start, and in the end the place where it does.
    pub at: usize,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    /// Finding the needle's greatest suffix, and then that under the opposite order of bytes.
    Ascending(Suffix),
    Descending(Suffix, Suffix),
    /// Seeing whether the suffix's period is that of the whole needle.
    Period {
        suffix: Suffix,
        equal: usize,
    },
    /// Comparing from `split` to the end, and then what is before it. The first `known` bytes match already.
    Compare {
        split: usize,
        period: Option<usize>,
        known: usize,
        equal: usize,
    },
}

/// The greatest suffix so far, and the later one that it is being compared with.
#[derive(Clone, Copy)]
struct Suffix {
    start: usize,
    period: usize,
    rival: usize,
    equal: usize,
}

impl Suffix {
    const WHOLE: Suffix = Suffix { start: 0, period: 1, rival: 1, equal: 0 };

    /// Makes a piece's worth of comparisons, and returns whether they were the last.
    fn improve(&mut self, needle: &[u8], better: Ordering) -> bool {
        for _ in 0..PIECE {
            let Some(byte) = needle.get(self.rival + self.equal) else { return true };
            let order = byte.cmp(&needle[self.start + self.equal]);
            if order == better {
                *self = Suffix { start: self.rival, period: 1, rival: self.rival + 1, equal: 0 };
            } else if order.is_eq() && self.equal + 1 < self.period {
                self.equal += 1;
            } else {
                (self.rival, self.equal) = (self.rival + self.equal + 1, 0);
                self.period = if order.is_eq() { self.period } else { self.rival - self.start };
            }
        }
        false
    }
}

/// How many bytes the two have in common at their start, up to a window of them, and whether a difference follows.
fn common(a: &[u8], b: &[u8]) -> (usize, bool) {
    let difference = a.iter().zip(b).take(WINDOW).position(|(a, b)| a != b);
    (difference.unwrap_or(a.len().min(b.len()).min(WINDOW)), difference.is_some())
}

/// The needle's place, and whether that took `memmem`. Setting it up costs more than most searches do, so a few
/// places that have the right first byte are tried before.
#[inline(always)]
fn find_in(window: &[u8], needle: &[u8]) -> (Option<usize>, bool) {
    let Some(&first) = needle.first() else { return (Some(0), false) };
    let mut at = 0;
    for _ in 0..GUESSES {
        let Some(passed) = memchr(first, &window[at..]) else { return (None, false) };
        at += passed;
        if needle.len() == 1 || window.get(at + 1) == needle.get(1) && window[at..].starts_with(needle) {
            return (Some(at), false);
        }
        at += 1;
    }
    (memmem::find(&window[at..], needle).map(|passed| at + passed), true)
}

impl PlainSearch {
    #[inline]
    pub fn new(from: usize) -> PlainSearch {
        PlainSearch { at: from, stage: Stage::Ascending(Suffix::WHOLE) }
    }

    /// Searches on, and returns the fuel that this was worth.
    #[inline(always)]
    pub fn step(&mut self, haystack: &[u8], needle: &[u8]) -> (Step, usize) {
        let Some(rest) = haystack.get(self.at..).filter(|rest| rest.len() >= needle.len()) else {
            return (Step::NotFound, 1);
        };
        if needle.len() > WINDOW {
            return self.two_way(rest, needle);
        }
        let window = &rest[..rest.len().min(STRIDE + needle.len())];
        let (found, is_thorough) = find_in(window, needle);
        let passed = found.unwrap_or(window.len() + 1 - needle.len());
        self.at += passed;
        let fuel =
            if is_thorough { 24 + needle.len() + passed / 4 } else { 4 + (needle.len() + passed) / 16 };
        let step = match found {
            Some(_) => Step::Found,
            None if window.len() == rest.len() => Step::NotFound,
            None => Step::Unfinished,
        };
        (step, fuel)
    }

    #[inline(never)]
    fn two_way(&mut self, rest: &[u8], needle: &[u8]) -> (Step, usize) {
        match &mut self.stage {
            Stage::Ascending(suffix) => {
                if suffix.improve(needle, Ordering::Greater) {
                    self.stage = Stage::Descending(*suffix, Suffix::WHOLE);
                }
            }
            Stage::Descending(first, suffix) => {
                if suffix.improve(needle, Ordering::Less) {
                    let suffix = if first.start > suffix.start { *first } else { *suffix };
                    self.stage = Stage::Period { suffix, equal: 0 };
                }
            }
            Stage::Period { suffix, equal } => {
                let (more, differs) =
                    common(&needle[*equal..suffix.start], &needle[suffix.period + *equal..]);
                *equal += more;
                if differs || *equal == suffix.start {
                    let period = (!differs).then_some(suffix.period);
                    self.stage = Stage::Compare { split: suffix.start, period, known: 0, equal: 0 };
                }
            }
            Stage::Compare { split, period, known, equal } => {
                let (right, left) = ((*split).max(*known), (*known).min(*split));
                let on_right = right + *equal < needle.len();
                let part = if on_right {
                    right + *equal..needle.len()
                } else {
                    left + right + *equal - needle.len()..*split
                };
                if part.is_empty() {
                    return (Step::Found, 1);
                }
                let (more, differs) = common(&needle[part.clone()], &rest[part.clone()]);
                *equal += more;
                let mut fuel = 4 + more / 2;
                if differs {
                    let shift = if !on_right {
                        period.unwrap_or((*split).max(needle.len() - *split) + 1)
                    } else if part.start + more > *split {
                        part.start + more - *split + 1
                    } else {
                        let ahead = &rest[*split..rest.len().min(*split + STRIDE)];
                        let passed = memchr(needle[*split], ahead).unwrap_or(ahead.len());
                        fuel += passed / 16;
                        passed
                    };
                    *known = period.filter(|_| !on_right).map_or(0, |period| needle.len() - period);
                    (self.at, *equal) = (self.at + shift, 0);
                }
                return (Step::Unfinished, fuel);
            }
        }
        (Step::Unfinished, PIECE)
    }
}
