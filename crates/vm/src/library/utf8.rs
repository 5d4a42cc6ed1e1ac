//! The `utf8` table.

use super::catalog::Constant;
use crate::machine::Native;

pub const FUNCTIONS: &[Native] = &[];

pub const CONSTANTS: &[Constant] = &[];
