//! The `table` table.

use super::catalog::Constant;
use crate::machine::Native;

pub const FUNCTIONS: &[Native] = &[];

pub const CONSTANTS: &[Constant] = &[];
