//! Records a syntax error at the place that the lexer has reached.

use std::ops::Range;

use super::{Lexer, Token};
use crate::error::SyntaxError;
use crate::strings::MAX_QUOTE;
use crate::watch::Stop;

impl Lexer<'_> {
    /// Fails without quoting a token.
    #[cold]
    pub fn fail(&mut self, problem: &[u8]) -> Stop {
        self.fault = Some(SyntaxError::new(self.chunk_name, self.line, self.start..self.position, problem));
        Stop
    }

    /// Fails "near" the current token.
    #[cold]
    pub fn fail_near(&mut self, problem: &[u8]) -> Stop {
        let spelling = &self.source[self.start..self.position];
        let near = match (self.token, spelling) {
            (Token::Name, _) => quote(&[self.strings.get(self.symbol)]),
            (Token::Number, _) => quote(&[spelling]),
            (Token::String, [first, rest @ ..]) => {
                let level = rest.iter().take(MAX_QUOTE).take_while(|&&byte| byte == b'=').count();
                let width = if *first == b'[' { level + 2 } else { 1 };
                quote(&[
                    &spelling[..width],
                    self.strings.get(self.symbol),
                    &spelling[spelling.len() - width..],
                ])
            }
            (Token::Stray, [0]) => return self.fail(problem),
            (Token::Stray, [b' '..=b'~']) => quote(&[spelling]),
            (Token::Stray, [byte]) => format!("'<\\{byte}>'").into(),
            (token, _) => token.describe(),
        };
        self.fail(&[problem, b" near ", &near].concat())
    }

    #[cold]
    pub(super) fn fail_at_end(&mut self, problem: &str) -> Stop {
        self.token = Token::EndOfFile;
        self.fail_near(problem.as_bytes())
    }

    /// Fails near as much of a token as has been read.
    #[cold]
    pub(super) fn fail_in_token(&mut self, problem: &str) -> Stop {
        let near = quote(&[&self.source[self.start..self.position]]);
        self.fail(&[problem.as_bytes(), b" near ", &near].concat())
    }

    /// Fails near a quoted string: what is decoded of it, and then `rest` as it is written.
    #[cold]
    pub(super) fn fail_in_string(&mut self, problem: &str, rest: Range<usize>) -> Stop {
        let near = quote(&[&self.source[self.start..=self.start], &self.decoded, &self.source[rest]]);
        self.fail(&[problem.as_bytes(), b" near ", &near].concat())
    }

    /// Fails near an escape, up to and including the current byte.
    #[cold]
    pub(super) fn fail_in_escape(&mut self, problem: &str, backslash: usize) -> Stop {
        self.position = self.source.len().min(self.position + 1);
        self.fail_in_string(problem, backslash..self.position)
    }
}

/// Joins and quotes the pieces. As in C Lua, the text ends at a zero byte.
fn quote(pieces: &[&[u8]]) -> Vec<u8> {
    let text = pieces.iter().copied().flatten().take(MAX_QUOTE).take_while(|&&byte| byte != 0);
    b"'".iter().chain(text).chain(b"'").copied().collect()
}
