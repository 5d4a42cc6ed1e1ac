//! Matches each `goto` with its label. Labels and waiting jumps are chained by name, so no list is searched.

use super::{Chain, Parser};
use crate::arena::Id;
use crate::lexer::Token;
use crate::strings::{NAMELESS, Symbol};
use crate::tree::{Action, Label, LabelId, Statement};
use crate::watch::{Result, Stop};

#[derive(Clone, Copy)]
pub(super) struct VisibleLabel {
    id: LabelId,
    name: Symbol,
    line: u32,
    /// What `Meaning::label` was before it.
    hides: u32,
}

/// A forward `goto`, or a `break` outside any loop, which has no name and is never matched.
#[derive(Clone, Copy)]
pub(super) struct Goto {
    name: Symbol,
    line: u32,
    /// Its statement, until it is matched.
    waiting: Option<Id<Statement>>,
    /// How many variables the chunk had declared before it.
    variables_before: u32,
    /// What `Meaning::goto` was before it.
    previous: u32,
}

impl Parser<'_> {
    pub(super) fn break_statement(&mut self) -> Result<Action> {
        if self.frames[self.depth].loops == 0 {
            self.await_label(NAMELESS, self.lexer.line);
        }
        self.advance()?;
        Ok(Action::Break)
    }

    pub(super) fn goto_statement(&mut self) -> Result<Action> {
        self.advance()?;
        let line = self.lexer.line;
        let name = self.name()?;
        let label = self.visible_label(name).map(|label| label.id);
        match label {
            Some(label) => self.tree.labels[label].is_loop = true,
            None => self.await_label(name, line),
        }
        Ok(Action::Goto(label))
    }

    /// Notes that the statement about to be added needs a label.
    fn await_label(&mut self, name: Symbol, line: u32) {
        let place = self.gotos.len() as u32 + 1;
        let previous = std::mem::replace(&mut self.meaning(name).goto, place);
        let waiting = Some(Id::at(self.tree.statements.len()));
        self.gotos.push(Goto { name, line, waiting, variables_before: self.new_group().first, previous });
    }

    fn visible_label(&mut self, name: Symbol) -> Option<VisibleLabel> {
        let place = self.meaning(name).label;
        (place > self.frames[self.depth].outer_labels).then(|| self.labels[place as usize - 1])
    }

    /// Reads a run of labels and semicolons, since only what follows it tells whether they end their block.
    pub(super) fn label_run(&mut self, block: &mut Chain<Statement>) -> Result {
        let first = self.labels.len();
        while self.at(Token::DoubleColon) {
            let (line, offset) = (self.lexer.line, self.lexer.start as u32);
            self.advance()?;
            let name = self.name()?;
            self.expect(Token::DoubleColon)?;
            let id = self.tree.labels.add(Label::default());
            self.labels.push(VisibleLabel { id, name, line, hides: 0 });
            self.add_statement(block, Action::Label(id), line, offset);
            while self.accept(Token::Semicolon)? {}
        }
        // The condition after `until` can still see the block's locals.
        let ends_block = self.at_block_end() && !self.at(Token::Until);
        // Last first, which decides the line that the message about a repeated label gives.
        for index in (first..self.labels.len()).rev() {
            self.define_label(index, ends_block)?;
        }
        Ok(())
    }

    fn define_label(&mut self, index: usize, ends_block: bool) -> Result {
        self.step()?;
        let VisibleLabel { id, name, .. } = self.labels[index];
        if let Some(VisibleLabel { line, .. }) = self.visible_label(name) {
            return Err(
                self.invalid(&format!("label '{}' already defined on line {line}", self.spelling(name)))
            );
        }
        self.labels[index].hides = std::mem::replace(&mut self.meaning(name).label, index as u32 + 1);
        let closers = if ends_block { self.scope.closers } else { self.frames[self.depth].closers };
        self.tree.labels[id] = Label { closers, ends_block, is_loop: false };

        let mut earliest = None;
        while self.meaning(name).goto > self.scope.gotos {
            self.step()?;
            let place = self.meaning(name).goto as usize - 1;
            let goto = &mut self.gotos[place];
            if let Some(statement) = goto.waiting.take() {
                self.tree.statements[statement].action = Action::Goto(Some(id));
            }
            self.meanings[name as usize].goto = goto.previous;
            earliest = Some(*goto);
        }
        match earliest {
            Some(goto) if !ends_block => self.check_skips_no_local(goto),
            _ => Ok(()),
        }
    }

    fn check_skips_no_local(&mut self, goto: Goto) -> Result {
        let older = self.active.partition_point(|variable| variable.index() < goto.variables_before as usize);
        let Some(&skipped) = self.active.get(older) else { return Ok(()) };
        let (label, local) = (self.spelling(goto.name), self.spelling(self.tree.variables[skipped].name));
        Err(self.invalid(&format!(
            "<goto {label}> at line {} jumps into the scope of local '{local}'",
            goto.line
        )))
    }

    /// Forgets the labels of the innermost block.
    #[inline]
    pub(super) fn hide_labels(&mut self) -> Result {
        while self.labels.len() > self.scope.labels as usize
            && let Some(label) = self.labels.pop()
        {
            self.meaning(label.name).label = label.hides;
            self.step()?;
        }
        Ok(())
    }

    /// At the end of a function, checks that all its jumps lead somewhere.
    pub(super) fn check_gotos(&mut self) -> Result {
        let first = self.scope.gotos as usize;
        for index in first..self.gotos.len() {
            self.step()?;
            if self.gotos[index].waiting.is_some() {
                return Err(self.unmatched(self.gotos[index]));
            }
        }
        self.gotos.truncate(first);
        Ok(())
    }

    #[cold]
    fn unmatched(&mut self, Goto { name, line, .. }: Goto) -> Stop {
        self.invalid(&match name {
            NAMELESS => format!("break outside loop at line {line}"),
            _ => format!("no visible label '{}' for <goto> at line {line}", self.spelling(name)),
        })
    }
}
