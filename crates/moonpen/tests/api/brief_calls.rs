//! Calls either way take a short way when they can, and an idle sandbox folds its heap. No script or host can tell.

use std::time::Duration;

use moonpen::{
    Activity, Budget, Builder, Call, Capability, Error, ErrorCode, Function, HostFunction, Limits, Matcher,
    Registry, Rule, Sandbox, Slice, Step, Table, TableRef, Value, Variadic,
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
    "return t.x, t[2], #t, json.encode(t), next(t, 'name')",
    "t.x = t return t",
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
    sandbox.eval(format!("return function(n, s, t) {body} end")).unwrap()
}

fn in_slices(sandbox: &mut Sandbox, function: &Function, arguments: &[Value]) -> Called {
    sandbox.start_call(Call::function(function).arguments(arguments.to_vec()));
    resumed(sandbox)
}

fn invoked(sandbox: &mut Sandbox, function: &Function, arguments: &[Value]) -> Called {
    sandbox.invoke(function, Variadic(arguments.to_vec())).map(|Variadic(all)| all)
}

fn briefly(sandbox: &mut Sandbox, function: &Function, arguments: &[Value]) -> Called {
    sandbox.invoke_briefly(function, arguments)?.map_or_else(|| resumed(sandbox), |Variadic(all)| Ok(all))
}

fn resumed(sandbox: &mut Sandbox) -> Called {
    loop {
        if let Step::Finished(values) = sandbox.resume(Slice::fuel(50))? {
            return Ok(values);
        }
    }
}

#[test]
fn invoking_gives_what_a_call_in_slices_does() {
    let limits = Limits { fuel: Some(2_000_000), output: 6000, ..untimed() };
    let history = |call: fn(&mut Sandbox, &Function, &[Value]) -> Called, table: &Table| {
        let mut sandbox = sandbox_with(limits);
        let functions: Vec<_> = BODIES.iter().map(|body| function(&mut sandbox, body)).collect();
        // Each comes after itself, and after one that leaves nothing behind.
        let order = (0..BODIES.len()).flat_map(|body| [0, 0, body, body]);
        Vec::from_iter(order.map(|body| {
            let result =
                call(&mut sandbox, &functions[body], &[7.into(), "text".into(), table.clone().into()])
                    .map_err(|error| (error.code(), error.to_string()));
            let (usage, status) = (sandbox.usage(), sandbox.exit_status());
            (BODIES[body], result, usage.fuel, usage.host_calls, status, sandbox.take_output())
        }))
    };
    let flat = Table::new().with("x", 1.5).with("name", "short").with("gone", Value::Nil).with("x", 2);
    for table in [Table::array([1, 2]), Table::array([0; 0]), flat.clone().with("inner", flat.clone()), flat]
    {
        let sliced = history(in_slices, &table);
        for way in [invoked, briefly] {
            history(way, &table).iter().zip(&sliced).for_each(|(one, sliced)| assert_eq!(one, sliced));
        }
    }
}

#[test]
fn a_flat_table_arrives_as_it_does_inside_another() {
    let mut sandbox = Sandbox::new();
    let show: Function = sandbox
        .eval("return function(t) t = t.inner or t return json.encode(t), #t, getmetatable(t) ~= nil end")
        .unwrap();
    let record = Table::new().with("b", 1).with("a", "text").with("b", false).with("c", Value::Nil);
    for table in [Table::new(), Table::array([0; 0]), Table::array(["a", "b"]), record] {
        let wrapped = Table::new().with("inner", table.clone());
        let shown = [table, wrapped].map(|table| invoked(&mut sandbox, &show, &[table.into()]).unwrap());
        assert_eq!(shown[0], shown[1]);
    }
}

#[test]
fn what_the_host_changes_between_two_brief_calls_applies() {
    let second_call = |change: fn(&mut Sandbox)| {
        let mut sandbox = Sandbox::new();
        let first = function(&mut sandbox, "return n or other");
        for _ in 0..3 {
            assert_eq!(sandbox.invoke::<i64>(&first, 1).unwrap(), 1);
        }
        change(&mut sandbox);
        sandbox.invoke::<Option<i64>>(&first, 1).map_err(|error| error.code())
    };
    let stingy = |sandbox: &mut Sandbox| sandbox.set_limits(Limits { fuel: Some(3), ..untimed() });
    assert_eq!(second_call(stingy), Err(ErrorCode::BudgetExceeded));
    assert_eq!(second_call(|sandbox| _ = sandbox.add_rule(Rule::block(Matcher::value(1)))), Ok(None));
    assert_eq!(second_call(|sandbox| sandbox.start_call(Call::nothing())), Err(ErrorCode::InvalidArgument));
    assert_eq!(second_call(|sandbox| sandbox.canceller().cancel()), Err(ErrorCode::Cancelled));
    assert_eq!(second_call(|sandbox| _ = sandbox.collect_idly(Slice::WHOLE)), Ok(Some(1)));
}

/// A sandbox whose next call can be brief, and a function of it.
fn warmed(limits: Limits, host: HostFunction, body: &str) -> (Sandbox, Function) {
    let mut sandbox = Sandbox::builder().limits(limits).global("host", host).unwrap().build();
    let function = function(&mut sandbox, body);
    sandbox.run("kept = true").unwrap();
    (sandbox, function)
}

#[test]
fn a_brief_call_that_is_stopped_ends_at_once() {
    let quit = || HostFunction::new("quit", |context, ()| Err::<(), _>(context.terminate("gone").into()));
    let (mut sandbox, quitting) = warmed(untimed(), quit(), "host()");
    assert_eq!(sandbox.invoke_briefly::<()>(&quitting, &[]).unwrap_err().code(), ErrorCode::Terminated);
    sandbox.revive();
    assert!(sandbox.eval::<bool>("return kept == nil").unwrap());

    let (mut sandbox, exiting) = warmed(untimed(), quit(), "os.exit(0)");
    assert_eq!(sandbox.invoke_briefly::<()>(&exiting, &[]).unwrap(), Some(()));
    assert!(sandbox.eval::<bool>("return kept").unwrap());
}

#[test]
fn no_host_function_keeps_a_brief_call_going() {
    let charging = HostFunction::new("charging", |context, ()| Ok(context.charge(5000)?));
    let calling =
        HostFunction::new("calling", |context, back: Function| Ok(context.invoke::<()>(&back, ())?));
    for host in [charging, calling] {
        let body = "while true do host(function() for i = 1, 300 do end end) end";
        let (mut sandbox, endless) = warmed(untimed(), host, body);
        assert_eq!(sandbox.invoke_briefly::<()>(&endless, &[]).unwrap(), None);
        assert!(sandbox.usage().host_calls == 1 && sandbox.usage().fuel < 6000, "{:?}", sandbox.usage());
    }
}

#[test]
fn a_stop_leaves_the_finalizers_of_earlier_brief_calls() {
    let mut sandbox = sandbox_with(Limits { fuel: Some(100_000), ..untimed() });
    let keep_or_spin = function(&mut sandbox, "while n do end kept = setmetatable({}, mortal)");
    sandbox.run("gone, mortal = 0, { __gc = function() gone = gone + 1 end }").unwrap();
    (0..3).for_each(|_| sandbox.invoke::<()>(&keep_or_spin, false).unwrap());
    sandbox.invoke::<()>(&keep_or_spin, true).unwrap_err();
    assert_eq!(sandbox.eval::<i64>("kept = nil collectgarbage() return gone").unwrap(), 3);
}

#[test]
fn the_results_of_a_brief_call_count_against_its_fuel() {
    let mut sandbox = sandbox_with(untimed());
    let twice = function(&mut sandbox, "return s, s");
    let arguments = [1.into(), "x".repeat(500).into()];
    invoked(&mut sandbox, &twice, &arguments).unwrap();
    let needed = sandbox.usage().fuel;
    for (fuel, is_enough) in [(needed, true), (needed - 1, false)] {
        sandbox.set_limits(Limits { fuel: Some(fuel), ..untimed() });
        assert_eq!(invoked(&mut sandbox, &twice, &arguments).is_ok(), is_enough);
    }
}

/// A call that is on record has its arguments and results copied, and any other has them where they are.
#[test]
fn a_host_function_answers_the_same_on_record_and_off() {
    const CALLS: &[&str] = &[
        "echo()",
        "echo(1, 2.5, nil, true, 'text', ('x'):rep(2000))",
        "echo(('x'):rep(40):byte(1, -1))",
        "around(1), around('text')",
        "around(3, 'ignored', 4)",
        "pcall(too_large, 1)",
        "pcall(too_large, 'one')",
        "counted(5), (counted(6))",
    ];
    let history = |builder: Builder| {
        let counted = HostFunction::new("counted", |context, n: i64| {
            let count = context.get(&TableRef::globals(), "count")?;
            Ok((n, context.invoke::<i64>(&count, n)?, "end"))
        });
        let registry = Registry::builder()
            .function(HostFunction::new("echo", |_, all: Variadic<Value>| Ok(all)))
            .function(HostFunction::new("around", |_, one: Value| Ok((one.clone(), Table::array([1]), one))))
            .function(HostFunction::new("too_large", |_, n: i64| Ok((n, u64::MAX))))
            .function(counted);
        let mut sandbox = builder.registry(&registry.build().unwrap()).build();
        sandbox.run("function count(n) return n + #echo('abc') end").unwrap();
        Vec::from_iter(CALLS.iter().map(|call| (call, sandbox.run(format!("return {call}")).unwrap())))
    };
    let in_place = history(Sandbox::builder());
    assert_eq!(in_place, history(Sandbox::builder().activity(Activity::new())));
    assert_eq!(in_place[3].1, [1.into(), "text".into(), Table::array([1]).into(), "text".into()]);
    assert_eq!(in_place[7].1, [5.into(), 6.into()]);
}

#[test]
fn a_grant_covers_only_the_capability_with_its_very_name() {
    let names = ["a", "a.b", "fifteen.letters", "fifteen.letterz", "fifteen.letters2", "fifteen.letters3"];
    let registry = names.iter().zip(0..).fold(Registry::builder(), |registry, (name, number)| {
        let function = HostFunction::new(&format!("f{number}"), |_, ()| Ok(())).capability(name);
        registry.capability(Capability::new(name, "Something")).function(function)
    });
    let registry = registry.build().unwrap();
    for granted in names {
        let mut sandbox = Sandbox::builder().registry(&registry).grant(granted).unwrap().build();
        let allowed = (0..names.len()).filter(|number| sandbox.run(format!("f{number}()")).is_ok());
        assert_eq!(Vec::from_iter(allowed.map(|number| names[number])), [granted]);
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
