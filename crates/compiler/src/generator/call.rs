//! Calls, returns and the lists of values that pass through them.

use super::Generator;
use super::code::instruction;
use super::operand::Home;
use crate::instruction::{OPEN, Op};
use crate::strings::Symbol;
use crate::tree::{ExpressionId, Kind, List};
use crate::watch::Result;

impl Generator<'_, '_> {
    fn call_parts(&self, id: ExpressionId) -> (ExpressionId, List) {
        match self.tree.kind(id) {
            Kind::Call { function, arguments, .. } => (function, arguments),
            _ => unreachable!("only calls are compiled as calls"),
        }
    }

    /// Calls for `results` values, and reserves none. Only a single one can go elsewhere than the free registers.
    pub(super) fn call(&mut self, id: ExpressionId, results: u8, destination: u8) -> Result {
        let (function, arguments) = self.call_parts(id);
        let base = self.free;
        let (op, callee) = match self.fixed_home(function) {
            Some(home) => self.reserve(1).map(|_| home),
            None => self.push_function(function).map(|()| (Op::Call, base)),
        }?;
        let count = self.push_list(arguments, base + 1)?;
        self.line = self.tree.expressions[id].line;
        let x = u32::from(destination) | u32::from(callee) << 8;
        self.emit_charging(instruction(op, base, count, results).with_x(x));
        self.name_operand(0, function);
        (self.free, self.is_open) = (base, results == OPEN);
        Ok(())
    }

    /// How to call a variable where it is, if nothing can change it.
    fn fixed_home(&self, function: ExpressionId) -> Option<(Op, u8)> {
        let Kind::Variable(variable) = self.tree.kind(function) else { return None };
        match self.home(variable) {
            Home::Register(register) if !self.tree.variables[variable].is_assigned => {
                Some((Op::Call, register))
            }
            Home::Up(slot) => Some((Op::CallUp, slot)),
            _ => None,
        }
    }

    /// Pushes what is to be called, and after a method its object.
    fn push_function(&mut self, function: ExpressionId) -> Result {
        let Kind::Method { object, name } = self.tree.kind(function) else {
            return self.push(function).map(drop);
        };
        let base = self.free;
        let register = self.operand(object)?;
        self.line = self.tree.expressions[function].line;
        self.look_up_method(base, register, name)?;
        self.name_operand(0, object);
        self.free = base;
        self.reserve(2).map(drop)
    }

    fn look_up_method(&mut self, base: u8, object: u8, name: Symbol) -> Result {
        if self.strings.is_short(name) {
            self.emit(instruction(Op::Method, base, object, 0).with_y(name));
            return Ok(());
        }
        if object != base {
            self.emit(instruction(Op::Move, base, object, 0));
            self.reserve(1)?;
        }
        self.emit(instruction(Op::Move, self.free, base, 0));
        self.reserve(1)?;
        self.emit(instruction(Op::LoadString, self.free, 0, 0).with_y(name));
        let key = self.reserve(1)?;
        self.emit(instruction(Op::GetIndex, base, base, key));
        Ok(())
    }

    /// Pushes all the values of a list, and counts those from `first` on, or gives `OPEN`.
    fn push_list(&mut self, mut list: List, first: u8) -> Result<u8> {
        while let Some(id) = list {
            list = self.tree.next(id);
            if list.is_none() && self.tree.kind(id).spreads() {
                self.spread(id, OPEN)?;
                return Ok(OPEN);
            }
            self.push(id)?;
        }
        Ok(self.free - first)
    }

    /// Pushes exactly `wanted` values, padding the list with nils or evaluating the rest for its effects.
    pub(super) fn push_exactly(&mut self, mut list: List, mut wanted: u8) -> Result {
        while let Some(id) = list {
            list = self.tree.next(id);
            if list.is_none() && self.tree.kind(id).spreads() {
                return self.spread(id, wanted);
            }
            self.push(id)?;
            if wanted == 0 {
                self.free -= 1;
            } else {
                wanted -= 1;
            }
        }
        if wanted > 0 {
            self.load_nils(self.free, wanted);
        }
        self.reserve(wanted.into()).map(drop)
    }

    /// Pushes `count` values of a call or of `...`. An open list reserves only its first register.
    pub(super) fn spread(&mut self, id: ExpressionId, count: u8) -> Result {
        self.descend()?;
        if matches!(self.tree.kind(id), Kind::Call { .. }) {
            self.call(id, count, self.free)?;
        } else if count > 0 {
            self.emit(instruction(Op::Vararg, self.free, 0, count));
            self.is_open = count == OPEN;
        }
        self.depth -= 1;
        self.reserve(if count == OPEN { 1 } else { count.into() }).map(drop)
    }

    pub(super) fn return_values(&mut self, values: List, line: u32) -> Result {
        let base = self.free;
        let only = values.filter(|&first| self.tree.next(first).is_none());
        let leave = match only.map(|id| (id, self.tree.kind(id))) {
            Some((id, Kind::Call { spreads: true, .. })) if self.closers.is_empty() => {
                self.tail_call(id)?;
                instruction(Op::Return, base, OPEN, 0)
            }
            Some((id, kind)) if !kind.spreads() => instruction(Op::Return1, self.operand(id)?, 0, 0),
            _ if values.is_none() => instruction(Op::Return0, 0, 0, 0),
            _ => instruction(Op::Return, base, self.push_list(values, base)?, 0),
        };
        self.line = line;
        self.close_down_to(0);
        self.leave(leave);
        self.free = base;
        Ok(())
    }

    fn tail_call(&mut self, id: ExpressionId) -> Result {
        let (function, arguments) = self.call_parts(id);
        let base = self.free;
        self.push_function(function)?;
        let count = self.push_list(arguments, base + 1)?;
        self.line = self.tree.expressions[id].line;
        self.emit_charging(instruction(Op::TailCall, base, count, 0));
        self.name_operand(0, function);
        self.is_open = true;
        Ok(())
    }
}
