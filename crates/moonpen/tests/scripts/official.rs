//! Lua's own test suite, release 5.4.8, from the folder that `MOONPEN_LUA_SUITE` names.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use libtest_mimic::{Failed, Trial};
use moonpen::{Limits, Program};

use crate::modes::{describe, repeatable, timeless};

const UNMODIFIED: [&str; 14] = [
    "big",
    "bitwise",
    "constructs",
    "gc",
    "literals",
    "math",
    "nextvar",
    "pm",
    "sort",
    "strings",
    "tpack",
    "utf8",
    "vararg",
    "verybig",
];

const ABRIDGED: [&str; 8] = ["attrib", "calls", "closure", "coroutine", "errors", "events", "goto", "locals"];

const OMISSIONS: &str = include_str!("official_omissions.txt");

pub fn trials() -> Vec<Trial> {
    let Some(folder) = std::env::var_os("MOONPEN_LUA_SUITE").map(PathBuf::from) else {
        return Vec::new();
    };
    let unmodified = UNMODIFIED.map(|name| (name, Vec::new()));
    let abridged = ABRIDGED.map(|name| (name, omitted_lines(name)));
    let trials = unmodified.into_iter().chain(abridged).map(|(name, omitted)| {
        let folder = folder.clone();
        Trial::test(format!("official::{name}"), move || check(&folder, name, &omitted))
    });
    trials.collect()
}

fn omitted_lines(name: &str) -> Vec<RangeInclusive<usize>> {
    let entries = OMISSIONS.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let range = |entry: &str| {
        let (lines, _reason) = entry.trim_start().split_once(' ')?;
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    entries.map(|entry| range(entry).expect("an omission has lines and a reason")).collect()
}

fn check(folder: &Path, name: &str, omitted: &[RangeInclusive<usize>]) -> Result<(), Failed> {
    let file = format!("{name}.lua");
    let original = std::fs::read(folder.join(&file))?;
    // Lines are emptied, not removed, since the suite checks line numbers.
    let lines = original.lines_with_terminator().zip(1..);
    let kept =
        lines.map(|(line, n)| if omitted.iter().any(|range| range.contains(&n)) { b"\n" } else { line });
    let program = Program::compile(&file, bstr::concat(kept))?;
    let mut sandbox =
        repeatable(Limits { fuel: Some(20_000_000_000), ..timeless() }).module_dir(folder)?.build();
    sandbox.run("_port, _soft = true, true")?;
    sandbox.call(&program, &[]).map_err(|error| describe(&error))?;
    // The suite calls `os.exit` to report some failures.
    sandbox.exit_status().map_or(Ok(()), |status| Err(format!("it exited with status {status}").into()))
}
