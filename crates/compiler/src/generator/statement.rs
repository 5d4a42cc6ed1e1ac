//! Blocks, `if`, and the ways out of a scope.

use super::Generator;
use super::code::instruction;
use super::condition::Branch;
use super::flow::{Mark, Target};
use crate::arena::Id;
use crate::instruction::Op;
use crate::tree::{Action, Block, ExpressionId, LabelId, Statement, VariableId};
use crate::watch::Result;

/// A register that is marked as to be closed.
#[derive(Clone, Copy)]
pub(super) struct Closer {
    register: u8,
    /// The line on which its scope ends.
    end_line: u32,
}

/// Where a `break` or `goto` leads, and how many closers are in scope there.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub target: Target,
    pub closers: u8,
}

/// The registers and closers in use where a block begins.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    free: u8,
    pub closers: u8,
}

impl Generator<'_, '_> {
    pub(super) fn scope(&self) -> Scope {
        Scope { free: self.free, closers: self.closers.len() as u8 }
    }

    pub(super) fn end_scope(&mut self, scope: Scope) {
        if let Some(closer) = self.closers.get(usize::from(scope.closers)) {
            self.line = closer.end_line;
            self.close_down_to(scope.closers);
            self.closers.truncate(scope.closers.into());
        }
        self.free = scope.free;
    }

    pub(super) fn add_closer(&mut self, variable: VariableId, register: u8) {
        self.closers.push(Closer { register, end_line: self.tree.variables[variable].end_line });
    }

    /// Closes all but the first `kept` closers.
    pub(super) fn close_down_to(&mut self, kept: u8) {
        if let Some(closer) = self.closers.get(usize::from(kept)) {
            self.emit(instruction(Op::Close, closer.register, 0, 0));
        }
    }

    pub(super) fn block(&mut self, block: Block) -> Result {
        let scope = self.scope();
        self.statements(block, scope)?;
        self.end_scope(scope);
        Ok(())
    }

    /// Compiles the statements of a block that control can reach.
    pub(super) fn statements(&mut self, mut block: Block, scope: Scope) -> Result {
        // No jump enters a block or the scope of a local, so once either is out of reach, all of it is.
        let mut can_resume = self.is_reachable;
        self.descend()?;
        while let Some(id) = block {
            self.step()?;
            let statement = &self.tree.statements[id];
            block = statement.next;
            match statement.action {
                Action::Label(label) => self.label(label, scope, can_resume),
                _ if self.is_reachable => self.statement(id)?,
                Action::Local { .. } | Action::LocalFunction { .. } => can_resume = false,
                _ => {}
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn statement(&mut self, id: Id<Statement>) -> Result {
        let Statement { action, line, .. } = self.tree.statements[id];
        (self.statement, self.line) = (Some(id), line);
        match action {
            Action::Local { variables, values, end_line } => self.local(variables, values, end_line),
            Action::LocalFunction { variable, function } => self.local_function(variable, function),
            Action::Assign { targets, values, store_line } => self.assign(targets, values, store_line),
            Action::Call(call) => self.call(call, 0, self.free),
            Action::Return { values, end_line } => self.return_values(values, end_line),
            Action::Do(body) => self.block(body),
            Action::If { condition, body, otherwise } => self.if_chain(condition, body, otherwise),
            Action::While { condition, body } => self.while_loop(condition, body),
            Action::Repeat { body, condition } => self.repeat_loop(body, condition),
            Action::NumericFor(ref header) => self.numeric_for(header),
            Action::GenericFor(ref header) => self.generic_for(header),
            Action::Break | Action::Goto(_) | Action::Label(_) => {
                if let Some(exit) = self.exit_of(id) {
                    self.go_to(exit);
                }
                Ok(())
            }
        }
    }

    fn exit_of(&self, statement: Id<Statement>) -> Option<Exit> {
        match self.tree.statements[statement].action {
            Action::Break => Some(self.exit),
            Action::Goto(Some(label)) => {
                Some(Exit { target: Target(label.index() as u32), closers: self.tree.labels[label].closers })
            }
            _ => None,
        }
    }

    fn go_to(&mut self, exit: Exit) {
        self.close_down_to(exit.closers);
        match self.marks[exit.target.0 as usize] {
            Mark::Placed { head, .. } => self.jump_back(head),
            _ => self.jump(exit.target),
        }
    }

    fn label(&mut self, id: LabelId, scope: Scope, can_resume: bool) {
        let label = self.tree.labels[id];
        if label.ends_block {
            self.end_scope(scope);
        }
        self.place(Target(id.index() as u32));
        if label.is_loop && can_resume {
            if !self.is_reachable {
                (self.is_reachable, self.cost) = (true, Default::default());
            }
            self.marks[id.index()] = Mark::Placed { position: self.here(), head: self.loop_head() };
        }
    }

    fn if_chain(&mut self, mut condition: ExpressionId, mut body: Block, mut otherwise: Block) -> Result {
        let end = self.target();
        loop {
            self.clause(condition, body, otherwise.map(|_| end))?;
            let Some(id) = otherwise else { break };
            match self.tree.statements[id] {
                Statement {
                    action: Action::If { condition: c, body: b, otherwise: o },
                    next: None,
                    line,
                    ..
                } => {
                    (condition, body, otherwise) = (c, b, o);
                    (self.statement, self.line) = (Some(id), line);
                }
                _ => {
                    self.block(otherwise)?;
                    break;
                }
            }
        }
        self.place(end);
        Ok(())
    }

    /// Runs `body` and goes to `end` if the condition holds, and otherwise falls through.
    fn clause(&mut self, condition: ExpressionId, body: Block, end: Option<Target>) -> Result {
        if let Some(target) = self.plain_jump(body) {
            return self.test(condition, Branch::on(true, target));
        }
        let past = self.target();
        self.test(condition, Branch::on(false, past))?;
        self.block(body)?;
        if let Some(end) = end {
            self.jump(end);
        }
        self.place(past);
        Ok(())
    }

    /// Where a block leads that does nothing but jump forwards.
    fn plain_jump(&self, block: Block) -> Option<Target> {
        let only = block.filter(|&first| self.tree.statements[first].next.is_none())?;
        let Exit { target, closers } = self.exit_of(only)?;
        let is_forward = !matches!(self.marks[target.0 as usize], Mark::Placed { .. });
        (is_forward && usize::from(closers) == self.closers.len()).then_some(target)
    }
}
