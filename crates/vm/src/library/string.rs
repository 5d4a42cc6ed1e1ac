//! The `string` table.

use crate::heap::Table;
use crate::machine::{Machine, Native};

pub const FUNCTIONS: &[Native] = &[];

/// Gives strings their methods.
pub(super) fn fill_metatable(vm: &mut Machine, methods: Table) {
    vm.set_field(vm.string_metatable, "__index", methods);
}
