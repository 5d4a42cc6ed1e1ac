//! Rules, as a Rust host gives them.

use moonpen::{
    Call, Class, ErrorCode, Function, HostFunction, HostResult, Library, Matcher, Object, Operator, Rule,
    RuleId, Sandbox, SharedTable, Slice, Source, Step, Table, Type, Value,
};
use serde_json::json;

use crate::offering;
use crate::views::{holds, shared};

/// Each gives the script what it is called with, or nil, by another route.
const ROUTES: &[&str] = &[
    "return ...",
    "return defined",
    "return view.field",
    "return rawget(view, 'field')",
    "return view.list[1]",
    "return (table.unpack(view.list))",
    "for _, v in pairs(view.list) do return v end",
    "for _, v in ipairs(view.list) do return v end",
    "return (select(2, next(view.list)))",
    "for k in pairs(view.keyed) do return k end",
    "return (next(view.keyed))",
    "return give()",
    "return later()",
    "return nested().a[1]",
    "return (next(nested().keyed))",
    "local got; pass(function(v) got = v end) return got",
    "return object.property",
    "return object:method()",
    "return -object",
    "for _, v in pairs(object) do return v end",
    "local _, e = pcall(raise) if type(e) == 'userdata' then error(e) end return e",
];

fn routed(value: &Value) -> Sandbox {
    let own = || {
        let value = value.clone();
        move || Ok::<_, Box<dyn std::error::Error + Send + Sync>>(value.clone())
    };
    let [give, later, nested, pass, property, method, negate, pairs] = [(); 8].map(|()| own());
    let class = Class::<()>::new("Carrier")
        .getter("property", move |_, _| property())
        .method("method", move |_, _, ()| method())
        .operator(Operator::Negate, move |_, ()| negate())
        .iterate(move |_, _| Ok(vec![(1, pairs()?)]));
    let holder = |value: &Value| {
        Table::new()
            .with("a", Table::array([value.clone()]))
            .with("keyed", Table::new().with(value.clone(), true))
    };
    let view = Table::new().with("field", value.clone()).with("list", Table::array([value.clone()]));
    let view = view.with("keyed", Table::new().with(value.clone(), true));
    // The error is one that another sandbox raised with the value.
    let raised = value.clone();
    let raise = move |_: &mut moonpen::Context, ()| -> HostResult<()> {
        Ok(Sandbox::new().invoke(&Function::builtin("error").unwrap(), (raised.clone(), 0))?)
    };
    offering([
        HostFunction::new("give", move |_, ()| give()),
        HostFunction::new_async("later", move |_, ()| std::future::ready(later())),
        HostFunction::new("nested", move |_, ()| Ok(holder(&nested()?))),
        HostFunction::new("pass", move |context, callback: Function| {
            Ok(context.invoke::<()>(&callback, pass()?)?)
        }),
        HostFunction::new("raise", raise),
    ])
    .global("defined", value)
    .and_then(|builder| builder.global("view", view)?.global("object", class.instance(())))
    .unwrap()
    .build()
}

#[test]
fn every_action_holds_on_every_route() {
    let function = HostFunction::new("secret", |_, ()| Ok(()));
    for value in [SharedTable::new().into(), function.into(), Value::from("a secret"), 4242.into()] {
        let matcher = || Matcher::value(value.clone());
        for (rule, expected) in [
            (Rule::allow(matcher()), Ok(value.clone())),
            (Rule::block(matcher()), Ok(Value::Nil)),
            (Rule::redirect(matcher(), "other"), Ok("other".into())),
            (Rule::redirect_with(matcher(), |value| value.type_name().into()), Ok(value.type_name().into())),
            (Rule::deny(matcher(), "no"), Err(ErrorCode::AccessDenied)),
            (Rule::forbid(matcher(), "no"), Err(ErrorCode::Terminated)),
        ] {
            let mut sandbox = routed(&value);
            sandbox.add_rule(rule.clone());
            for route in ROUTES {
                let result = sandbox.perform(
                    Call::source(Source::new("=route", *route).unwrap())
                        .arguments(route.contains("...").then(|| value.clone())),
                );
                assert!(
                    result.as_ref().err().is_none_or(|error| error.message() == "no"),
                    "{route}: {result:?}"
                );
                assert_eq!(result.map_err(|error| error.code()), expected, "{rule:?} of {value}: {route}");
                sandbox.revive();
            }
        }
    }
}

#[test]
fn the_last_rule_wins_and_forbid_beats_all() {
    let table = shared(json!({"a": 1, "b": 2, "c": "x"}));
    let mut sandbox = Sandbox::builder().global("t", table).unwrap().build();
    let numbers = sandbox.add_rule(Rule::block(Matcher::of_type(Type::Number)));
    let one = sandbox.add_rule(Rule::allow(Matcher::value(1.0)));
    holds(&mut sandbox, r#"t.a == 1 and t.b == nil and json.encode(t) == '{"a":1,"c":"x"}'"#);
    let deciding = |sandbox: &mut Sandbox, value: Value| sandbox.deciding_rule(&value).unwrap();
    assert_eq!(deciding(&mut sandbox, 1.into()), Some((one, "allow")));
    assert_eq!(deciding(&mut sandbox, 2.into()), Some((numbers, "block")));
    assert_eq!(deciding(&mut sandbox, "x".into()), None);
    assert!(sandbox.remove_rule(one) && !sandbox.remove_rule(one) && !sandbox.remove_rule(RuleId(99)));
    holds(&mut sandbox, "t.a == nil");

    sandbox.add_rule(Rule::forbid(Matcher::value(2), "two"));
    sandbox.add_rule(Rule::allow(Matcher::of_type(Type::Number)));
    sandbox.add_rule(Rule::redirect(Matcher::value("x"), 2));
    for key in ["b", "c"] {
        let error = sandbox.run(format!("local _ <close> = setmetatable({{}}, {{ __close = print }}) pcall(function() return t.{key} end)")).unwrap_err();
        assert_eq!((error.code(), error.message()), (ErrorCode::Terminated, "two"));
        assert!(sandbox.is_terminated() && sandbox.take_output().is_empty());
        sandbox.revive();
    }
}

#[test]
fn matchers_know_classes_trees_and_lineage() {
    let base = Class::<()>::new("Part");
    let derived = Class::<()>::new("Wedge").extends(&base, |own| own);
    let [top, middle, low]: [Object; 3] = [base.instance(()), derived.instance(()), base.instance(())];
    middle.set_parent(Some(&top)).and(low.set_parent(Some(&middle))).unwrap();
    let branch = SharedTable::from(Table::array([Value::from(Table::array([low.clone()])), 1.into()]));
    let values = [top.into(), middle.clone().into(), low.into(), branch.get(1), 1.into()];
    for (matcher, expected) in [
        (Matcher::class("Part"), "xxx.."),
        (Matcher::exact_class("Part"), "x.x.."),
        (Matcher::class("Wedge"), ".x..."),
        (Matcher::descendants_of(&middle), "..x.."),
        (Matcher::ancestors_of(&middle), "x...."),
        (Matcher::tree(&branch), "..xx."),
        (Matcher::of_type(Type::Userdata).and(!Matcher::class("Wedge")), "x.x.."),
        (Matcher::of_type(Type::Table).or(Matcher::predicate(|value| *value == 1.into())), "...xx"),
    ] {
        let mut sandbox = Sandbox::builder().rule(Rule::block(matcher)).build();
        let script = "local r = '' for i = 1, 5 do r = r .. (select(i, ...) and '.' or 'x') end return r";
        let call = Call::source(Source::new("=marks", script).unwrap()).arguments(values.clone());
        assert_eq!(sandbox.perform::<String>(call).unwrap(), expected);
    }
}

#[test]
fn rules_reach_the_library_and_the_registry() {
    let mut sandbox = offering([HostFunction::new("game.admin.ban", |_, ()| Ok(1))]).build();
    let builtin = |name| Matcher::builtin(name).unwrap();
    let ban = sandbox.registry().function("game.admin.ban").unwrap();
    sandbox.run("kept, mine = os.time, true function warn() return 'own' end").unwrap();
    let rules = [
        Rule::block(builtin("string")),
        Rule::deny(builtin("os.time"), "no clocks"),
        Rule::redirect(builtin("print"), HostFunction::new("quiet", |_, ()| Ok("hush"))),
        Rule::block(builtin("warn")),
        Rule::block(Matcher::value(ban)),
    ]
    .map(|rule| sandbox.add_rule(rule));
    for condition in [
        "string == nil and ('').rep == nil and require('string').rep == nil and package.loaded._G.string == nil",
        "select(2, pcall(function() return os.time end)).message == 'no clocks' and rawget(os, 'time') == nil",
        "not pcall(setmetatable, os, nil) and os.clock() and absent == nil and kept() and mine",
        "print() == 'hush' and warn() == 'own' and game.admin.ban == nil",
    ] {
        holds(&mut sandbox, condition);
    }
    assert_eq!(rules.map(|rule| sandbox.remove_rule(rule)), [true; 5]);
    holds(
        &mut sandbox,
        "rawget(_G, 'string').rep and rawget(os, 'time') == kept and game.admin.ban() and warn() == 'own'",
    );
    sandbox.add_rule(Rule::block(Matcher::module("game")));
    holds(&mut sandbox, "game == nil");
    assert!(Matcher::builtin("prnit").is_err());
}

#[test]
fn a_rule_applies_from_the_next_crossing_even_in_the_middle_of_a_run() {
    let hide = HostFunction::new("hide", |context, ()| {
        Ok(context.add_rule(Rule::block(Matcher::builtin("print")?)).0)
    });
    let mut sandbox = offering([hide]).build();
    holds(&mut sandbox, "print and hide() and print == nil");
    sandbox.start_call(Call::source(Source::new("=wait", "while tostring do end return 1").unwrap()));
    assert_eq!(sandbox.resume(Slice::fuel(10_000)).unwrap(), Step::Paused);
    sandbox.add_rule(Rule::block(Matcher::of_type(Type::Function)));
    assert_eq!(sandbox.finish().unwrap(), [1.into()]);
}

#[test]
fn a_predicate_that_panics_lets_nothing_in() {
    let rule = Rule::block(Matcher::of_type(Type::Number).and(Matcher::predicate(|_| panic!("secret"))));
    let mut sandbox = Sandbox::builder().rule(rule).global("n", 1).unwrap().build();
    let error = sandbox.run("return n").unwrap_err();
    assert!(error.code() == ErrorCode::HostError && !error.message().contains("secret"));
}

#[test]
fn forks_inherit_rules_and_can_add_their_own() {
    let template = Sandbox::builder()
        .rule(Rule::block(Matcher::builtin("load").unwrap()))
        .build()
        .into_template()
        .unwrap();
    holds(
        &mut template.builder().rule(Rule::block(Matcher::builtin("os").unwrap())).build(),
        "load == nil and os == nil",
    );
    holds(&mut template.fork(), "load == nil and os ~= nil");
}

#[test]
fn rules_reach_every_value_of_the_library() {
    let library = Library::standard().with("unpack").unwrap();
    for name in library.names() {
        let mut sandbox = Sandbox::builder().library(library.clone()).build();
        sandbox
            .run(&*format!("local original = {name} function is_back() return {name} == original end"))
            .unwrap();
        let id = sandbox.add_rule(Rule::block(Matcher::builtin(name).unwrap()));
        assert!(sandbox.eval::<bool>(&*format!("return {name} == nil")).unwrap(), "{name}");
        sandbox.remove_rule(id);
        assert!(sandbox.eval::<bool>("return is_back()").unwrap(), "{name}");

        sandbox.add_rule(Rule::allow(Matcher::predicate(|_| true)));
        assert!(sandbox.eval::<bool>("return is_back()").unwrap(), "{name} under a predicate");
    }
}

#[test]
fn a_value_of_the_library_is_matched_as_any_other_is() {
    let under =
        |rule| Sandbox::builder().library(Library::standard().with("unpack").unwrap()).rule(rule).build();
    for (matcher, check) in [
        (Matcher::of_type(Type::Number), "not (math.pi or math.maxinteger) and math.floor"),
        (Matcher::of_type(Type::String), "not (_VERSION or utf8.charpattern or package.path)"),
        (Matcher::of_type(Type::Userdata), "not (io.stdout or json.null) and io.write"),
        (Matcher::value(i64::MAX), "not math.maxinteger and math.mininteger"),
        (Matcher::builtin("io.stdout").unwrap(), "not io.stdout and io.stderr"),
        (Matcher::builtin("table.unpack").unwrap(), "not (unpack or table.unpack)"),
        (Matcher::builtin("math").unwrap(), "not require('math').pi"),
    ] {
        assert!(
            under(Rule::block(matcher)).eval::<bool>(&*format!("return not not ({check})")).unwrap(),
            "{check}"
        );
    }
    let mut sandbox = under(Rule::redirect(Matcher::builtin("math.pi").unwrap(), 3));
    assert_eq!(sandbox.eval::<i64>("return math.pi").unwrap(), 3);
    let mut sandbox = under(Rule::deny(Matcher::builtin("io.stderr").unwrap(), "no"));
    assert_eq!(sandbox.run("return io.stderr").unwrap_err().code(), ErrorCode::AccessDenied);

    let mut sandbox = under(Rule::allow(Matcher::predicate(|_| true)));
    let searching =
        "table.insert(package.searchers, function() return function() return 7 end end) return require 'x'";
    assert_eq!(sandbox.eval::<i64>(searching).unwrap(), 7);
}
