//! Host functions: their arguments, results, failures and callbacks.

use std::collections::{BTreeMap, HashMap};
use std::error::Error as _;

use moonpen::{
    Budget, Bytes, Error, ErrorCode, Function, HostFunction, HostResult, Limits, Sandbox, Serde, TableRef,
    Value, Variadic,
};
use serde::{Deserialize, Serialize};

use crate::{offering, untimed};

fn apply() -> HostFunction {
    HostFunction::new("apply", |context, (function, rest): (Function, Variadic<Value>)| {
        Ok(context.invoke::<Variadic<Value>>(&function, rest)?)
    })
}

#[test]
fn arguments_and_results_are_typed() {
    let mut sandbox = offering([
        HostFunction::new("divide", |_, (a, b): (i64, i64)| Ok((a / b, a % b))),
        HostFunction::new("text.reverse", |_, Bytes(bytes)| Ok(Bytes(bytes.into_iter().rev().collect()))),
        HostFunction::new("sum", |_, (first, rest): (f64, Variadic<f64>)| {
            Ok(first + rest.iter().sum::<f64>())
        }),
        HostFunction::new("a.b.c", |_, limit: Option<u8>| Ok(Variadic((0..limit.unwrap_or(2)).collect()))),
        HostFunction::new("string.shout", |_, text: String| Ok(text.to_uppercase())),
    ])
    .build();
    assert_eq!(sandbox.eval::<(i64, i64)>("return divide(7, 2.0, 'extra')").unwrap(), (3, 1));
    assert_eq!(sandbox.eval::<Bytes>(r"return text.reverse('\0\xff')").unwrap().0, [255, 0]);
    assert_eq!(sandbox.eval::<usize>("return #text.reverse(('x'):rep(1e6))").unwrap(), 1_000_000);
    assert_eq!(sandbox.eval::<f64>("return sum(string.byte(('\\1'):rep(1000), 1, -1))").unwrap(), 1000.0);
    assert_eq!(
        sandbox.eval::<(u8, u8)>("return select('#', a.b.c()), select('#', a.b.c(200))").unwrap(),
        (2, 200)
    );
    assert_eq!(sandbox.eval::<String>("return ('hi'):shout() .. ('!'):rep(2)").unwrap(), "HI!!");
}

#[test]
fn a_wrong_argument_is_named() {
    let find = HostFunction::new("find", |_, _: (u8, String, Vec<bool>)| Ok(())).parameters(["id", "name"]);
    let mut sandbox = offering([find]).build();
    for (call, expected) in [
        ("find('1')", "#1 'id' to 'find' (integer expected, got string)"),
        ("find(1.5)", "#1 'id' to 'find' (number has no integer representation)"),
        ("find(256)", "#1 'id' to 'find' (256 is not between 0 and 255)"),
        ("find(1)", "#2 'name' to 'find' (string expected, got nil)"),
        (r"find(1, '\xff')", "#2 'name' to 'find' (string is not UTF-8)"),
        ("find(1, '', {true, 0})", "#3 to 'find' (item 2: boolean expected, got number)"),
        ("find(1, '', {[2] = true})", "#3 to 'find' (list expected, got a table with holes or other keys)"),
    ] {
        let error = sandbox.run(call).unwrap_err();
        assert_eq!(
            (error.code(), error.message()),
            (ErrorCode::InvalidArgument, &*format!("bad argument {expected}"))
        );
        assert_eq!(error.line(), Some(1));
    }
    assert_eq!(sandbox.eval::<String>("return select(2, pcall(find)).code").unwrap(), "INVALID_ARGUMENT");
}

#[test]
fn a_failure_or_a_panic_shows_the_script_nothing() {
    let mut sandbox = offering([
        HostFunction::new("fails", |_, ()| -> HostResult<()> {
            Err(std::io::Error::other("password=hunter2").into())
        }),
        HostFunction::new("panics", |_, ()| -> HostResult<()> { panic!("password=hunter2") }),
        HostFunction::new("stateless", |context, ()| Ok(*context.state::<u64>()?)),
        HostFunction::new("overflows", |_, ()| Ok(u64::MAX)),
    ])
    .build();
    for name in ["fails", "panics", "stateless", "overflows"] {
        let seen =
            format!("local _, e = xpcall({name}, function(e) return e .. debug.traceback() end) return e");
        let seen = sandbox.eval::<String>(seen).unwrap();
        assert!(seen.starts_with(&format!("the host's function '{name}' failedstack")), "{seen}");
        assert!(!seen.contains("hunter2") && !seen.contains("u64"));
        assert_eq!(sandbox.run(format!("{name}()")).unwrap_err().code(), ErrorCode::HostError);
    }
    assert_eq!(sandbox.run("fails()").unwrap_err().source().unwrap().to_string(), "password=hunter2");
}

#[test]
fn an_error_that_the_host_words_is_shown_and_a_stop_cannot_be_caught() {
    let mut sandbox = offering([HostFunction::new("fail", |_, stops: bool| -> HostResult<()> {
        Err(match stops {
            true => Error::exceeded(Budget::Storage, "full"),
            false => Error::new(ErrorCode::LeaseConflict, "taken"),
        })?
    })])
    .build();
    let caught = sandbox.eval::<(String, String)>("local _, e = pcall(fail, false) return e.code, e.message");
    assert_eq!(caught.unwrap(), ("LEASE_CONFLICT".into(), "taken".into()));
    assert_eq!(sandbox.run("pcall(fail, true) ran = true").unwrap_err().budget(), Some(Budget::Storage));
    assert!(sandbox.eval::<bool>("return ran == nil").unwrap());
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Point,
    Circle(f64),
    Line(i32, i32),
    Box { width: u8, label: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Drawing {
    shapes: Vec<Shape>,
    gaps: Vec<Option<i64>>,
    none: Vec<u8>,
    layers: BTreeMap<i64, Option<char>>,
    notes: HashMap<String, (bool, ())>,
    author: Option<String>,
}

#[test]
fn serde_types_cross_both_ways() {
    let drawing = Drawing {
        shapes: vec![
            Shape::Point,
            Shape::Circle(1.5),
            Shape::Line(-1, 2),
            Shape::Box { width: 3, label: None },
        ],
        gaps: vec![None, Some(i64::MIN), None],
        none: Vec::new(),
        layers: [(1, Some('é')), (2, None), (9, Some('x'))].into(),
        notes: HashMap::new(),
        author: None,
    };
    let mut sandbox = offering([HostFunction::new("echo", |_, drawing: Serde<Drawing>| Ok(drawing))]).build();
    sandbox.set_global("d", Serde(&drawing)).unwrap();
    assert!(
        sandbox
            .eval::<bool>("return d.author == nil and #d.gaps == 3 and d.shapes[2].Circle == 1.5")
            .unwrap()
    );
    assert_eq!(sandbox.eval::<Serde<Drawing>>("return echo(d)").unwrap().0, drawing);
    let error = sandbox.run("d.shapes[2].Circle = 'wide' echo(d)").unwrap_err();
    assert!(error.message().contains("(shapes: item 2: Circle: invalid type"), "{error}");
    let error = sandbox.eval::<Serde<(u8, u8)>>("return { 1, 2, 3 }").unwrap_err();
    assert!(error.message().contains("2 items expected, got 3"), "{error}");
    assert!(sandbox.run("d.shapes = nil echo(d)").unwrap_err().message().contains("missing field `shapes`"));
    assert!(sandbox.run("d.shapes = d echo(d)").unwrap_err().message().contains("a table inside itself"));

    let json = serde_json::json!({"a": [1, 2.5, null, [], {}], "b": null, "c": {"d": "e"}});
    sandbox.set_global("j", Serde(&json)).unwrap();
    assert_eq!(sandbox.global::<Serde<serde_json::Value>>("j").unwrap().0, json);
}

#[test]
fn each_sandbox_has_its_own_state() {
    let count = || {
        HostFunction::new("count", |context, ()| {
            *context.state::<u32>()? += 1;
            Ok(*context.state::<u32>()?)
        })
    };
    let template = offering([count()]).build().into_template().unwrap();
    let [mut one, mut other] = [0_u32, 10].map(|start| template.builder().state(start).build());
    assert_eq!(
        [one.eval::<u32>("count() return count()").unwrap(), other.eval("return count()").unwrap()],
        [2, 11]
    );
    assert_eq!((one.state::<u32>().copied(), other.take_state::<u32>()), (Some(2), Some(11)));
}

#[test]
fn a_function_charges_fuel_and_cannot_outlast_it() {
    let work = HostFunction::new("work", |context, fuel: u64| {
        assert!(context.deadline().is_some());
        Ok(context.charge(fuel).is_ok())
    });
    let mut sandbox = offering([work]).limits(Limits { fuel: Some(100_000), ..Limits::default() }).build();
    assert!(sandbox.eval::<bool>("return work(50000)").unwrap());
    assert!((50_000..60_000).contains(&sandbox.usage().fuel));
    for fuel in ["200000", "math.maxinteger"] {
        let error = sandbox.run(format!("pcall(work, {fuel}) return 1")).unwrap_err();
        assert_eq!(error.budget(), Some(Budget::Fuel));
    }
}

#[test]
fn callbacks_nest_and_pass_their_errors_on() {
    let mut sandbox = offering([apply()]).stress(0).build();
    let nested = "local function f(n) return n == 0 and 0 or 1 + apply(f, n - 1) end return f(...)";
    let nested = moonpen::Program::compile("=nested", nested).unwrap();
    assert_eq!(sandbox.call(&nested, &[20.into()]).unwrap(), [20.into()]);
    assert!(sandbox.call(&nested, &[1000.into()]).unwrap_err().message().contains("stack overflow"));
    let same =
        "local t = {} local _, e = pcall(apply, error, t) local _, f = pcall(apply, function() error(t) end)
        return e ~= t and f == t";
    assert!(sandbox.eval::<bool>(same).unwrap());
    assert!(sandbox.eval::<bool>("return apply(function(f) return f end, apply) == apply").unwrap());
    let error = sandbox.run("coroutine.wrap(apply)(coroutine.yield)").unwrap_err();
    assert!(error.message().contains("attempt to yield across"), "{error}");
}

#[test]
fn a_stop_in_a_callback_ends_the_run_whatever_the_function_does() {
    let swallow = HostFunction::new("swallow", |context, function: Function| {
        Ok([(); 2].map(|()| context.invoke::<()>(&function, ()).is_err()) == [true; 2])
    });
    let limits = Limits { fuel: Some(3_000_000), memory: 4 << 20, ..untimed() };
    let mut sandbox = offering([swallow]).limits(limits).build();
    for (body, budget) in [
        ("while true do end", Budget::Fuel),
        ("coroutine.wrap(swallow)(function() while true do end end)", Budget::Fuel),
        ("local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(999) .. i end", Budget::Memory),
        (
            "local t = {} for i = 1, 2e4 do t[i] = {} end while true do t[1] = ('x'):rep(5000) end",
            Budget::Fuel,
        ),
    ] {
        let error = sandbox.run(format!("pcall(swallow, function() {body} end) ran = true")).unwrap_err();
        assert_eq!(error.budget(), Some(budget), "{body}");
        assert!(sandbox.eval::<bool>("return ran == nil and not swallow(function() end)").unwrap());
    }
}

#[test]
fn a_function_can_work_on_a_table_in_place() {
    let bump = HostFunction::new("bump", |context, (table, key): (TableRef, String)| {
        let count: Option<i64> = context.get(&table, &key)?;
        Ok(context.set(&table, key, count.unwrap_or(0) + 1)?)
    });
    let script =
        "local t = setmetatable({}, { __index = { n = 5 } }) bump(t, 'n') bump(t, 'm') return t.n, t.m";
    assert_eq!(offering([bump]).build().eval::<(i64, i64)>(script).unwrap(), (6, 1));
}

#[test]
fn arguments_count_as_memory_and_not_as_output() {
    let take = || HostFunction::new("take", |_, _: Value| Ok(()));
    let mut sandbox = offering([take()]).limits(Limits { output: 100, memory: 4 << 20, ..untimed() }).build();
    sandbox.run("for i = 1, 100 do take(('x'):rep(1e6)) end").unwrap();
    let bomb = "local t = {} for i = 1, 60 do t = { t, t } end take(t)";
    assert_eq!(sandbox.run(bomb).unwrap_err().budget(), Some(Budget::Memory));
    let deep = "local t = {} for i = 1, 2000 do t = { t } end take(t)";
    assert_eq!(sandbox.run(deep).unwrap_err().code(), ErrorCode::InvalidArgument);
}

#[test]
fn a_host_function_cannot_be_dumped_or_looked_into() {
    let mut sandbox: Sandbox = offering([apply()]).build();
    assert!(sandbox.run("string.dump(apply)").unwrap_err().message().contains("unable to dump"));
    assert_eq!(sandbox.eval::<String>("return debug.getinfo(apply).what").unwrap(), "C");
}
