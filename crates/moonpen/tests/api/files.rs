//! Scripts and modules as they are found on disk.

use std::fs;
use std::io;

use moonpen::{Budget, Call, ErrorCode, Limits, Sandbox, Source, Value};

const SCRIPT: &str = "return debug.getinfo(1).currentline";

/// Runs the bytes as a script, and then as a module.
fn both_ways(bytes: &[u8]) -> [Result<Value, moonpen::Error>; 2] {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a b.lua"), bytes).unwrap();
    let mut sandbox = Sandbox::builder().module_dir(folder.path()).unwrap().build();
    let script = Source::open(folder.path().join("a b.lua"), 1000).and_then(|source| {
        sandbox.start_call(Call::source(source));
        sandbox.finish()
    });
    [script, sandbox.run("return require 'a b'")].map(|result| Ok(result?.remove(0)))
}

#[test]
fn what_editors_save_runs_with_its_line_numbers() {
    let starts: [&[u8]; 6] =
        [b"\r\n", b"\r", b"\xef\xbb\xbf\n", b"#!/bin/lua\r", b"\xef\xbb\xbf#!lua\r\n", b"-- caf\xe9\n"];
    for start in starts {
        for result in both_ways(&[start, SCRIPT.as_bytes()].concat()) {
            assert_eq!(result.unwrap(), 2.into(), "{}", start.escape_ascii());
        }
    }
}

#[test]
fn other_formats_are_named() {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for (bytes, cause) in [
        (utf16("\u{feff}return", u16::to_le_bytes), "UTF-16"),
        (utf16("\u{feff}return", u16::to_be_bytes), "UTF-16"),
        (utf16("return", u16::to_le_bytes), "UTF-16"),
        (b"\x1bLuaT\0\x19\x93".into(), "bytecode"),
    ] {
        for result in both_ways(&bytes) {
            assert!(result.unwrap_err().message().contains(cause), "{cause}");
        }
    }
}

#[test]
fn too_much_source_is_refused_without_reading_it_all() {
    assert_eq!(
        Source::read("endless.lua", io::repeat(b' '), 100).unwrap_err().budget(),
        Some(Budget::Source)
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("big.lua"), [b' '; 101]).unwrap();
    let builder = Sandbox::builder().limits(Limits { source: 100, ..Limits::default() });
    let error = builder.module_dir(folder.path()).unwrap().build().run("require 'big'").unwrap_err();
    assert_eq!(error.budget(), Some(Budget::Source));
}

#[test]
fn a_missing_module_folder_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let error = Sandbox::builder().module_dir(folder.path().join("nowhere")).err().unwrap();
    assert!(error.code() == ErrorCode::InvalidArgument && error.message().contains("nowhere"));
}

#[cfg(unix)]
#[test]
fn no_path_leaves_the_module_folders() {
    use std::os::unix::fs::symlink;

    let root = tempfile::tempdir().unwrap();
    let at = |path: &str| root.path().join(path);
    for folder in ["new/folder.lua", "old/pack", "private"] {
        fs::create_dir_all(at(folder)).unwrap();
    }
    for file in ["old/pack/one.lua", "private/secret.lua"] {
        fs::write(at(file), "return 1").unwrap();
    }
    symlink("../old/pack", at("new/linked")).unwrap();
    symlink(at("old/pack/one.lua"), at("new/absolute.lua")).unwrap();
    symlink("../private", at("new/out")).unwrap();
    symlink("../private/secret.lua", at("new/leak.lua")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(at("new/pipe.lua")).status().unwrap().success());

    let mut sandbox =
        Sandbox::builder().module_dir(at("new")).unwrap().module_dir(at("old")).unwrap().build();
    let mut load = |path: &str| sandbox.run(format!("return dofile {path:?}"));
    for path in ["linked/one.lua", "absolute.lua", "./pack/one.lua"] {
        assert_eq!(load(path).unwrap(), [1.into()], "{path}");
    }
    for (path, reason) in [
        ("../private/secret.lua", "outside"),
        (at("private/secret.lua").to_str().unwrap(), "outside"),
        ("leak.lua", "outside"),
        ("out/secret.lua", "outside"),
        ("out/absent.lua", "outside"),
        ("linked/absent.lua", "No such file"),
        ("folder.lua", "a folder"),
        ("pipe.lua", "not a regular file"),
    ] {
        let error = load(path).unwrap_err();
        assert!(error.message().contains(reason), "{path}: {error}");
    }
}
