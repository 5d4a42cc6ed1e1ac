//! Whose data it is.

use std::sync::Arc;

use super::encoding::put_bytes;

/// Whose data a script reaches in a [`Storage`](super::Storage): a name, and the key that signed the script.
///
/// Two owners share nothing unless both are the same, so a pack cannot read another's data by taking its name. The
/// default, for scripts that the host has given no owner, is unsigned and has the empty name.
///
/// ```
/// use moonpen::Owner;
///
/// assert_ne!(Owner::signed("greeter", [7; 32]), Owner::unsigned("greeter"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner(Arc<[u8]>);

impl Owner {
    /// The owner of a script that nobody signed.
    pub fn unsigned(name: &str) -> Owner {
        Owner::signed(name, [])
    }

    /// The owner of a pack, whose signature by that public key the host has verified.
    pub fn signed(name: &str, public_key: impl AsRef<[u8]>) -> Owner {
        let mut prefix = Vec::new();
        put_bytes(&mut prefix, name.as_bytes());
        put_bytes(&mut prefix, public_key.as_ref());
        Owner(prefix.into())
    }

    /// What its keys start with in the file. Its parts have their lengths before them, so it starts no other's.
    pub(super) fn prefix(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn place_of(&self, key: &[u8]) -> Vec<u8> {
        [self.prefix(), key].concat()
    }
}

impl Default for Owner {
    fn default() -> Owner {
        Owner::unsigned("")
    }
}
