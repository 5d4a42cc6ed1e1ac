//! Building and verifying packs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::archive::{self, Packed};
use super::keys::SecretKey;
use super::trust::TrustStore;
use super::{collisions, signature, stored};
use crate::check::{CheckReport, Checker};
use crate::code::ErrorCode;
use crate::error::Error;
use crate::hash::Hash;
use crate::limits::size;
use crate::provenance::contents::{Files, MOST_BYTES, SIGNATURE, listing, too_many_bytes};
use crate::provenance::{Bundle, Provenance, PublicKey};
use crate::source::{read_at_most, unreadable};

/// Room for files that do not compress, their records and the signature.
const MOST_PACKED_BYTES: usize = MOST_BYTES + (16 << 20);

const HOW_TO_TRUST: &str =
    "if you trust its author, give their .pub file to `moonpen trust add` or `--trust`";

/// A pack that is whole and validly signed, by anyone. It can be shown; only [`Bundle::pack`] gives one that runs.
///
/// ```
/// use moonpen::{Bundle, Pack, SecretKey};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let manifest = "name = 'greeter'\nversion = '1.0.0'\nauthor = 'Example Org'\ncontract = '1'";
/// # std::fs::write(folder.path().join("moonpen.toml"), manifest).unwrap();
/// # std::fs::write(folder.path().join("main.lua"), "print 'hello'").unwrap();
/// let key = SecretKey::generate()?;
/// let bytes = Pack::build(&Bundle::folder(folder.path())?, &key)?;
/// assert_eq!(Pack::inspect("greeter.mpack", &bytes)?.provenance().signer, Some(key.public_key()));
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Debug)]
pub struct Pack(Bundle);

impl Pack {
    /// The bytes of a pack of a folder. The same files and key always give the same bytes.
    pub fn build(folder: &Bundle, key: &SecretKey) -> Result<Vec<u8>, Error> {
        let refuse = |reason| {
            let message = format!("cannot pack {}: {reason}", folder.provenance().source);
            Error::new(ErrorCode::InvalidArgument, message)
        };
        if folder.files.is_empty() {
            return Err(refuse("it is a single script, not a folder".into()));
        }
        let signature = signature::write(&listing(&folder.files), key);
        let files = || [(SIGNATURE, signature.as_bytes())].into_iter().chain(folder.files());
        collisions::check(files().map(|(name, _)| name)).map_err(refuse)?;
        archive::write(files()).map_err(|error| refuse(error.to_string()))
    }

    /// Builds a pack into a file, which appears whole or not at all. It replaces only an earlier pack.
    pub fn write(folder: &Bundle, key: &SecretKey, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        if path.is_file() && peek(path).is_ok_and(|(start, _)| !start.is_empty() && !is_pack(path, &start)) {
            return Err(stored::unwritable(path, &io::Error::other("it exists and is not a pack")));
        }
        stored::replace(path, &Pack::build(folder, key)?)
    }

    /// Verifies all but who the signer is. Messages call the pack `source`.
    pub fn inspect(source: &str, bytes: &[u8]) -> Result<Pack, Error> {
        verify(source, bytes, |_| Ok(())).map(Pack)
    }

    /// Inspects the pack in a file.
    pub fn inspect_file(path: impl AsRef<Path>) -> Result<Pack, Error> {
        let source = path.as_ref().to_string_lossy();
        Pack::inspect(&source, &read_file(path.as_ref())?)
    }

    /// What it is, who signed it, and what it asks for.
    pub fn provenance(&self) -> &Provenance {
        self.0.provenance()
    }

    /// Checks its scripts without running them, and sets its validation status.
    pub fn check(&mut self, checker: &Checker) -> CheckReport {
        checker.check_bundle(&mut self.0)
    }

    /// The names and bytes of its files, in the order of their names.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.files()
    }
}

impl Bundle {
    /// Verifies a pack. One that is not whole, or not signed by a key in `trust`, is `UNTRUSTED_PACK`.
    ///
    /// Messages and the provenance call it `source`.
    pub fn pack(source: &str, bytes: &[u8], trust: &TrustStore) -> Result<Bundle, Error> {
        verify(source, bytes, |signer| match trust.find(signer) {
            Some(listed) if !listed.is_revoked => Ok(()),
            Some(_) => Err(untrusted(source, format!("it is signed by the revoked key {signer}"))),
            None => Err(untrusted(source, format!("it is signed by the unknown key {signer}"))
                .with_help(|| Some(HOW_TO_TRUST.into()))),
        })
    }

    /// Verifies the pack in a file, which is read once.
    pub fn pack_file(path: impl AsRef<Path>, trust: &TrustStore) -> Result<Bundle, Error> {
        Bundle::pack(&path.as_ref().to_string_lossy(), &read_file(path.as_ref())?, trust)
    }
}

/// The first bytes of a file, and the rest of it. A pipe cannot be opened twice.
pub(super) fn peek(path: &Path) -> io::Result<(Vec<u8>, File)> {
    let (mut start, file) = (Vec::new(), File::open(path)?);
    (&file).take(4).read_to_end(&mut start)?;
    Ok((start, file))
}

/// Whether a file is meant as a pack, by its name or by its first bytes.
pub(super) fn is_pack(path: &Path, start: &[u8]) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("mpack"))
        || matches!(start, b"PK\x03\x04" | b"PK\x05\x06")
}

fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    let source = path.to_string_lossy();
    read(&source, File::open(path).map_err(|error| unreadable(&source, &error))?)
}

pub(super) fn read(source: &str, reader: impl Read) -> Result<Vec<u8>, Error> {
    let bytes = read_at_most(reader, MOST_PACKED_BYTES).map_err(|error| unreadable(source, &error))?;
    bytes.ok_or_else(|| untrusted(source, format!("it is larger than {}", size(MOST_PACKED_BYTES))))
}

fn untrusted(source: &str, reason: impl AsRef<str>) -> Error {
    Error::new(ErrorCode::UntrustedPack, format!("cannot trust {source}: {}", reason.as_ref()))
}

fn verify(
    source: &str,
    bytes: &[u8],
    judge: impl FnOnce(&PublicKey) -> Result<(), Error>,
) -> Result<Bundle, Error> {
    let refuse = |reason| untrusted(source, reason);
    let mut packed = archive::read(bytes).map_err(refuse)?;
    let signature = take_signature(&mut packed).map_err(refuse)?;
    let (signer, listing) = signature::verify(&signature).map_err(refuse)?;
    judge(&signer)?;
    let files = unpack(packed, listing).map_err(refuse)?;
    Bundle::of_files(source, files, Hash::of(&[listing.as_bytes()]), Some(signer))
}

fn take_signature(packed: &mut BTreeMap<String, Packed>) -> Result<Vec<u8>, String> {
    let file = packed.remove(SIGNATURE).ok_or("it is not signed")?;
    let bytes = (file.size <= signature::MOST_BYTES as u64).then(|| file.unpack()).flatten();
    bytes.ok_or(format!("{SIGNATURE} is damaged"))
}

/// The files, if `listing` is exactly what [`listing`] gives for them.
fn unpack(packed: BTreeMap<String, Packed>, listing: &str) -> Result<Files, String> {
    if packed.values().fold(0, |sum, file| file.size.saturating_add(sum)) > MOST_BYTES as u64 {
        return Err(too_many_bytes());
    }
    let lines = listing.split_inclusive('\n').map(|line| line.strip_suffix('\n')?.split_once("  "));
    let hashes: Option<Vec<_>> = lines.map(|line| line.map(|(hash, name)| (name, hash))).collect();
    let hashes = hashes.filter(|hashes| hashes.is_sorted_by(|first, second| first.0 < second.0));
    let hashes = BTreeMap::from_iter(hashes.ok_or(format!("{SIGNATURE} is damaged"))?);
    if let Some(name) = packed.keys().find(|name| !hashes.contains_key(name.as_str())) {
        return Err(format!("'{name}' was added after it was signed"));
    }
    if let Some(name) = hashes.keys().find(|&&name| !packed.contains_key(name)) {
        return Err(format!("'{}' was removed after it was signed", name.escape_debug()));
    }
    let verified = |(name, file): (String, Packed)| match file.unpack() {
        Some(bytes) if Hash::of(&[&bytes]).to_string() == hashes[&*name] => Ok((name, bytes)),
        _ => Err(format!("'{name}' was changed after it was signed")),
    };
    packed.into_iter().map(verified).collect()
}
