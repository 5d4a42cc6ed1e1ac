//! Moving values between the host and the heap. Both ways copy, a bounded piece at a time and without recursion.

mod export;
mod import;
mod notation;
mod table;
mod value;

pub use export::{Export, MAX_DEPTH};
pub use import::Import;
pub use table::Table;
pub use value::{Opaque, Value};

/// Why a value cannot cross.
pub type Refusal = String;
