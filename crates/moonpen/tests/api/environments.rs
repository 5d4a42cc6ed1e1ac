//! Defined globals, termination and revival.

use std::sync::Arc;

use moonpen::{Class, Descriptor, ErrorCode, HostFunction, Library, Sandbox, Value};

use crate::offering;
use crate::views::holds;

#[test]
fn an_environment_can_start_from_nothing() {
    let mut sandbox = Sandbox::builder().library(Library::empty()).global("x", 1).unwrap().build();
    sandbox.define("y", Descriptor::value(2).writable()).unwrap();
    sandbox.set_script(Class::<()>::new("Script").getter("name", |_, _| Ok("main")).instance(())).unwrap();
    holds(&mut sandbox, "x + y == 3 and print == nil and script.name == 'main'");
    assert_eq!(sandbox.run("script = nil").unwrap_err().code(), ErrorCode::AccessDenied);
}

#[test]
fn descriptors_govern_reads_writes_and_redefinition() {
    let mut sandbox = Sandbox::builder().state(Vec::<Value>::new()).build();
    sandbox
        .run("setmetatable(_G, { __index = function(_, name) return 'no ' .. name end }) fixed = 0")
        .unwrap();
    let log = Descriptor::getter(|context| Ok(context.state::<Vec<Value>>()?.len()))
        .setter(|context, line: Value| context.state::<Vec<Value>>().map(|log| log.push(line)));
    sandbox.define("log", log).unwrap();
    sandbox.define("fixed", Descriptor::value(1)).unwrap();
    sandbox.define("free", Descriptor::value("x".repeat(5000)).writable().configurable()).unwrap();
    sandbox.run("log = { 1 } log = 'b' assert(#free == 5000) free = nil other = 1").unwrap();
    holds(&mut sandbox, "log == 2 and fixed == 1 and free == 'no free' and other == 1");
    assert_eq!(sandbox.state::<Vec<Value>>().unwrap()[0].to_string(), "{1}");
    assert_eq!(sandbox.run("fixed = 2").unwrap_err().message(), "the global 'fixed' is read-only");
    assert!(sandbox.define("fixed", Descriptor::value(2)).is_err());
    sandbox.define("free", Descriptor::value(2)).unwrap();
    holds(&mut sandbox, "free == 2");
}

#[test]
fn plain_definitions_leave_the_globals_an_ordinary_table() {
    let builder = (0..3000).try_fold(Sandbox::builder(), |builder, n| builder.global(&format!("g{n}"), n));
    holds(&mut builder.unwrap().build(), "rawget(_G, 'g2999') == 2999 and getmetatable(_G) == nil");
}

#[test]
fn a_host_function_terminates_the_sandbox_and_frees_what_it_held() {
    let token = Arc::new(());
    let quit = HostFunction::new("quit", |context, ()| Ok(context.terminate("goodbye").to_string()));
    let mut sandbox = offering([quit]).global("kept", 1).unwrap().build();
    sandbox.set_global("thing", Class::new("Thing").instance(token.clone())).unwrap();
    let script = "kept = 2 old = coroutine.wrap(function() coroutine.yield(('x'):rep(1e7)) end) big = old()
        setmetatable({}, { __gc = print }) pcall(coroutine.wrap(quit)) print('survived')";
    for _ in 0..2 {
        let error = sandbox.run(script).unwrap_err();
        assert_eq!((error.code(), error.message()), (ErrorCode::Terminated, "goodbye"));
    }
    assert!(sandbox.is_terminated() && Arc::strong_count(&token) == 1 && sandbox.used_memory() < 100_000);
    sandbox.revive();
    holds(&mut sandbox, "collectgarbage() and kept == 1 and old == nil and quit ~= nil");
    assert!(sandbox.take_output().is_empty());
}
