//! What a piece of code is, where it comes from, and what it asks for.

mod admission;
mod assets;
mod bundle;
pub(crate) mod contents;
mod fields;
pub(crate) mod folder;
mod header;
mod manifest;
mod permission;
mod record;
mod request;
mod signer;

pub use admission::CONTRACT;
pub use bundle::Bundle;
pub use manifest::{Ceilings, Manifest};
pub use permission::Permission;
pub use record::{Origin, Provenance, Validation};
pub use request::Request;
pub use signer::PublicKey;
