//! No Lua code runs past a stop, in that call or the next.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use moonpen::{Budget, Call, ErrorCode, HostFunction, Limits, Sandbox, Slice, Source, Step, Table, Value};

use crate::{offering, untimed};

/// Each calls `doom`, which never returns, in a place from which it hopes to go on to `escape`.
const HIDEOUTS: &[&str] = &[
    "pcall(doom)",
    "xpcall(doom, escape)",
    "xpcall(error, doom)",
    "coroutine.resume(coroutine.create(doom))",
    "pcall(coroutine.wrap(function() local guard <close> = closing(escape) pcall(doom) escape() end))",
    "local guard <close> = closing(escape) doom()",
    "pcall(function() local outer <close> = closing(escape) local inner <close> = closing(doom) error() end)",
    "held = coroutine.create(function()
       local outer <close> = closing(escape) local inner <close> = closing(doom) coroutine.yield()
     end)
     coroutine.resume(held) coroutine.close(held)",
    "held = coroutine.create(function() local guard <close> = closing(escape) doom() end) coroutine.resume(held)",
    "local object = setmetatable({}, { __gc = escape }) doom()",
    "setmetatable({}, { __gc = escape }) setmetatable({}, { __gc = doom }) collectgarbage()",
    "pcall(tostring, setmetatable({}, { __tostring = doom }))",
    "error(setmetatable({}, { __tostring = doom }))",
    "pcall(table.sort, { 3, 2, 1 }, doom)",
    "pcall(string.gsub, 'x', '.', doom)",
    "load(doom)",
];

/// Gives whatever the stopped call left behind its chance to run.
const NEXT_CALL: &str = "
    if held then assert(coroutine.status(held) == 'dead' and coroutine.close(held)) end
    collectgarbage() collectgarbage()
    return reached, escaped";

fn call(doom: &str, hideout: &str) -> Call {
    let script = format!(
        "local function doom() reached = true {doom} end
         local function escape() escaped = true end
         local function closing(handler) return setmetatable({{}}, {{ __close = handler }}) end
         do {hideout} end escape()"
    );
    Call::source(Source::new("hideout.lua", script).unwrap()).then_finalize()
}

#[test]
fn nothing_runs_past_a_budget_or_an_exit() {
    let limits = Limits { fuel: Some(1_000_000), memory: 256 << 10, output: 100, source: 1000, ..untimed() };
    for (doom, budget) in [
        ("while true do end", Some(Budget::Fuel)),
        ("local t while true do t = { t } end", Some(Budget::Memory)),
        ("return ('x'):rep(1e9)", Some(Budget::Memory)),
        ("while true do print() end", Some(Budget::Output)),
        ("load((' '):rep(1001))", Some(Budget::Source)),
        ("os.exit(1)", None),
    ] {
        for hideout in HIDEOUTS {
            let mut sandbox = Sandbox::builder().limits(limits).build();
            sandbox.start_call(call(doom, hideout));
            let error = sandbox.finish().unwrap_err();
            assert_eq!(error.budget(), budget, "{doom} in {hideout}: {error}");
            assert_eq!(sandbox.run(NEXT_CALL).unwrap(), [true.into(), Value::Nil], "{doom} in {hideout}");
        }
    }
}

#[test]
fn nothing_runs_past_a_cancellation_from_another_thread() {
    for doom in [
        "print() while true do end",
        "print() string.find(('a'):rep(100), ('a*'):rep(50) .. 'b')",
        "print() table.move({}, 1, math.maxinteger - 1, 2)",
    ] {
        for hideout in HIDEOUTS {
            let (started, wait) = mpsc::channel();
            let mut sandbox = Sandbox::builder()
                .limits(Limits { fuel: None, ..untimed() })
                .output(move |_, _| started.send(()).map_err(std::io::Error::other))
                .build();
            let canceller = sandbox.canceller();
            let thread = thread::spawn(move || wait.recv().map(|()| canceller.cancel()));
            sandbox.start_call(call(doom, hideout));
            assert_eq!(sandbox.finish().unwrap_err().code(), ErrorCode::Cancelled, "{doom} in {hideout}");
            thread.join().unwrap().unwrap();
            assert_eq!(sandbox.run(NEXT_CALL).unwrap(), [true.into(), Value::Nil], "{doom} in {hideout}");
        }
    }
}

#[test]
fn a_stop_keeps_the_finalizers_of_earlier_calls_and_lets_its_own_be_set_again() {
    let mut sandbox = Sandbox::builder().limits(Limits { fuel: Some(100_000), ..untimed() }).build();
    sandbox
        .run(
            "count = 0 mortal = { __gc = function() count = count + 1 end } early = setmetatable({}, mortal)",
        )
        .unwrap();
    let stopped =
        sandbox.run("late, again = setmetatable({}, mortal), setmetatable({}, mortal) while true do end");
    assert_eq!(stopped.unwrap_err().budget(), Some(Budget::Fuel));
    let counted =
        sandbox.run("setmetatable(again, mortal) early, late, again = nil collectgarbage() return count");
    assert_eq!(counted.unwrap(), [Value::Integer(2)]);
}

#[test]
fn a_large_table_is_dropped_in_pieces_before_the_call_ends() {
    const COUNT: usize = 50_000;
    let shapes: [fn(Vec<Value>) -> Value; 4] = [
        |leaves| Table::array(leaves).into(),
        |leaves| Table::from_iter((1..).zip(leaves)).into(),
        |leaves| Table::array(leaves.into_iter().map(|leaf| Table::array([leaf]))).into(),
        |leaves| leaves.into_iter().fold(Value::Nil, |rest, leaf| Table::array([rest, leaf]).into()),
    ];
    for shape in shapes {
        let alive = Arc::new(());
        let leaf =
            |alive: Arc<()>| HostFunction::new("leaf", move |_, ()| Ok(Arc::strong_count(&alive))).into();
        let large = Mutex::new(Some(shape((0..COUNT).map(|_| leaf(alive.clone())).collect())));
        let discard = HostFunction::new("discard", move |_, ()| Ok(large.lock().unwrap().take().is_some()));
        let mut sandbox = offering([discard]).build();
        sandbox.start_call(Call::source(Source::new("=test", "return discard()").unwrap()));
        let mut has_ended = false;
        while !has_ended {
            let before = Arc::strong_count(&alive);
            has_ended = sandbox.resume(Slice::fuel(1000)).unwrap() != Step::Paused;
            assert!(before - Arc::strong_count(&alive) < COUNT / 10);
        }
        assert_eq!(Arc::strong_count(&alive), 1);
    }
}

#[test]
fn a_built_in_refuses_a_name_that_would_be_slow_to_check() {
    let mut sandbox = Sandbox::builder().grant("sandbox").unwrap().build();
    assert!(!sandbox.eval::<bool>("return capabilities.has(('x'):rep(1 << 16))").unwrap());
    for call in [
        "capabilities.has(long)",
        "capabilities.has('env', long)",
        "Sandbox.new { preset = long }",
        "Sandbox.new { grants = { long } }",
        "Sandbox.new { globals = { [long] = 1 } }",
        "Sandbox.new {}:get(long)",
        "Sandbox.new {}:set(long, 1)",
        "Sandbox.new {}:load('', long)",
    ] {
        let source = format!("local Sandbox, long = require 'sandbox', ('x'):rep(65537) {call}");
        let error = sandbox.run(&*source).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidArgument, "{call}");
        assert!(error.message().contains("longer than 65536 bytes"), "{call}: {error}");
    }
}

#[test]
fn a_call_that_succeeds_keeps_nothing_of_a_large_input() {
    let alive = Arc::new(());
    let own = alive.clone();
    let leaf = HostFunction::new("leaf", move |_, ()| Ok(Arc::strong_count(&own)));
    let inner = Table::array([leaf]);
    let input = Table::array([inner].into_iter().chain((0..10_000).map(|_| Table::new())));
    let mut sandbox = Sandbox::new();
    let call =
        Call::source(Source::new("=test", "input = nil collectgarbage()").unwrap()).global("input", input);
    sandbox.perform::<()>(call).unwrap();
    assert_eq!(Arc::strong_count(&alive), 1);
}
