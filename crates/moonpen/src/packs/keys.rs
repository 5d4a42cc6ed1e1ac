//! The key that an author signs with.

use std::fmt;
use std::fs;
use std::path::Path;

use ed25519_dalek::{Signer, SigningKey};
use hex::FromHex;

use super::line::{Kind, Line, fault, label};
use super::stored::{self, Readers};
use crate::code::ErrorCode;
use crate::error::Error;
use crate::provenance::PublicKey;

/// The Ed25519 key that an author signs packs with. Debugging shows only its public half.
///
/// ```
/// use moonpen::SecretKey;
///
/// # let folder = tempfile::tempdir().unwrap();
/// let key = SecretKey::generate()?;
/// key.save(folder.path().join("author"))?;
/// assert_eq!(SecretKey::open(folder.path().join("author.key"))?.public_key(), key.public_key());
/// # Ok::<(), moonpen::Error>(())
/// ```
pub struct SecretKey(SigningKey);

impl SecretKey {
    /// A new key, from the system's source of randomness.
    pub fn generate() -> Result<SecretKey, Error> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed)
            .map_err(|error| Error::new(ErrorCode::HostError, format!("cannot make a key: {error}")))?;
        Ok(SecretKey(SigningKey::from_bytes(&seed)))
    }

    /// Reads a `.key` file.
    pub fn open(path: impl AsRef<Path>) -> Result<SecretKey, Error> {
        let path = path.as_ref();
        let mut found = None;
        for (index, text) in stored::read(path)?.lines().enumerate() {
            let fault = |reason: &str| fault(path, index, reason);
            found = match Line::parse(text).map_err(|reason| fault(&reason))? {
                None => continue,
                Some(_) if found.is_some() => return Err(fault("there is more than one key")),
                Some(Line { kind: Kind::Secret, key, name: public_key }) => {
                    let key = FromHex::from_hex(key).map(|seed| SecretKey(SigningKey::from_bytes(&seed)));
                    let key = key.ok().filter(|key| key.public_key().to_string() == public_key);
                    Some(key.ok_or_else(|| fault("the key is damaged"))?)
                }
                Some(_) => return Err(fault("this is a public key; signing needs the .key file")),
            };
        }
        found.ok_or_else(|| fault(path, 0, "there is no key"))
    }

    /// Writes `NAME.key`, which only its owner can read, and `NAME.pub`. If either exists, neither is written.
    pub fn save(&self, name: impl AsRef<Path>) -> Result<(), Error> {
        let name = name.as_ref();
        let path = |end| {
            let mut path = name.as_os_str().to_owned();
            path.push(end);
            std::path::PathBuf::from(path)
        };
        let label = label(&name.file_name().unwrap_or_default().to_string_lossy());
        let key = self.public_key().to_string();
        let secret = Line { kind: Kind::Secret, key: &hex::encode(self.0.as_bytes()), name: &key }.text();
        let public = Line { kind: Kind::Public, key: &key, name: &label }.text();
        stored::create(&path(".key"), secret.as_bytes(), Readers::Owner)?;
        stored::create(&path(".pub"), public.as_bytes(), Readers::Anyone).inspect_err(|_| {
            // The error to report is the first one.
            let _ = fs::remove_file(path(".key"));
        })
    }

    /// The half that users trust.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(super) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("SecretKey").field("public_key", &self.public_key()).finish_non_exhaustive()
    }
}
