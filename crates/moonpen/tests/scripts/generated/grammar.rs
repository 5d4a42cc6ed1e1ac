//! Reads the `.grammar` files that describe generated programs.
//!
//! A rule is a line with its name, and perhaps how deeply it may nest in itself, followed by its alternatives:
//!
//! | line | meaning |
//! |---|---|
//! | `\| TEXT` | an alternative; indented lines continue it |
//! | `. TEXT` | the same, and still allowed when the rule is nested too deeply or the program is large enough |
//! | `: A B C` | one `.` alternative for each word |
//! | `# TEXT` | a comment |
//!
//! A number right after the mark is a weight. In the text, `$name` is a rule, `$1` to `$9` are names that are fresh
//! each time the alternative is chosen, `$$` is a dollar, and these stand between backticks:
//!
//! | directive | meaning |
//! |---|---|
//! | `between LOW HIGH` | an integer |
//! | `repeat LOW HIGH TEXT`, `lines LOW HIGH TEXT` | the text several times, in a row or one to a line |
//! | `block`, `loop TIMES`, `function` ... `end` | a scope, which runs at most once, that often, or when called |
//! | `let RULE,RULE TEXT` | the text is one more alternative of those rules until the scope ends |
//! | `here RULE,RULE TEXT` | the same, but not in nested functions |
//! | `call RULE,RULE TEXT` | as `let`, for text that runs again what this alternative has written so far |

use std::collections::HashMap;
use std::ops::RangeInclusive;

pub struct Grammar {
    /// The first is where a program starts.
    pub rules: Vec<Rule>,
}

pub struct Rule {
    pub deepest: u32,
    pub alternatives: Vec<Alternative>,
}

pub struct Alternative {
    pub weight: u32,
    pub is_leaf: bool,
    pub pieces: Vec<Piece>,
}

pub enum Piece {
    Text(String),
    Rule(usize),
    Name(u8),
    Between(RangeInclusive<i64>),
    Repeat { times: RangeInclusive<i64>, separator: &'static str, pieces: Vec<Piece> },
    Open { times: u64, is_function: bool },
    Close,
    Offer { kind: OfferKind, rules: Vec<usize>, pieces: Vec<Piece> },
}

#[derive(Clone, Copy, PartialEq)]
pub enum OfferKind {
    Let,
    Here,
    Call,
}

type Index<'a> = HashMap<&'a str, usize>;

impl Grammar {
    /// Panics if the text is malformed.
    pub fn read(text: &str) -> Grammar {
        let mut entries: Vec<String> = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match (line.strip_prefix("  "), entries.last_mut()) {
                (Some(more), Some(entry)) => entry.extend(["\n", more]),
                _ => entries.push(line.into()),
            }
        }
        let is_heading = |entry: &str| entry.starts_with(char::is_alphabetic);
        let sections: Vec<_> = entries.chunk_by(|_, next| !is_heading(next)).collect();
        let index: Index = sections.iter().map(|section| first_word(&section[0]).0).zip(0..).collect();
        assert_eq!(index.len(), sections.len(), "two rules have the same name");
        let rules = sections.iter().map(|section| Rule {
            deepest: first_word(&section[0]).1.parse().unwrap_or(u32::MAX),
            alternatives: section[1..].iter().flat_map(|entry| alternatives(entry, &index)).collect(),
        });
        Grammar { rules: rules.collect() }
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

fn alternatives(entry: &str, index: &Index) -> Vec<Alternative> {
    let (head, text) = first_word(entry);
    let (mark, weight) = head.split_at(1);
    let texts = if mark == ":" { text.split_whitespace().collect() } else { vec![text] };
    let alternative = |text| Alternative {
        weight: weight.parse().unwrap_or(1),
        is_leaf: mark != "|",
        pieces: pieces(text, index),
    };
    texts.into_iter().map(alternative).collect()
}

fn pieces(mut text: &str, index: &Index) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let (piece, rest) = match text.as_bytes() {
            [b'`', ..] => {
                let (inside, rest) = text[1..].split_once('`').expect("a directive ends with a backtick");
                (directive(inside, index), rest)
            }
            [b'$', b'$', ..] => (Piece::Text("$".into()), &text[2..]),
            [b'$', digit @ b'1'..=b'9', ..] => (Piece::Name(digit - b'1'), &text[2..]),
            [b'$', ..] => {
                let rest = text[1..].trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_');
                (Piece::Rule(rule(&text[1..text.len() - rest.len()], index)), rest)
            }
            _ => {
                let (plain, rest) = text.split_at(text.find(['$', '`']).unwrap_or(text.len()));
                (Piece::Text(plain.into()), rest)
            }
        };
        pieces.push(piece);
        text = rest;
    }
    pieces
}

fn rule(name: &str, index: &Index) -> usize {
    *index.get(name).unwrap_or_else(|| panic!("there is no rule '{name}'"))
}

fn directive(text: &str, index: &Index) -> Piece {
    let (verb, operands) = first_word(text);
    let (first, after_first) = first_word(operands);
    let (second, after_second) = first_word(after_first);
    let number = |word: &str| word.parse::<i64>().unwrap_or_else(|_| panic!("`{text}` lacks a number"));
    let range = || number(first)..=number(second);
    let repeat = |separator| Piece::Repeat { times: range(), separator, pieces: pieces(after_second, index) };
    let offer = |kind| Piece::Offer {
        kind,
        rules: first.split(',').map(|name| rule(name, index)).collect(),
        pieces: pieces(after_first, index),
    };
    match verb {
        "between" => Piece::Between(range()),
        "repeat" => repeat(""),
        "lines" => repeat("\n"),
        "block" => Piece::Open { times: 1, is_function: false },
        "loop" => Piece::Open { times: number(first).unsigned_abs(), is_function: false },
        "function" => Piece::Open { times: 1, is_function: true },
        "end" => Piece::Close,
        "let" => offer(OfferKind::Let),
        "here" => offer(OfferKind::Here),
        "call" => offer(OfferKind::Call),
        _ => panic!("`{text}` is no directive"),
    }
}
