//! What a piece of code is, where it comes from, and what it asks for.

mod admission;
mod bundle;
pub(crate) mod contents;
mod fields;
pub(crate) mod folder;
mod header;
mod identity;
mod manifest;
mod record;

pub use admission::CONTRACT;
pub use bundle::Bundle;
pub use identity::{Hash, PublicKey};
pub use manifest::{Ceilings, Manifest, Request};
pub use record::{Origin, Provenance, Validation};
