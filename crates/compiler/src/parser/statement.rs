//! Blocks and statements.

use super::{Chain, Parser};
use crate::arena::Id;
use crate::lexer::Token;
use crate::strings::NAMELESS;
use crate::tree::{Action, Attribute, Block, ExpressionId, For, Kind, List, Statement, Variables};
use crate::watch::Result;

impl Parser<'_> {
    pub(super) fn at_block_end(&self) -> bool {
        matches!(self.lexer.token, Token::End | Token::Else | Token::Elseif | Token::Until | Token::EndOfFile)
    }

    fn block(&mut self) -> Result<Block> {
        let outer = self.open_scope();
        let block = self.statements()?;
        self.close_scope(outer)?;
        Ok(block)
    }

    fn loop_body(&mut self) -> Result<Block> {
        self.frames[self.depth].loops += 1;
        let block = self.block()?;
        self.frames[self.depth].loops -= 1;
        Ok(block)
    }

    pub(super) fn statements(&mut self) -> Result<Block> {
        let mut block = Chain::EMPTY;
        self.descend()?;
        while !self.at_block_end() {
            let (first, line, offset) = (self.lexer.token, self.lexer.line, self.lexer.start as u32);
            match first {
                Token::Semicolon => self.advance()?,
                Token::DoubleColon => self.label_run(&mut block)?,
                _ => {
                    let action = self.statement(line)?;
                    self.add_statement(&mut block, action, line, offset);
                }
            }
            if first == Token::Return {
                break;
            }
        }
        self.levels -= 1;
        Ok(block.first)
    }

    #[inline]
    pub(super) fn add_statement(
        &mut self,
        block: &mut Chain<Statement>,
        action: Action,
        line: u32,
        offset: u32,
    ) {
        let id = self.tree.statements.add(Statement { action, line, offset, next: None });
        if let Some(previous) = block.extend(id) {
            self.tree.statements[previous].next = Some(id);
        }
    }

    fn statement(&mut self, line: u32) -> Result<Action> {
        match self.lexer.token {
            Token::Local => self.local_statement(),
            Token::Function => self.function_statement(line),
            Token::If => self.if_statement(line),
            Token::While => self.while_statement(line),
            Token::Repeat => self.repeat_statement(line),
            Token::For => self.for_statement(line),
            Token::Do => self.do_statement(line),
            Token::Return => self.return_statement(),
            Token::Break => self.break_statement(),
            Token::Goto => self.goto_statement(),
            _ => self.call_or_assignment(),
        }
    }

    fn do_statement(&mut self, line: u32) -> Result<Action> {
        self.advance()?;
        let body = self.block()?;
        self.expect_closing(Token::End, Token::Do, line)?;
        Ok(Action::Do(body))
    }

    fn if_statement(&mut self, line: u32) -> Result<Action> {
        let condition = self.clause_condition()?;
        let body = self.block()?;
        let (mut first, mut last) = (None, None);
        while self.at(Token::Elseif) {
            let clause = self.elseif_clause()?;
            self.attach_otherwise(&mut first, last.replace(clause), Some(clause));
        }
        if self.accept(Token::Else)? {
            let block = self.block()?;
            self.attach_otherwise(&mut first, last, block);
        }
        self.expect_closing(Token::End, Token::If, line)?;
        Ok(Action::If { condition, body, otherwise: first })
    }

    fn elseif_clause(&mut self) -> Result<Id<Statement>> {
        let (line, offset) = (self.lexer.line, self.lexer.start as u32);
        let action = Action::If { condition: self.clause_condition()?, body: self.block()?, otherwise: None };
        Ok(self.tree.statements.add(Statement { action, line, offset, next: None }))
    }

    /// Makes `block` the alternative of the `last` clause, or the `first` alternative if there is no such clause.
    fn attach_otherwise(&mut self, first: &mut Block, last: Block, block: Block) {
        match last.map(|clause| &mut self.tree.statements[clause].action) {
            Some(Action::If { otherwise, .. }) => *otherwise = block,
            _ => *first = block,
        }
    }

    fn clause_condition(&mut self) -> Result<ExpressionId> {
        self.advance()?;
        let condition = self.expression()?;
        self.expect(Token::Then)?;
        self.settle(condition);
        Ok(condition)
    }

    fn while_statement(&mut self, line: u32) -> Result<Action> {
        self.advance()?;
        let condition = self.expression()?;
        self.expect(Token::Do)?;
        let body = self.loop_body()?;
        self.expect_closing(Token::End, Token::While, line)?;
        Ok(Action::While { condition, body })
    }

    fn repeat_statement(&mut self, line: u32) -> Result<Action> {
        self.advance()?;
        let outer = self.open_scope();
        self.frames[self.depth].loops += 1;
        let body = self.statements()?;
        self.frames[self.depth].loops -= 1;
        self.expect_closing(Token::Until, Token::Repeat, line)?;
        let condition = self.expression()?;
        self.close_scope(outer)?;
        Ok(Action::Repeat { body, condition })
    }

    fn for_statement(&mut self, line: u32) -> Result<Action> {
        let outer = self.open_scope();
        let mut action = self.for_header()?;
        if let Action::NumericFor(header) | Action::GenericFor(header) = &mut action {
            header.body = self.loop_body()?;
        }
        self.expect_closing(Token::End, Token::For, line)?;
        self.close_scope(outer)?;
        Ok(action)
    }

    /// Reads from `for` to `do`, and brings the loop's variables into scope.
    fn for_header(&mut self) -> Result<Action> {
        self.advance()?;
        let name = self.name()?;
        let is_numeric = match self.lexer.token {
            Token::Assign => true,
            Token::Comma | Token::In => false,
            _ => return Err(self.unexpected("'=' or 'in' expected")),
        };
        let state = self.declare_loop_state(is_numeric)?;
        let mut variables = self.new_group();
        self.declare(&mut variables, name)?;
        self.more_loop_variables(&mut variables)?;
        self.expect(if is_numeric { Token::Assign } else { Token::In })?;
        let values_line = self.lexer.line;
        let values = if is_numeric { self.numeric_bounds() } else { self.expression_list() }?;
        self.expect(Token::Do)?;
        self.activate(state);
        self.activate(variables);
        let header = For { variables, values, body: None, values_line, do_line: self.lexer.previous_line };
        Ok(if is_numeric { Action::NumericFor(header) } else { Action::GenericFor(header) })
    }

    fn declare_loop_state(&mut self, is_numeric: bool) -> Result<Variables> {
        let mut state = self.new_group();
        for _ in 0..3 {
            self.declare(&mut state, NAMELESS)?;
        }
        if !is_numeric {
            let closing = self.declare(&mut state, NAMELESS)?;
            self.tree.variables[closing].attribute = Attribute::Close;
        }
        Ok(state)
    }

    fn more_loop_variables(&mut self, variables: &mut Variables) -> Result {
        while self.accept(Token::Comma)? {
            let name = self.name()?;
            self.declare(variables, name)?;
        }
        Ok(())
    }

    fn numeric_bounds(&mut self) -> Result<ExpressionId> {
        let start = self.expression()?;
        self.expect(Token::Comma)?;
        let limit = self.expression()?;
        self.tree.expressions[start].next = Some(limit);
        if self.accept(Token::Comma)? {
            self.tree.expressions[limit].next = Some(self.expression()?);
        }
        Ok(start)
    }

    fn return_statement(&mut self) -> Result<Action> {
        self.advance()?;
        let is_bare = self.at_block_end() || self.at(Token::Semicolon);
        let values = if is_bare { None } else { Some(self.expression_list()?) };
        let end_line = self.lexer.previous_line;
        self.accept(Token::Semicolon)?;
        Ok(Action::Return { values, end_line })
    }

    fn function_statement(&mut self, line: u32) -> Result<Action> {
        self.advance()?;
        let name = self.name()?;
        let mut target = self.resolve(name)?;
        while self.at(Token::Dot) {
            target = self.field(target)?;
        }
        let is_method = self.at(Token::Colon);
        if is_method {
            target = self.field(target)?;
        }
        let named = self.named.filter(|&(expression, _)| expression == target);
        let function = self.function_body(is_method, line)?;
        if let Some((_, variable)) = named {
            self.mark_variable_assigned(variable)?;
        }
        Ok(Action::Assign { targets: target, values: self.node(Kind::Function(function)), store_line: line })
    }

    fn local_statement(&mut self) -> Result<Action> {
        self.advance()?;
        if self.accept(Token::Function)? {
            return self.local_function();
        }
        let variables = self.local_names()?;
        let values = if self.accept(Token::Assign)? { Some(self.expression_list()?) } else { None };
        self.note_initial_values(variables, values);
        self.activate(variables);
        Ok(Action::Local { variables, values, end_line: self.lexer.previous_line })
    }

    fn local_function(&mut self) -> Result<Action> {
        let (mut group, name) = (self.new_group(), self.name()?);
        let variable = self.declare(&mut group, name)?;
        self.activate(group);
        let function = self.function_body(false, self.lexer.line)?;
        self.tree.functions[function].own_name = Some(variable);
        Ok(Action::LocalFunction { variable, function })
    }

    fn local_names(&mut self) -> Result<Variables> {
        let mut variables = self.new_group();
        let mut closes = false;
        loop {
            let name = self.name()?;
            let variable = self.declare(&mut variables, name)?;
            let attribute = self.attribute()?;
            if attribute == Attribute::Close && std::mem::replace(&mut closes, true) {
                return Err(self.invalid("multiple to-be-closed variables in local list"));
            }
            self.tree.variables[variable].attribute = attribute;
            if !self.accept(Token::Comma)? {
                return Ok(variables);
            }
        }
    }

    fn attribute(&mut self) -> Result<Attribute> {
        if !self.accept(Token::Less)? {
            return Ok(Attribute::Plain);
        }
        let name = self.name()?;
        self.expect(Token::Greater)?;
        match self.lexer.strings.get(name) {
            b"const" => Ok(Attribute::Const),
            b"close" => Ok(Attribute::Close),
            _ => Err(self.invalid(&format!("unknown attribute '{}'", self.spelling(name)))),
        }
    }

    fn note_initial_values(&mut self, variables: Variables, mut values: List) {
        for index in 0..variables.count {
            let Some(value) = values else { return };
            values = self.tree.next(value);
            // As in C Lua, only the last variable can lose its name, which error messages can tell.
            let is_last = index + 1 == variables.count && values.is_none();
            let is_constant = self.tree.kind(value).truth().is_some();
            let variable = &mut self.tree.variables[variables.get(index)];
            variable.initial = Some(value);
            if variable.attribute == Attribute::Const && is_last && is_constant {
                variable.attribute = Attribute::Inlined;
            }
        }
    }

    fn call_or_assignment(&mut self) -> Result<Action> {
        let first = self.suffixed()?;
        if self.at(Token::Assign) || self.at(Token::Comma) {
            return self.assignment(first);
        }
        match self.tree.kind(first) {
            Kind::Call { spreads: true, .. } => Ok(Action::Call(first)),
            _ => Err(self.unexpected("syntax error")),
        }
    }

    fn assignment(&mut self, targets: ExpressionId) -> Result<Action> {
        let (levels, mut last) = (self.levels, targets);
        self.mark_assigned(last)?;
        while self.accept(Token::Comma)? {
            let target = self.suffixed()?;
            self.tree.expressions[last].next = Some(target);
            last = target;
            // Counting each target as a level bounds their number, as in C Lua.
            self.descend()?;
            self.mark_assigned(target)?;
        }
        self.expect(Token::Assign)?;
        let values = self.expression_list()?;
        self.levels = levels;
        Ok(Action::Assign { targets, values, store_line: self.lexer.previous_line })
    }
}
