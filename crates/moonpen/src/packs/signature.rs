//! The file that signs a pack.
//!
//! Its first line is the signature of all that follows: the format, the signer, and the listing of the other files.

use ed25519_dalek::{Signature, VerifyingKey};
use hex::FromHex;

use super::keys::SecretKey;
use crate::provenance::PublicKey;
use crate::provenance::contents::{LONGEST_NAME, MOST_FILES, SIGNATURE};

const FORMAT: &str = "moonpen-pack";

/// A listing's line is a hash, two spaces, a name and its end.
pub(super) const MOST_BYTES: usize = 1024 + MOST_FILES * (64 + 2 + LONGEST_NAME + 1);

pub(super) fn write(listing: &str, key: &SecretKey) -> String {
    let signed = format!("{FORMAT} 1\nsigner {}\n{listing}", key.public_key());
    format!("signature {}\n{signed}", hex::encode(key.sign(signed.as_bytes())))
}

/// The signer and the listing, if the one has signed the other.
pub(super) fn verify(bytes: &[u8]) -> Result<(PublicKey, &str), String> {
    let damaged = || format!("{SIGNATURE} is damaged");
    let text = str::from_utf8(bytes).map_err(|_| damaged())?;
    let (signature, signed) = field(text, "signature").ok_or_else(damaged)?;
    let (format, rest) = field(signed, FORMAT).ok_or_else(damaged)?;
    match format.parse::<u32>().map_err(|_| damaged())? {
        1 => {}
        format => return Err(format!("it has format {format}, and this release reads only format 1")),
    }
    let (signer, listing) = field(rest, "signer").ok_or_else(damaged)?;
    let signer: PublicKey = signer.parse().map_err(|_| damaged())?;
    let signature = <[u8; 64]>::from_hex(signature).ok().filter(|bytes| hex::encode(bytes) == signature);
    let signature = Signature::from_bytes(&signature.ok_or_else(damaged)?);
    VerifyingKey::from_bytes(&signer.0)
        .and_then(|key| key.verify_strict(signed.as_bytes(), &signature))
        .or(Err("its signature is not valid"))?;
    Ok((signer, listing))
}

/// The value of a first line with that name, and the lines after it.
fn field<'a>(text: &'a str, name: &str) -> Option<(&'a str, &'a str)> {
    text.strip_prefix(name)?.strip_prefix(' ')?.split_once('\n')
}
