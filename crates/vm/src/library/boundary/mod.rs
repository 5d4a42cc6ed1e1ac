//! Where values and calls pass between a script and its host. Values move a bounded piece at a time, and without
//! recursion.

mod crossing;
mod export;
mod glances;
mod guard;
mod import;
mod operations;
mod proxy;

pub use export::{Export, MAX_DEPTH};
pub use glances::{glance, glance_classes, glance_length, glance_next, glance_numbers};
pub use guard::{offer, withdraw};
pub use import::{Import, Refusal};
pub(super) use operations::COPY_VIEW;
pub use operations::Operation;

use crate::machine::Native;
use crossing::hosted;

pub(super) const FUNCTIONS: &[Native] = &[
    Native::new("host function", crossing::call).unlisted(),
    Native::new("host access", crossing::access).hidden(),
    Native::new("guard __index", guard::index).hidden(),
    Native::new("guard __newindex", guard::new_index).hidden(),
    Native::new("operate", operations::operate).hidden(),
    Native::new("identity", |vm| vm.give_from(1)).hidden(),
    Native::new("copy view", operations::copy_view).hidden(),
    Native::new("sandbox loader", hosted).hidden(),
    Native::new("capabilities.has", hosted).front(),
    Native::new("capabilities.list", hosted).front(),
    Native::new("storage.get", hosted).front(),
    Native::new("storage.keys", hosted).front(),
    Native::new("storage.set", hosted).front(),
];
