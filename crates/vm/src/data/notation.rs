//! Showing the host's values in Lua's notation.

use std::fmt::{self, Debug, Display, Formatter, Write};

use bstr::ByteSlice;

use super::{Table, Value};
use crate::float_text::push_float;

/// A string is looked at in pieces of about this length, so that a writer with little room ends the work early.
const PIECE: usize = 4096;

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Value::Nil => out.pad("nil"),
            Value::Boolean(truth) => Display::fmt(truth, out),
            Value::Integer(integer) => Display::fmt(integer, out),
            Value::Float(float) => {
                let mut text = Vec::new();
                push_float(&mut text, *float);
                Display::fmt(text.as_bstr(), out)
            }
            Value::String(bytes) if out.width().is_some() => Display::fmt(bytes.as_bstr(), out),
            Value::String(bytes) => pieces(bytes).try_for_each(|piece| write!(out, "{}", piece.as_bstr())),
            Value::Table(table) => Display::fmt(table, out),
            Value::Null => out.pad("json.null"),
            Value::Handle(_) | Value::Host(_) => write!(out, "<{}>", self.type_name()),
            Value::Error(error) => out.pad(&error.message),
            Value::Cycle(_) => out.pad("<cycle>"),
        }
    }
}

impl Display for Table {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_char('{')?;
        let mut open = vec![(self, 0)];
        while let Some((table, index)) = open.pop() {
            let Some(part) = table.part(index) else {
                out.write_char('}')?;
                continue;
            };
            open.push((table, index + 1));
            let is_key = index.checked_sub(table.items().len()).map(|index| index % 2 == 0);
            if is_key == Some(false) {
                out.write_str(if table.part(index - 1).and_then(as_name).is_some() {
                    " = "
                } else {
                    "] = "
                })?;
            } else if index > 0 {
                out.write_str(", ")?;
            }
            if is_key == Some(true) {
                if let Some(name) = as_name(part) {
                    out.write_str(name)?;
                    continue;
                }
                out.write_char('[')?;
            }
            match part {
                Value::Table(inner) => {
                    open.push((inner, 0));
                    out.write_char('{')?;
                }
                Value::String(bytes) => quote(bytes, out)?,
                Value::Error(error) => quote(error.message.as_bytes(), out)?,
                other => write!(out, "{other}")?,
            }
        }
        Ok(())
    }
}

impl Debug for Table {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        Display::fmt(self, out)
    }
}

/// A key that needs no brackets.
fn as_name(key: &Value) -> Option<&str> {
    let short = key.as_bytes().filter(|bytes| bytes.len() <= PIECE)?;
    str::from_utf8(short).ok().filter(|name| moonpen_compiler::is_name(name))
}

/// Where to cut a text that need not be UTF-8: `at`, or the end of the character that this falls inside.
pub fn character_boundary(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()
}

fn pieces(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        rest.split_off(..character_boundary(rest, rest.len().min(PIECE))).filter(|piece| !piece.is_empty())
    })
}

fn quote(bytes: &[u8], out: &mut Formatter) -> fmt::Result {
    out.write_char('"')?;
    for chunk in pieces(bytes).flat_map(<[u8]>::utf8_chunks) {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' | '\n' | '\r' | '\t' => write!(out, "{}", character.escape_default())?,
                _ if character.is_control() => write!(out, "{}", character.escape_unicode())?,
                _ => out.write_char(character)?,
            }
        }
        write!(out, "{}", chunk.invalid().escape_ascii())?;
    }
    out.write_char('"')
}
