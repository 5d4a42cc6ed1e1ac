//! Calling in: globals, and the host's hold on a script's functions and tables.

use moonpen::{
    Budget, Call, ErrorCode, Function, Limits, Sandbox, Slice, Source, Step, Table, TableRef, Value,
};

use crate::{limited, untimed};

#[test]
fn a_held_value_outlives_collections_and_keeps_its_identity() {
    let mut sandbox = Sandbox::builder().stress(0).build();
    let (table, add): (TableRef, Function) =
        sandbox.eval("local t = { 1 } return t, function(n) t[#t + 1] = n return t end").unwrap();
    assert_eq!(sandbox.invoke::<TableRef>(&add, 2).unwrap(), table);
    sandbox.set(&table, 3, "three").unwrap();
    assert_eq!(sandbox.get::<i64>(&table, 2).unwrap(), 2);
    assert_eq!(sandbox.perform::<i64>(Call::length(&table)).unwrap(), 3);
    assert_eq!(sandbox.perform::<Table>(Call::copy(&table)).unwrap().to_string(), r#"{1, 2, "three"}"#);
    let coroutine: Value = sandbox.eval("return coroutine.create(function() return 7 end)").unwrap();
    let resume = Function::builtin("coroutine.resume").unwrap();
    assert_eq!(sandbox.invoke::<(bool, i64)>(&resume, coroutine).unwrap(), (true, 7));
}

#[test]
fn a_value_is_freed_once_the_host_lets_go() {
    let mut sandbox = limited(Limits { memory: 4 << 20, ..untimed() });
    let script = "local big = ('x'):rep(1e6) return function() return big end";
    for _ in 0..100 {
        sandbox.eval::<Function>(script).unwrap();
    }
    let held: Result<Vec<Function>, _> = (0..100).map(|_| sandbox.eval(script)).collect();
    assert_eq!(held.unwrap_err().budget(), Some(Budget::Memory));
}

#[test]
fn every_way_in_runs_under_the_budgets() {
    let mut sandbox = limited(Limits { fuel: Some(100_000), ..untimed() });
    let script = "local function spin() while true do end end
        local traps = { __index = spin, __newindex = spin, __len = spin }
        setmetatable(_G, traps) return setmetatable({}, traps), spin";
    let (table, spin): (TableRef, Function) = sandbox.eval(script).unwrap();
    let errors = [
        sandbox.invoke::<()>(&spin, ()),
        sandbox.get::<Value>(&table, 1).map(drop),
        sandbox.set(&table, 1, 1),
        sandbox.perform(Call::length(&table)),
        sandbox.global::<Value>("absent").map(drop),
    ];
    assert!(
        errors.iter().all(|result| result.as_ref().is_err_and(|error| error.budget() == Some(Budget::Fuel)))
    );
    sandbox.set_global("raw", 1).unwrap();
}

#[test]
fn a_handle_of_another_or_an_ended_sandbox_is_refused() {
    let [mut one, mut other] = [(); 2].map(|()| Sandbox::new());
    let [own, _same_place] =
        [&mut one, &mut other].map(|sandbox| sandbox.eval::<Function>("return function() end").unwrap());
    assert_eq!(other.invoke::<()>(&own, ()).unwrap_err().code(), ErrorCode::InvalidArgument);
    assert_eq!(
        other.set_global("f", Table::new().with(1, own.clone())).unwrap_err().code(),
        ErrorCode::InvalidArgument
    );
    one.terminate("over");
    assert_eq!(one.invoke::<()>(&own, ()).unwrap_err().code(), ErrorCode::Terminated);
    one.revive();
    let _same_place = one.eval::<Function>("return function() end").unwrap();
    assert_eq!(one.invoke::<()>(&own, ()).unwrap_err().code(), ErrorCode::InvalidArgument);
}

#[test]
fn code_can_be_loaded_now_and_run_later() {
    let mut sandbox = Sandbox::new();
    let function =
        sandbox.load(Call::source(Source::new("later.lua", "ran = ... return 1").unwrap())).unwrap();
    assert_eq!(sandbox.global::<Option<bool>>("ran").unwrap(), None);
    sandbox.invoke::<()>(&function, true).unwrap();
    assert!(sandbox.global::<bool>("ran").unwrap());
}

#[test]
fn looking_at_a_global_does_not_abandon_a_paused_call() {
    let mut sandbox = Sandbox::new();
    sandbox.start_call(Call::source(Source::new("=sum", "for i = 1, 1e5 do end return 1").unwrap()));
    assert_eq!(sandbox.resume(Slice::fuel(5000)).unwrap(), Step::Paused);
    assert_eq!(sandbox.global::<Value>("x").unwrap_err().code(), ErrorCode::InvalidArgument);
    assert_eq!(sandbox.finish().unwrap(), [1.into()]);
}

#[test]
fn a_result_of_the_wrong_type_is_named() {
    let error = Sandbox::new().eval::<(i64, bool)>("return 1, 2").unwrap_err();
    assert_eq!(error.message(), "bad result #2 (boolean expected, got number)");
}
