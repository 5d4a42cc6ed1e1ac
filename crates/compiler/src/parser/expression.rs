//! Expressions, by precedence climbing.

use super::Parser;
use crate::lexer::Token;
use crate::number::Operator;
use crate::tree::{Comparison, ExpressionId, Kind, List, Origin, Unary};
use crate::watch::Result;

#[derive(Clone, Copy)]
enum Infix {
    Arithmetic(Operator),
    Comparison(Comparison),
    Concat,
    Logical { stops_on: bool },
}

const UNARY_PRECEDENCE: u8 = 11;

/// The operator that a token stands for between operands, and its precedence.
#[inline]
fn infix(token: Token) -> Option<(Infix, u8)> {
    Some(match token {
        Token::Or => (Infix::Logical { stops_on: true }, 1),
        Token::And => (Infix::Logical { stops_on: false }, 2),
        Token::Equal => (Infix::Comparison(Comparison::Equal), 3),
        Token::NotEqual => (Infix::Comparison(Comparison::NotEqual), 3),
        Token::Less => (Infix::Comparison(Comparison::Less), 3),
        Token::LessEqual => (Infix::Comparison(Comparison::LessEqual), 3),
        Token::Greater => (Infix::Comparison(Comparison::Greater), 3),
        Token::GreaterEqual => (Infix::Comparison(Comparison::GreaterEqual), 3),
        Token::Bar => (Infix::Arithmetic(Operator::Or), 4),
        Token::Tilde => (Infix::Arithmetic(Operator::Xor), 5),
        Token::Ampersand => (Infix::Arithmetic(Operator::And), 6),
        Token::ShiftLeft => (Infix::Arithmetic(Operator::Shl), 7),
        Token::ShiftRight => (Infix::Arithmetic(Operator::Shr), 7),
        Token::Concat => (Infix::Concat, 8),
        Token::Plus => (Infix::Arithmetic(Operator::Add), 9),
        Token::Minus => (Infix::Arithmetic(Operator::Sub), 9),
        Token::Star => (Infix::Arithmetic(Operator::Mul), 10),
        Token::Slash => (Infix::Arithmetic(Operator::Div), 10),
        Token::DoubleSlash => (Infix::Arithmetic(Operator::FloorDiv), 10),
        Token::Percent => (Infix::Arithmetic(Operator::Mod), 10),
        Token::Caret => (Infix::Arithmetic(Operator::Pow), 12),
        _ => return None,
    })
}

impl Parser<'_> {
    #[inline]
    pub(super) fn expression(&mut self) -> Result<ExpressionId> {
        self.expression_above(0)
    }

    pub(super) fn expression_list(&mut self) -> Result<ExpressionId> {
        Ok(self.expression_list_ends()?.0)
    }

    /// Reads a list, and gives its first and last items.
    fn expression_list_ends(&mut self) -> Result<(ExpressionId, ExpressionId)> {
        let first = self.expression()?;
        let mut last = first;
        while self.accept(Token::Comma)? {
            self.settle(last);
            let item = self.expression()?;
            self.tree.expressions[last].next = Some(item);
            last = item;
        }
        Ok((first, last))
    }

    /// Notes that the expression just read is wanted for its value. C Lua blames a failed indexing on the line of
    /// the token that showed this, so the same is done here.
    #[inline]
    pub(super) fn settle(&mut self, id: ExpressionId) {
        let expression = &mut self.tree.expressions[id];
        if std::mem::replace(&mut self.settled, id) != id && matches!(expression.kind, Kind::Index { .. }) {
            expression.line = self.lexer.previous_line;
        }
    }

    /// Makes the expression just read a single value, as parentheses do.
    fn enclose(&mut self, id: ExpressionId) -> ExpressionId {
        self.settle(id);
        if let Kind::Call { spreads, .. } | Kind::Vararg { spreads } = &mut self.tree.expressions[id].kind {
            *spreads = false;
        }
        id
    }

    /// Reads an expression whose operators all have a precedence above `floor`.
    fn expression_above(&mut self, floor: u8) -> Result<ExpressionId> {
        self.descend()?;
        let mut left = self.operand()?;
        while let Some((operator, precedence)) = infix(self.lexer.token)
            && precedence > floor
        {
            let line = self.lexer.line;
            self.advance()?;
            self.settle(left);
            let groups_right = matches!(operator, Infix::Concat | Infix::Arithmetic(Operator::Pow));
            let right = self.expression_above(precedence - u8::from(groups_right))?;
            left = self.combine(operator, left, right, line);
        }
        self.levels -= 1;
        Ok(left)
    }

    fn combine(
        &mut self,
        operator: Infix,
        left: ExpressionId,
        right: ExpressionId,
        line: u32,
    ) -> ExpressionId {
        match operator {
            Infix::Arithmetic(operator) => {
                self.fold_or_add(Kind::Arithmetic(operator, left, right), left, line)
            }
            Infix::Comparison(comparison) => self.node(Kind::Comparison(comparison, left, right)),
            Infix::Concat => {
                if let Kind::Concat { operands } = &mut self.tree.expressions[right].kind {
                    self.tree.expressions[left].next = Some(std::mem::replace(operands, left));
                    return right;
                }
                self.tree.expressions[left].next = Some(right);
                self.node_at(Kind::Concat { operands: left }, line)
            }
            Infix::Logical { stops_on } => match &mut self.tree.expressions[left].kind {
                Kind::Logical { stops_on: same, last, .. } if *same == stops_on => {
                    let previous = std::mem::replace(last, right);
                    self.tree.expressions[previous].next = Some(right);
                    left
                }
                kind if kind.truth() == Some(!stops_on) => self.enclose(right),
                _ => {
                    self.tree.expressions[left].next = Some(right);
                    self.node(Kind::Logical { stops_on, first: left, last: right })
                }
            },
        }
    }

    /// Adds an operator's node, or stores its constant value in the node of its `first` operand.
    fn fold_or_add(&mut self, kind: Kind, first: ExpressionId, line: u32) -> ExpressionId {
        let constant = match kind {
            Kind::Unary(Unary::Not, _) => self.tree.kind(first).truth().map(|truth| Kind::Boolean(!truth)),
            _ => self.tree.fold(kind).map(|value| Kind::from_number(Origin::WRITTEN, value)),
        };
        let Some(constant) = constant else { return self.node_at(kind, line) };
        self.tree.expressions[first].kind = constant;
        first
    }

    #[inline]
    fn operand(&mut self) -> Result<ExpressionId> {
        match self.lexer.token {
            Token::Minus => self.unary(Unary::Negate),
            Token::Tilde => self.unary(Unary::Complement),
            Token::Not => self.unary(Unary::Not),
            Token::Hash => self.unary(Unary::Length),
            Token::OpenBrace => self.table(),
            Token::Function => self.function_expression(),
            Token::Name | Token::OpenParen => self.suffixed(),
            _ => self.single_token(),
        }
    }

    fn unary(&mut self, operator: Unary) -> Result<ExpressionId> {
        let line = self.lexer.line;
        self.advance()?;
        let operand = self.expression_above(UNARY_PRECEDENCE)?;
        Ok(self.fold_or_add(Kind::Unary(operator, operand), operand, line))
    }

    fn function_expression(&mut self) -> Result<ExpressionId> {
        self.advance()?;
        let function = self.function_body(false, self.lexer.line)?;
        Ok(self.node(Kind::Function(function)))
    }

    fn single_token(&mut self) -> Result<ExpressionId> {
        let kind = match self.lexer.token {
            Token::Nil => Kind::Nil,
            Token::True => Kind::Boolean(true),
            Token::False => Kind::Boolean(false),
            Token::Number => Kind::from_number(Origin::WRITTEN, self.lexer.number),
            Token::String => Kind::String(self.lexer.symbol),
            Token::Ellipsis if self.tree.functions[self.frames[self.depth].function].is_vararg => {
                Kind::Vararg { spreads: true }
            }
            Token::Ellipsis => return Err(self.unexpected("cannot use '...' outside a vararg function")),
            _ => return Err(self.unexpected("unexpected symbol")),
        };
        let id = self.node_at(kind, self.lexer.line);
        self.advance()?;
        Ok(id)
    }

    /// Reads a name or a parenthesis, and all the indexing and calls after it.
    pub(super) fn suffixed(&mut self) -> Result<ExpressionId> {
        let mut left = match self.lexer.token {
            Token::Name => self.variable(),
            Token::OpenParen => self.parenthesised(),
            _ => Err(self.unexpected("unexpected symbol")),
        }?;
        loop {
            left = match self.lexer.token {
                Token::Dot => self.field(left),
                Token::OpenBracket => self.index(left),
                Token::Colon => self.method(left).and_then(|method| self.call(method)),
                Token::OpenParen | Token::OpenBrace | Token::String => self.call(left),
                _ => return Ok(left),
            }?;
        }
    }

    #[inline]
    fn variable(&mut self) -> Result<ExpressionId> {
        let name = self.name()?;
        self.resolve(name)
    }

    fn parenthesised(&mut self) -> Result<ExpressionId> {
        let line = self.lexer.line;
        self.advance()?;
        let inner = self.expression()?;
        self.expect_closing(Token::CloseParen, Token::OpenParen, line)?;
        Ok(self.enclose(inner))
    }

    /// Reads a dot or colon and the name after it.
    pub(super) fn field(&mut self, object: ExpressionId) -> Result<ExpressionId> {
        self.advance()?;
        let name = self.name()?;
        let key = self.node(Kind::String(name));
        Ok(self.node(Kind::Index { object, key }))
    }

    fn index(&mut self, object: ExpressionId) -> Result<ExpressionId> {
        let key = self.bracketed()?;
        Ok(self.node(Kind::Index { object, key }))
    }

    pub(super) fn bracketed(&mut self) -> Result<ExpressionId> {
        self.advance()?;
        let key = self.expression()?;
        self.expect(Token::CloseBracket)?;
        Ok(key)
    }

    fn method(&mut self, object: ExpressionId) -> Result<ExpressionId> {
        self.advance()?;
        let name = self.name()?;
        self.settle(object);
        Ok(self.node(Kind::Method { object, name }))
    }

    fn call(&mut self, function: ExpressionId) -> Result<ExpressionId> {
        let line = self.lexer.line;
        let arguments = match self.lexer.token {
            Token::OpenParen => self.arguments(line),
            Token::OpenBrace => self.table().map(Some),
            Token::String => self.single_token().map(Some),
            _ => Err(self.unexpected("function arguments expected")),
        }?;
        Ok(self.node_at(Kind::Call { spreads: true, function, arguments }, line))
    }

    fn arguments(&mut self, line: u32) -> Result<List> {
        self.advance()?;
        if self.accept(Token::CloseParen)? {
            return Ok(None);
        }
        let (first, last) = self.expression_list_ends()?;
        self.expect_closing(Token::CloseParen, Token::OpenParen, line)?;
        self.settle(last);
        Ok(Some(first))
    }
}
