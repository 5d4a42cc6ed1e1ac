//! Equality and order in full: mixed numbers, long strings, metamethods and errors.

use std::cmp::Ordering;

use super::intrinsics::Intrinsic;
use super::thread::Then;
use super::{Fault, Machine, Outcome, Task};
use crate::heap::{SMALL, Str, Tag, Value, known};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    Equal,
    Less,
    LessOrEqual,
}

impl Relation {
    fn holds(self, order: Option<Ordering>) -> bool {
        order.is_some_and(|order| match self {
            Relation::Equal => order.is_eq(),
            Relation::Less => order.is_lt(),
            Relation::LessOrEqual => order.is_le(),
        })
    }
}

/// The answer, or else the function that knows it.
type Decision = Result<bool, Value>;

impl Machine {
    /// Decides by the values alone, if their types allow.
    #[inline]
    fn decide_raw(&mut self, relation: Relation, left: Value, right: Value) -> Option<Decision> {
        if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
            return Some(Ok(relation.holds(left.compare(right))));
        }
        let (left, right) = (left.as_string()?.bytes(&self.heap), right.as_string()?.bytes(&self.heap));
        if relation == Relation::Equal && (left.len() != right.len() || std::ptr::eq(left, right)) {
            return Some(Ok(left.len() == right.len()));
        }
        let common = left.len().min(right.len());
        if common > SMALL {
            return Some(Err(match relation {
                Relation::Equal => Intrinsic::StringsEqual.into(),
                Relation::Less => Intrinsic::StringLess.into(),
                Relation::LessOrEqual => Intrinsic::StringLessOrEqual.into(),
            }));
        }
        self.meter.pay(crate::meter::toll(2 + common / 32, 1));
        Some(Ok(relation.holds(Some(left.cmp(right)))))
    }

    #[inline]
    fn decide(&mut self, relation: Relation, left: Value, right: Value) -> Result<Decision, Fault> {
        if let Some(decision) = self.decide_raw(relation, left, right) {
            return Ok(decision);
        }
        if relation == Relation::Equal {
            let may_ask = left.tag() == right.tag()
                && matches!(left.tag(), Tag::TABLE | Tag::USERDATA)
                && !left.is(right);
            let handler = if may_ask { self.binary_handler(left, right, known!("__eq")) } else { Value::NIL };
            return Ok(if handler.is_nil() { Ok(left.is(right)) } else { Err(handler) });
        }
        let handler = self.binary_handler(
            left,
            right,
            if relation == Relation::Less { known!("__lt") } else { known!("__le") },
        );
        if !handler.is_nil() {
            return Ok(Err(handler));
        }
        // The stock build still answers `a <= b` with `not (b < a)`.
        if relation == Relation::LessOrEqual && !self.binary_handler(right, left, known!("__lt")).is_nil() {
            return Ok(Err(Intrinsic::NotGreater.into()));
        }
        Err(self.incomparable(left, right))
    }

    #[cold]
    fn incomparable(&mut self, left: Value, right: Value) -> Fault {
        let (left, right) = (self.type_name(left), self.type_name(right));
        self.fail(if left == right {
            [b"attempt to compare two ", &left[..], b" values"].concat()
        } else {
            [b"attempt to compare ", &left[..], b" with ", &right].concat()
        })
    }

    /// Finishes the running instruction, which jumps if whether the relation holds is `expected`.
    #[inline(never)]
    pub(super) fn compare(
        &mut self,
        relation: Relation,
        left: Value,
        right: Value,
        expected: bool,
    ) -> Result<(), Fault> {
        match self.decide(relation, left, right)? {
            Ok(holds) => {
                self.branch(holds == expected);
                Ok(())
            }
            Err(function) => self.call_for_instruction(function, &[left, right], Then::Branch { expected }),
        }
    }

    #[inline]
    fn ask(&mut self, decision: Decision, left: Value, right: Value) -> Result<bool, Fault> {
        decision.or_else(|function| Ok(self.call(function, &[left, right])?.is_true()))
    }

    #[inline]
    fn relate(&mut self, relation: Relation, left: Value, right: Value) -> Result<bool, Fault> {
        if let Some(answer) = self.take_answer() {
            return Ok(answer.is_true());
        }
        let decision = self.decide(relation, left, right)?;
        self.ask(decision, left, right)
    }

    /// `left < right` for a library function. It may call Lua.
    #[inline]
    pub fn less_than(&mut self, left: Value, right: Value) -> Result<bool, Fault> {
        self.relate(Relation::Less, left, right)
    }

    /// `left == right` for a library function. It may call Lua.
    pub fn equal(&mut self, left: Value, right: Value) -> Result<bool, Fault> {
        self.relate(Relation::Equal, left, right)
    }

    /// `rawequal`. Very long strings suspend the function, as a call of Lua would.
    pub fn raw_equal(&mut self, left: Value, right: Value) -> Result<bool, Fault> {
        let decision = self.decide_raw(Relation::Equal, left, right).unwrap_or(Ok(left.is(right)));
        self.ask(decision, left, right)
    }
}

pub(super) fn not_greater(vm: &mut Machine) -> Outcome {
    let greater = vm.less_than(vm.argument(2), vm.argument(1))?;
    vm.give(!greater)
}

pub(super) fn compare_strings(vm: &mut Machine, relation: Relation) -> Outcome {
    vm.start(CompareStrings { relation, at: 0 })
}

#[derive(Clone)]
struct CompareStrings {
    relation: Relation,
    at: usize,
}

impl Task for CompareStrings {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (left, right) = (vm.string(1)?, vm.string(2)?);
        loop {
            vm.checkpoint()?;
            vm.charge(SMALL / 32);
            let piece = |string: Str| {
                let rest = &string.bytes(&vm.heap)[self.at..];
                &rest[..rest.len().min(SMALL)]
            };
            let order = piece(left).cmp(piece(right));
            if order.is_ne() || piece(left).len() < SMALL {
                return vm.give(self.relation.holds(Some(order)));
            }
            self.at += SMALL;
        }
    }
}
