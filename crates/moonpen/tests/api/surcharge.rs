//! Reads cost more fuel in a heap that a core's cache cannot hold.

use moonpen::{Budget, Limits, Program, Sandbox, Slice, Step};

use crate::untimed;

const PASSES: u64 = 1000;

/// The fuel for one pass through `body`, beside that many MiB of other data.
fn fuel_for(body: &str, mib: usize) -> u64 {
    let mut sandbox = Sandbox::builder().limits(untimed()).build();
    sandbox.run(format!("kept = {{}} for i = 1, {mib} do kept[i] = ('x'):rep(1 << 20) end")).unwrap();
    let source = format!(
        "local t = {{ 1, key = 'key' }} t.t = t
         local n, key, heir, f = 1, 'key', setmetatable({{}}, {{ __index = t }}), function() end
         for i = 1, ... do {body} end"
    );
    let program = Program::compile("pass.lua", source).unwrap();
    let mut run = |passes: u64| {
        sandbox.call(&program, &[(passes as i64).into()]).unwrap();
        sandbox.usage().fuel
    };
    run(1);
    (run(2 * PASSES) - run(PASSES)) / PASSES
}

#[test]
fn only_reads_cost_more_and_only_in_a_large_heap() {
    let reads = [("t = t.t", 1), ("n = t[n]", 1), ("key = t[key]", 3), ("key = heir.key", 3), ("f()", 1)];
    for (body, reads) in reads.into_iter().chain([("n = n * 3 + 1", 0), ("t.key = n", 0)]) {
        let small = fuel_for(body, 0);
        for (mib, surcharge) in [(4, 6), (8, 8), (20, 9), (56, 10)] {
            assert_eq!(fuel_for(body, mib), small + reads * surcharge, "{body}, beside {mib} MiB");
        }
    }
}

/// It reads all the while that its heap grows through every surcharge, and shrinks again.
const GROWING: &str = "
    local kept, sum, shapes = {}, 0, { { a = 1, b = 2 }, { b = 3, a = 4 } }
    for round = 1, 2 do
      for i = 1, 400 do
        kept[i] = ('x'):rep(i % 2 == 0 and 200000 or 20000)
        for j = 1, 20 do sum = sum + #kept[i] + shapes[j % 2 + 1].a + #{ j } end
      end
      kept = {} collectgarbage()
    end
    return sum";

fn run_growing(fuel: Option<u64>, slice: Slice) -> (Option<Budget>, u64) {
    let mut sandbox = Sandbox::builder().limits(Limits { fuel, ..untimed() }).build();
    sandbox.start(&Program::compile("growing.lua", GROWING).unwrap(), &[]);
    loop {
        match sandbox.resume(slice) {
            Ok(Step::Paused) => {}
            ended => return (ended.err().and_then(|error| error.budget()), sandbox.usage().fuel),
        }
    }
}

#[test]
fn slicing_changes_neither_the_fuel_nor_where_it_runs_out() {
    let (_, whole) = run_growing(None, Slice::WHOLE);
    for fuel in [None, Some(whole / 3), Some(whole * 9 / 10)] {
        let expected = run_growing(fuel, Slice::WHOLE);
        assert_eq!(expected.0, fuel.map(|_| Budget::Fuel));
        for slice in [1, 37, 10_007] {
            assert_eq!(run_growing(fuel, Slice::fuel(slice)), expected, "slices of {slice}");
        }
    }
}

#[test]
fn the_surcharge_goes_with_the_data() {
    let mut sandbox = Sandbox::builder().limits(untimed()).build();
    let mut fuel_after = |source: &str| {
        sandbox.run(source).unwrap();
        sandbox.run("local t = {} t.t = t for i = 1, 1000 do t = t.t end").unwrap();
        sandbox.usage().fuel
    };
    let small = fuel_after("");
    assert!(fuel_after("kept = ('x'):rep(40e6)") >= small + 8000);
    assert_eq!(fuel_after("kept = nil collectgarbage()"), small);
}
