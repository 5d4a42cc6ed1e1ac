//! From a pattern's text to its program, a piece at a time.

use super::PIECE;
use super::program::{Item, LITERAL, MAX_CAPTURES, Malformed, Program};
use super::set::{Run, Set};

/// The fuel for one item, and for one member of a bracketed set.
const ITEM_COST: usize = 12;
const MEMBER_COST: usize = 3;

#[derive(Clone, Default)]
pub struct Compiler {
    at: usize,
    bracket: Option<Bracket>,
    pub is_done: bool,
}

/// A `[…]` being read. Its end is found first, and without regard to ranges: that decides what `[a-%]]` means.
#[derive(Clone)]
struct Bracket {
    is_frontier: bool,
    is_negated: bool,
    /// How far the search for the closing bracket has come.
    end: usize,
    has_end: bool,
    members: Set,
}

impl Compiler {
    /// Compiles some more of `text`, and returns the fuel that this was worth.
    pub fn step(&mut self, text: &[u8], program: &mut Program) -> usize {
        let mut fuel = 0;
        while fuel < PIECE && !self.is_done {
            fuel += if self.bracket.is_some() { MEMBER_COST } else { ITEM_COST };
            if let Err(fault) = self.advance(text, program) {
                program.items.push(Item::Refuse(fault));
                self.is_done = true;
            }
        }
        if self.is_done {
            program.look_ahead();
        }
        fuel
    }

    fn advance(&mut self, text: &[u8], program: &mut Program) -> Result<(), Malformed> {
        if self.bracket.is_some() {
            return self.advance_in_bracket(text, program);
        }
        let (item, len) = match text[self.at..] {
            [] => {
                self.is_done = true;
                (Item::Accept, 0)
            }
            [b'$'] => (Item::End, 1),
            [b'(', b')', ..] => (open(program, true)?, 2),
            [b'(', ..] => (open(program, false)?, 1),
            [b')', ..] => (close(program)?, 1),
            [b'%'] => return Err(Malformed::TrailingEscape),
            [b'%', b'b', open, close, ..] => (Item::Balanced(open, close), 4),
            [b'%', b'b', ..] => return Err(Malformed::Balance),
            [b'%', b'f', b'[', ..] => return self.open_bracket(text, 3, true),
            [b'%', b'f', ..] => return Err(Malformed::Frontier),
            [b'%', digit @ b'0'..=b'9', ..] => (again(program, digit - b'0')?, 2),
            [b'[', ..] => return self.open_bracket(text, 1, false),
            [b'.', ..] => repeated(Set::ALL, text, self.at, 1),
            [b'%', letter, ..] if let Some(class) = Set::class(letter) => repeated(class, text, self.at, 2),
            [b'%', byte, ..] => literal(program, byte, text, self.at, 2),
            [byte, ..] => literal(program, byte, text, self.at, 1),
        };
        program.items.push(item);
        self.at += len;
        Ok(())
    }

    fn open_bracket(&mut self, text: &[u8], len: usize, is_frontier: bool) -> Result<(), Malformed> {
        let is_negated = text.get(self.at + len) == Some(&b'^');
        self.at += len + usize::from(is_negated);
        // The first member may be a closing bracket.
        let end = self.at + usize::from(*text.get(self.at).ok_or(Malformed::OpenSet)? == b']');
        self.bracket = Some(Bracket { is_frontier, is_negated, end, has_end: false, members: Set::EMPTY });
        Ok(())
    }

    fn advance_in_bracket(&mut self, text: &[u8], program: &mut Program) -> Result<(), Malformed> {
        let Some(bracket) = &mut self.bracket else { return Ok(()) };
        if !bracket.has_end {
            match text.get(bracket.end).ok_or(Malformed::OpenSet)? {
                b']' => bracket.has_end = true,
                b'%' => bracket.end += 2,
                _ => bracket.end += 1,
            }
        } else if self.at < bracket.end {
            let (members, len) = match text[self.at..=bracket.end] {
                [b'%', letter, ..] => (Set::class(letter).unwrap_or(Set::of(letter)), 2),
                [low, b'-', high, _, ..] => (Set::range(low, high), 3),
                _ => (Set::of(text[self.at]), 1),
            };
            bracket.members = bracket.members | members;
            self.at += len;
        } else {
            let set = if bracket.is_negated { !bracket.members } else { bracket.members };
            let (item, len) = if bracket.is_frontier {
                (Item::Frontier(set), 1)
            } else {
                repeated(set, text, bracket.end, 1)
            };
            program.items.push(item);
            (self.at, self.bracket) = (bracket.end + len, None);
        }
        Ok(())
    }
}

/// The item for a set whose text is `len` bytes from `at`, and its length with any quantifier.
fn repeated(set: Set, text: &[u8], at: usize, len: usize) -> (Item, usize) {
    let item = match text.get(at + len) {
        Some(b'?') => Item::Optional { gives_back: true, set },
        Some(b'*') => Item::Greedy { least: 0, gives_back: true, run: Run::new(set) },
        Some(b'+') => Item::Greedy { least: 1, gives_back: true, run: Run::new(set) },
        Some(b'-') => Item::Lazy(set),
        _ => return (Item::One(set), len),
    };
    (item, len + 1)
}

/// The same for one byte. Without a quantifier, it takes over the literal before it.
fn literal(program: &mut Program, byte: u8, text: &[u8], at: usize, len: usize) -> (Item, usize) {
    if let quantified @ (Item::Optional { .. } | Item::Greedy { .. } | Item::Lazy(_), _) =
        repeated(Set::of(byte), text, at, len)
    {
        return quantified;
    }
    let has_room = |item: &mut Item| matches!(item, Item::Literal { len, .. } if usize::from(*len) < LITERAL);
    let (count, mut bytes) = match program.items.pop_if(has_room) {
        Some(Item::Literal { len, bytes }) => (len, bytes),
        _ => (0, [0; LITERAL]),
    };
    bytes[usize::from(count)] = byte;
    (Item::Literal { len: count + 1, bytes }, len)
}

fn open(program: &mut Program, is_position: bool) -> Result<Item, Malformed> {
    let capture = program.captures;
    if usize::from(capture) == MAX_CAPTURES {
        return Err(Malformed::TooManyCaptures);
    }
    program.captures += 1;
    *if is_position { &mut program.positions } else { &mut program.unfinished } |= 1 << capture;
    Ok(Item::Open(capture))
}

fn close(program: &mut Program) -> Result<Item, Malformed> {
    let capture = program.unfinished.checked_ilog2().ok_or(Malformed::StrayClose)?;
    program.unfinished ^= 1 << capture;
    Ok(Item::Close(capture as u8))
}

fn again(program: &Program, number: u8) -> Result<Item, Malformed> {
    let capture = number
        .checked_sub(1)
        .filter(|&capture| capture < program.captures && program.unfinished >> capture & 1 == 0)
        .ok_or(Malformed::CaptureIndex(number))?;
    // No text is equal to a position.
    Ok(if program.positions >> capture & 1 == 1 { Item::One(Set::EMPTY) } else { Item::Again(capture) })
}
