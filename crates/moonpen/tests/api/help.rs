//! The advice that goes with an error.

use moonpen::{Library, Sandbox};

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
        "if x then y = = 1 end",
        "local f = math.sin f = nil f()",
    ] {
        assert_eq!(failure(script).help(), None, "{script}");
    }
}
