//! Lua's patterns, and plain search. This folder knows bytes only: no heap and no machine.
//!
//! What must stay true:
//!
//! - Everything here works in pieces of bounded size, and reports the fuel that each was worth.
//! - Where a piece ends depends on the inputs alone, so the fuel does not depend on when the host pauses.
//! - A fault in a pattern is reported only if matching gets that far, as in C Lua.

mod cache;
mod compiler;
mod matcher;
mod plain;
mod program;
mod set;

pub use cache::{Cache, Pattern};
pub use matcher::{Capture, Matcher, Step};
pub use plain::{PlainSearch, is_plain};
pub use program::Malformed;

/// The fuel after which a piece of work ends.
const PIECE: usize = 2048;

/// The most bytes that one scan reads.
const WINDOW: usize = 4096;
