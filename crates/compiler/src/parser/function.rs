//! Function bodies, the chunk's included.

use super::Parser;
use super::scope::Scope;
use crate::lexer::Token;
use crate::strings::SELF;
use crate::tree::{Capture, Function, FunctionId};
use crate::watch::Result;

/// A function that is still being read.
pub(super) struct Frame {
    pub function: FunctionId,
    pub captures: Vec<Capture>,
    /// How many variables are in scope or about to be.
    pub locals: u32,
    /// How many of them are to be closed.
    pub closers: u8,
    /// How many loops enclose this point.
    pub loops: u32,
    /// How many of the parser's labels belong to the functions around it.
    pub outer_labels: u32,
}

impl Parser<'_> {
    pub(super) fn chunk(&mut self) -> Result {
        let function = self.add_frame(None, 0);
        self.tree.functions[function].is_vararg = true;
        self.declare_environment()?;
        self.advance()?;
        self.tree.functions[function].body = self.statements()?;
        if !self.at(Token::EndOfFile) {
            return Err(self.missing(Token::EndOfFile));
        }
        self.close_function(Scope::default())
    }

    /// Reads from the parameters to `end`.
    pub(super) fn function_body(&mut self, is_method: bool, line: u32) -> Result<FunctionId> {
        let function = self.open_function(line);
        let outer = self.open_scope();
        self.parameters(function, is_method)?;
        let body = self.statements()?;
        self.tree.functions[function].body = body;
        self.expect_closing(Token::End, Token::Function, line)?;
        self.close_function(outer)?;
        self.depth -= 1;
        Ok(function)
    }

    fn open_function(&mut self, line: u32) -> FunctionId {
        let parent = self.frames[self.depth].function;
        self.depth += 1;
        self.add_frame(Some(parent), line)
    }

    fn add_frame(&mut self, parent: Option<FunctionId>, first_line: u32) -> FunctionId {
        let function = self.tree.functions.add(Function {
            parent,
            own_name: None,
            parameters: self.new_group(),
            is_vararg: false,
            body: None,
            captures: 0..0,
            first_line,
            last_line: 0,
        });
        let outer_labels = self.labels.len() as u32;
        match self.frames.get_mut(self.depth) {
            // Closing its last function left it empty.
            Some(frame) => (frame.function, frame.outer_labels) = (function, outer_labels),
            None => {
                let captures = Vec::new();
                self.frames.push(Frame { function, captures, locals: 0, closers: 0, loops: 0, outer_labels });
            }
        }
        function
    }

    fn parameters(&mut self, function: FunctionId, is_method: bool) -> Result {
        let mut group = self.new_group();
        self.expect(Token::OpenParen)?;
        if is_method {
            self.declare(&mut group, SELF)?;
        }
        let mut more = !self.at(Token::CloseParen);
        while more {
            if self.accept(Token::Ellipsis)? {
                self.tree.functions[function].is_vararg = true;
                break;
            }
            if !self.at(Token::Name) {
                return Err(self.unexpected("<name> or '...' expected"));
            }
            let name = self.name()?;
            self.declare(&mut group, name)?;
            more = self.accept(Token::Comma)?;
        }
        self.activate(group);
        self.tree.functions[function].parameters = group;
        self.expect(Token::CloseParen)
    }

    fn close_function(&mut self, outer: Scope) -> Result {
        self.check_gotos()?;
        self.close_scope(outer)?;
        let frame = &mut self.frames[self.depth];
        let function = &mut self.tree.functions[frame.function];
        let start = self.tree.captures.len();
        self.tree.captures.append(&mut frame.captures);
        function.captures = start as u32..self.tree.captures.len() as u32;
        function.last_line = self.lexer.previous_line;
        for index in start..self.tree.captures.len() {
            let capture = self.tree.captures[index];
            let variable = &mut self.tree.variables[capture.variable];
            (variable.reach, variable.slot) = (variable.reach.saturating_sub(1), capture.outer);
            self.step()?;
        }
        Ok(())
    }
}
