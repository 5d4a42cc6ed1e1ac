//! Source bytes to tokens, one at a time.

mod fault;
mod text;
mod token;

pub(crate) use token::Token;
pub use token::is_name;

use crate::error::SyntaxError;
use crate::number::Number;
use crate::numeral::{is_blank, parse_number};
use crate::strings::{Strings, Symbol};
use crate::watch::{BYTE_STRIDE, Part, Result, Watch};

const IS_NAME_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// How many bytes may be looked at one by one between two reports.
const SCAN_STRIDE: usize = 2048;

pub(crate) struct Lexer<'a> {
    source: &'a [u8],
    chunk_name: &'a [u8],
    pub token: Token,
    /// The value of a name or string token.
    pub symbol: Symbol,
    /// The value of a number token.
    pub number: Number,
    /// Where the token starts.
    pub start: usize,
    /// Where reading goes on.
    pub position: usize,
    /// The line on which the token ends.
    pub line: u32,
    /// The line on which the token before it ended.
    pub previous_line: u32,
    /// A string whose value differs from its spelling, as far as it is decoded.
    decoded: Vec<u8>,
    next_report: usize,
    pub strings: Strings,
    pub watch: Watch<'a>,
    pub fault: Option<SyntaxError>,
}

impl<'a> Lexer<'a> {
    /// A lexer that stands before the first token.
    pub fn new(source: &'a [u8], chunk_name: &'a [u8], mut watch: Watch<'a>) -> Result<Self> {
        Ok(Self {
            source,
            chunk_name,
            token: Token::EndOfFile,
            symbol: 0,
            number: Number::Integer(0),
            start: 0,
            position: 0,
            line: 1,
            previous_line: 1,
            decoded: Vec::new(),
            next_report: SCAN_STRIDE,
            strings: Strings::new(&mut watch)?,
            watch,
            fault: None,
        })
    }

    pub fn advance(&mut self) -> Result {
        self.previous_line = self.line;
        let first = self.skip_trivia()?;
        self.start = self.position;
        self.token = match first {
            Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => self.word()?,
            Some(first) => self.other_token(first)?,
            None => Token::EndOfFile,
        };
        Ok(())
    }

    /// Whether the token after this one is `=`.
    pub fn assign_follows(&mut self) -> Result<bool> {
        Ok(self.skip_trivia()? == Some(b'=') && self.peek(1) != Some(b'='))
    }

    #[inline(always)]
    fn other_token(&mut self, first: u8) -> Result<Token> {
        let (token, length) = match (first, self.peek(1)) {
            (b'0'..=b'9', _) | (b'.', Some(b'0'..=b'9')) => return self.numeral(),
            (b'"' | b'\'', _) => return self.quoted_string(first),
            (b'[', Some(b'[' | b'=')) => return self.long_string(),
            (b'.', Some(b'.')) if self.peek(2) == Some(b'.') => (Token::Ellipsis, 3),
            (b'.', Some(b'.')) => (Token::Concat, 2),
            (b'/', Some(b'/')) => (Token::DoubleSlash, 2),
            (b'<', Some(b'<')) => (Token::ShiftLeft, 2),
            (b'>', Some(b'>')) => (Token::ShiftRight, 2),
            (b'=', Some(b'=')) => (Token::Equal, 2),
            (b'~', Some(b'=')) => (Token::NotEqual, 2),
            (b'<', Some(b'=')) => (Token::LessEqual, 2),
            (b'>', Some(b'=')) => (Token::GreaterEqual, 2),
            (b':', Some(b':')) => (Token::DoubleColon, 2),
            (b'+', _) => (Token::Plus, 1),
            (b'-', _) => (Token::Minus, 1),
            (b'*', _) => (Token::Star, 1),
            (b'/', _) => (Token::Slash, 1),
            (b'%', _) => (Token::Percent, 1),
            (b'^', _) => (Token::Caret, 1),
            (b'#', _) => (Token::Hash, 1),
            (b'&', _) => (Token::Ampersand, 1),
            (b'~', _) => (Token::Tilde, 1),
            (b'|', _) => (Token::Bar, 1),
            (b'<', _) => (Token::Less, 1),
            (b'>', _) => (Token::Greater, 1),
            (b'=', _) => (Token::Assign, 1),
            (b'(', _) => (Token::OpenParen, 1),
            (b')', _) => (Token::CloseParen, 1),
            (b'{', _) => (Token::OpenBrace, 1),
            (b'}', _) => (Token::CloseBrace, 1),
            (b'[', _) => (Token::OpenBracket, 1),
            (b']', _) => (Token::CloseBracket, 1),
            (b';', _) => (Token::Semicolon, 1),
            (b':', _) => (Token::Colon, 1),
            (b',', _) => (Token::Comma, 1),
            (b'.', _) => (Token::Dot, 1),
            _ => (Token::Stray, 1),
        };
        self.position += length;
        Ok(token)
    }

    /// Skips blanks and comments, and gives the byte after them.
    #[inline(always)]
    fn skip_trivia(&mut self) -> Result<Option<u8>> {
        loop {
            match self.peek(0) {
                Some(b' ') if self.peek(1) > Some(b' ') => self.position += 1,
                Some(b'-') if self.peek(1) == Some(b'-') => self.comment()?,
                Some(byte) if is_blank(byte) => self.skip_blanks()?,
                other => return Ok(other),
            }
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) -> Result {
        loop {
            match self.peek(0) {
                Some(b'\n' | b'\r') => self.line_break(),
                Some(b' ') => self.skip_while(|byte| byte == b' ')?,
                Some(byte) if is_blank(byte) => self.position += 1,
                _ => return Ok(()),
            }
            self.keep_watch()?;
        }
    }

    /// Steps over one line end: LF, CR, or one of each in either order.
    fn line_break(&mut self) {
        let is_pair = matches!(self.source[self.position..], [b'\r', b'\n', ..] | [b'\n', b'\r', ..]);
        self.position += 1 + usize::from(is_pair);
        self.line += 1;
    }

    #[inline(always)]
    fn word(&mut self) -> Result<Token> {
        self.skip_while(|byte| IS_NAME_BYTE[usize::from(byte)])?;
        let text = &self.source[self.start..self.position];
        if let Some(word) = Token::word(text) {
            return Ok(word);
        }
        self.symbol = self.strings.intern(text, &mut self.watch)?;
        Ok(Token::Name)
    }

    /// Takes everything that looks like part of a numeral before judging it, so `3x` and `1..2` are malformed.
    #[inline(never)]
    fn numeral(&mut self) -> Result<Token> {
        let is_hex =
            matches!(self.source[self.start..], [b'0', b'x' | b'X', ..] | [b'.', b'0', b'x' | b'X', ..]);
        let exponent_mark = if is_hex { b'p' } else { b'e' };
        self.position += usize::from(self.peek(0) == Some(b'.')) + 1 + usize::from(is_hex);
        while let Some(byte) = self.peek(0) {
            if byte.to_ascii_lowercase() == exponent_mark {
                self.position += 1 + usize::from(matches!(self.peek(1), Some(b'+' | b'-')));
            } else if byte.is_ascii_hexdigit() || byte == b'.' {
                self.position += 1;
            } else {
                self.position += usize::from(IS_NAME_BYTE[usize::from(byte)]);
                break;
            }
            self.keep_watch()?;
        }
        match parse_number(&self.source[self.start..self.position]) {
            Some(number) => self.number = number,
            None => return Err(self.fail_in_token("malformed number")),
        }
        Ok(Token::Number)
    }

    #[inline(always)]
    fn peek(&self, ahead: usize) -> Option<u8> {
        self.source.get(self.position + ahead).copied()
    }

    #[inline(always)]
    fn skip_while(&mut self, belongs: impl Fn(u8) -> bool) -> Result {
        self.skip_to(|window| window.iter().position(|&byte| !belongs(byte)))
    }

    /// Moves to the first byte that `find` picks out, or to the end of the source.
    #[inline(always)]
    fn skip_to(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> Result {
        loop {
            let rest = &self.source[self.position..];
            let window = &rest[..rest.len().min(BYTE_STRIDE)];
            if let Some(offset) = find(window) {
                self.position += offset;
                return Ok(());
            }
            self.position += window.len();
            if self.position == self.source.len() {
                return Ok(());
            }
            self.keep_watch()?;
        }
    }

    #[inline(always)]
    fn keep_watch(&mut self) -> Result {
        if self.position < self.next_report { Ok(()) } else { self.report() }
    }

    #[cold]
    pub fn report(&mut self) -> Result {
        self.next_report = self.position + SCAN_STRIDE;
        self.watch.set(Part::Text, self.decoded.len());
        self.watch.report(Part::Strings, self.strings.held())
    }
}
