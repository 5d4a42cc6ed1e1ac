//! Signed packs, the keys that a user trusts, and what the user has allowed.
//!
//! A pack is read once, into memory. Its signature covers a listing of every file's name and hash, and is checked
//! before any file is unpacked. Only a pack whose signer is trusted becomes a [`Bundle`](crate::Bundle).

mod archive;
mod collisions;
mod consent;
mod keys;
mod line;
mod open;
mod pack;
mod signature;
mod stored;
mod trust;

pub use consent::{Consent, ConsentStore};
pub use keys::SecretKey;
pub use pack::Pack;
pub use trust::{ListedKey, TrustStore};
