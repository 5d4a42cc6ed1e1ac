//! Sandboxes that scripts make.

use std::time::Duration;

use moonpen::{
    Budget, Builder, Call, ErrorCode, Function, HostFunction, Library, Limits, Matcher, Rule, Sandbox, Slice,
    Source, Step, Value,
};

use crate::views::holds;
use crate::{offering, untimed};

fn parent(builder: Builder) -> Sandbox {
    let mut sandbox = builder.grant("sandbox").unwrap().seed(1).build();
    sandbox.run("Sandbox = require 'sandbox'").unwrap();
    sandbox
}

fn with_limits(limits: Limits) -> Sandbox {
    parent(Sandbox::builder().limits(limits))
}

/// Runs a script whole, in small slices and with many collections. It must print nothing.
fn check(name: &str, script: &str) {
    let run = |builder: Builder, slice| {
        let mut sandbox = parent(builder.limits(untimed()));
        sandbox.start_call(Call::source(Source::new(name, script).unwrap()));
        while sandbox.resume(slice).unwrap_or_else(|error| panic!("{error:?}")) == Step::Paused {
            assert!(sandbox.grants().holds("sandbox") && sandbox.limits() == untimed());
        }
        assert_eq!(String::from_utf8_lossy(&sandbox.take_output()), "");
        sandbox.usage().fuel
    };
    assert_eq!(run(Sandbox::builder(), Slice::WHOLE), run(Sandbox::builder(), Slice::fuel(13)));
    run(Sandbox::builder().stress(3000), Slice::WHOLE);
}

#[test]
fn rules_hold_for_a_lua_host() {
    check("rules.lua", include_str!("children/rules.lua"));
}

#[test]
fn values_and_calls_cross() {
    check("crossing.lua", include_str!("children/crossing.lua"));
}

#[test]
fn a_child_has_budgets_of_its_own() {
    check("budgets.lua", include_str!("children/budgets.lua"));
    let mut sandbox = with_limits(untimed());
    for budget in ["time", "wall"] {
        holds(
            &mut sandbox,
            &format!(
                "select(2, Sandbox.new {{ limits = {{ {budget} = 0.01 }} }}:run 'while 1 do end').budget == '{budget}'"
            ),
        );
    }
}

#[test]
fn the_module_needs_its_grant() {
    assert_eq!(Sandbox::new().run("require 'sandbox'").unwrap_err().code(), ErrorCode::CapabilityDenied);
    let mut sandbox = with_limits(untimed());
    sandbox.run("box = Sandbox.new {} inner = box:load 'return pcall(require, [[sandbox]])'").unwrap();
    sandbox.grants().revoke("sandbox");
    holds(&mut sandbox, "not pcall(box.run, box, '') and not pcall(Sandbox.new) and not inner()");
}

#[test]
fn a_parent_cannot_catch_its_own_limits_in_a_child() {
    let limits = Limits { fuel: Some(50_000_000), memory: 4 << 20, output: 1000, ..untimed() };
    let mut sandbox = with_limits(limits);
    for (script, budget) in [
        ("Sandbox.new { limits = { fuel = 1e12 } }:run 'while true do end'", Budget::Fuel),
        ("while true do Sandbox.new { limits = { fuel = 1e5 } }:run 'while true do end' end", Budget::Fuel),
        ("Sandbox.new { limits = { memory = 1 << 30 } }:run 'return #([[x]]):rep(5e6)'", Budget::Memory),
        ("local own = ('x'):rep(3e6) Sandbox.new {}:run 'return #([[x]]):rep(3e6)'", Budget::Memory),
        (
            "local t = {} for i = 1, 9 do t[i] = Sandbox.new {} t[i]:run 'x = ([[x]]):rep(1e6)' end",
            Budget::Memory,
        ),
        ("local t = {} for i = 1, 1e9 do t[i] = Sandbox.new {}:load '' end", Budget::Memory),
        (
            "local box = Sandbox.new {} for i = 1, 100 do box:block { value = ('x'):rep(1e5) } end",
            Budget::Memory,
        ),
        ("Sandbox.new {}:run 'while true do print() end'", Budget::Output),
    ] {
        let error = sandbox.run(format!("pcall(function() {script} end) ran = true")).unwrap_err();
        assert_eq!(error.budget(), Some(budget), "{script}");
        holds(&mut sandbox, "ran == nil and Sandbox.new {}:run ''");
    }
    let again = sandbox
        .run("error(select(2, Sandbox.new { limits = { fuel = 1 } }:run 'while 1 do end'))")
        .unwrap_err();
    assert_eq!(again.code(), ErrorCode::RuntimeError);
}

#[test]
fn garbage_fails_neither_parent_nor_child() {
    let script = "for i = 1, 50 do local junk = ('x'):rep(2e6) junk = nil
        assert(Sandbox.new {}:run 'local big = ([[x]]):rep(3e6)') end
        local boxes = {} for i = 1, 50 do boxes[i] = Sandbox.new {} assert(boxes[i]:run 'for i = 1, 1e4 do local t = { i } end') end";
    with_limits(Limits { memory: 4 << 20, ..untimed() }).run(script).unwrap();

    // However much each child has left since its own last collection.
    for passes in (0..12_000).step_by(400) {
        let script = format!(
            "local boxes = {{}} for i = 1, 20 do
               boxes[i] = Sandbox.new {{}} assert(boxes[i]:run 'for i = 1, {passes} do local t = {{ i }} end')
             end"
        );
        let result = with_limits(Limits { memory: 1 << 20, ..untimed() }).run(&*script);
        assert!(result.is_ok(), "{passes}: {result:?}");
    }
}

#[test]
fn a_family_is_paused_cancelled_and_abandoned_as_one_run() {
    let mut sandbox = with_limits(untimed());
    sandbox.run("box = Sandbox.new {}").unwrap();
    let script =
        r#"box:run [[print "a" inner = require("sandbox").new {} inner:run "print 'b' while true do end"]]"#;
    for cancels in [true, false] {
        sandbox.start_call(Call::source(Source::new("=deep", script).unwrap()));
        for _ in 0..3 {
            assert_eq!(sandbox.resume(Slice::fuel(100_000)).unwrap(), Step::Paused);
            assert!(sandbox.collect_idly(Slice::WHOLE).unwrap());
            sandbox = std::thread::spawn(move || sandbox).join().unwrap();
        }
        assert_eq!(sandbox.take_output(), b"a\nb\n");
        if cancels {
            sandbox.canceller().cancel();
            assert_eq!(sandbox.finish().unwrap_err().code(), ErrorCode::Cancelled);
        }
        holds(&mut sandbox, "select(3, box:run 'return inner:run [[return 7]]') == 7");
    }
}

#[test]
fn host_functions_work_through_a_family() {
    let functions = [
        HostFunction::new("plain", |context, callback: Function| Ok(context.invoke::<Value>(&callback, ())?))
            .actions(0),
        HostFunction::deferred::<(), i64>("ask"),
    ];
    let mut sandbox =
        parent(offering(functions).limits(Limits { wall: Some(Duration::from_secs(600)), ..untimed() }));
    let script = "return Sandbox.new { globals = { plain = plain, ask = ask } }:run 'return plain(function() return 2 end) * ask()'";
    sandbox.start_call(Call::source(Source::new("=ask", script).unwrap()));
    assert_eq!(sandbox.resume(Slice::WHOLE).unwrap(), Step::Waiting);
    sandbox.answer(Ok(21)).unwrap();
    assert_eq!(sandbox.finish().unwrap(), [true.into(), 42.into()]);
    holds(
        &mut sandbox,
        "not Sandbox.new { limits = { fuel = 1e4 } }:run('(...)(function() while 1 do end end)', plain)",
    );
}

#[test]
fn a_child_has_no_more_of_the_library_than_its_parent() {
    let library = Library::minimal().with("require").unwrap();
    let mut sandbox =
        parent(Sandbox::builder().library(library).rule(Rule::block(Matcher::builtin("print").unwrap())));
    holds(
        &mut sandbox,
        "select(2, Sandbox.new {}:run 'return pcall and not (load or os or print or setmetatable)')",
    );
}

#[test]
fn a_child_is_of_no_use_to_another_sandbox() {
    let mut sandbox = with_limits(untimed());
    let values = sandbox.run("box = Sandbox.new {} return box, box:load 'return 1'").unwrap();
    let mut other = with_limits(untimed());
    let program = moonpen::Program::compile(
        "=other",
        "local box, f = ... return not pcall(box.run, box, '') and not pcall(f)",
    );
    assert_eq!(other.call(&program.unwrap(), &values).unwrap(), [true.into()]);
    holds(
        &mut sandbox.into_template().unwrap().fork(),
        "not pcall(box.run, box, '') and Sandbox.new {}:run ''",
    );
}

#[test]
fn children_are_freed_with_their_parent() {
    let token = std::sync::Arc::new(());
    let mut sandbox = with_limits(untimed());
    sandbox.set_global("thing", moonpen::Class::new("Thing").instance(token.clone())).unwrap();
    let script = "local a, b = Sandbox.new {}, Sandbox.new {} a:set('b', b:load '') b:set('a', a:load '') a:set('thing', thing)
        a:run('local f = ... require([[sandbox]]).new { globals = { thing = thing } }:run [[while thing do end]]', function() return a end)";
    sandbox.start_call(Call::source(Source::new("=circle", script).unwrap()));
    assert_eq!(sandbox.resume(Slice::fuel(1_000_000)).unwrap(), Step::Paused);
    drop(sandbox);
    assert_eq!(std::sync::Arc::strong_count(&token), 1);
}

#[test]
fn a_parent_narrows_a_hosts_tree_of_objects_by_class_and_lineage() {
    type Class = moonpen::Class<()>;
    let instance = Class::new("Instance").getter("kind", |_, _| Ok("instance"));
    let derive = |name, base: &Class| Class::new(name).extends(base, |own| own);
    let (model, part) = (derive("Model", &instance), derive("Part", &instance));
    let classes = [instance, model.clone(), derive("World", &model), part.clone(), derive("Wedge", &part)];
    let objects = classes.map(|class| class.instance(()));
    objects.windows(2).for_each(|pair| pair[1].set_parent(Some(&pair[0])).unwrap());
    let mut sandbox = with_limits(untimed());
    sandbox.set_global("objects", objects.to_vec()).unwrap();
    let script = "local box = Sandbox.new { globals = { objects = objects } }
        local seen = box:load [[local r = '' for i = 1, 5 do r = r .. (objects[i] and objects[i].kind and i or '') end return r]]
        box:block { value = require } box:block { class = 'Instance' }
        local none = seen()
        box:allow { exact_class = 'Model' } box:allow { class = 'Part' }
        local some = seen()
        box:block { descendants_of = objects[4] } box:allow { ancestors_of = objects[2] }
        return none, some, seen(), select(2, box:run 'return require')";
    assert_eq!(sandbox.run(script).unwrap(), ["".into(), "245".into(), "124".into(), Value::Nil]);
}

#[test]
fn the_hosts_record_covers_views_rules_and_children() {
    use moonpen::{Activity, RecordKind as Kind};
    let table = moonpen::Table::new().with("hidden", 1);
    let builder = Sandbox::builder().activity(Activity::new()).rule(Rule::block(Matcher::value(1)));
    let mut sandbox = parent(builder.global("t", table).unwrap());
    sandbox.run("box = Sandbox.new { globals = { t = t } } box:deny { value = print } call = box:load 'local _ = t.hidden\\nprint()'").unwrap();
    sandbox.take_activity();
    sandbox.run("\n\npcall(call)").unwrap();
    let records: Vec<_> =
        sandbox.take_activity().into_iter().filter_map(|record| Some((record.event, record.line?))).collect();
    assert_eq!(
        records,
        [
            (Kind::Call, 3),
            (Kind::Get, 3),
            (Kind::Rule, 3),
            (Kind::Get, 1),
            (Kind::Get, 2),
            (Kind::Rule, 2),
            (Kind::Denial, 2),
            (Kind::Result, 3)
        ]
    );
}

#[test]
fn a_chain_of_iterators_is_dropped_without_recursion() {
    let script = "local last = print
        local box = Sandbox.new { globals = { v = setmetatable({}, { __pairs = function() return last end }) } }
        local wrap = box:load 'return (pairs(v))'
        for i = 1, 20000 do last = wrap() end";
    with_limits(untimed()).run(script).unwrap();
}
