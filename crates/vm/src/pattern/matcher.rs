//! Runs a program over a subject. It keeps its open choices in a list, so it can pause anywhere.
//!
//! A program has no loops or alternatives, so an item after a choice always runs again when that choice is
//! changed, and captures never need to be undone.

use std::ops::Range;

use super::program::{Item, MAX_CAPTURES, MAX_DEPTH, Malformed, Program};
use super::{PIECE, WINDOW};

/// How a piece of a search ended.
pub enum Step {
    Found,
    NotFound,
    Unfinished,
    Refused(Malformed),
}

pub enum Capture {
    Text(Range<usize>),
    /// Counted from 1.
    Position(usize),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    /// Looking for a place to start.
    #[default]
    Seek,
    Advance,
    /// The attempt has failed, and the latest choice is to be changed.
    Retreat,
}

/// How far an attempt has come.
#[derive(Clone, Copy, Default)]
struct Place {
    item: usize,
    at: usize,
    depth: u32,
}

/// A repetition that could end elsewhere. A lazy one may end at `place.at` or later; any other, before it and
/// no earlier than `earliest`.
#[derive(Clone, Copy)]
struct Choice {
    place: Place,
    earliest: usize,
}

#[derive(Clone, Default)]
pub struct Matcher {
    pub(super) program: Program,
    is_anchored: bool,
    /// A match that ends here does not count.
    last_end: Option<usize>,
    start: usize,
    phase: Phase,
    place: Place,
    /// How many bytes the current item has passed in earlier scans, and how many `%b` brackets those left open.
    scanned: usize,
    brackets: usize,
    choices: Vec<Choice>,
    captures: [(u32, u32); MAX_CAPTURES],
}

#[inline(always)]
fn window(subject: &[u8], from: usize) -> &[u8] {
    let rest = &subject[from..];
    &rest[..rest.len().min(WINDOW)]
}

impl Matcher {
    /// Starts a search at `from`, which is within the subject or at its end.
    #[inline]
    pub fn begin(&mut self, from: usize, is_anchored: bool, last_end: Option<usize>) {
        (self.start, self.is_anchored, self.last_end) = (from, is_anchored, last_end);
        (self.phase, self.scanned, self.brackets) = (Phase::Seek, 0, 0);
        self.choices.clear();
    }

    /// Searches on, and returns the fuel that this was worth.
    pub fn step(&mut self, subject: &[u8]) -> (Step, usize) {
        let (mut fuel, mut phase, mut place) = (0, self.phase, self.place);
        while fuel < PIECE {
            if phase == Phase::Seek {
                if !self.is_anchored && !self.seek(subject, &mut fuel) {
                    continue;
                }
                (phase, place) = (Phase::Advance, Place { item: 0, at: self.start, depth: 0 });
            }
            if phase == Phase::Advance {
                match self.advance(subject, &mut place, &mut fuel) {
                    Step::Found if self.last_end == Some(place.at) => self.choices.clear(),
                    Step::NotFound => {}
                    Step::Unfinished => break,
                    step => {
                        self.place = place;
                        return (step, fuel);
                    }
                }
                phase = Phase::Retreat;
            }
            if self.choices.is_empty() {
                if self.is_anchored || self.start == subject.len() {
                    return (Step::NotFound, fuel);
                }
                (phase, self.start) = (Phase::Seek, self.start + 1);
            } else if let Some(other) = self.retreat(subject, &mut fuel) {
                (phase, place) = (Phase::Advance, other);
            }
        }
        (self.phase, self.place) = (phase, place);
        (Step::Unfinished, fuel)
    }

    /// Passes over bytes at which no match starts, and returns whether it got past them all.
    #[inline(always)]
    fn seek(&mut self, subject: &[u8], fuel: &mut usize) -> bool {
        let Some(barren) =
            self.program.barren.as_ref().filter(|barren| barren.set.has_at(subject, self.start))
        else {
            return true;
        };
        let passed = barren.length(window(subject, self.start));
        self.start += passed;
        *fuel += 2 + passed / 4;
        passed < WINDOW
    }

    /// Runs items until one fails.
    #[inline(always)]
    fn advance(&mut self, subject: &[u8], place: &mut Place, fuel: &mut usize) -> Step {
        loop {
            if place.depth >= MAX_DEPTH {
                return Step::Refused(Malformed::TooComplex);
            }
            if *fuel >= PIECE {
                return Step::Unfinished;
            }
            *fuel += 2;
            let at = place.at;
            match &self.program.items[place.item] {
                Item::Literal { len, bytes } => {
                    let len = usize::from(*len);
                    *fuel += len / 4;
                    if !subject
                        .get(at..at + len)
                        .is_some_and(|text| text.iter().zip(bytes).all(|(a, b)| a == b))
                    {
                        return Step::NotFound;
                    }
                    place.at += len;
                }
                Item::One(set) if set.has_at(subject, at) => place.at += 1,
                Item::One(_) => return Step::NotFound,
                Item::Optional { gives_back, set } => {
                    if set.has_at(subject, at) {
                        place.at += 1;
                        if *gives_back {
                            self.choices.push(Choice { place: *place, earliest: at });
                        }
                        place.depth += 1;
                    }
                }
                Item::Greedy { least, gives_back, run } if run.set.has_at(subject, at) => {
                    let passed = run.length(window(subject, at + 1 + self.scanned));
                    *fuel += 1 + passed / 4;
                    if passed == WINDOW {
                        self.scanned += passed;
                        continue;
                    }
                    place.at += 1 + passed + std::mem::take(&mut self.scanned);
                    place.depth += 1;
                    if *gives_back {
                        self.choices.push(Choice { place: *place, earliest: at + usize::from(*least) });
                    }
                }
                Item::Greedy { least: 0, .. } => {}
                Item::Greedy { .. } => return Step::NotFound,
                Item::Lazy(set) => {
                    if set.has_at(subject, at) {
                        // Its first end is found in the same way as its later ones.
                        place.depth += 1;
                        self.choices.push(Choice { place: *place, earliest: at });
                        return Step::NotFound;
                    }
                }
                Item::Open(capture) => {
                    self.captures[usize::from(*capture) % MAX_CAPTURES].0 = at as u32;
                    place.depth += 1;
                }
                Item::Close(capture) => {
                    self.captures[usize::from(*capture) % MAX_CAPTURES].1 = at as u32;
                    place.depth += 1;
                }
                &Item::Again(capture) => match self.match_again(subject, at, capture, fuel) {
                    Step::Found => place.at += std::mem::take(&mut self.scanned),
                    Step::Unfinished => continue,
                    step => return step,
                },
                &Item::Balanced(open, close) => match self.match_balanced(subject, at, open, close, fuel) {
                    Step::Found => place.at += std::mem::take(&mut self.scanned),
                    Step::Unfinished => continue,
                    step => return step,
                },
                Item::Frontier(set) => {
                    let byte = |at: usize| subject.get(at).copied().unwrap_or(0);
                    if set.has(byte(at.wrapping_sub(1))) || !set.has(byte(at)) {
                        return Step::NotFound;
                    }
                }
                Item::End if at == subject.len() => {}
                Item::End => return Step::NotFound,
                Item::Accept => return Step::Found,
                Item::Refuse(fault) => return Step::Refused(*fault),
            }
            place.item += 1;
        }
    }

    /// Compares one more window with an earlier capture.
    #[inline(always)]
    fn match_again(&mut self, subject: &[u8], at: usize, capture: u8, fuel: &mut usize) -> Step {
        let (start, end) = self.captures[usize::from(capture)];
        let captured = &subject[start as usize..end as usize];
        let wanted = window(captured, self.scanned);
        *fuel += 2 + wanted.len() / 16;
        if !subject[at + self.scanned..].starts_with(wanted) {
            self.scanned = 0;
            return Step::NotFound;
        }
        self.scanned += wanted.len();
        if self.scanned == captured.len() { Step::Found } else { Step::Unfinished }
    }

    /// Counts the brackets in one more window.
    #[inline(always)]
    fn match_balanced(&mut self, subject: &[u8], at: usize, open: u8, close: u8, fuel: &mut usize) -> Step {
        if self.scanned == 0 {
            if subject.get(at) != Some(&open) {
                return Step::NotFound;
            }
            (self.scanned, self.brackets) = (1, 1);
        }
        let (bytes, mut brackets) = (window(subject, at + self.scanned), self.brackets);
        let last = bytes.iter().position(|&byte| {
            brackets = if byte == close { brackets - 1 } else { brackets + usize::from(byte == open) };
            brackets == 0
        });
        let passed = last.map_or(bytes.len(), |last| last + 1);
        (self.scanned, self.brackets) = (self.scanned + passed, brackets);
        *fuel += passed / 2;
        match last {
            Some(_) => Step::Found,
            None if passed == WINDOW => Step::Unfinished,
            None => {
                self.scanned = 0;
                Step::NotFound
            }
        }
    }

    /// Looks through one window for another end to the latest repetition, and drops it if it has no more.
    #[inline(always)]
    fn retreat(&mut self, subject: &[u8], fuel: &mut usize) -> Option<Place> {
        let choice = self.choices.last_mut()?;
        let Place { item, at, depth } = choice.place;
        let hopeless = self.program.hopeless(item);
        let (end, has_more) = if let Item::Lazy(set) = &self.program.items[item] {
            let passed = hopeless.length(window(subject, at));
            *fuel += 3 + passed / 4;
            choice.place.at = at + passed + 1;
            (Some(at + passed), set.has_at(subject, at + passed))
        } else {
            let from = choice.earliest.max(at.saturating_sub(WINDOW));
            let end =
                subject[from..at].iter().rposition(|&byte| !hopeless.set.has(byte)).map(|end| from + end);
            choice.place.at = end.unwrap_or(from);
            *fuel += 3 + (at - choice.place.at) / 4;
            (end, choice.place.at > choice.earliest)
        };
        if !has_more {
            self.choices.pop();
        }
        Some(Place { item: item + 1, at: end?, depth })
    }

    /// Each item leaves at most one choice open, so a search allocates nothing after this.
    pub(super) fn reserve_choices(&mut self) {
        self.choices.reserve_exact(self.program.items.len().min(MAX_DEPTH as usize));
    }

    /// The memory that it holds outside itself.
    pub(super) fn bytes(&self) -> usize {
        self.program.bytes() + self.choices.capacity() * size_of::<Choice>()
    }

    /// The match that was found.
    #[inline(always)]
    pub fn found(&self) -> Range<usize> {
        self.start..self.place.at
    }

    #[inline(always)]
    pub fn capture_count(&self) -> usize {
        self.program.captures.into()
    }

    /// A capture of the match, counted from 0. The whole match stands in for the first if there is none.
    #[inline(always)]
    pub fn capture(&self, index: usize) -> Result<Capture, Malformed> {
        if index >= self.capture_count() {
            return if index == 0 {
                Ok(Capture::Text(self.found()))
            } else {
                Err(Malformed::CaptureIndex(index as u8 + 1))
            };
        }
        let (start, end) = self.captures[index];
        if self.program.unfinished >> index & 1 == 1 {
            Err(Malformed::UnfinishedCapture)
        } else if self.program.positions >> index & 1 == 1 {
            Ok(Capture::Position(start as usize + 1))
        } else {
            Ok(Capture::Text(start as usize..end as usize))
        }
    }
}
