//! Provenance, and manifests as people type them.

use std::time::Duration;

use moonpen::{
    Budget, Bundle, Capability, Error, ErrorCode, Limits, Origin, Registry, Risk, Sandbox, Source,
    Validation, Value,
};
use tempfile::TempDir;

pub const MANIFEST: &str = r#"name = "greeter"
version = "1.0.0"
author = "Example Org"
contract = "1"          # the host API version it was written for
entry = "main.lua"
capabilities = ["storage"]
"#;

pub fn folder(files: &[(&str, impl AsRef<[u8]>)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

pub fn script(text: &str) -> Result<Bundle, Error> {
    Bundle::script(Source::new("script.lua", text).unwrap())
}

pub fn run(bundle: &Bundle) -> Result<Vec<Value>, Error> {
    let mut sandbox = Sandbox::builder().build_for(bundle)?;
    sandbox.start_call(bundle.call());
    sandbox.finish()
}

fn with_manifest(text: impl AsRef<[u8]>) -> Result<Bundle, Error> {
    Bundle::folder(folder(&[("moonpen.toml", text.as_ref()), ("main.lua", b"return 1")]))
}

#[test]
fn a_script_has_the_hash_of_its_file() {
    let hash = |text| script(text).unwrap().provenance().hash.to_string();
    assert_eq!(hash("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_ne!(hash("#!one\nreturn"), hash("#!two\nreturn"));
    assert_ne!(hash("\u{feff}return"), hash("return"));
}

#[test]
fn provenance_tells_what_a_folder_is() {
    let mut bundle = with_manifest(MANIFEST).unwrap();
    assert_eq!(bundle.provenance().to_string(), "greeter 1.0.0 by Example Org (unsigned folder)");
    assert_eq!((bundle.provenance().origin, bundle.provenance().signer), (Origin::Folder, None));
    let copy = bundle.clone();
    bundle.set_validation(Validation::Passed);
    assert_eq!(copy.provenance().validation, Validation::Unchecked);
    let json = serde_json::to_value(bundle.provenance()).unwrap();
    assert_eq!(json["hash"], bundle.provenance().hash.to_string());
    assert_eq!(json["validation"], "passed");
    assert_eq!(json["manifest"]["contract"], "1");
    assert_eq!(json["manifest"]["capabilities"][0], "storage");
}

#[test]
fn a_manifest_reads_the_same_however_it_was_typed() {
    let read = |text: &str| serde_json::to_value(with_manifest(text).unwrap().manifest()).unwrap();
    for typed in [
        format!("\u{feff}{MANIFEST}"),
        MANIFEST.replace('\n', "\r\n"),
        format!("\u{feff}# About\r\n\r\n{}", MANIFEST.replace('\n', "  # note\r\n\t")),
        MANIFEST.replace('"', "'").replace(" = ", "=").trim_end().into(),
        MANIFEST.replace(r#""1" "#, "1 ").replace(r#""main"#, r#""./main"#),
        MANIFEST.replace(r#"["storage"]"#, "[\n  \"storage\", # scores\n  \"storage\",\n]"),
        MANIFEST.replace("entry = \"main.lua\"\n", ""),
    ] {
        assert_eq!(read(&typed), read(MANIFEST), "{typed}");
    }
}

#[test]
fn a_fault_in_a_manifest_has_its_line_and_its_cause() {
    for (from, to, line, cause) in [
        ("capabilities", "capabilites", 6, "did you mean 'capabilities'?"),
        ("author", "Author", 3, "did you mean 'author'?"),
        ("main.lua", "mian.lua", 5, "did you mean 'main.lua'?"),
        ("main.lua", "../main.lua", 5, "unknown entry file"),
        ("1.0.0", "1.0", 2, "three numbers"),
        ("name = \"greeter\"\n", "", 1, "'name' is missing"),
        ("\"greeter\"", "greeter", 1, "quoted"),
        ("Example Org", "\\u001b[2J", 3, "control character"),
        ("Example Org", "a\\u202eb", 3, "control character"),
        ("[\"storage\"]", "\"storage\"", 6, "expected a list"),
        ("\"storage\"", "\"env=\"", 6, "expected a scope"),
        ("entry", "name = 'again'\nentry", 5, "duplicate"),
        ("entry", "fuel = 5\nentry", 5, "under [limits]"),
        ("capabilities", "[limits]\ncapabilities", 7, "before [limits]"),
        ("entry", "limits.memroy = 5\nentry", 5, "did you mean 'memory'?"),
        ("entry", "limits.fuel = -1\nentry", 5, "whole number"),
        ("entry", "limits.time = 'none'\nentry", 5, "expected a time"),
    ] {
        for end in ["\n", "\r\n"] {
            let error = with_manifest(MANIFEST.replace(from, to).replace('\n', end)).unwrap_err();
            assert_eq!((error.code(), error.line()), (ErrorCode::InvalidManifest, Some(line)), "{error}");
            assert!(error.message().starts_with(&format!("moonpen.toml:{line}: ")), "{error}");
            assert!(error.message().contains(cause), "{error}");
            assert!(error.source_line().is_some());
        }
    }
}

#[test]
fn a_manifest_that_is_not_plain_text_of_a_sane_size_is_refused() {
    let utf16: Vec<u8> = MANIFEST.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (utf16, "UTF-16"),
        (b"name = 'caf\xe9'".into(), "not UTF-8"),
        (vec![b'\n'; 1 << 20], "at most 64KiB"),
        (format!("a = {}", "[".repeat(60_000)).into(), "moonpen.toml:1"),
    ] {
        let error = with_manifest(bytes).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidManifest);
        assert!(error.message().contains(cause), "{error}");
    }
    let error = Bundle::folder(folder(&[("main.lua", "return 1")])).unwrap_err();
    assert!(error.message().ends_with("has no moonpen.toml"), "{error}");
}

#[test]
fn a_header_is_found_only_among_the_first_comments() {
    let name = |text: &str| script(text).unwrap().manifest().map(|manifest| manifest.name.clone().unwrap());
    for header in [
        "--[[ moonpen\nname = 'a'\n]]",
        "\u{feff}#!/usr/bin/env moonpen\r\n-- Licence\r\n\r\n--[[moonpen \r\nname = 'a'\r\n--]]",
        "--[[ About ]] --[==[\n  moonpen\n  name = 'a' # ]]\n]==] return",
    ] {
        assert_eq!(name(header).as_deref(), Some("a"), "{header}");
    }
    for other in ["", "--", "--[[ moonpen", "--[[ moonpen runs this ]]", "x = 1 --[[ moonpen\nname = 'a' ]]"]
    {
        assert_eq!(name(other), None, "{other}");
    }
}

#[test]
fn a_fault_in_a_header_has_the_line_of_the_script() {
    let error = script("#!moonpen\n-- About\n--[[ moonpen\nname = 'a'\nauthr = 'b'\n]]").unwrap_err();
    assert_eq!(error.message(), "script.lua:5: unknown key 'authr'; did you mean 'author'?");
    assert_eq!(error.source_line().unwrap().text, "authr = 'b'");
}

#[test]
fn a_manifest_lowers_budgets_and_never_raises_them() {
    let header =
        "--[[ moonpen\n[limits]\nfuel = 1e4\ntime = '1h'\nwall = '5s'\nmemory = '1GiB'\noutput = 100\n]]";
    let host = Limits { wall: None, ..Limits::default() };
    let lowered = Limits { fuel: Some(10_000), wall: Some(Duration::from_secs(5)), output: 100, ..host };
    assert_eq!(script(header).unwrap().manifest().unwrap().limits.lower(host), lowered);
    let flood = script(&format!("{header} print(('x'):rep(101))")).unwrap();
    assert_eq!(run(&flood).unwrap_err().budget(), Some(Budget::Output));
}

#[test]
fn a_wrong_contract_is_refused_by_name() {
    let bundle = script("--[[ moonpen\ncontract = 'game-2'\n]]").unwrap();
    let error = run(&bundle).unwrap_err();
    assert_eq!(error.code(), ErrorCode::InvalidManifest);
    assert_eq!(
        error.message(),
        "script.lua:2: it was written for contract 'game-2', but this host has contract '1'"
    );
    assert!(Sandbox::builder().contracts(["game-2", "game-3"]).build_for(&bundle).is_ok());
}

#[test]
fn a_folder_runs_as_it_was_when_it_was_read() {
    let files =
        [("moonpen.toml", MANIFEST), ("main.lua", "return (require 'lib.a')"), ("lib/a.lua", "return 1")];
    let folder = folder(&files);
    let bundle = Bundle::folder(&folder).unwrap();
    std::fs::write(folder.path().join("lib/a.lua"), "return 2").unwrap();
    assert_eq!(run(&bundle).unwrap(), [1.into()]);
    assert_ne!(Bundle::folder(&folder).unwrap().provenance().hash, bundle.provenance().hash);
}

#[test]
fn a_capability_that_the_host_lacks_is_refused_with_the_nearest_name() {
    let refusal =
        |capability| run(&script(&format!("--[[ moonpen\ncapabilities = [\n'env',\n'{capability}']\n]]"))?);
    for (capability, message) in [
        ("storge", "script.lua:4: unknown capability 'storge'; did you mean 'storage'?"),
        ("network", "script.lua:4: unknown capability 'network'"),
        ("stdin=all", "script.lua:4: the capability 'stdin' takes no scope"),
        ("storage=a.db", "script.lua:4: the host chooses the file of 'storage'; ask with no scope"),
    ] {
        let error = refusal(capability).unwrap_err();
        assert_eq!((error.code(), error.message()), (ErrorCode::InvalidManifest, message));
    }
}

#[test]
fn permissions_have_a_description_a_risk_and_an_origin() {
    let refunds = Capability::new("refunds", "Pay money back").risk(Risk::High);
    let registry = Registry::builder().capability(refunds).build().unwrap();
    let bundle = with_manifest(MANIFEST.replace("\"storage\"", "'refunds', 'flying'")).unwrap();
    let permissions = bundle.provenance().permissions(&registry);
    let shown: Vec<_> = permissions.iter().map(ToString::to_string).collect();
    assert_eq!(shown, ["refunds: Pay money back (high risk)", "flying: Unknown to this host"]);
    assert_eq!(permissions[0].origin, "greeter 1.0.0 by Example Org (unsigned folder)");
}

#[test]
fn scripts_read_their_own_assets_and_nothing_else() {
    let main = "return assets.read('data/a.bin'), table.concat(assets.list('data/'), ' '), #assets.list(),
        assets.read('.env'), assets.read('data/../main.lua'), assets.read('data')";
    let texts = [
        ("moonpen.toml", MANIFEST),
        ("main.lua", main),
        (".env", "secret"),
        ("data/b", ""),
        ("database", ""),
    ];
    let folder = folder(&texts);
    std::fs::write(folder.path().join("data/a.bin"), b"\xff\xfe\0#").unwrap();
    let bundle = Bundle::folder(&folder).unwrap();
    let bytes = Value::from(&b"\xff\xfe\0#"[..]);
    assert_eq!(
        run(&bundle).unwrap(),
        [bytes, "data/a.bin data/b".into(), 5.into(), Value::Nil, Value::Nil, Value::Nil]
    );
    assert_eq!(run(&script("return assets").unwrap()).unwrap(), [Value::Nil]);
}

#[test]
fn an_asset_counts_against_the_budgets() {
    for (limit, budget) in [("memory = '512KiB'", Budget::Memory), ("fuel = 5000", Budget::Fuel)] {
        let manifest = format!("{MANIFEST}limits.{limit}");
        let large = "x".repeat(1 << 20);
        let files =
            [("moonpen.toml", &*manifest), ("main.lua", "pcall(assets.read, 'large')"), ("large", &large)];
        assert_eq!(run(&Bundle::folder(folder(&files)).unwrap()).unwrap_err().budget(), Some(budget));
    }
}
