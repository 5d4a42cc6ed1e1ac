//! Writes the program that a seed picks from a grammar.
//!
//! A program ends because its loops are counted and a function can be called only after its definition. It ends
//! soon because the writer keeps an estimate of the work, and stops offering calls that would multiply it.

use fastrand::Rng;

use super::grammar::{Alternative, Grammar, OfferKind, Piece};

/// Past this many bytes, rules that can nest choose only their leaves.
const LARGE_ENOUGH: usize = 2500;

/// The most work that one call may add, counted in choices run through.
const COSTLIEST_CALL: u64 = 1000;

pub fn write(grammar: &Grammar, seed: u64) -> String {
    let mut writer = Writer {
        grammar,
        random: Rng::with_seed(seed),
        text: String::new(),
        depths: vec![0; grammar.rules.len()],
        offers: Vec::new(),
        scope: Scope { first_offer: 0, times: 1, function: 0 },
        outer_scopes: Vec::new(),
        work: 0,
        named: 0,
    };
    writer.expand(0);
    writer.text
}

struct Writer<'a> {
    grammar: &'a Grammar,
    random: Rng,
    text: String,
    /// How many expansions of each rule are open.
    depths: Vec<u32>,
    offers: Vec<Offer<'a>>,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    work: u64,
    /// How many sets of fresh names have been handed out.
    named: u32,
}

#[derive(Clone, Copy)]
struct Scope {
    first_offer: usize,
    /// How often the code in it may run.
    times: u64,
    /// How many functions surround it.
    function: u32,
}

/// An alternative that the program's own declarations have added to a rule.
#[derive(Clone, Copy)]
struct Offer<'a> {
    rule: usize,
    pieces: &'a [Piece],
    names: Option<u32>,
    work: u64,
    only_in_function: Option<u32>,
}

/// One use of an alternative.
struct Choice {
    names: Option<u32>,
    work_before: u64,
}

impl<'a> Writer<'a> {
    fn expand(&mut self, rule: usize) {
        self.work += self.scope.times;
        let (pieces, names) = match self.choose_offer(rule) {
            Some(offer) => {
                self.work += offer.work * self.scope.times;
                (offer.pieces, offer.names)
            }
            None => (&*self.choose_alternative(rule).pieces, None),
        };
        self.depths[rule] += 1;
        self.write(pieces, &mut Choice { names, work_before: self.work });
        self.depths[rule] -= 1;
    }

    /// Prefers the recent ones, so that most declarations are used.
    fn choose_offer(&mut self, rule: usize) -> Option<Offer<'a>> {
        let mut usable = self.offers.iter().filter(|offer| {
            offer.rule == rule
                && offer.work * self.scope.times <= COSTLIEST_CALL
                && offer.only_in_function.is_none_or(|function| function == self.scope.function)
        });
        let count = usable.clone().count();
        if count == 0 || self.random.u8(..12) == 0 {
            return None;
        }
        usable.nth(self.random.usize(..count).max(self.random.usize(..count))).copied()
    }

    fn choose_alternative(&mut self, index: usize) -> &'a Alternative {
        let rule = &self.grammar.rules[index];
        let must_end = rule.deepest != u32::MAX
            && (self.depths[index] >= rule.deepest || self.text.len() > LARGE_ENOUGH);
        let mut allowed = rule.alternatives.iter().filter(|alternative| alternative.is_leaf || !must_end);
        let lot = self.random.u32(..allowed.clone().map(|alternative| alternative.weight).sum::<u32>());
        let mut passed = 0;
        let chosen = allowed.find(|alternative| {
            passed += alternative.weight;
            passed > lot
        });
        chosen.expect("the lot is below the sum of the weights")
    }

    fn names(&mut self, choice: &mut Choice) -> u32 {
        *choice.names.get_or_insert_with(|| {
            self.named += 1;
            self.named
        })
    }

    fn write(&mut self, pieces: &'a [Piece], choice: &mut Choice) {
        for piece in pieces {
            match piece {
                Piece::Text(text) => self.text.push_str(text),
                Piece::Rule(rule) => self.expand(*rule),
                Piece::Name(number) => {
                    let names = self.names(choice);
                    self.text.push(char::from(b'a' + number));
                    self.text.push_str(&names.to_string());
                }
                Piece::Between(range) => self.text.push_str(&self.random.i64(range.clone()).to_string()),
                Piece::Repeat { times, separator, pieces } => {
                    for done in 0..self.random.i64(times.clone()) {
                        self.text.push_str(if done > 0 { separator } else { "" });
                        self.write(pieces, choice);
                    }
                }
                Piece::Open { times, is_function } => {
                    self.outer_scopes.push(self.scope);
                    self.scope = Scope {
                        first_offer: self.offers.len(),
                        times: self.scope.times * times,
                        function: self.scope.function + u32::from(*is_function),
                    };
                }
                Piece::Close => {
                    self.offers.truncate(self.scope.first_offer);
                    self.scope = self.outer_scopes.pop().expect("an `end` closes a scope");
                }
                Piece::Offer { kind, rules, pieces } => {
                    let names = Some(self.names(choice));
                    let written = (self.work - choice.work_before) / self.scope.times;
                    let work = if *kind == OfferKind::Call { written } else { 0 };
                    let only_in_function = (*kind == OfferKind::Here).then_some(self.scope.function);
                    let offers =
                        rules.iter().map(|&rule| Offer { rule, pieces, names, work, only_in_function });
                    self.offers.extend(offers);
                }
            }
        }
    }
}
