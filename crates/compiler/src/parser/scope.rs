//! Which variable a name means. Each name leads straight to its innermost variable, so no scope is searched.

use super::{CHUNK_ENVIRONMENT, Parser};
use crate::arena::Id;
use crate::strings::{ENV, Symbol};
use crate::tree::{Attribute, Capture, ExpressionId, Kind, Variable, VariableId, Variables};
use crate::watch::{Result, Stop};

const MAX_LOCALS: u32 = 200;
const MAX_UPVALUES: u32 = 255;

/// What a name stands for at this point.
#[derive(Clone, Copy, Default)]
pub(super) struct Meaning {
    pub variable: Option<VariableId>,
    /// The innermost label with this name, as its place in `Parser::labels` plus one.
    pub label: u32,
    /// The latest `goto` that waits for such a label, as its place in `Parser::gotos` plus one.
    pub goto: u32,
}

/// How long the parser's lists were when the innermost block began.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    pub variables: u32,
    pub labels: u32,
    pub gotos: u32,
    pub closers: u8,
}

impl Parser<'_> {
    pub(super) fn cover_symbols(&mut self) {
        let symbols = self.lexer.strings.ranges.len();
        if self.meanings.len() < symbols {
            self.meanings.resize(symbols + 32, Meaning::default());
        }
    }

    #[inline]
    pub(super) fn meaning(&mut self, name: Symbol) -> &mut Meaning {
        if name as usize >= self.meanings.len() {
            self.cover_symbols();
        }
        &mut self.meanings[name as usize]
    }

    /// Begins a block, and gives the scope to go back to.
    #[inline]
    pub(super) fn open_scope(&mut self) -> Scope {
        let inner = Scope {
            variables: self.active.len() as u32,
            labels: self.labels.len() as u32,
            gotos: self.gotos.len() as u32,
            closers: self.frames[self.depth].closers,
        };
        std::mem::replace(&mut self.scope, inner)
    }

    pub(super) fn close_scope(&mut self, outer: Scope) -> Result {
        let frame = &mut self.frames[self.depth];
        frame.closers = self.scope.closers;
        while self.active.len() > self.scope.variables as usize
            && let Some(id) = self.active.pop()
        {
            let variable = &mut self.tree.variables[id];
            variable.end_line = self.lexer.previous_line;
            self.meanings[variable.name as usize].variable = variable.hides;
            frame.locals -= 1;
        }
        self.hide_labels()?;
        self.scope = outer;
        Ok(())
    }

    /// An empty group, which the next declarations join.
    pub(super) fn new_group(&self) -> Variables {
        Variables { first: self.tree.variables.len() as u32, count: 0 }
    }

    /// Declares a variable that is not in scope until it is activated.
    pub(super) fn declare(&mut self, group: &mut Variables, name: Symbol) -> Result<VariableId> {
        let frame = &mut self.frames[self.depth];
        frame.locals += 1;
        if frame.locals > MAX_LOCALS {
            return Err(self.too_many("local variables", MAX_LOCALS, self.depth));
        }
        group.count += 1;
        Ok(self.tree.variables.add(Variable {
            name,
            attribute: Attribute::Plain,
            owner: Some(frame.function),
            initial: None,
            is_assigned: false,
            is_captured: false,
            end_line: 0,
            hides: None,
            reach: self.depth as u8,
            slot: 0,
            register: 0,
            is_target: false,
        }))
    }

    pub(super) fn activate(&mut self, group: Variables) {
        for id in group.iter() {
            let hides = self.meaning(self.tree.variables[id].name).variable.replace(id);
            let variable = &mut self.tree.variables[id];
            variable.hides = hides;
            self.frames[self.depth].closers += u8::from(variable.attribute == Attribute::Close);
            self.active.push(id);
        }
    }

    /// Gives the chunk its `_ENV`, as a capture from a function that does not exist.
    pub(super) fn declare_environment(&mut self) -> Result {
        let id = self.declare(&mut self.new_group(), ENV)?;
        let variable = &mut self.tree.variables[id];
        (variable.owner, variable.is_captured) = (None, true);
        self.meaning(ENV).variable = Some(id);
        self.node(Kind::Variable(id));
        let frame = &mut self.frames[0];
        frame.locals = 0;
        frame.captures.push(Capture { variable: id, outer: 0, slot: 0 });
        Ok(())
    }

    /// The expression that a name stands for.
    pub(super) fn resolve(&mut self, name: Symbol) -> Result<ExpressionId> {
        if let Some(variable) = self.meaning(name).variable {
            return self.mention(variable);
        }
        let object = match self.meaning(ENV).variable {
            Some(local) if local.index() > 0 => self.mention(local)?,
            _ => {
                self.capture(Id::at(0))?;
                CHUNK_ENVIRONMENT
            }
        };
        let key = self.node(Kind::String(name));
        Ok(self.node(Kind::Index { object, key }))
    }

    #[inline]
    fn mention(&mut self, id: VariableId) -> Result<ExpressionId> {
        let kind = match self.tree.variables[id] {
            Variable { attribute: Attribute::Inlined, initial: Some(value), .. } => self.tree.kind(value),
            _ => {
                self.capture(id)?;
                Kind::Variable(id)
            }
        };
        let expression = self.node(kind);
        self.named = Some((expression, id));
        Ok(expression)
    }

    /// Hands a variable down through the open functions that do not have it yet.
    #[inline]
    fn capture(&mut self, id: VariableId) -> Result {
        while usize::from(self.tree.variables[id].reach) < self.depth {
            let variable = &mut self.tree.variables[id];
            let depth = usize::from(variable.reach) + 1;
            let captures = &mut self.frames[depth].captures;
            if captures.len() == MAX_UPVALUES as usize {
                return Err(self.too_many("upvalues", MAX_UPVALUES, depth));
            }
            let outer = std::mem::replace(&mut variable.slot, captures.len() as u8);
            captures.push(Capture { variable: id, outer, slot: 0 });
            variable.reach += 1;
            variable.is_captured = true;
            self.step()?;
        }
        Ok(())
    }

    /// Checks that the expression just read can be assigned to, and notes that it is.
    pub(super) fn mark_assigned(&mut self, target: ExpressionId) -> Result {
        if target == self.settled {
            return Err(self.unexpected("syntax error"));
        }
        match (self.named, self.tree.kind(target)) {
            (Some((expression, variable)), _) if expression == target => {
                self.mark_variable_assigned(variable)
            }
            (_, Kind::Index { .. }) => Ok(()),
            _ => Err(self.unexpected("syntax error")),
        }
    }

    pub(super) fn mark_variable_assigned(&mut self, id: VariableId) -> Result {
        let variable = &mut self.tree.variables[id];
        variable.is_assigned = true;
        if variable.attribute == Attribute::Plain { Ok(()) } else { Err(self.assigned_constant(id)) }
    }

    #[cold]
    fn assigned_constant(&mut self, id: VariableId) -> Stop {
        let name = self.spelling(self.tree.variables[id].name);
        self.invalid(&format!("attempt to assign to const variable '{name}'"))
    }
}
