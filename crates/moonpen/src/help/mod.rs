//! Advice that goes with an error. Scripts never see it, so their messages stay as C Lua words them.

mod habits;
mod refusal;
mod runtime;
mod syntax;

pub(crate) use habits::instead_of;
pub(crate) use refusal::{for_bad_argument, for_denial};
pub(crate) use runtime::{Clues, for_global, for_member, for_runtime_error};
pub(crate) use syntax::for_syntax_error;

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The name that a text ends with, blanks aside. It is empty if there is none.
fn last_name(text: &[u8]) -> &[u8] {
    text.trim_ascii_end().rsplit(|byte| !is_name_byte(byte)).next().unwrap_or_default()
}
