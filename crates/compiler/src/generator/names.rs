//! What error messages call an operand. It depends on how the operand was written, not on how it was compiled.

use super::Generator;
use crate::program::{NameKind, OperandName};
use crate::strings::{ENV, INTEGER_INDEX, NAMELESS, Symbol};
use crate::tree::{ExpressionId, Kind, Origin, VariableId};

impl Generator<'_, '_> {
    /// Names an operand of the instruction just emitted, if it has a name.
    pub(super) fn name_operand(&mut self, position: u8, operand: ExpressionId) {
        let (kind, name) = match self.tree.kind(operand) {
            Kind::String(text) => (NameKind::Constant, text),
            Kind::Method { name, .. } => (NameKind::Method, name),
            Kind::Index { object, key } => self.field_name(object, key),
            // In `a and nil or b`, the value can only be b's.
            Kind::Logical { stops_on, first, last }
                if self.tree.next(first) == Some(last) && self.is_never(first, stops_on) =>
            {
                return self.name_operand(position, last);
            }
            _ => {
                let Some(variable) = self.written_variable(operand) else { return };
                let variable = &self.tree.variables[variable];
                let is_local = variable.owner == Some(self.function);
                (if is_local { NameKind::Local } else { NameKind::Upvalue }, variable.name)
            }
        };
        self.add_name(position, kind, name);
    }

    /// Whether the way an expression is written shows that it cannot have this truth.
    fn is_never(&self, id: ExpressionId, truth: bool) -> bool {
        match self.tree.kind(id) {
            Kind::Logical { stops_on, last, .. } => stops_on != truth && self.is_never(last, truth),
            Kind::Integer(origin, _) | Kind::Float(origin, _) if origin != Origin::WRITTEN => false,
            kind => kind.truth() == Some(!truth),
        }
    }

    #[inline]
    pub(super) fn add_name(&mut self, position: u8, kind: NameKind, name: Symbol) {
        if self.is_reachable {
            self.code.operands.push(OperandName { instruction: self.here() - 1, position, kind, name });
        }
    }

    #[inline]
    fn field_name(&self, object: ExpressionId, key: ExpressionId) -> (NameKind, Symbol) {
        let name = match self.tree.kind(key) {
            Kind::String(name) => name,
            Kind::Integer(Origin::WRITTEN, 0..=255) => return (NameKind::Field, INTEGER_INDEX),
            _ => NAMELESS,
        };
        let is_global = self.written_variable(object).is_some_and(|id| self.tree.variables[id].name == ENV);
        (if is_global { NameKind::Global } else { NameKind::Field }, name)
    }

    #[inline]
    fn written_variable(&self, id: ExpressionId) -> Option<VariableId> {
        match self.tree.kind(id) {
            Kind::Variable(variable) => Some(variable),
            Kind::Integer(origin, _) | Kind::Float(origin, _) => origin.variable(),
            _ => None,
        }
    }
}
