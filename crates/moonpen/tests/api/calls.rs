//! Running scripts, and what lasts from one call to the next.

use std::io;
use std::sync::mpsc;
use std::time::{Duration, UNIX_EPOCH};

use moonpen::{
    Budget, Call, Canceller, Error, ErrorCode, Library, Limits, Program, Sandbox, Source, Stream, Value,
};

use crate::limited;

fn call(text: &str) -> Call {
    Call::source(Source::new("test.lua", text).unwrap())
}

#[test]
fn types_cross_threads() {
    fn sent<T: Send>() {}
    fn shared<T: Send + Sync>() {}
    sent::<Sandbox>();
    shared::<(Program, Error, Value, Canceller, Source, Call)>();
}

#[test]
fn all_results_come_back() {
    let values = Sandbox::new().run("return nil, false, 1, 1.0, 'a\\255', nil").unwrap();
    assert_eq!(values, [Value::Nil, false.into(), 1.into(), 1.0.into(), b"a\xff"[..].into(), Value::Nil]);
}

#[test]
fn globals_last_but_are_not_shared() {
    let count = Program::compile("count.lua", "n = (n or 0) + ... return n").unwrap();
    let (mut first, mut second) = (Sandbox::new(), Sandbox::new());
    first.call(&count, &[2.into()]).unwrap();
    assert_eq!(first.call(&count, &[3.into()]).unwrap(), [5.into()]);
    assert_eq!(second.call(&count, &[3.into()]).unwrap(), [3.into()]);
}

#[test]
fn globals_are_set_past_metamethods() {
    let mut sandbox = Sandbox::new();
    sandbox.run("setmetatable(_G, { __newindex = error })").unwrap();
    sandbox.start_call(call("return a + b").global("a", 1).global("b", 2));
    assert_eq!(sandbox.finish().unwrap(), [3.into()]);
}

#[test]
fn json_is_decoded_in_any_library() {
    let mut sandbox = Sandbox::builder().library(Library::empty()).build();
    sandbox.start_call(call("return input").json_global("input", r#"{"a": [1, null], "b": []}"#).unwrap());
    let values = sandbox.finish().unwrap();
    assert_eq!(values[0].to_string(), "{a = {1, json.null}, b = {}}");
    assert!(values[0].as_table().unwrap().get("b").unwrap().as_table().unwrap().is_array());

    sandbox.start_call(call("ran = true").json_global("input", "[1,").unwrap());
    assert_eq!(sandbox.finish().unwrap_err().code(), ErrorCode::InvalidArgument);
    assert_eq!(sandbox.run("return ran").unwrap(), [Value::Nil]);
}

#[test]
fn captured_output_gathers_up_to_a_bound() {
    let mut sandbox = limited(Limits { output: 10, ..Limits::default() });
    sandbox.run("print(1)").unwrap();
    sandbox.run("io.stderr:write('2')").unwrap();
    assert_eq!(sandbox.take_output(), b"1\n2");
    for _ in 0..100 {
        sandbox.run("print('123456789')").unwrap();
    }
    assert_eq!(sandbox.take_output().len(), 20);
}

#[test]
fn streamed_output_names_its_stream() {
    let (sender, received) = mpsc::channel();
    let sink = move |stream, bytes: &[u8]| sender.send((stream, bytes.to_vec())).map_err(io::Error::other);
    let mut sandbox = Sandbox::builder().output(sink).build();
    sandbox.run("io.write('a') io.stderr:write('b')").unwrap();
    assert_eq!(Vec::from_iter(received.try_iter()), [(Stream::Out, b"a".into()), (Stream::Err, b"b".into())]);

    drop(received);
    for script in ["while true do pcall(print) end", "print()"] {
        assert_eq!(sandbox.run(script).unwrap_err().code(), ErrorCode::HostError);
        assert_eq!(sandbox.run("return 1").unwrap(), [1.into()]);
    }
}

#[test]
fn a_seed_and_a_clock_make_runs_repeat() {
    let script = "return math.random(1 << 60), os.time(), os.clock()";
    let mut first = Sandbox::builder().now(UNIX_EPOCH - Duration::from_millis(1500)).build();
    let mut second = Sandbox::builder().now(UNIX_EPOCH - Duration::from_secs(2)).seed(first.seed()).build();
    let values = first.run(script).unwrap();
    assert_eq!(values[1], (-2).into());
    assert_eq!(second.run(script).unwrap(), values);
    assert_eq!(second.usage().fuel, first.usage().fuel);
    assert_ne!(Sandbox::new().seed(), first.seed());
}

#[test]
fn exit_ends_only_the_call() {
    let mut sandbox = Sandbox::new();
    assert_eq!(sandbox.run("pcall(os.exit, true) return 1").unwrap(), []);
    assert_eq!(sandbox.exit_status(), Some(0));
    assert_eq!(sandbox.run("os.exit(3)").unwrap_err().code(), ErrorCode::RuntimeError);
    assert_eq!(sandbox.exit_status(), Some(3));
    sandbox.run("").unwrap();
    assert_eq!(sandbox.exit_status(), None);
}

#[test]
fn finalizers_run_at_the_end_only_when_asked() {
    let script = "for i = 1, 2 do _G[i] = setmetatable({}, { __gc = function() print(i) end }) end";
    for (ending, is_ok) in [("return 1", true), ("error('x')", false)] {
        let mut sandbox = Sandbox::new();
        sandbox.run(script).unwrap();
        assert_eq!(sandbox.take_output(), b"");
        sandbox.start_call(call(ending).then_finalize());
        assert_eq!(sandbox.finish().is_ok(), is_ok);
        assert_eq!(sandbox.take_output(), b"2\n1\n");
    }
    let mut sandbox = limited(Limits { fuel: Some(10_000), ..Limits::default() });
    sandbox.start_call(
        call("x = setmetatable({}, { __gc = function() while true do end end })").then_finalize(),
    );
    assert_eq!(sandbox.finish().unwrap_err().budget(), Some(Budget::Fuel));
}

#[test]
fn usage_is_that_of_the_last_call() {
    let mut sandbox = Sandbox::new();
    sandbox.run("local t = {} for i = 1, 1e5 do t[i] = i end pcall(os.execute, 'true')").unwrap();
    let heavy = sandbox.usage();
    assert!(heavy.fuel > 100_000 && heavy.peak_memory > 800_000 && heavy.host_calls == 1, "{heavy:?}");
    sandbox.run("").unwrap();
    assert!(sandbox.usage().fuel < 1000 && sandbox.usage().host_calls == 0);
}
