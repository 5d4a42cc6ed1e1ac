//! Works out constant numbers ahead of time.

use crate::arena::Id;
use crate::number::{Number, Operator};
use crate::tree::{Attribute, Kind, Origin, Tree, Unary, VariableId};
use crate::watch::{Part, Result, STEP_STRIDE, Watch};

impl Tree {
    /// The value of an operator whose operands are numbers. NaN and errors are left to run time.
    #[inline]
    pub fn fold(&self, kind: Kind) -> Option<Number> {
        let (operator, left, right) = match kind {
            Kind::Arithmetic(operator, left, right) => (operator, left, right),
            Kind::Unary(Unary::Negate, operand) => (Operator::Negate, operand, operand),
            Kind::Unary(Unary::Complement, operand) => (Operator::Complement, operand, operand),
            _ => return None,
        };
        apply(operator, self.kind(left).number()?, self.kind(right).number()?)
    }

    /// The number that a variable always holds. Such a variable needs no register and no capture.
    #[inline]
    pub fn fixed_value(&self, variable: VariableId) -> Option<Number> {
        let variable = &self.variables[variable];
        if variable.is_assigned || variable.attribute == Attribute::Close {
            return None;
        }
        self.kind(variable.initial?).number()
    }

    /// Replaces variables by their fixed values, which only the whole chunk reveals, and folds what that allows.
    pub fn propagate_constants(&mut self, watch: &mut Watch) -> Result {
        for index in 0..self.expressions.len() {
            if (index as u32 + 1).is_multiple_of(STEP_STRIDE) {
                watch.report(Part::Tree, self.held())?;
            }
            let id = Id::at(index);
            let (origin, value) = match self.kind(id) {
                Kind::Variable(variable) => (Origin::replacing(variable), self.fixed_value(variable)),
                kind => (Origin::DERIVED, self.fold(kind)),
            };
            if let Some(value) = value {
                self.expressions[id].kind = Kind::from_number(origin, value);
            }
        }
        Ok(())
    }
}

#[inline(never)]
fn apply(operator: Operator, left: Number, right: Number) -> Option<Number> {
    operator.apply(left, right).filter(|value| !value.to_float().is_nan())
}
