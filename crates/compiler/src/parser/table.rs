//! Table constructors.

use super::{Chain, Parser};
use crate::lexer::Token;
use crate::tree::{ExpressionId, Kind};
use crate::watch::Result;

impl Parser<'_> {
    pub(super) fn table(&mut self) -> Result<ExpressionId> {
        let line = self.lexer.line;
        let (mut fields, mut items, mut pairs) = (Chain::EMPTY, 0, 0);
        self.advance()?;
        while !self.at(Token::CloseBrace) {
            if let Some(previous) = fields.last {
                self.settle(previous);
            }
            let is_pair = self.at_pair()?;
            let field = if is_pair { self.pair() } else { self.expression() }?;
            *(if is_pair { &mut pairs } else { &mut items }) += 1;
            self.link(&mut fields, field);
            if !matches!(self.lexer.token, Token::Comma | Token::Semicolon) {
                break;
            }
            self.advance()?;
        }
        self.expect_closing(Token::CloseBrace, Token::OpenBrace, line)?;
        if let Some(last) = fields.last {
            self.settle(last);
            items -= u32::from(self.tree.kind(last).spreads());
        }
        Ok(self.node_at(Kind::Table { fields: fields.first, items, pairs }, line))
    }

    #[inline]
    fn at_pair(&mut self) -> Result<bool> {
        if self.at(Token::Name) { self.lexer.assign_follows() } else { Ok(self.at(Token::OpenBracket)) }
    }

    fn pair(&mut self) -> Result<ExpressionId> {
        let key = if self.at(Token::OpenBracket) {
            self.bracketed()?
        } else {
            let name = self.name()?;
            self.node(Kind::String(name))
        };
        self.expect(Token::Assign)?;
        let value = self.expression()?;
        Ok(self.node(Kind::Pair { key, value }))
    }
}
