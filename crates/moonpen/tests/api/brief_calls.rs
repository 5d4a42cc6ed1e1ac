//! `invoke` takes a short way when it can, and an idle sandbox folds its heap. No script or host can tell.

use std::time::Duration;

use moonpen::{
    Budget, Call, Error, ErrorCode, Function, HostFunction, Limits, Registry, Sandbox, Slice, Step, Value,
    Variadic,
};

use crate::untimed;

/// Each leaves the short way at another point, or not at all.
const BODIES: &[&str] = &[
    "return n + 1",
    "return n, nil, true, 0.5, s, s .. s",
    "count = (count or 0) + 1 return count",
    "return s:rep(1000)",
    "return { n, s }",
    "return n + nil",
    "error { n }",
    "return pcall(error, s)",
    "for i = 1, 10000 do n = n + i end return n",
    "while true do end",
    "local t = {} for i = 1, 50 do t = { t } end",
    "print(s) return twice(n)",
    "return twice(s)",
    "return later(n)",
    "return coroutine.yield()",
    "local function dive() return 1 + dive() end return dive()",
    "setmetatable({}, { __gc = function() print 'gone' end }) collectgarbage()",
    "os.exit(3)",
    "return 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18",
];

type Called = Result<Vec<Value>, Error>;

fn sandbox_with(limits: Limits) -> Sandbox {
    let registry = Registry::builder()
        .function(HostFunction::new("twice", |_, n: i64| Ok(2 * n)))
        .function(HostFunction::new_async("later", |_, n: i64| async move { Ok(n) }))
        .function(HostFunction::new("nap", |_, ()| {
            std::thread::sleep(Duration::from_millis(20));
            Ok(())
        }));
    Sandbox::builder().limits(limits).registry(&registry.build().unwrap()).build()
}

fn function(sandbox: &mut Sandbox, body: &str) -> Function {
    sandbox.eval(format!("return function(n, s) {body} end")).unwrap()
}

fn in_slices(sandbox: &mut Sandbox, function: &Function) -> Called {
    sandbox.start_call(Call::function(function).with((7, "text"))?);
    loop {
        if let Step::Finished(values) = sandbox.resume(Slice::fuel(50))? {
            return Ok(values);
        }
    }
}

#[test]
fn invoking_gives_what_a_call_in_slices_does() {
    let limits = Limits { fuel: Some(2_000_000), output: 6000, ..untimed() };
    let history = |call: fn(&mut Sandbox, &Function) -> Called| {
        let mut sandbox = sandbox_with(limits);
        let functions: Vec<_> = BODIES.iter().map(|body| function(&mut sandbox, body)).collect();
        // Each comes after itself, and after one that leaves nothing behind.
        let order = (0..BODIES.len()).flat_map(|body| [0, 0, body, body]);
        Vec::from_iter(order.map(|body| {
            let result =
                call(&mut sandbox, &functions[body]).map_err(|error| (error.code(), error.to_string()));
            let (usage, status) = (sandbox.usage(), sandbox.exit_status());
            (BODIES[body], result, usage.fuel, usage.host_calls, status, sandbox.take_output())
        }))
    };
    let invoked = history(|sandbox, function| sandbox.invoke(function, (7, "text")).map(|Variadic(all)| all));
    for (invoked, sliced) in invoked.iter().zip(&history(in_slices)) {
        assert_eq!(invoked, sliced);
    }
}

#[test]
fn a_brief_call_obeys_every_limit() {
    let after_warming = |limits: Limits, body: &str| {
        let mut sandbox = sandbox_with(untimed());
        let function = function(&mut sandbox, body);
        sandbox.run("").unwrap();
        sandbox.set_limits(limits);
        sandbox.invoke::<()>(&function, (1, "text")).unwrap_err().budget()
    };
    let soon = Some(Duration::from_millis(5));
    for (limits, body, budget) in [
        (Limits { fuel: Some(3), ..untimed() }, "return n", Budget::Fuel),
        (Limits { output: 10, ..untimed() }, "return s", Budget::Output),
        (Limits { time: Some(Duration::ZERO), ..untimed() }, "return n", Budget::Time),
        (Limits { time: soon, fuel: None, ..untimed() }, "while true do end", Budget::Time),
        (Limits { wall: soon, ..untimed() }, "nap()", Budget::Wall),
    ] {
        assert_eq!(after_warming(limits, body), Some(budget), "{body}");
    }
}

#[test]
fn a_brief_call_meets_a_cancellation_and_a_termination() {
    let mut sandbox = Sandbox::new();
    let next = function(&mut sandbox, "return n + 1");
    let call = |sandbox: &mut Sandbox| sandbox.invoke::<i64>(&next, 1).map_err(|error| error.code());
    sandbox.canceller().cancel();
    assert_eq!([call(&mut sandbox), call(&mut sandbox)], [Err(ErrorCode::Cancelled), Ok(2)]);
    sandbox.terminate("gone");
    assert_eq!(call(&mut sandbox), Err(ErrorCode::Terminated));
}

#[test]
fn changes_to_the_library_last_from_call_to_call() {
    for collects in ["", "collectgarbage()"] {
        let mut sandbox = Sandbox::new();
        sandbox.run("string.upper, math.pi, names = string.lower, 3, {}").unwrap();
        let mut fork = sandbox.into_template().unwrap().fork();
        for count in 1..10 {
            let script = format!(
                "for i = 1, 40 do names[#names + 1] = 'name' .. #names end math.pi = math.pi + 1 {collects}
                 return #names, names[1] == 'name' .. 0, math.pi, ('A'):upper()"
            );
            assert_eq!(fork.eval(script).ok(), Some((40 * count, true, 3 + count, String::from("a"))));
        }
    }
}
