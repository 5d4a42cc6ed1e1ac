//! Conditions as jumps, and the values of `and`, `or` and comparisons.

use super::Generator;
use super::code::instruction;
use super::flow::Target;
use crate::instruction::{Instruction, Literal, Op};
use crate::tree::{Comparison, ExpressionId, Kind, Unary};
use crate::watch::Result;

/// A jump that is taken when a value's truth is `when`.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    when: bool,
    /// The destination in which the value is wanted if the jump is taken.
    keep: Option<u8>,
    target: Target,
}

impl Branch {
    pub fn on(when: bool, target: Target) -> Self {
        Self { when, keep: None, target }
    }
}

impl Comparison {
    /// The same comparison with its operands swapped.
    fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessEqual => Self::GreaterEqual,
            Self::Greater => Self::Less,
            Self::GreaterEqual => Self::LessEqual,
            symmetric => symmetric,
        }
    }
}

impl Generator<'_, '_> {
    /// Takes the branch if the expression calls for it, and otherwise falls through.
    pub(super) fn test(&mut self, id: ExpressionId, branch: Branch) -> Result {
        self.descend()?;
        match self.tree.kind(id) {
            Kind::Logical { stops_on, first, .. } => self.test_chain(stops_on, first, branch),
            Kind::Comparison(..) | Kind::Unary(Unary::Not, _) if branch.keep.is_some() => {
                self.test_keeping_boolean(id, branch)
            }
            Kind::Comparison(comparison, left, right) => self.compare(id, comparison, left, right, branch),
            Kind::Unary(Unary::Not, operand) => self.test(operand, Branch::on(!branch.when, branch.target)),
            _ => self.test_value(id, branch),
        }?;
        self.depth -= 1;
        Ok(())
    }

    fn test_chain(&mut self, stops_on: bool, first: ExpressionId, branch: Branch) -> Result {
        let past = (stops_on != branch.when).then(|| self.target());
        let last = self.test_all_but_last(first, past.map_or(branch, |past| Branch::on(stops_on, past)))?;
        self.test(last, branch)?;
        if let Some(past) = past {
            self.place(past);
        }
        Ok(())
    }

    fn test_all_but_last(&mut self, mut operand: ExpressionId, branch: Branch) -> Result<ExpressionId> {
        while let Some(next) = self.tree.next(operand) {
            self.test(operand, branch)?;
            operand = next;
        }
        Ok(operand)
    }

    fn test_value(&mut self, id: ExpressionId, branch: Branch) -> Result {
        if let Some(truth) = self.tree.kind(id).truth() {
            if truth == branch.when {
                if let Some(destination) = branch.keep {
                    self.load(id, destination);
                }
                self.take(branch);
            }
            return Ok(());
        }
        let free = self.free;
        let value = self.operand(id)?;
        let jump = match branch.keep {
            Some(destination) if destination != value => {
                instruction(Op::MoveJumpIf, destination, value, branch.when.into())
            }
            _ => instruction(Op::JumpIf, value, 0, branch.when.into()),
        };
        self.branch(jump, branch.target);
        self.free = free;
        Ok(())
    }

    /// Takes a branch whose value is already in its destination, which has to stay live on the way.
    fn take(&mut self, branch: Branch) {
        let free = self.free;
        // A destination past the last register is refused when it is reserved.
        self.free += u8::from(branch.keep == Some(free));
        self.jump(branch.target);
        self.free = free;
    }

    fn test_keeping_boolean(&mut self, id: ExpressionId, branch: Branch) -> Result {
        let past = self.target();
        self.test(id, Branch::on(!branch.when, past))?;
        if let Some(destination) = branch.keep {
            self.load_boolean(branch.when, destination);
        }
        self.take(branch);
        self.place(past);
        Ok(())
    }

    fn load_boolean(&mut self, truth: bool, destination: u8) {
        let kind = if truth { Literal::True } else { Literal::False };
        self.emit(instruction(Op::Load, destination, 0, kind as u8));
    }

    /// The value of a comparison or a negation.
    pub(super) fn boolean(&mut self, id: ExpressionId, destination: u8) -> Result {
        let target = self.target();
        self.test_keeping_boolean(id, Branch { when: true, keep: Some(destination), target })?;
        self.load_boolean(false, destination);
        self.place(target);
        Ok(())
    }

    /// The value of a chain of `and` or `or`.
    pub(super) fn logical(&mut self, stops_on: bool, first: ExpressionId, destination: u8) -> Result {
        let target = self.target();
        let last =
            self.test_all_but_last(first, Branch { when: stops_on, keep: Some(destination), target })?;
        self.evaluate(last, destination)?;
        self.place(target);
        Ok(())
    }

    fn compare(
        &mut self,
        id: ExpressionId,
        comparison: Comparison,
        left: ExpressionId,
        right: ExpressionId,
        branch: Branch,
    ) -> Result {
        let free = self.free;
        let jump = match self.immediate_form(comparison, left, right) {
            Some((form, other)) => Instruction { a: self.operand(other)?, ..form },
            None => register_form(comparison, self.operands(left, right)?),
        };
        let c = u8::from(branch.when != (comparison == Comparison::NotEqual));
        self.line = self.tree.expressions[id].line;
        self.branch(Instruction { c, ..jump }, branch.target);
        self.free = free;
        Ok(())
    }

    /// The jump that holds one operand as a constant, and the other operand.
    fn immediate_form(
        &self,
        comparison: Comparison,
        left: ExpressionId,
        right: ExpressionId,
    ) -> Option<(Instruction, ExpressionId)> {
        match self.compare_with(comparison, right) {
            Some(form) => Some((form, left)),
            None => Some((self.compare_with(comparison.mirrored(), left)?, right)),
        }
    }

    #[inline]
    fn compare_with(&self, comparison: Comparison, constant: ExpressionId) -> Option<Instruction> {
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let (kind, value) = match self.tree.kind(constant) {
            Kind::Integer(_, n) => (Literal::Integer, i32::try_from(n).ok()?),
            Kind::Float(_, n) if f64::from(n as i32).to_bits() == n.to_bits() => (Literal::Float, n as i32),
            Kind::Nil | Kind::Boolean(_) if is_equality => {
                return Some(instruction(Op::JumpIfIs, 0, self.literal(constant)?.0 as u8, 0));
            }
            Kind::String(_) if is_equality => {
                return Some(instruction(Op::JumpIfEqString, 0, 0, 0).with_y(self.short_string(constant)?));
            }
            _ => return None,
        };
        let op = match comparison {
            Comparison::Equal | Comparison::NotEqual => Op::JumpIfEqI,
            Comparison::Less => Op::JumpIfLtI,
            Comparison::LessEqual => Op::JumpIfLeI,
            Comparison::Greater => Op::JumpIfGtI,
            Comparison::GreaterEqual => Op::JumpIfGeI,
        };
        Some(instruction(op, 0, if is_equality { 0 } else { kind as u8 }, 0).with_y(value as u32))
    }
}

fn register_form(comparison: Comparison, (left, right): (u8, u8)) -> Instruction {
    match comparison {
        Comparison::Equal | Comparison::NotEqual => instruction(Op::JumpIfEq, left, right, 0),
        Comparison::Less => instruction(Op::JumpIfLt, left, right, 0),
        Comparison::LessEqual => instruction(Op::JumpIfLe, left, right, 0),
        Comparison::Greater => instruction(Op::JumpIfLt, right, left, 0),
        Comparison::GreaterEqual => instruction(Op::JumpIfLe, right, left, 0),
    }
}
