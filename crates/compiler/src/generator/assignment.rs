//! Declarations and assignments.

use super::Generator;
use super::code::instruction;
use super::index::{Entry, Value};
use super::operand::Home;
use crate::instruction::Op;
use crate::program::NameKind;
use crate::tree::{Attribute, ExpressionId, FunctionId, Kind, List, VariableId, Variables};
use crate::watch::Result;

#[derive(Clone, Copy)]
enum Place {
    Variable(Home),
    Entry { entry: Entry, object: ExpressionId },
}

/// One of the stores of a multiple assignment.
#[derive(Clone, Copy)]
pub(super) struct Store {
    place: Place,
    value: Value,
}

impl Generator<'_, '_> {
    pub(super) fn local(&mut self, variables: Variables, mut values: List, end_line: u32) -> Result {
        let (first, mut filled) = (self.free, 0);
        while filled < variables.count
            && let Some(value) = values
            && !(self.tree.next(value).is_none() && self.tree.kind(value).spreads())
        {
            self.step()?;
            if self.has_register(variables.get(filled)) {
                self.push(value)?;
            }
            (filled, values) = (filled + 1, self.tree.next(value));
        }
        self.push_exactly(values, variables.count - filled)?;
        self.line = end_line;
        self.bind_variables(variables, first);
        Ok(())
    }

    fn has_register(&self, id: VariableId) -> bool {
        self.tree.variables[id].attribute != Attribute::Inlined && self.tree.fixed_value(id).is_none()
    }

    /// Makes the values in the registers from `register` on into variables.
    pub(super) fn bind_variables(&mut self, variables: Variables, mut register: u8) {
        for id in variables.iter() {
            if !self.has_register(id) {
                continue;
            }
            let variable = &mut self.tree.variables[id];
            variable.register = register;
            if variable.is_cell() {
                self.emit(instruction(Op::NewCell, register, register, 0));
            } else if variable.attribute == Attribute::Close {
                self.emit(instruction(Op::MarkClose, register, 0, 0));
                self.add_name(0, NameKind::Local, self.tree.variables[id].name);
                self.add_closer(id, register);
            }
            register += 1;
        }
    }

    pub(super) fn local_function(&mut self, variable: VariableId, function: FunctionId) -> Result {
        let register = self.free;
        self.tree.variables[variable].register = register;
        let closure = |to| instruction(Op::Closure, to, 0, 0).with_x(function.index() as u32);
        if self.tree.variables[variable].is_cell() {
            self.push_exactly(None, 1)?;
            self.emit(instruction(Op::NewCell, register, register, 0));
            self.emit(closure(self.free));
            let value = self.reserve(1)?;
            self.emit(instruction(Op::SetCell, register, value, 0));
            self.free = value;
        } else {
            self.emit(closure(register));
            self.reserve(1)?;
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, targets: ExpressionId, values: ExpressionId, line: u32) -> Result {
        let free = self.free;
        if self.tree.next(targets).is_none() && self.tree.next(values).is_none() {
            let place = self.prepare_place(targets)?;
            self.evaluate_and_store(place, values, line)?;
        } else {
            self.mark_targets(targets, true);
            self.assign_many(targets, values, line)?;
            self.mark_targets(targets, false);
        }
        self.free = free;
        Ok(())
    }

    /// While a variable is marked, objects, keys and values that name it are copied before any store happens.
    fn mark_targets(&mut self, targets: ExpressionId, is_target: bool) {
        let mut next = Some(targets);
        while let Some(target) = next {
            if let Kind::Variable(variable) = self.tree.kind(target) {
                self.tree.variables[variable].is_target = is_target;
            }
            next = self.tree.next(target);
        }
    }

    /// Evaluates everything from left to right, and stores from right to left.
    fn assign_many(&mut self, targets: ExpressionId, values: ExpressionId, line: u32) -> Result {
        let mut next = Some(targets);
        while let Some(target) = next {
            self.step()?;
            let place = self.prepare_place(target)?;
            self.stores.push(Store { place, value: Value::Held(0) });
            next = self.tree.next(target);
        }
        let (count, mut filled, mut values) = (self.stores.len(), 0, Some(values));
        while filled < count
            && let Some(id) = values
        {
            let rest = self.tree.next(id);
            if rest.is_none() && filled + 1 == count {
                let place = self.stores.remove(filled).place;
                self.evaluate_and_store(place, id, line)?;
            } else if rest.is_none() && self.tree.kind(id).spreads() {
                break;
            } else {
                self.stores[filled].value =
                    if self.is_target(id) { Value::Held(self.push(id)?) } else { self.value(id)? };
            }
            (filled, values) = (filled + 1, rest);
        }
        let first = self.free;
        self.push_exactly(values, (count - filled) as u8)?;
        for (store, register) in self.stores.iter_mut().skip(filled).zip(first..self.free) {
            store.value = Value::Held(register);
        }
        while let Some(Store { place, value }) = self.stores.pop() {
            self.store(place, value, line)?;
        }
        Ok(())
    }

    fn prepare_place(&mut self, target: ExpressionId) -> Result<Place> {
        match self.tree.kind(target) {
            Kind::Variable(variable) => Ok(Place::Variable(self.home(variable))),
            Kind::Index { object, key } => Ok(Place::Entry { entry: self.entry(object, key, true)?, object }),
            _ => unreachable!("the parser accepts no other target"),
        }
    }

    fn evaluate_and_store(&mut self, place: Place, value: ExpressionId, line: u32) -> Result {
        if let Place::Variable(Home::Register(register)) = place {
            return self.evaluate(value, register);
        }
        let free = self.free;
        let value = self.value(value)?;
        self.store(place, value, line)?;
        self.free = free;
        Ok(())
    }

    fn store(&mut self, place: Place, value: Value, line: u32) -> Result {
        let free = self.free;
        self.line = line;
        match (place, value) {
            (Place::Entry { entry, object }, _) => {
                self.set(entry, value, line)?;
                self.name_operand(0, object);
            }
            (Place::Variable(Home::Register(to)), Value::Deferred(id)) => self.load(id, to),
            (Place::Variable(home), _) => {
                let (op, to) = match home {
                    Home::Register(to) => (Op::Move, to),
                    Home::Cell(to) => (Op::SetCell, to),
                    Home::UpCell(to) => (Op::SetUpCell, to),
                    Home::Up(_) => unreachable!("a captured variable that is assigned is a cell"),
                };
                let from = self.register(value)?;
                self.emit(instruction(op, to, from, 0));
            }
        }
        self.free = free;
        Ok(())
    }
}
