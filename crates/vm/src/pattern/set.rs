//! Sets of bytes, and scanning for the end of a run of their members.

use std::ops::{BitAnd, BitOr, Not};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Set([u64; 4]);

impl Set {
    pub const EMPTY: Set = Set([0; 4]);
    pub const ALL: Set = Set([u64::MAX; 4]);

    /// The bytes from `low` to `high`, which are none if those are in the wrong order.
    pub const fn range(low: u8, high: u8) -> Set {
        const fn below(bound: usize, word: usize) -> u64 {
            let count = bound.saturating_sub(64 * word);
            if count < 64 { (1 << count) - 1 } else { u64::MAX }
        }
        let (mut words, mut word) = ([0; 4], 0);
        while word < 4 {
            words[word] = below(high as usize + 1, word) & !below(low as usize, word);
            word += 1;
        }
        Set(words)
    }

    /// The union of ranges, each given as two bytes.
    pub const fn ranges(bounds: &[u8]) -> Set {
        let [low, high, rest @ ..] = bounds else { return Set::EMPTY };
        let (Set(a), Set(b)) = (Set::range(*low, *high), Set::ranges(rest));
        Set([a[0] | b[0], a[1] | b[1], a[2] | b[2], a[3] | b[3]])
    }

    pub fn of(byte: u8) -> Set {
        let mut set = Set::EMPTY;
        set.0[usize::from(byte / 64)] = 1 << (byte % 64);
        set
    }

    /// The class that `%` and this letter stand for, in the C locale.
    pub fn class(letter: u8) -> Option<Set> {
        let set = match letter.to_ascii_lowercase() {
            b'a' => const { Set::ranges(b"azAZ") },
            b'c' => const { Set::ranges(b"\0\x1f\x7f\x7f") },
            b'd' => const { Set::ranges(b"09") },
            b'g' => const { Set::ranges(b"!~") },
            b'l' => const { Set::ranges(b"az") },
            b'p' => const { Set::ranges(b"!/:@[`{~") },
            b's' => const { Set::ranges(b"\t\r  ") },
            b'u' => const { Set::ranges(b"AZ") },
            b'w' => const { Set::ranges(b"azAZ09") },
            b'x' => const { Set::ranges(b"afAF09") },
            b'z' => const { Set::ranges(b"\0\0") },
            _ => return None,
        };
        Some(if letter.is_ascii_uppercase() { !set } else { set })
    }

    #[inline(always)]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// Whether there is a byte at that place, and it is a member.
    #[inline(always)]
    pub fn has_at(&self, bytes: &[u8], at: usize) -> bool {
        bytes.get(at).is_some_and(|&byte| self.has(byte))
    }

    fn take_lowest(&mut self) -> Option<u8> {
        let (word, bits) = self.0.iter_mut().enumerate().find(|(_, bits)| **bits != 0)?;
        let lowest = 64 * word as u8 + bits.trailing_zeros() as u8;
        *bits &= *bits - 1;
        Some(lowest)
    }
}

/// A set, with the quickest way to run over its members.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub set: Set,
    /// The bytes that are not members, if there are at most three, and how many there are.
    stops: [u8; 3],
    stop_count: u8,
}

impl Run {
    pub const EMPTY: Run = Run { set: Set::EMPTY, stops: [0; 3], stop_count: 4 };

    pub fn new(set: Set) -> Run {
        let (mut others, mut run) = (!set, Run { set, stops: [0; 3], stop_count: 0 });
        while run.stop_count <= 3
            && let Some(stop) = others.take_lowest()
        {
            if let Some(place) = run.stops.get_mut(usize::from(run.stop_count)) {
                *place = stop;
            }
            run.stop_count += 1;
        }
        run
    }

    /// How many bytes at the start are members.
    #[inline(always)]
    pub fn length(&self, bytes: &[u8]) -> usize {
        let [a, b, c] = self.stops;
        let end = match self.stop_count {
            4.. => bytes.iter().position(|&byte| !self.set.has(byte)),
            0 => None,
            1 => memchr::memchr(a, bytes),
            2 => memchr::memchr2(a, b, bytes),
            3 => memchr::memchr3(a, b, c, bytes),
        };
        end.unwrap_or(bytes.len())
    }
}

impl Not for Set {
    type Output = Set;

    fn not(self) -> Set {
        Set(self.0.map(|bits| !bits))
    }
}

impl BitOr for Set {
    type Output = Set;

    fn bitor(self, other: Set) -> Set {
        Set(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitAnd for Set {
    type Output = Set;

    fn bitand(self, other: Set) -> Set {
        !(!self | !other)
    }
}
