//! The name of a signer.

use std::fmt;
use std::str::FromStr;

use hex::FromHex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::code::ErrorCode;
use crate::error::Error;

/// A signer's Ed25519 key, which is written as `ed25519:` and 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PublicKey(pub(crate) [u8; 32]);

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<PublicKey, Error> {
        let bytes = text.strip_prefix("ed25519:").and_then(|digits| FromHex::from_hex(digits).ok());
        let expected = "expected a public key: 'ed25519:' and 64 hexadecimal digits";
        bytes.map(PublicKey).ok_or_else(|| Error::new(ErrorCode::InvalidArgument, expected))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&format!("ed25519:{}", hex::encode(self.0)))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl Serialize for PublicKey {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for PublicKey {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<PublicKey, D::Error> {
        String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
    }
}
