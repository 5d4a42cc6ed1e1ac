//! The advice that goes with an error.

use moonpen::{Bundle, Capability, HostFunction, Library, Registry, Sandbox, Source};

use crate::failure;

#[track_caller]
fn assert_helps(sandbox: fn() -> Sandbox, cases: &[(&str, &str)]) {
    for (script, advice) in cases {
        let error = sandbox().run(script).unwrap_err();
        assert!(error.help().is_some_and(|help| help.contains(advice)), "{script}: {error:?}");
    }
}

#[test]
fn misspelt_names() {
    assert_helps(
        Sandbox::new,
        &[
            ("pirnt(1)", "`print`"),
            ("local total = 1 return 1 + Total", "`total`"),
            ("return floor(1.5)", "`math.floor`"),
            ("return string.fromat('')", "`string.format`"),
            ("local t = { health = 1 } return t.helth + 1", "`health`"),
            ("return ('x'):uper()", "`upper`"),
            ("local t = {} t:insert(1)", "`table.insert(t, ...)`"),
            ("coroutine.wrap(function() return tostrng(1) end)()", "`tostring`"),
            ("insert({}, 1)", "`table.insert`"),
            ("local add = table.insrt add({}, 1)", "`table.insert`"),
            ("return input.n", "`--input FILE`"),
            ("dofile 'other.lua'", "`--modules`"),
            ("require 'jsno'", "`json`"),
            ("require 'elsewhere'", "`--modules`"),
        ],
    );
    assert_helps(
        || Sandbox::builder().module("rules/tax.lua", "").build(),
        &[("require 'rules.txa'", "`rules.tax`"), ("require 'rules/tax.lua'", "without `.lua`")],
    );
}

#[test]
fn globals_of_earlier_calls_are_candidates() {
    let mut sandbox = Sandbox::new();
    sandbox.run("function greet() end").unwrap();
    assert_eq!(sandbox.run("gret()").unwrap_err().help(), Some("did you mean `greet`?"));
}

#[test]
fn habits_of_other_dialects() {
    assert_helps(
        Sandbox::new,
        &[
            ("unpack {}", "`table.unpack`"),
            ("local unpack = unpack; (function() unpack {} end)()", "`table.unpack`"),
            ("local size = table.getn size {}", "`#t`"),
            ("local t = {} t:push(1)", "`table.insert`"),
            ("for _ = 1, 2 do goto continue end", "put the label"),
            ("local t = {'a': 1}", "`{name = value}`"),
            ("local t = [1, 2]", "`{1, 2, 3}`"),
            ("if x = 1 then end", "`==`"),
            ("return 2 ** 3", "`^`"),
            ("loadstring ''", "`load`"),
            ("setfenv(1, {})", "_ENV"),
            ("table.getn {}", "`#t`"),
            ("bit32.band(1, 2)", "`&`"),
            ("require 'bit'", "`&`"),
            ("return ('a,b'):split ','", "gmatch"),
            ("for k, v in {} do end", "pairs(t)"),
            ("for _ = 1, 2 do\n  continue\nend", "goto continue"),
            ("x.y += 1", "x = x + y"),
            ("x ..= 'a'", "x = x .. y"),
            ("if x != 1 then end", "`~=`"),
            ("if x && y then end", "`and`"),
            ("local x: number = 1", "type annotations"),
            ("type Point = {}", "type annotations"),
            ("local x = if y then 1 else 2", "not an expression"),
            ("print(`a`)", "interpolated"),
            ("// note", "`--`"),
            ("```lua\nreturn 1\n```", "Markdown"),
            ("1 + 1", "`return`"),
            ("local t = { 1 }\r\nt[1]\r\n", "`return`"),
            ("return await fetch('a')", "no `await`"),
            ("math:floor(1.5)", "`math.floor(...)`"),
            ("string:rep('a', 2)", "`string.rep(...)`"),
            ("local\u{a0}x", "U+00A0"),
        ],
    );
}

#[test]
fn habits_in_a_module() {
    assert_helps(|| Sandbox::builder().module("m.lua", "x += 1").build(), &[("require 'm'", "x = x + y")]);
}

#[test]
fn what_another_preset_has() {
    assert_helps(
        || Sandbox::builder().library(Library::minimal()).build(),
        &[
            ("setmetatable({}, {})", "`standard`"),
            ("os.time()", "`standard`"),
            ("string.dump(print)", "`standard`"),
        ],
    );
    assert_helps(|| Sandbox::builder().library(Library::empty()).build(), &[("print()", "`minimal`")]);
}

#[test]
fn no_advice_is_better_than_a_wild_guess() {
    for script in [
        "frobnicate()",
        "local a = 1 return a + b",
        "error('x')",
        "x = = 1",
        "x = = 1\nx",
        "math.floor {}",
        "local s = 'a' s:rep {}",
        "if x then y = = 1 end",
        "local f = math.sin f = nil f()",
    ] {
        assert_eq!(failure(script).help(), None, "{script}");
    }
}

fn shop() -> Registry {
    let price = HostFunction::new("shop.price", |_, _: String| Ok(1)).parameters(["article"]);
    let sell = HostFunction::new("shop.sell", |_, _: String| Ok(())).capability("sell").scoped_by(0);
    let registry = Registry::builder().capability(Capability::new("sell", "Sell an article").scoped());
    registry.function(price).function(sell).build().unwrap()
}

#[test]
fn arguments_that_are_passed_as_in_another_language() {
    let sandbox = || Sandbox::builder().registry(&shop()).build();
    assert_helps(
        sandbox,
        &[
            ("shop:price('tea')", "`shop.price(...)`"),
            ("capabilities:has('env')", "`capabilities.has(...)`"),
            ("shop.price { article = 'tea' }", "in order"),
            ("shop.price({article='tea'})", "in order"),
        ],
    );
    for script in ["local article = {} shop.price(article)", "shop.price { 'tea' }"] {
        assert_eq!(sandbox().run(script).unwrap_err().help(), None, "{script}");
    }
}

#[test]
fn a_denial_names_whoever_can_lift_it() {
    for (asked, grant, call, advice) in [
        ("", "sell", "shop.sell 'tea'", "does not ask for it: add \"sell\" to `capabilities` in a.lua"),
        ("", "stdin", "io.read()", "does not ask for it: add \"stdin\""),
        ("'sell=tea'", "sell", "shop.sell 'jam'", "asks only for `sell=tea`: add \"sell=jam\""),
        ("'sell'", "sell=jam", "shop.sell 'tea'", "only the host can grant it (`grant` in Rust"),
        ("'storage'", "sell", "storage.keys()", "only the host can grant it (`--allow storage=FILE`"),
    ] {
        let text = format!("--[[ moonpen\ncapabilities = [{asked}]\n]]\n{call}");
        let bundle = Bundle::script(Source::new("a.lua", text).unwrap()).unwrap();
        let builder = Sandbox::builder().registry(&shop()).grant(grant).unwrap();
        let mut sandbox = builder.build_for(&bundle).unwrap();
        sandbox.start_call(bundle.call());
        let error = sandbox.finish().unwrap_err();
        assert!(error.help().is_some_and(|help| help.contains(advice)), "{error:?}");
    }
}
