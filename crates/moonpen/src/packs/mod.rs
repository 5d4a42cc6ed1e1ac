//! Signed packs, and the keys that a user trusts.
//!
//! A pack is read once, into memory. Its signature covers a listing of every file's name and hash, and is checked
//! before any file is unpacked. Only a pack whose signer is trusted becomes a [`Bundle`](crate::Bundle).

mod archive;
mod collisions;
mod keys;
mod line;
mod open;
mod pack;
mod signature;
mod stored;
mod trust;

pub use keys::SecretKey;
pub use pack::Pack;
pub use trust::{ListedKey, TrustStore};
