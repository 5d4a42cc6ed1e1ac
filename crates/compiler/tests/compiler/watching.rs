//! A watcher hears from the compiler all along, and can stop it.

use moonpen_compiler::{CompileError, compile_watched};

fn reports(source: &str) -> Vec<usize> {
    let mut reports = Vec::new();
    let mut watch = |held| {
        reports.push(held);
        true
    };
    compile_watched(source.as_bytes(), b"=t", &mut watch).unwrap();
    reports
}

fn long_sources(length: usize) -> Vec<String> {
    let shapes = [
        ("", " ", ""),
        ("", "\n", ""),
        ("", ";", ""),
        ("--", "x", ""),
        ("", "--\n", ""),
        ("--[[", "]=", "]]"),
        ("--[", "=", ""),
        ("x", "x", "=1"),
        ("x='", "x", "'"),
        ("x='", "\\n", "'"),
        ("x='\\z", " ", "'"),
        ("x='\\u{", "0", "}'"),
        ("x=[[", "\r", "]]"),
        ("x=x", "+x", ""),
        ("x={", "1,", "}"),
        ("", "do end ", ""),
    ];
    let mut sources =
        Vec::from(shapes.map(|(start, unit, end)| [start, &unit.repeat(length / unit.len()), end].concat()));
    sources.push((0..length / 8).map(|n| format!("v{n}=1 ")).collect());
    sources
}

#[test]
fn reports_keep_pace_with_the_source() {
    const LENGTH: usize = 1 << 18;
    for source in long_sources(LENGTH) {
        let (pieces, held) = (source.len() / 4096, reports(&source));
        // Copying the source accounts for one report in 4 KiB, and reading it must add as many again.
        assert!(held.len() >= 2 * pieces - 2, "{source:.20}: {}", held.len());
        assert!(held.iter().max() >= Some(&(LENGTH - 4096)), "{source:.20}");
        assert_eq!(held, reports(&source), "{source:.20}");
    }
}

#[test]
fn work_and_memory_grow_in_proportion() {
    for (short, long) in long_sources(1 << 16).iter().zip(long_sources(1 << 18)) {
        let (before, after) = (reports(short), reports(&long));
        assert!(after.len() <= 5 * before.len(), "{long:.20}");
        assert!(*after.iter().max().unwrap() <= 5 * before.iter().max().unwrap(), "{long:.20}");
    }
}

#[test]
fn any_report_can_be_the_last() {
    for source in long_sources(10_000) {
        for allowed in 0..reports(&source).len() {
            let mut calls = 0;
            let outcome = compile_watched(source.as_bytes(), b"=t", &mut |_| {
                calls += 1;
                calls <= allowed
            });
            assert_eq!((outcome.err(), calls), (Some(CompileError::Interrupted), allowed + 1));
        }
    }
}
