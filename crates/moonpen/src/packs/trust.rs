//! The keys whose packs may run.

use std::collections::HashMap;
use std::path::Path;

use super::line::{Kind, Line, fault, label};
use super::stored;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::provenance::PublicKey;

/// The keys whose packs may run, and those that were revoked. The default trusts none.
///
/// Its file has a line for each key, so one `.pub` file, or several joined, is a trust store too.
///
/// ```
/// let key = moonpen::SecretKey::generate()?.public_key();
/// let mut trust = moonpen::TrustStore::default();
/// trust.add(key, "author")?;
/// trust.revoke(key);
/// assert!(trust.add(key, "author").is_err());
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TrustStore {
    keys: Vec<ListedKey>,
    places: HashMap<PublicKey, usize>,
    /// The file's comments, each with the number of keys before it.
    comments: Vec<(usize, String)>,
}

/// One key of a [`TrustStore`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListedKey {
    /// The key.
    pub key: PublicKey,
    /// What the user calls it. It holds no control characters, and may be empty.
    pub name: String,
    /// Whether its packs are refused.
    pub is_revoked: bool,
}

impl TrustStore {
    /// Reads a trust store or a `.pub` file. One that is missing or damaged is `INVALID_ARGUMENT`.
    pub fn open(path: impl AsRef<Path>) -> Result<TrustStore, Error> {
        TrustStore::parse(path.as_ref(), &stored::read(path.as_ref())?)
    }

    /// Reads a trust store, which is empty if it does not exist yet.
    pub fn open_if_present(path: impl AsRef<Path>) -> Result<TrustStore, Error> {
        TrustStore::parse(path.as_ref(), &stored::read_if_present(path.as_ref())?)
    }

    /// Changes the store in a file, or starts one, atomically and under a lock. A damaged one is left as it is.
    pub fn update(
        path: impl AsRef<Path>,
        change: impl FnOnce(&mut TrustStore) -> Result<(), Error>,
    ) -> Result<(), Error> {
        stored::update(path.as_ref(), |text| {
            let mut store = TrustStore::parse(path.as_ref(), text)?;
            change(&mut store).map(|()| store.text())
        })
    }

    /// Trusts a key. One that was revoked cannot be trusted again.
    pub fn add(&mut self, key: PublicKey, name: &str) -> Result<(), Error> {
        match self.list(key, name).is_revoked {
            true => Err(Error::new(ErrorCode::InvalidArgument, format!("the key {key} was revoked"))),
            false => Ok(()),
        }
    }

    /// Refuses a key's packs from now on, whether or not it was trusted.
    pub fn revoke(&mut self, key: PublicKey) {
        self.list(key, "").is_revoked = true;
    }

    /// The keys, in the order in which they were added.
    pub fn keys(&self) -> &[ListedKey] {
        &self.keys
    }

    /// What the store says of a key.
    pub fn find(&self, key: &PublicKey) -> Option<&ListedKey> {
        self.places.get(key).map(|&place| &self.keys[place])
    }

    fn list(&mut self, key: PublicKey, name: &str) -> &mut ListedKey {
        let place = *self.places.entry(key).or_insert_with(|| {
            let name = label(name);
            self.keys.push(ListedKey { key, name, is_revoked: false });
            self.keys.len() - 1
        });
        &mut self.keys[place]
    }

    fn parse(path: &Path, text: &str) -> Result<TrustStore, Error> {
        let mut store = TrustStore::default();
        for (index, text) in text.lines().enumerate() {
            let fault = |reason: &str| fault(path, index, reason);
            match Line::parse(text).map_err(|reason| fault(&reason))? {
                None => store.comments.push((store.keys.len(), format!("{text}\n"))),
                Some(Line { kind: Kind::Secret, .. }) => {
                    return Err(fault("this is a secret key; trust the .pub file instead"));
                }
                // Two lines that ran together could hide a revocation.
                Some(Line { name, .. }) if name.contains(" 1 ed25519:") => {
                    return Err(fault("the line is damaged"));
                }
                Some(Line { kind, key, name }) => {
                    let key = key.parse().map_err(|error: Error| fault(error.message()))?;
                    store.list(key, name).is_revoked |= kind == Kind::Revoked;
                }
            }
        }
        Ok(store)
    }

    fn text(&self) -> String {
        let mut comments = self.comments.iter().peekable();
        let mut text = String::new();
        for (place, listed) in self.keys.iter().enumerate() {
            while let Some((_, comment)) = comments.next_if(|&&(keys_before, _)| keys_before == place) {
                text += comment;
            }
            let kind = if listed.is_revoked { Kind::Revoked } else { Kind::Public };
            text += &Line { kind, key: &listed.key.to_string(), name: &listed.name }.text();
        }
        text.extend(comments.map(|(_, comment)| &**comment));
        text
    }
}
