//! `stdin` and `env`.

use std::io::{self, Read, Write};
use std::thread;
use std::time::Duration;

use moonpen::{Budget, Call, ErrorCode, Limits, Sandbox, Slice, Source, Step, Value};

use crate::untimed;

fn fed(input: impl Read + Send + 'static, limits: Limits) -> Sandbox {
    Sandbox::builder().limits(limits).stdin(input).build()
}

/// Gives at most that many bytes at a time.
struct Trickle(io::Cursor<String>, usize);

impl Read for Trickle {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = out.len().min(self.1);
        self.0.read(&mut out[..len])
    }
}

#[test]
fn results_and_fuel_do_not_depend_on_how_input_comes() {
    let text = format!("first\n  12.5 rest\n{}\nlast\nlines", "x".repeat(40_000));
    let source = "local a, b, c = io.read('l', 'n', 'L')
        local long, lines = io.stdin:read(), ''
        for line in io.lines() do lines = lines .. line end
        return a, b, c, #long, lines, io.read 'a'";
    let runs = [usize::MAX, 5000, 7].map(|most| {
        let mut sandbox = fed(Trickle(io::Cursor::new(text.clone()), most), untimed());
        (sandbox.run(source).unwrap(), sandbox.usage().fuel)
    });
    let expected: [Value; 6] =
        ["first".into(), 12.5.into(), " rest\n".into(), 40_000.into(), "lastlines".into(), "".into()];
    assert_eq!(runs[0].0, expected);
    assert!(runs.iter().all(|run| *run == runs[0]), "{runs:?}");
}

#[test]
fn a_wait_ends_at_the_wall_budget() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut sandbox = fed(reader, Limits { wall: Some(Duration::from_millis(20)), ..untimed() });
    assert_eq!(sandbox.run("pcall(io.read)").unwrap_err().budget(), Some(Budget::Wall));
    sandbox.set_limits(untimed());
    writer.write_all(b"late\n").unwrap();
    assert_eq!(sandbox.eval::<String>("return io.read()").unwrap(), "late");
}

#[test]
fn a_wait_leaves_the_host_in_control() {
    let (reader, _writer) = io::pipe().unwrap();
    let mut sandbox = fed(reader, untimed());
    sandbox.start_call(Call::source(Source::new("=script", "io.read()").unwrap()));
    for _ in 0..3 {
        assert_eq!(sandbox.resume(Slice::WHOLE).unwrap(), Step::Waiting);
    }
    let canceller = sandbox.canceller();
    thread::spawn(move || canceller.cancel());
    assert_eq!(sandbox.finish().unwrap_err().code(), ErrorCode::Cancelled);
}

#[test]
fn endless_input_meets_a_budget() {
    let limits = Limits { fuel: Some(5_000_000), memory: 1 << 20, source: 1000, ..untimed() };
    for (source, budget) in [
        ("io.read()", Budget::Memory),
        ("io.read 'a'", Budget::Memory),
        ("io.read 'n'", Budget::Fuel),
        ("dofile()", Budget::Source),
    ] {
        assert_eq!(fed(io::repeat(b' '), limits).run(source).unwrap_err().budget(), Some(budget), "{source}");
    }
}

#[test]
fn a_chunk_can_come_from_the_input() {
    let chunk = "\u{feff}#!/bin/lua\nreturn debug.getinfo(1).currentline, debug.getinfo(1).short_src";
    assert_eq!(fed(chunk.as_bytes(), untimed()).run("return dofile()").unwrap(), [2.into(), "stdin".into()]);
    let mut sandbox = fed(&b"return x"[..], untimed());
    assert_eq!(sandbox.eval::<i64>("return loadfile(nil, 't', { x = 5 })()").unwrap(), 5);
}

#[test]
fn revoking_stdin_stops_its_iterators() {
    let mut sandbox = fed(&b"a\nb\n"[..], untimed());
    sandbox.run("lines = io.lines() assert(lines() == 'a')").unwrap();
    sandbox.grants().revoke("stdin");
    assert_eq!(sandbox.run("lines()").unwrap_err().code(), ErrorCode::CapabilityDenied);
}

#[test]
fn only_granted_variables_show() {
    let granted = ["env=CARGO_PKG_NAME", "env=MOONPEN_NOT_SET"].into_iter();
    let mut sandbox = granted.fold(Sandbox::builder(), |builder, spec| builder.grant(spec).unwrap()).build();
    let source =
        r"return os.getenv 'CARGO_PKG_NAME', os.getenv 'MOONPEN_NOT_SET', os.getenv 'PATH', os.getenv '\xff'";
    let name = std::env::var("CARGO_PKG_NAME").ok();
    assert_eq!(sandbox.run(source).unwrap(), [name.into(), Value::Nil, Value::Nil, Value::Nil]);
    sandbox.grants().revoke("env");
    assert_eq!(sandbox.run(source).unwrap()[0], Value::Nil);
    for spec in ["env", "env=", "env=NAME=value"] {
        assert_eq!(
            Sandbox::builder().grant(spec).err().unwrap().code(),
            ErrorCode::InvalidArgument,
            "{spec}"
        );
    }
}
