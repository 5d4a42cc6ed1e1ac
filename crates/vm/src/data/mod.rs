//! Values as the host holds them. They are copies, or handles that only their own engine can resolve.

mod access;
mod handle;
mod host_value;
mod litter;
mod notation;
mod release;
mod serde;
mod table;
mod value;

pub use access::{Access, Field, Keep, Origin, Passage};
pub use handle::Handle;
pub(crate) use handle::{Referent, Token};
pub use host_value::{Form, HostValue, Hosted};
pub use litter::Litter;
pub use notation::character_boundary;
pub(crate) use table::Contents;
pub use table::Table;
pub use value::{HostError, Value};
