//! Pack tampering and capability escalation.

use std::io::Write;

use moonpen::{
    Budget, Bundle, Capability, ErrorCode, HostFunction, Limits, Pack, Registry, Sandbox, TrustStore,
};
use rawzip::{ZipArchive, ZipArchiveWriter};

use crate::manifests::{MANIFEST, run};
use crate::packs::{Author, FILES};

const FILE: u32 = 0o100_644;

/// A name, the bytes and a Unix mode.
type Entry = (String, Vec<u8>, u32);

fn entry(name: &str, text: &str) -> Entry {
    (name.into(), text.into(), FILE)
}

fn unzip(pack: &[u8]) -> Vec<Entry> {
    let archive = ZipArchive::from_slice(pack).unwrap();
    let entry = |record: rawzip::ZipFileHeaderRecord| {
        let mut decoder = flate2::write::DeflateDecoder::new(Vec::new());
        decoder.write_all(archive.get_entry(record.wayfinder()).unwrap().data()).unwrap();
        (String::from_utf8(record.file_path().as_bytes().into()).unwrap(), decoder.finish().unwrap(), FILE)
    };
    archive.entries().map(Result::unwrap).map(entry).collect()
}

fn zip(entries: &[Entry]) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, bytes, mode) in entries {
        let file = archive.new_file(rawzip::path::EntryPath::verbatim(name.as_bytes()));
        let (mut file, config) = file.unix_permissions(*mode).start().unwrap();
        let mut writer = config.wrap(&mut file);
        writer.write_all(bytes).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        file.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

#[track_caller]
fn assert_untrusted(pack: &[u8], trust: &TrustStore, cause: &str) {
    let error = Bundle::pack("a.mpack", pack, trust).unwrap_err();
    assert_eq!(error.code(), ErrorCode::UntrustedPack, "{error}");
    assert!(error.message().contains(cause), "{error}");
}

/// Zips a trusted pack again with its entries changed, and expects it to be refused.
#[track_caller]
fn assert_refused(cause: &str, change: impl FnOnce(&mut Vec<Entry>)) {
    let author = Author::new();
    let mut entries = unzip(&author.build(&FILES));
    assert!(Bundle::pack("a.mpack", &zip(&entries), &author.trust).is_ok());
    change(&mut entries);
    assert_untrusted(&zip(&entries), &author.trust, cause);
}

fn named<'a>(entries: &'a mut [Entry], name: &str) -> &'a mut Entry {
    entries.iter_mut().find(|entry| entry.0 == name).unwrap()
}

#[test]
fn an_unsigned_pack_is_refused() {
    assert_refused("not signed", |entries| entries.retain(|entry| entry.0 != "moonpen.sig"));
    assert_refused("moonpen.sig is damaged", |entries| named(entries, "moonpen.sig").1.clear());
}

#[test]
fn a_change_to_any_file_is_refused() {
    for (name, _) in FILES {
        assert_refused(&format!("'{name}' was changed"), |entries| named(entries, name).1.push(b'\n'));
        assert_refused(&format!("'{name}' was removed"), |entries| entries.retain(|entry| entry.0 != name));
        assert_refused("'other' was added", |entries| named(entries, name).0 = "other".into());
    }
    assert_refused("'lib/init.lua' was added", |entries| entries.push(entry("lib/init.lua", "")));
}

#[test]
fn a_signature_cannot_be_moved_to_other_files_or_another_signer() {
    let (author, forger) = (Author::new(), Author::new());
    let real = String::from_utf8(named(&mut unzip(&author.build(&FILES)), "moonpen.sig").1.clone()).unwrap();
    let mut entries = unzip(&forger.build(&[("moonpen.toml", MANIFEST), ("main.lua", "return 'forged'")]));
    let forged = String::from_utf8(named(&mut entries, "moonpen.sig").1.clone()).unwrap();
    let claimed = forged.replace(&forger.key.public_key().to_string(), &author.key.public_key().to_string());
    let spliced = format!("{}\n{}", real.lines().next().unwrap(), claimed.split_once('\n').unwrap().1);
    for (signature, cause) in [(real, "was removed"), (claimed, "not valid"), (spliced, "not valid")] {
        named(&mut entries, "moonpen.sig").1 = signature.into();
        assert_untrusted(&zip(&entries), &author.trust, cause);
    }
}

#[test]
fn an_unknown_or_revoked_signer_is_refused() {
    let mut author = Author::new();
    let pack = author.build(&FILES);
    assert_untrusted(&pack, &TrustStore::default(), "unknown key");
    assert_untrusted(&pack, &Author::new().trust, "unknown key");
    author.trust.revoke(author.key.public_key());
    assert_untrusted(&pack, &author.trust, "revoked key");
    assert_eq!(Pack::inspect("a.mpack", &pack).unwrap().provenance().signer, Some(author.key.public_key()));
}

#[test]
fn ambiguous_names_and_links_are_refused() {
    for (name, cause) in [
        ("main.lua", "twice"),
        ("moonpen.sig", "twice"),
        ("MAIN.lua", "collide"),
        ("LIB/other.lua", "collide"),
        ("lib", "collide"),
        ("main.lua/inner", "collide"),
        ("moonpen.ſig", "collide"),
        ("../main.lua", "'..'"),
        ("lib/../main.lua", "'..'"),
        ("/main.lua", "absolute"),
        ("C:/main.lua", "':'"),
        ("lib\\greet.lua", "'\\'"),
        ("./main.lua", "ends with a dot"),
        ("lib//greet.lua", "empty"),
        ("main.lua ", "space"),
        ("main.lua\0.txt", "control"),
    ] {
        assert_refused(cause, |entries| entries.push(entry(name, "")));
    }
    assert_refused("collide", |entries| entries.extend([entry("caf\u{e9}", ""), entry("cafe\u{301}", "")]));
    assert_refused("is a link", |entries| named(entries, "main.lua").2 = 0o120_777);
    assert_refused("not a regular file", |entries| named(entries, "main.lua").2 = 0o010_644);
}

#[test]
fn a_pack_that_is_cut_short_or_padded_is_refused() {
    let author = Author::new();
    let pack = author.build(&FILES);
    (0..pack.len()).for_each(|length| assert_untrusted(&pack[..length], &author.trust, ""));
    for at in 0..=pack.len() {
        assert_untrusted(&[&pack[..at], b"x", &pack[at..]].concat(), &author.trust, "");
    }
    assert_untrusted(&pack.repeat(2), &author.trust, "");
    let commented = [&pack[..pack.len() - 2], b"\x02\0hi"].concat();
    assert_untrusted(&commented, &author.trust, "belong to none of its files");
}

#[test]
fn flipping_any_byte_is_refused_or_changes_nothing() {
    let author = Author::new();
    let pack = author.build(&FILES);
    let whole = Bundle::pack("a.mpack", &pack, &author.trust).unwrap();
    for (at, mask) in (0..pack.len()).flat_map(|at| [(at, 1 << (at % 8)), (at, 0xff)]) {
        let mut flipped = pack.clone();
        flipped[at] ^= mask;
        match Bundle::pack("a.mpack", &flipped, &author.trust) {
            Ok(bundle) => assert!(bundle.files().eq(whole.files()), "byte {at}"),
            Err(error) => assert_eq!(error.code(), ErrorCode::UntrustedPack, "byte {at}: {error}"),
        }
    }
}

#[test]
fn size_and_count_are_bounded_before_anything_is_unpacked() {
    assert_refused("more than 10000 files", |entries| {
        entries.extend((0..10_000).map(|number| entry(&number.to_string(), "")));
    });
    let author = Author::new();
    let pack = author.build(&[("moonpen.toml", MANIFEST), ("main.lua", &" ".repeat(0x12_3456))]);
    for (claim, cause) in [(0xf000_0000_u32, "more than 256MiB"), (10, "'main.lua' was changed")] {
        let lying = bstr::ByteSlice::replace(&pack[..], 0x12_3456_u32.to_le_bytes(), claim.to_le_bytes());
        assert_untrusted(&lying, &author.trust, cause);
    }
}

#[test]
fn the_bytes_that_run_are_the_bytes_that_were_verified() {
    let author = Author::new();
    let folder = crate::manifests::folder(&[("a.mpack", author.build(&FILES))]);
    let bundle = Bundle::pack_file(folder.path().join("a.mpack"), &author.trust).unwrap();
    std::fs::write(folder.path().join("a.mpack"), "swapped").unwrap();
    assert_eq!(run(&bundle).unwrap(), ["hello, world".into()]);
    let builder = Sandbox::builder().module("lib/greet.lua", "error 'not the pack'");
    assert!(builder.build_for(&bundle).unwrap().run("require 'lib.greet'").is_ok());
}

#[test]
fn a_manifest_cannot_raise_a_budget() {
    let bundle = Author::new().verified(&format!("{MANIFEST}limits.fuel = 1e18"), "for _ = 1, 1e6 do end");
    let limits = Limits { fuel: Some(1000), ..Limits::default() };
    let mut sandbox = Sandbox::builder().limits(limits).build_for(&bundle).unwrap();
    sandbox.start_call(bundle.call());
    assert_eq!(sandbox.finish().unwrap_err().budget(), Some(Budget::Fuel));
}

/// The sandbox of a pack that asks for these capabilities, in a host that has `orders` and `refunds`.
fn sandbox_for(capabilities: &str, grants: &[&str]) -> Sandbox {
    let registry = Registry::builder()
        .capability(Capability::new("orders", "Read orders").scoped())
        .capability(Capability::new("refunds", "Pay money back"))
        .function(HostFunction::new("orders", |_, _shop: String| Ok(true)).capability("orders").scoped_by(0))
        .function(HostFunction::new("refund", |_, ()| Ok(true)).capability("refunds"));
    let builder = Sandbox::builder().registry(&registry.build().unwrap());
    let builder = grants.iter().try_fold(builder, |builder, grant| builder.grant(grant)).unwrap();
    builder.build_for(&Author::new().verified(&MANIFEST.replace("\"storage\"", capabilities), "")).unwrap()
}

#[test]
fn a_pack_gets_only_what_it_asks_for_and_is_granted() {
    for (asked, granted, expected) in [
        ("'refunds'", &["refunds", "orders"][..], [true, false, false]),
        ("'refunds', 'orders'", &[], [false, false, false]),
        ("", &["refunds", "orders"], [false, false, false]),
        ("'orders'", &["orders=a"], [false, true, false]),
        ("'orders=a'", &["orders"], [false, true, false]),
        ("'orders=a'", &["orders=a", "orders=b"], [false, true, false]),
        ("'orders=a'", &["orders=b"], [false, false, false]),
        ("'orders=a', 'orders=b'", &["orders"], [false, true, true]),
    ] {
        let mut sandbox = sandbox_for(asked, granted);
        let outcomes = ["refund()", "orders 'a'", "orders 'b'"]
            .map(|call| sandbox.run(call).map_err(|error| error.code()));
        let expected =
            expected.map(|is_allowed| is_allowed.then(Vec::new).ok_or(ErrorCode::CapabilityDenied));
        assert_eq!(outcomes, expected, "asked for {asked}, granted {granted:?}");
    }
}

#[test]
fn a_later_grant_is_held_to_the_manifest_too() {
    let mut sandbox = sandbox_for("'orders=a'", &[]);
    for grant in ["refunds", "orders", "orders=b"] {
        assert_eq!(sandbox.grant(grant).unwrap_err().code(), ErrorCode::CapabilityDenied);
    }
    sandbox.grant("orders=a").unwrap();
    assert_eq!(sandbox.grants().list(), ["orders=a"]);
    assert!(sandbox.into_template().unwrap().builder().grant("refunds").is_err());
}

#[cfg(unix)]
#[test]
fn a_manifest_cannot_widen_a_folder() {
    let folder = crate::manifests::folder(&[("data/maps/a", ""), ("data-other/a", ""), ("private/a", "")]);
    std::os::unix::fs::symlink("../private", folder.path().join("data/link")).unwrap();
    let grant = |path: &str| format!("fs.read={}/{path}", folder.path().display());
    for (asked, held) in [
        ("data/maps", Some("data/maps")),
        ("./data/", Some("data")),
        ("", Some("data")),
        ("data-other", None),
        ("data/link", None),
        ("data/../private", None),
        ("private/../data", None),
    ] {
        let sandbox = sandbox_for(&format!("'{}'", grant(asked)), &[&grant("data")]);
        assert_eq!(sandbox.grants().list(), Vec::from_iter(held.map(grant)), "{asked}");
    }
}

#[test]
fn a_header_inside_a_pack_grants_nothing() {
    let main = "--[[ moonpen\ncapabilities = ['sandbox']\n]] return capabilities.has('sandbox')";
    let bundle = Author::new().verified(MANIFEST, main);
    let mut sandbox = Sandbox::builder().grant("sandbox").unwrap().build_for(&bundle).unwrap();
    sandbox.start_call(bundle.call());
    assert_eq!(sandbox.finish().unwrap(), [false.into()]);
}
