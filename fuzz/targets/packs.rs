//! Reads the input as a pack, as a script's header, and as the files of a pack that a hostile author has signed.

#![no_main]

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;

use bstr::ByteSlice;
use ed25519_dalek::{Signer, SigningKey};
use libfuzzer_sys::fuzz_target;
use moonpen::{Bundle, Error, ErrorCode, Pack, Sandbox, Source, TrustStore};
use moonpen_fuzz::{expand, read_error, within};
use rawzip::ZipArchiveWriter;
use rawzip::path::EntryPath;
use sha2::{Digest, Sha256};

/// Memory must be linear in the input, which deflate can expand a thousandfold.
const FIXED_BYTES: usize = 256 << 10;
const BYTES_A_BYTE: usize = 1100;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/moonpen/tests/fixtures/format-1");

static TRUST: LazyLock<TrustStore> = LazyLock::new(|| TrustStore::open(format!("{FIXTURES}/trust")).unwrap());
static ORIGINAL: LazyLock<Bundle> =
    LazyLock::new(|| Bundle::pack_file(format!("{FIXTURES}/greeter.mpack"), &TRUST).unwrap());
static HOSTILE: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_bytes(&[7; 32]));

fuzz_target!(|input: &[u8]| match input {
    [b'P', b'K', ..] => as_pack(input),
    [b'-', b'-', ..] => as_script(expand(input)),
    _ => as_signed_files(&expand(input)),
});

/// The fuzzer cannot sign, so whatever is accepted must be the pack that it started from.
fn as_pack(input: &[u8]) {
    let (trust, original) = (&*TRUST, &*ORIGINAL);
    match within(FIXED_BYTES + BYTES_A_BYTE * input.len(), || Bundle::pack("input", input, trust)) {
        Ok(bundle) => assert!(bundle.files().eq(original.files()), "other files were accepted"),
        Err(error) => expect(&error, &[ErrorCode::UntrustedPack]),
    }
}

fn as_script(text: Vec<u8>) {
    let bound = FIXED_BYTES + BYTES_A_BYTE * text.len();
    let bundle = within(bound, || Source::new("input.lua", text).and_then(Bundle::script));
    if let Err(error) = bundle.and_then(|bundle| Sandbox::builder().build_for(&bundle)) {
        expect(&error, &[ErrorCode::InvalidManifest]);
    }
}

/// Tabs separate a tail for the listing, and then names and contents by turns.
fn as_signed_files(input: &[u8]) {
    let fields: Vec<_> = input.split_str("\t").collect();
    let files: Vec<_> =
        fields[1..].as_chunks().0.iter().map(|&[name, bytes]| (name, bytes)).take(100).collect();
    let listed = BTreeMap::from_iter(files.iter().copied());
    let mut signed =
        format!("moonpen-pack 1\nsigner ed25519:{}\n", hex::encode(HOSTILE.verifying_key())).into_bytes();
    for (name, bytes) in &listed {
        signed.extend([hex::encode(Sha256::digest(bytes)).as_bytes(), b"  ", name, b"\n"].concat());
    }
    signed.extend(fields[0]);
    let signature = hex::encode(HOSTILE.sign(&signed).to_bytes());
    let signature = [b"signature ", signature.as_bytes(), b"\n", &signed].concat();
    let Ok(pack) = zip(files.iter().copied().chain([(&b"moonpen.sig"[..], &*signature)])) else { return };
    match within(FIXED_BYTES + BYTES_A_BYTE * pack.len(), || Pack::inspect("input", &pack)) {
        Ok(pack) => {
            assert!(fields[0].is_empty() && listed.len() == files.len(), "an ambiguous pack was accepted");
            assert!(pack.files().map(|(name, bytes)| (name.as_bytes(), bytes)).eq(listed));
            assert!(!pack.provenance().to_string().contains(char::is_control));
        }
        Err(error) => {
            expect(&error, &[ErrorCode::UntrustedPack, ErrorCode::InvalidManifest, ErrorCode::SyntaxError]);
        }
    }
}

fn zip<'a>(files: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Result<Vec<u8>, rawzip::Error> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, bytes) in files {
        let (mut entry, config) = archive.new_file(EntryPath::verbatim(name)).start()?;
        let mut writer = config.wrap(&mut entry);
        writer.write_all(bytes)?;
        let (_, descriptor) = writer.finish()?;
        entry.finish(descriptor)?;
    }
    archive.finish()
}

fn expect(error: &Error, codes: &[ErrorCode]) {
    read_error(error);
    assert!(codes.contains(&error.code()), "{error:?}");
}
