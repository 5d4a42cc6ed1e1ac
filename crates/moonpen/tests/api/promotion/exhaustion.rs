//! Exhausting the processor or the memory: a script is stopped with a code, and its sandbox goes on working.
//!
//! The scripts in `tests/cases/runaway` do the same for every function of the library.

use std::time::Duration;

use moonpen::{Budget, ErrorCode, Function, HostFunction, Limits, Sandbox, Slice, Source, Step, Value};

use crate::{offering, untimed};

const SPINNERS: [&str; 8] = [
    "while true do end",
    "local function again() return again() end again()",
    "while true do coroutine.wrap(function() while true do end end)() end",
    "string.find(('a'):rep(40), ('a?'):rep(40) .. ('a'):rep(40) .. 'b')",
    "table.sort({ 1, 2, 3 }, function() while true do end end)",
    "local _ <close> = setmetatable({}, { __close = function() while true do end end })",
    "setmetatable({}, { __gc = function() while true do end end }) while true do collectgarbage() end",
    "apply(function() while true do end end)",
];

fn sandbox(limits: Limits) -> Sandbox {
    // It swallows its callback's error, as a careless host might.
    let apply = HostFunction::new("apply", |context, f: Function| Ok(context.invoke::<()>(&f, ()).is_ok()));
    let take = HostFunction::new("take", |_, _: Value| Ok(()));
    offering([apply, take]).limits(limits).build()
}

#[track_caller]
fn assert_stops(limits: Limits, budget: Budget, script: &str) {
    let mut sandbox = sandbox(limits);
    let error = sandbox.run(format!("pcall(function() {script} end) survived = true")).unwrap_err();
    assert_eq!((error.code(), error.budget()), (ErrorCode::BudgetExceeded, Some(budget)), "{script}");
    sandbox.set_limits(Limits { memory: limits.memory, ..untimed() });
    assert_eq!(sandbox.run("return survived").unwrap(), [Value::Nil], "{script}");
}

#[test]
fn endless_work_runs_out_of_fuel() {
    for script in SPINNERS {
        assert_stops(Limits { fuel: Some(200_000), ..untimed() }, Budget::Fuel, script);
    }
}

#[test]
fn endless_work_runs_out_of_time() {
    for script in SPINNERS {
        assert_stops(
            Limits { fuel: None, time: Some(Duration::from_millis(5)), ..untimed() },
            Budget::Time,
            script,
        );
    }
}

#[test]
fn the_host_keeps_its_turn_and_can_cancel() {
    for script in SPINNERS.iter().filter(|script| !script.starts_with("apply")) {
        let mut sandbox = sandbox(untimed());
        sandbox.start_call(moonpen::Call::source(Source::new("spin.lua", *script).unwrap()));
        for _ in 0..20 {
            assert_eq!(sandbox.resume(Slice::fuel(1000)).unwrap(), Step::Paused, "{script}");
        }
        sandbox.canceller().cancel();
        assert_eq!(sandbox.finish().unwrap_err().code(), ErrorCode::Cancelled, "{script}");
    }
}

#[test]
fn every_kind_of_allocation_runs_out_of_memory() {
    for script in [
        "string.rep('x', 1 << 30)",
        "local s = 'x' while true do s = s .. s end",
        "local t = {} while true do t = { t } end",
        "local t = {} for i = 1, 1e9 do t[i] = i end",
        "local t = {} for i = 1, 1e9 do t[i] = coroutine.create(print) end",
        "local t = {} for i = 1, 1e9 do t[i] = load('return ' .. i) end",
        "json.decode('[' .. ('[],'):rep(300000) .. '[]]')",
        "local t = {} for _ = 1, 40 do t = { t, t } end take(t)",
    ] {
        assert_stops(Limits { memory: 2 << 20, ..untimed() }, Budget::Memory, script);
    }
}

#[test]
fn output_and_source_are_bounded() {
    assert_stops(Limits { output: 1000, ..untimed() }, Budget::Output, "while true do print('x') end");
    assert_stops(Limits { source: 1000, ..untimed() }, Budget::Source, "load((' '):rep(2000))");
}

#[test]
fn deep_recursion_is_an_error_and_not_a_crash() {
    for script in [
        "local function down() return 1 + down() end down()",
        "local t = setmetatable({}, {}) getmetatable(t).__index = function() return t.x + 1 end return t.x",
        "local function down() assert(apply(down)) end down()",
    ] {
        assert_eq!(sandbox(untimed()).run(script).unwrap_err().code(), ErrorCode::RuntimeError, "{script}");
    }
}
