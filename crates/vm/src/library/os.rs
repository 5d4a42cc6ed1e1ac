//! The `os` table.

use crate::machine::Native;

pub const FUNCTIONS: &[Native] = &[];
