//! Templates and their forks.

use moonpen::{Budget, Limits, Sandbox, Template};

fn template() -> Template {
    let mut sandbox =
        Sandbox::builder().module("counter.lua", "return { n = 0 }").grant("sandbox").unwrap().build();
    let script = "counter = require 'counter' print('loaded')
        numbers = coroutine.wrap(function() for _ in pairs(setmetatable({}, { __pairs = function()
            pcall(coroutine.yield, 1) coroutine.yield(2) end })) do end end)
        numbers()";
    sandbox.run(script).unwrap();
    sandbox.into_template().unwrap()
}

#[test]
fn forks_start_alike_and_share_nothing() {
    let template = template();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut fork = template.fork();
                let script = "counter.n = counter.n + 1 string.rep = string.rep and nil collectgarbage()
                    return require('counter').n, numbers(), capabilities.has('sandbox')";
                assert_eq!(fork.eval::<(i64, i64, bool)>(script).unwrap(), (1, 2, true));
                assert!(fork.take_output().is_empty() && fork.grants().revoke("sandbox"));
            });
        }
    });
    assert!(template.fork().eval::<bool>("return string.rep ~= nil").unwrap());
}

#[test]
fn each_fork_has_its_own_seed() {
    let template = template();
    let draw = |mut fork: Sandbox| (fork.eval::<i64>("return math.random(0)").unwrap(), fork.usage().fuel);
    assert_ne!(draw(template.fork()).0, draw(template.fork()).0);
    assert_eq!(draw(template.builder().seed(7).build()), draw(template.builder().seed(7).build()));
    assert_eq!(draw(template.builder().seed(7).build()).0, draw(Sandbox::builder().seed(7).build()).0);
}

#[test]
fn a_fork_can_have_other_limits() {
    let template = Sandbox::builder().limits(Limits { memory: 1 << 20, ..Limits::default() }).build();
    let template = template.into_template().unwrap();
    let script =
        "local big, t = ('x'):rep(200e6), {} for i = 1, 1000 do t['key' .. i] = i end return t.key1000";
    assert_eq!(template.fork().run(script).unwrap_err().budget(), Some(Budget::Memory));
    let mut roomy = template.builder().limits(Limits { memory: 256 << 20, ..Limits::default() }).build();
    assert_eq!(roomy.eval::<i64>(script).unwrap(), 1000);
}

#[test]
fn a_revived_fork_is_as_its_template() {
    let mut fork = template().fork();
    fork.run("counter.n = 5").unwrap();
    fork.terminate("");
    fork.revive();
    assert_eq!(fork.eval::<i64>("return counter.n").unwrap(), 0);
}
