//! Budgets, pauses, cancellation, idle collection and panics.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use moonpen::{Budget, Call, ErrorCode, Limits, Program, Sandbox, Slice, Source, Step, Table, Value};

use crate::limited;

#[test]
fn each_budget_stops_a_call_and_spares_the_next() {
    let (default, soon) = (Limits::default(), Some(Duration::from_millis(200)));
    let long_chunk = "x = 1 ".repeat(100_000);
    for (budget, limits, script) in [
        (Budget::Fuel, Limits { fuel: Some(10_000), ..default }, "while true do end"),
        (Budget::Fuel, Limits { fuel: Some(10_000), ..default }, &*long_chunk),
        (Budget::Time, Limits { fuel: None, time: soon, ..default }, "while true do end"),
        (Budget::Wall, Limits { fuel: None, wall: soon, ..default }, "while true do end"),
        (Budget::Memory, Limits { memory: 1 << 20, ..default }, "local t while true do t = { t } end"),
        (Budget::Memory, Limits { memory: 1 << 20, ..default }, &*long_chunk),
        (Budget::Output, Limits { output: 100, ..default }, "while true do print() end"),
        (Budget::Output, Limits { output: 100, ..default }, "return ('x'):rep(100)"),
        (Budget::Source, Limits { source: 100, ..default }, &*long_chunk),
    ] {
        let mut sandbox = limited(limits);
        let error = sandbox.run(script).unwrap_err();
        assert_eq!((error.code(), error.budget()), (ErrorCode::BudgetExceeded, Some(budget)));
        assert!(error.help().unwrap().contains(&format!("`--{budget}`")));
        assert_eq!(sandbox.run("return 1").unwrap(), [1.into()], "after {budget}");
    }
}

#[test]
fn arguments_are_under_the_budgets() {
    let program = Program::compile("none.lua", "").unwrap();
    let doubled = (0..64).fold(Table::new(), |table, _| Table::array([table.clone(), table]));
    let default = Limits::default();
    for (budget, limits, argument) in [
        (Budget::Fuel, Limits { fuel: Some(10_000), ..default }, Value::from(doubled.clone())),
        (Budget::Memory, Limits { memory: 1 << 20, ..default }, doubled.into()),
        (Budget::Memory, Limits { memory: 1 << 20, ..default }, vec![0; 2 << 20].into()),
    ] {
        let mut sandbox = limited(limits);
        assert_eq!(sandbox.call(&program, &[argument]).unwrap_err().budget(), Some(budget));
        assert_eq!(sandbox.call(&program, &[]).unwrap(), []);
    }
}

/// Goes through every stage of a call, with values too large for one step.
fn busy_call() -> Call {
    let script =
        "print(#text, input.n) kept = setmetatable({}, { __gc = function() print('end') end }) return ...";
    let wide: Table = (0..1500).map(|index| (format!("key {index}"), index)).collect();
    let nested = Table::array(0..1500).with("k".repeat(70_000), wide).with(Table::new(), Value::Null);
    Call::source(Source::new("busy.lua", script).unwrap())
        .global("text", "x".repeat(200_000))
        .json_global("input", r#"{"n": 5}"#)
        .unwrap()
        .arguments([Value::from(nested), "y".repeat(200_000).into()])
        .then_finalize()
}

fn drive(mut sandbox: Sandbox, slice: Slice) -> ((Vec<Value>, Vec<u8>), u64, u32) {
    sandbox.start_call(busy_call());
    let mut pauses = 0;
    loop {
        match sandbox.resume(slice).unwrap() {
            Step::Finished(values) => return ((values, sandbox.take_output()), sandbox.usage().fuel, pauses),
            _ => pauses += 1,
        }
    }
}

#[test]
fn slicing_and_collecting_change_nothing() {
    let (whole, fuel, _) = drive(Sandbox::new(), Slice::WHOLE);
    assert_eq!(whole.1, b"200000\t5\nend\n");
    for slice in [Slice::fuel(1), Slice::fuel(37), Slice::time(Duration::ZERO)] {
        let (sliced, sliced_fuel, pauses) = drive(Sandbox::new(), slice);
        assert!(sliced == whole && pauses > 10, "{slice:?}");
        assert_eq!(sliced_fuel, fuel, "{slice:?}");
    }
    assert!(drive(Sandbox::builder().stress(200).build(), Slice::WHOLE).0 == whole);
}

#[test]
fn a_stop_at_any_stage_spares_the_next_call() {
    let (_, total, _) = drive(Sandbox::new(), Slice::WHOLE);
    for fuel in (1000..total).step_by(total as usize / 50) {
        let mut sandbox = limited(Limits { fuel: Some(fuel), ..Limits::default() });
        sandbox.start_call(busy_call());
        assert_eq!(sandbox.finish().unwrap_err().budget(), Some(Budget::Fuel));
        while !sandbox.collect_idly(Slice::WHOLE).unwrap() {}
        assert_eq!(sandbox.run("return 1").unwrap(), [1.into()]);
    }
}

#[test]
fn a_paused_call_goes_on_in_another_thread_or_is_abandoned() {
    let program =
        Program::compile("sum.lua", "local n = 0 for i = 1, 1000 do n = n + i end return n").unwrap();
    let mut sandbox = Sandbox::new();
    sandbox.start(&program, &[]);
    assert_eq!(sandbox.resume(Slice::fuel(500)).unwrap(), Step::Paused);
    assert_eq!(sandbox.run("return 1").unwrap(), [1.into()]);
    assert_eq!(sandbox.finish().unwrap_err().code(), ErrorCode::InvalidArgument);

    sandbox.start(&program, &[]);
    assert_eq!(sandbox.resume(Slice::fuel(500)).unwrap(), Step::Paused);
    assert_eq!(thread::spawn(move || sandbox.finish().unwrap()).join().unwrap(), [500_500.into()]);
}

#[test]
fn another_thread_cancels_one_call() {
    let (started, wait) = mpsc::channel();
    let mut sandbox = Sandbox::builder()
        .limits(Limits { fuel: None, ..Limits::default() })
        .output(move |_, _| started.send(()).map_err(std::io::Error::other))
        .build();
    let canceller = sandbox.canceller();
    let thread = thread::spawn(move || wait.recv().map(|()| canceller.cancel()));
    let error = sandbox.run("print() while true do pcall(function() while true do end end) end").unwrap_err();
    thread.join().unwrap().unwrap();
    assert_eq!(error.code(), ErrorCode::Cancelled);
    assert_eq!(sandbox.run("return 1").unwrap(), [1.into()]);
}

#[test]
fn a_cancellation_waits_for_a_call_unless_withdrawn() {
    let mut sandbox = Sandbox::new();
    sandbox.canceller().cancel();
    assert_eq!(sandbox.run("").unwrap_err().code(), ErrorCode::Cancelled);
    sandbox.canceller().cancel();
    sandbox.canceller().withdraw();
    assert_eq!(sandbox.run("").unwrap(), []);
}

#[test]
fn idle_collection_frees_garbage_in_slices() {
    let mut sandbox = Sandbox::new();
    let script = "kept = {} for i = 1, 2e4 do kept[i] = {} end collectgarbage() local junk = ('x'):rep(4e6)";
    sandbox.run(script).unwrap();
    let slices = (1..).find(|_| sandbox.collect_idly(Slice::time(Duration::ZERO)).unwrap());
    assert!(slices > Some(1));
    assert_eq!(
        sandbox.run("return #kept, collectgarbage('count') < 3000").unwrap(),
        [20_000.into(), true.into()]
    );
}

#[test]
fn idle_collection_leaves_a_paused_call_whole() {
    let mut sandbox = Sandbox::new();
    sandbox.start_call(busy_call());
    let values = loop {
        sandbox.collect_idly(Slice::fuel(100)).unwrap();
        if let Step::Finished(values) = sandbox.resume(Slice::fuel(100)).unwrap() {
            break values;
        }
    };
    assert!((values, sandbox.take_output()) == drive(Sandbox::new(), Slice::WHOLE).0);
}

#[test]
fn a_panic_ends_that_sandbox_for_good() {
    let mut sandbox = Sandbox::builder().output(|_, _| panic!("broken sink")).build();
    for script in ["pcall(print)", "return 1"] {
        let error = sandbox.run(script).unwrap_err();
        assert_eq!(error.code(), ErrorCode::Internal);
        assert!(error.message().contains("broken sink"));
    }
    assert_eq!(Sandbox::new().run("return 1").unwrap(), [1.into()]);
}
