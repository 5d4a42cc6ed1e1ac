//! Expressions that give one value.

use super::Generator;
use super::code::instruction;
use super::operand::Home;
use crate::instruction::{Instruction, Op};
use crate::number::Operator;
use crate::tree::{ExpressionId, Kind, Unary};
use crate::watch::Result;

/// An operator's instructions: for two registers, for a constant on the right, and for one on the left.
fn forms(operator: Operator) -> (Op, Op, Option<Op>) {
    match operator {
        Operator::Add => (Op::Add, Op::AddK, Some(Op::KAdd)),
        Operator::Sub => (Op::Sub, Op::SubK, Some(Op::KSub)),
        Operator::Mul => (Op::Mul, Op::MulK, Some(Op::KMul)),
        Operator::Div => (Op::Div, Op::DivK, Some(Op::KDiv)),
        Operator::Mod => (Op::Mod, Op::ModK, None),
        Operator::FloorDiv => (Op::FloorDiv, Op::FloorDivK, None),
        Operator::Pow => (Op::Pow, Op::PowK, None),
        Operator::And => (Op::And, Op::AndK, None),
        Operator::Or => (Op::Or, Op::OrK, None),
        Operator::Xor => (Op::Xor, Op::XorK, None),
        Operator::Shl => (Op::Shl, Op::ShlK, None),
        Operator::Shr => (Op::Shr, Op::ShrK, None),
        Operator::Negate | Operator::Complement => unreachable!("the parser makes these unary"),
    }
}

impl Generator<'_, '_> {
    /// Puts a value in `destination`, which is a local or the first free register. It reserves nothing.
    ///
    /// Chains such as `a.b.c` and `a + b + c` nest to the left without limit, so they are worked through from the
    /// innermost link, each of which finds its first operand `ready`.
    pub(super) fn evaluate(&mut self, id: ExpressionId, destination: u8) -> Result {
        if self.ready == Some(id) {
            return Ok(());
        }
        self.descend()?;
        let (free, waiting) = (self.free, self.spine.len());
        let mut link = self.innermost_link(id)?;
        while self.spine.len() > waiting {
            self.step()?;
            self.operation(link, free)?;
            (self.free, self.ready) = (free, Some(link));
            link = self.spine.pop().unwrap_or(id);
        }
        self.operation(id, destination)?;
        self.free = free;
        self.depth -= 1;
        Ok(())
    }

    /// Follows first operands for as long as they are links of a chain, and stacks those on the way.
    #[inline]
    fn innermost_link(&mut self, id: ExpressionId) -> Result<ExpressionId> {
        let (mut link, mut inner) = (id, self.first_operand(id));
        while let Some(operand) = inner
            && let further @ Some(_) = self.first_operand(operand)
        {
            self.step()?;
            self.spine.push(link);
            (link, inner) = (operand, further);
        }
        Ok(link)
    }

    #[inline]
    fn first_operand(&self, id: ExpressionId) -> Option<ExpressionId> {
        match self.tree.kind(id) {
            Kind::Index { object: left, .. }
            | Kind::Arithmetic(_, left, _)
            | Kind::Comparison(_, left, _) => Some(left),
            Kind::Call { function, .. } => match self.tree.kind(function) {
                Kind::Method { object, .. } => Some(object),
                _ => Some(function),
            },
            _ => None,
        }
    }

    /// Like `evaluate`, but it recurses into operands and may leave temporaries reserved.
    fn operation(&mut self, id: ExpressionId, destination: u8) -> Result {
        match self.tree.kind(id) {
            Kind::Index { object, key } => self.index(id, object, key, destination),
            Kind::Call { .. } => self.call(id, 1, destination),
            Kind::Arithmetic(operator, left, right) => {
                self.arithmetic(id, operator, left, right, destination)
            }
            Kind::Unary(operator, operand) => self.unary(id, operator, operand, destination),
            Kind::Comparison(..) => self.boolean(id, destination),
            Kind::Logical { stops_on, first, .. } => self.logical(stops_on, first, destination),
            Kind::Concat { operands } => self.concat(id, operands, destination),
            Kind::Table { .. } => self.table(id, destination),
            _ => {
                self.load(id, destination);
                Ok(())
            }
        }
    }

    /// Loads an expression that has no operands.
    pub(super) fn load(&mut self, id: ExpressionId, to: u8) {
        let load = match self.tree.kind(id) {
            Kind::Variable(variable) => match self.home(variable) {
                Home::Register(from) if from == to => return,
                Home::Register(from) => instruction(Op::Move, to, from, 0),
                Home::Cell(from) => instruction(Op::GetCell, to, from, 0),
                Home::Up(from) => instruction(Op::GetUp, to, from, 0),
                Home::UpCell(from) => instruction(Op::GetUpCell, to, from, 0),
            },
            Kind::String(text) => instruction(Op::LoadString, to, 0, 0).with_y(text),
            Kind::Function(function) => instruction(Op::Closure, to, 0, 0).with_x(function.index() as u32),
            Kind::Vararg { .. } => instruction(Op::Vararg, to, 0, 1),
            _ => match self.literal(id) {
                Some(literal) => instruction(Op::Load, to, 0, 0).with_constant(literal),
                None => unreachable!("methods and pairs are compiled with their call or table"),
            },
        };
        self.emit(load);
    }

    /// Emits the instruction of the expression `id`, on its line.
    #[inline]
    pub(super) fn emit_for(&mut self, id: ExpressionId, instruction: Instruction) {
        self.line = self.tree.expressions[id].line;
        self.emit(instruction);
    }

    fn arithmetic(
        &mut self,
        id: ExpressionId,
        operator: Operator,
        left: ExpressionId,
        right: ExpressionId,
        destination: u8,
    ) -> Result {
        if let Some((form, position)) = self.constant_form(operator, left, right) {
            let operand = if position == 0 { left } else { right };
            let b = self.operand(operand)?;
            self.emit_for(id, Instruction { a: destination, b, ..form });
            self.name_operand(position, operand);
        } else {
            let (b, c) = self.operands(left, right)?;
            self.emit_for(id, instruction(forms(operator).0, destination, b, c));
            self.name_operand(0, left);
            self.name_operand(1, right);
        }
        Ok(())
    }

    /// The instruction that holds one operand as a constant, and the position of the other. A constant that
    /// could itself be at fault goes through a register instead.
    #[inline]
    fn constant_form(
        &self,
        operator: Operator,
        left: ExpressionId,
        right: ExpressionId,
    ) -> Option<(Instruction, u8)> {
        let fits = |id| match self.tree.kind(id) {
            Kind::Integer(..) => true,
            Kind::Float(..) => !operator.is_bitwise(),
            _ => false,
        };
        let (op, constant, position) = match forms(operator) {
            (_, op, _) if fits(right) => (op, right, 0),
            (_, _, Some(op)) if fits(left) => (op, left, 1),
            _ => return None,
        };
        Some((instruction(op, 0, 0, 0).with_constant(self.literal(constant)?), position))
    }

    fn unary(&mut self, id: ExpressionId, operator: Unary, operand: ExpressionId, destination: u8) -> Result {
        let op = match operator {
            Unary::Negate => Op::Negate,
            Unary::Complement => Op::Complement,
            Unary::Length => Op::Length,
            Unary::Not if matches!(self.tree.kind(operand), Kind::Comparison(..) | Kind::Logical { .. }) => {
                return self.boolean(id, destination);
            }
            Unary::Not => Op::Not,
        };
        let b = self.operand(operand)?;
        self.emit_for(id, instruction(op, destination, b, 0));
        if operator != Unary::Not {
            self.name_operand(0, operand);
        }
        Ok(())
    }

    fn concat(&mut self, id: ExpressionId, operands: ExpressionId, destination: u8) -> Result {
        let (first, mut next) = (self.free, Some(operands));
        while let Some(operand) = next {
            self.push(operand)?;
            next = self.tree.next(operand);
        }
        self.emit_for(id, instruction(Op::Concat, destination, first, self.free - first));
        self.name_concatenated(operands);
        Ok(())
    }

    fn name_concatenated(&mut self, operands: ExpressionId) {
        let (mut position, mut next) = (0, Some(operands));
        while let Some(operand) = next {
            // A string is never the one at fault.
            if !matches!(self.tree.kind(operand), Kind::String(_)) {
                self.name_operand(position, operand);
            }
            (position, next) = (position + 1, self.tree.next(operand));
        }
    }
}
