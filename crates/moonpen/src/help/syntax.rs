//! Advice for syntax that other dialects and languages have.

use bstr::ByteSlice;

use super::{is_name_byte, last_name};
use crate::location::Location;

/// How far before the offending token a habit is looked for.
const REACH: usize = 256;

/// The largest source that is compiled again with a change.
const MOST_RETRIED: usize = 16 << 10;

const COMPOUND: &[&str] = &["+=", "-=", "*=", "/=", "//=", "%=", "^=", "..="];

/// What the offending token and its followers start with.
const TOKENS: &[(&str, &str)] = &[
    ("!=", "Lua writes \"not equal\" as `~=`"),
    ("!", "Lua writes `not x`"),
    ("++", "Lua has no `++`: write `x = x + 1`"),
    ("//", "comments start with `--`"),
    ("/*", "long comments are written `--[[ ... ]]`"),
    ("```", "this is a Markdown fence: give only the code inside it"),
    ("`", "Lua 5.4 has no interpolated strings: use `..` or `string.format`"),
    ("?", "Lua has no `?`: write `condition and a or b`"),
    ("->", NO_TYPES),
];

const NO_TYPES: &str = "Lua 5.4 has no type annotations: leave them out";

const FIELDS: &str = "a table's fields are written `{name = value}` or `{[\"name\"] = value}`";

/// Whether a line stops inside the condition that it starts with.
fn is_condition(line: &[u8]) -> bool {
    let mut words = line.split(|byte| !is_name_byte(byte)).filter(|word| !word.is_empty());
    matches!(words.next(), Some(b"if" | b"elseif" | b"while"))
        && !words.any(|word| matches!(word, b"then" | b"do"))
}

pub(crate) fn for_syntax_error(message: &str, location: &Location) -> Option<String> {
    if message.contains("no visible label 'continue'") {
        return Some("put the label `::continue::` at the end of the loop's body".into());
    }
    let (before, rest) = location.around_token()?;
    let before = &before[before.len().saturating_sub(REACH)..];
    let line = before.rsplit(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    if let Some(compound) = COMPOUND.iter().find(|compound| rest.starts_with_str(compound)) {
        let operator = compound.trim_end_matches('=');
        return Some(format!("Lua 5.4 has no `{compound}`: write `x = x {operator} y`"));
    }
    if let (Some(stray), 2..) = bstr::decode_utf8(rest) {
        let code = u32::from(stray);
        return Some(format!("this is U+{code:04X}; outside strings and comments, Lua takes only ASCII"));
    }
    let advice = match (before.last(), rest.first()) {
        _ if last_name(before) == b"continue" => {
            "Lua 5.4 has no `continue`: write `goto continue`, and `::continue::` at the end of the loop's body"
        }
        (Some(b'&'), Some(b'&')) => "Lua writes `&&` as `and`",
        (Some(b'|'), Some(b'|')) => "Lua writes `||` as `or`",
        (Some(b'*'), Some(b'*')) => "Lua writes `**` as `^`",
        (Some(b'"' | b'\''), Some(b':')) if line.contains(&b'{') => FIELDS,
        (_, Some(b'=')) if is_condition(line) && !line.ends_with(b"=") => "Lua compares with `==`",
        (_, Some(b'[')) if line.trim_ascii_end().ends_with(b"=") => "a list is written `{1, 2, 3}`",
        (_, Some(b':')) if line.contains_str("local ") || line.contains_str("function") => NO_TYPES,
        _ if matches!(last_name(line), b"type" | b"export") && line.trim_ascii() == last_name(line) => {
            NO_TYPES
        }
        _ if last_name(line) == b"elif" || line.trim_ascii_start().starts_with(b"elif ") => {
            "Lua writes `elseif`"
        }
        _ if rest.starts_with(b"if ") && line.trim_ascii_end().ends_with(b"=") => {
            "`if` is not an expression in Lua 5.4: write `condition and a or b`"
        }
        _ if last_name(line) == b"await" => {
            "Lua has no `await`: call the function, and the script waits for it"
        }
        _ if let Some((_, advice)) = TOKENS.iter().find(|(token, _)| rest.starts_with_str(token)) => advice,
        _ if lacks_return(location.source()) => "an expression cannot stand alone: put `return` before it",
        _ => return None,
    };
    Some(advice.into())
}

/// Whether the source would compile if its last line were returned, as at an interactive prompt.
fn lacks_return(source: &[u8]) -> bool {
    let source = source.trim_ascii_end();
    let (earlier, last) = source.split_at(source.rfind_byteset(b"\r\n").map_or(0, |at| at + 1));
    source.len() <= MOST_RETRIED
        && !last.trim_ascii_start().starts_with(b"--")
        && moonpen_compiler::compile(&[earlier, b"return ", last].concat(), b"").is_ok()
}
