//! Where values are, and which of them fit in an instruction.

use super::Generator;
use crate::instruction::Literal;
use crate::strings::Symbol;
use crate::tree::{ExpressionId, Kind, VariableId};
use crate::watch::Result;

/// Where the function at hand finds a variable.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Home {
    Register(u8),
    Cell(u8),
    Up(u8),
    UpCell(u8),
}

impl Generator<'_, '_> {
    #[inline]
    pub(super) fn home(&self, id: VariableId) -> Home {
        let variable = &self.tree.variables[id];
        match (variable.owner == Some(self.function), variable.is_cell()) {
            (true, false) => Home::Register(variable.register),
            (true, true) => Home::Cell(variable.register),
            (false, false) => Home::Up(variable.slot),
            (false, true) => Home::UpCell(variable.slot),
        }
    }

    /// The home of an expression that is a variable.
    #[inline]
    pub(super) fn home_of(&self, id: ExpressionId) -> Option<Home> {
        if let Kind::Variable(variable) = self.tree.kind(id) { Some(self.home(variable)) } else { None }
    }

    #[inline]
    pub(super) fn literal(&self, id: ExpressionId) -> Option<(Literal, u64)> {
        match self.tree.kind(id) {
            Kind::Nil => Some((Literal::Nil, 0)),
            Kind::Boolean(truth) => Some((if truth { Literal::True } else { Literal::False }, 0)),
            Kind::Integer(_, n) => Some((Literal::Integer, n as u64)),
            Kind::Float(_, n) => Some((Literal::Float, n.to_bits())),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn short_string(&self, id: ExpressionId) -> Option<Symbol> {
        match self.tree.kind(id) {
            Kind::String(text) if self.strings.is_short(text) => Some(text),
            _ => None,
        }
    }

    /// Puts a value in a new register.
    #[inline]
    pub(super) fn push(&mut self, id: ExpressionId) -> Result<u8> {
        self.evaluate(id, self.free)?;
        self.reserve(1)
    }

    /// A register that holds the value: a local's own, or else a new one.
    pub(super) fn operand(&mut self, id: ExpressionId) -> Result<u8> {
        if let Some(Home::Register(register)) = self.home_of(id) { Ok(register) } else { self.push(id) }
    }

    /// Registers for both operands of an operator. C Lua reads a local only when the operator runs, so a call on
    /// the right can still change it; a cell on the left is read last to give the same result.
    pub(super) fn operands(&mut self, left: ExpressionId, right: ExpressionId) -> Result<(u8, u8)> {
        let is_swapped = matches!(self.home_of(left), Some(Home::Cell(_)));
        let first = self.operand(if is_swapped { right } else { left })?;
        let second = self.operand(if is_swapped { left } else { right })?;
        Ok(if is_swapped { (second, first) } else { (first, second) })
    }
}
