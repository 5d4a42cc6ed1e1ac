//! A run depends on nothing but what its own sandbox was given.

use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use moonpen::{Program, Sandbox, Slice, Step, Value};

use crate::untimed;

/// Prints all that could differ between runs: identities, orders, chance, clocks, and when collections fall.
const REVEALING: &str = "
    local t, weak = {}, setmetatable({}, { __mode = 'v' })
    for i = 1, 1500 do
      local key = ({ {}, 'k' .. math.random(1e6), math.random(), function() end, ('long'):rep(20) .. i })[i % 5 + 1]
      t[key], weak[i] = i, { ('x'):rep(math.random(1000)) }
      if i % 100 == 0 then setmetatable({}, { __gc = function() print('finalized', i, os.clock()) end }) end
    end
    for key, value in pairs(t) do print(key, value, ('%p'):format(key), weak[value] ~= nil) end
    print(os.time(), os.date(), os.clock(), collectgarbage 'count', coroutine.running(), print, io.stdout)";

fn reveal(program: &Program, seed: u64, slice: Slice) -> (Vec<u8>, u64) {
    let now = UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    let mut sandbox = Sandbox::builder().limits(untimed()).seed(seed).now(now).build();
    sandbox.start(program, &[]);
    while sandbox.resume(slice).unwrap() == Step::Paused {}
    (sandbox.take_output(), sandbox.usage().fuel)
}

#[test]
fn a_hundred_runs_give_the_same_bytes_and_fuel() {
    let program = Program::compile("revealing.lua", REVEALING).unwrap();
    let first = reveal(&program, 7, Slice::WHOLE);
    assert!(first.0.starts_with(b"finalized"));
    for run in 1..100 {
        let slice =
            [Slice::WHOLE, Slice::fuel(run), Slice::time(Duration::from_micros(run))][run as usize % 3];
        assert!(reveal(&program, 7, slice) == first, "run {run}");
    }
    assert!(reveal(&program, 8, Slice::WHOLE).0 != first.0);
}

/// Reports what it finds, and then changes all that it can reach.
const VANDAL: &str = "
    local function record() return { x = 1, list = { 1, 2 } } end
    local found = table.concat({
      tostring(mark), tostring(string.mark), ('a'):upper(), record().x, #record().list, math.random(1 << 40),
      tostring(json.null), io.type(io.output()), tostring(package.loaded.mark), require('counter').next(),
      tostring(collectgarbage 'isrunning'), tostring(getmetatable(json.array()).mark),
    }, ' ')
    local made = record()
    made.x, made.list[3], mark, string.mark, package.loaded.mark = 2, 3, 1, 1, 1
    getmetatable('').__index = { upper = string.lower }
    getmetatable(json.null).__tostring = function() return 'changed' end
    getmetatable(json.array()).mark = 1
    math.randomseed(1) collectgarbage 'stop'
    return found";

#[test]
fn sandboxes_that_share_a_program_share_nothing() {
    const COUNTER: &str = "local n = 0 return { next = function() n = n + 1 return n end }";
    let program = Program::compile("vandal.lua", VANDAL).unwrap();
    let twice = || -> [(Vec<Value>, u64); 2] {
        let mut sandbox = Sandbox::builder().limits(untimed()).seed(7).module("counter.lua", COUNTER).build();
        [(); 2].map(|()| (sandbox.call(&program, &[]).unwrap(), sandbox.usage().fuel))
    };
    let alone = twice();
    assert_ne!(alone[0].0, alone[1].0);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..10).for_each(|_| assert_eq!(twice(), alone)));
        }
    });
}
