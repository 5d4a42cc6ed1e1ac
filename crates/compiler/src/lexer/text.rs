//! Strings and comments.

use std::ops::Range;

use memchr::{memchr2, memchr3};

use super::{Lexer, Token};
use crate::numeral::hex_digit;
use crate::watch::{Part, Result};

impl Lexer<'_> {
    #[inline(never)]
    pub(super) fn comment(&mut self) -> Result {
        self.start = self.position;
        self.position += 2;
        if self.peek(0) == Some(b'[')
            && let Some(level) = self.bracket_level(b'[')?
        {
            self.long_text(level, false)?;
        } else {
            self.skip_to(|window| memchr2(b'\n', b'\r', window))?;
        }
        self.keep_watch()
    }

    #[inline(never)]
    pub(super) fn long_string(&mut self) -> Result<Token> {
        let Some(level) = self.bracket_level(b'[')? else {
            return Err(self.fail_in_token("invalid long string delimiter"));
        };
        self.decoded.clear();
        let tail = self.long_text(level, true)?;
        self.finish_string(tail)
    }

    /// Steps over a bracket and the `=` signs after it, and counts them if a second `bracket` comes next.
    fn bracket_level(&mut self, bracket: u8) -> Result<Option<usize>> {
        self.position += 1;
        let first = self.position;
        self.skip_while(|byte| byte == b'=')?;
        Ok((self.peek(0) == Some(bracket)).then_some(self.position - first))
    }

    /// Reads from the second opening bracket to the end, and gives the stretch that is not yet in `decoded`.
    fn long_text(&mut self, level: usize, is_string: bool) -> Result<Range<usize>> {
        let first_line = self.line;
        self.position += 1;
        if matches!(self.peek(0), Some(b'\n' | b'\r')) {
            self.line_break();
        }
        let mut plain = self.position;
        loop {
            self.keep_watch()?;
            self.skip_to(|window| memchr3(b']', b'\n', b'\r', window))?;
            let found = self.position;
            match self.peek(0) {
                Some(b']') => {
                    if self.bracket_level(b']')? == Some(level) {
                        self.position += 1;
                        return Ok(plain..found);
                    }
                }
                Some(_) => {
                    self.line_break();
                    if is_string && self.source[found..self.position] != *b"\n" {
                        self.keep(plain..found)?;
                        self.decoded.push(b'\n');
                        plain = self.position;
                    }
                }
                None => {
                    let what = if is_string { "string" } else { "comment" };
                    return Err(
                        self.fail_at_end(&format!("unfinished long {what} (starting at line {first_line})"))
                    );
                }
            }
        }
    }

    #[inline(never)]
    pub(super) fn quoted_string(&mut self, quote: u8) -> Result<Token> {
        self.decoded.clear();
        self.position += 1;
        loop {
            let plain = self.position;
            self.skip_while(|byte| byte != quote && !matches!(byte, b'\\' | b'\n' | b'\r'))?;
            let stretch = plain..self.position;
            match self.peek(0) {
                Some(b'\\') => {
                    self.keep(stretch)?;
                    self.escape()?;
                    self.keep_watch()?;
                }
                Some(b'\n' | b'\r') => return Err(self.fail_in_string("unfinished string", stretch)),
                Some(_) => {
                    self.position += 1;
                    return self.finish_string(stretch);
                }
                None => return Err(self.fail_at_end("unfinished string")),
            }
        }
    }

    fn keep(&mut self, stretch: Range<usize>) -> Result {
        self.watch.append(Part::Text, 0, &mut self.decoded, &self.source[stretch])
    }

    fn finish_string(&mut self, tail: Range<usize>) -> Result<Token> {
        let text = if self.decoded.is_empty() {
            &self.source[tail]
        } else {
            self.keep(tail)?;
            &self.decoded
        };
        self.symbol = self.strings.intern(text, &mut self.watch)?;
        Ok(Token::String)
    }

    fn escape(&mut self) -> Result {
        let backslash = self.position;
        self.position += 1;
        let Some(letter) = self.peek(0) else { return Ok(()) };
        let byte = match letter {
            b'a' => 7,
            b'b' => 8,
            b'f' => 12,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 11,
            b'\\' | b'"' | b'\'' => letter,
            b'x' => (self.next_hex_digit(backslash)? << 4 | self.next_hex_digit(backslash)?) as u8,
            b'u' => return self.unicode_escape(backslash),
            b'0'..=b'9' => return self.decimal_escape(backslash),
            b'z' => {
                self.position += 1;
                return self.skip_blanks();
            }
            b'\n' | b'\r' => {
                self.line_break();
                self.decoded.push(b'\n');
                return Ok(());
            }
            _ => return Err(self.fail_in_escape("invalid escape sequence", backslash)),
        };
        self.position += 1;
        self.decoded.push(byte);
        Ok(())
    }

    /// Moves onto the next byte, which must be a hexadecimal digit.
    fn next_hex_digit(&mut self, backslash: usize) -> Result<u32> {
        self.position += 1;
        self.peek(0)
            .and_then(hex_digit)
            .ok_or_else(|| self.fail_in_escape("hexadecimal digit expected", backslash))
    }

    fn decimal_escape(&mut self, backslash: usize) -> Result {
        let mut value = 0;
        while self.position <= backslash + 3
            && let Some(digit @ b'0'..=b'9') = self.peek(0)
        {
            value = value * 10 + u32::from(digit - b'0');
            self.position += 1;
        }
        let byte =
            u8::try_from(value).map_err(|_| self.fail_in_escape("decimal escape too large", backslash))?;
        self.decoded.push(byte);
        Ok(())
    }

    fn unicode_escape(&mut self, backslash: usize) -> Result {
        self.position += 1;
        if self.peek(0) != Some(b'{') {
            return Err(self.fail_in_escape("missing '{'", backslash));
        }
        let mut code = self.next_hex_digit(backslash)?;
        self.position += 1;
        while let Some(digit) = self.peek(0).and_then(hex_digit) {
            if code >> 27 != 0 {
                return Err(self.fail_in_escape("UTF-8 value too large", backslash));
            }
            code = code << 4 | digit;
            self.position += 1;
            self.keep_watch()?;
        }
        if self.peek(0) != Some(b'}') {
            return Err(self.fail_in_escape("missing '}'", backslash));
        }
        self.position += 1;
        push_utf8(&mut self.decoded, code);
        Ok(())
    }
}

/// Lua's UTF-8 takes surrogates and all values below 2^31, which `char` does not.
fn push_utf8(bytes: &mut Vec<u8>, code: u32) {
    if code < 0x80 {
        return bytes.push(code as u8);
    }
    let continuations = (code.ilog2() - 1) / 5;
    bytes.push(!(0x7F >> continuations) | (code >> (6 * continuations)) as u8);
    bytes.extend((0..continuations).rev().map(|n| 0x80 | (code >> (6 * n)) as u8 & 0x3F));
}
