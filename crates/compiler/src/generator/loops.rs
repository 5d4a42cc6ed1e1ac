//! The four loops.

use super::Generator;
use super::code::instruction;
use super::condition::Branch;
use super::flow::{Target, offset};
use super::statement::Exit;
use crate::arena::Id;
use crate::instruction::{Cost, Literal, Op};
use crate::tree::{Block, ExpressionId, For};
use crate::watch::Result;

impl Generator<'_, '_> {
    /// Gives `break` a new target, and returns the exit of the loop around this one.
    fn begin_loop(&mut self) -> Exit {
        let exit = Exit { target: self.target(), closers: self.closers.len() as u8 };
        std::mem::replace(&mut self.exit, exit)
    }

    fn end_loop(&mut self, outer: Exit) {
        self.place(self.exit.target);
        self.exit = outer;
    }

    pub(super) fn while_loop(&mut self, condition: ExpressionId, body: Block) -> Result {
        let (outer, head, line) = (self.begin_loop(), self.loop_head(), self.line);
        self.test(condition, Branch::on(false, self.exit.target))?;
        self.block(body)?;
        self.line = line;
        self.jump_back(head);
        self.end_loop(outer);
        Ok(())
    }

    pub(super) fn repeat_loop(&mut self, body: Block, condition: ExpressionId) -> Result {
        let (outer, head, scope) = (self.begin_loop(), self.loop_head(), self.scope());
        self.statements(body, scope)?;
        let done = self.target();
        if self.is_reachable {
            self.test(condition, Branch::on(true, done))?;
        }
        self.close_down_to(scope.closers);
        self.jump_back(head);
        self.place(done);
        self.end_scope(scope);
        self.end_loop(outer);
        Ok(())
    }

    pub(super) fn numeric_for(&mut self, header: &For) -> Result {
        let (outer, base, line) = (self.begin_loop(), self.free, self.line);
        let head = self.prepare_numeric_for(header)?;
        self.block(header.body)?;
        (self.free, self.line) = (base + 3, line);
        self.emit_charging(instruction(Op::ForLoop, base, 0, 0).with_x(offset(self.here(), head)));
        self.free = base;
        self.end_loop(outer);
        Ok(())
    }

    /// Compiles everything before the body, and gives the position of the loop's head.
    fn prepare_numeric_for(&mut self, header: &For) -> Result<u32> {
        let (base, mut bounds) = (self.free, Some(header.values));
        while let Some(bound) = bounds {
            self.push(bound)?;
            bounds = self.tree.next(bound);
        }
        self.line = header.do_line;
        if self.free - base == 2 {
            self.emit(instruction(Op::Load, self.free, 0, 0).with_constant((Literal::Integer, 1)));
            self.reserve(1)?;
        }
        self.loop_head();
        self.branch(instruction(Op::ForPrepare, base, 0, 0), self.exit.target);
        let head = self.here();
        let variable = &mut self.tree.variables[header.variables.get(0)];
        variable.register = if variable.is_assigned { self.free } else { base };
        if variable.is_assigned {
            let copy = if variable.is_cell() { Op::NewCell } else { Op::Move };
            self.emit(instruction(copy, self.free, base, 0));
            self.reserve(1)?;
        }
        Ok(head)
    }

    pub(super) fn generic_for(&mut self, header: &For) -> Result {
        let (scope, base, next) = (self.scope(), self.free, self.target());
        let head = self.prepare_generic_for(header, next)?;
        let outer = self.begin_loop();
        self.block(header.body)?;
        self.place(next);
        self.iterate(header, base, head);
        self.end_loop(outer);
        self.end_scope(scope);
        Ok(())
    }

    /// Compiles everything before the body, and gives the position of the loop's head.
    fn prepare_generic_for(&mut self, header: &For, next: Target) -> Result<u32> {
        let base = self.free;
        self.push_exactly(Some(header.values), 4)?;
        self.line = header.do_line;
        self.loop_head();
        self.branch(instruction(Op::IterPrepare, base, 0, 0), next);
        self.add_closer(Id::at(header.variables.first as usize - 1), base + 3);
        // The body is entered only from the `IterLoop`, just after a charge.
        self.cost = Cost::default();
        let head = self.here();
        let first = self.reserve(header.variables.count.max(3).into())?;
        self.free = first + header.variables.count;
        self.bind_variables(header.variables, first);
        Ok(head)
    }

    fn iterate(&mut self, header: &For, base: u8, head: u32) {
        let count = header.variables.count;
        (self.free, self.line) = (base + 4, header.values_line);
        // It pays for the `IterLoop` too.
        self.cost.steps += 1;
        self.emit_charging(instruction(Op::IterNext, base, 0, count).with_x(offset(self.here(), head)));
        self.free += count;
        self.append(instruction(Op::IterLoop, base, 0, 0).with_x(offset(self.here(), head)));
        self.free = base + 4;
    }
}
