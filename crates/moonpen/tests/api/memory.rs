//! The memory limit: running into it anywhere, garbage, and collections in idle time.

use moonpen::{Budget, Error, Limits, Program, Sandbox, Slice, Step, Value};

use crate::untimed;

fn with_memory(memory: usize) -> Sandbox {
    Sandbox::builder().limits(Limits { memory, ..untimed() }).build()
}

/// With a `size` of 100, each holds some hundreds of kilobytes, in locals only,
/// and gets them in a way of its own.
const HUNGRY: &[&str] = &[
    "local t = {} for i = 1, 15 * size do t[i] = { i, name = 'n' .. i } t['k' .. i] = i end return #t",
    "local s = ('ab '):rep(250 * size) local t = s:gsub('a', string.upper) .. s:upper()
     return #('%q%s'):format(t, table.concat({ s, s:sub(2) }, ','))",
    "local t = {} for i = 1, 8 * size do t[i] = { id = i, tags = { 'a', 'b\\n' .. i } } end
     return #json.decode(json.encode(t))",
    "local function dive(n) if n > 0 then return 1 + dive(n - 1) end return coroutine.yield() end
     local all, sum, count = {}, 0, 3 * size // 5
     for i = 1, count do all[i] = coroutine.wrap(dive) all[i](40) end
     for i = 1, count do sum = sum + all[i](i) end return sum",
    "local t = {} for i = 1, 12 do
       t[i] = assert(load(('x = function() return \"' .. i .. '\" end '):rep(3 * size // 5) .. 'return x()', 'c', 't', {}))
     end return load(string.dump(t[12]), 'd', 'b', {})()",
    "local t = { ('x'):rep(60 * size):byte(1, -1) } table.move(t, 1, #t, #t + 1)
     table.sort(t, function(a, b) return a > b end) return table.pack(table.unpack(t)).n",
    "local weak, kept = setmetatable({}, { __mode = 'k' }), {}
     local class = { __gc = function() end, __close = function() end }
     local function fail(n)
       local guard <close> = setmetatable({}, class)
       kept[n], weak[guard] = guard, { guard }
       if n < 10 * size then fail(n + 1) end error('deep')
     end
     return #select(2, xpcall(fail, debug.traceback, 1))",
];

#[test]
fn running_out_anywhere_is_a_clean_error() {
    let next = Program::compile("next.lua", "return #table.concat({ 'a', 'b' }, ', ')").unwrap();
    for script in HUNGRY {
        let script = &format!("local size = 100 {script}");
        let expected = Sandbox::new().run(script).unwrap();
        let mut failures = 0;
        // An odd step makes the limit fall on a different allocation each time.
        for memory in (32 << 10..2 << 20).step_by(4099) {
            let mut sandbox = with_memory(memory);
            let result = sandbox.run(script);
            assert_eq!(sandbox.call(&next, &[]).unwrap(), [4.into()], "{memory} bytes: {script}");
            match result {
                Ok(values) => {
                    assert_eq!(values, expected, "{memory} bytes: {script}");
                    break;
                }
                Err(error) => assert_eq!(error.budget(), Some(Budget::Memory), "{memory} bytes: {error:?}"),
            }
            failures += 1;
        }
        assert!((20..400).contains(&failures), "{failures} failures: {script}");
    }
}

#[test]
fn failing_each_allocation_in_turn_is_a_clean_error() {
    for script in HUNGRY {
        let script = &format!("local size = 4 {script}");
        let expected = Sandbox::new().run(script).unwrap();
        let mut failures = 0;
        for number in 1.. {
            let mut sandbox = with_memory(64 << 20);
            sandbox.fail_allocation(number);
            let result = sandbox.run(script);
            if sandbox.fail_allocation(0) > 0 {
                assert_eq!(result.unwrap(), expected, "{script}");
                break;
            }
            let error = result.expect_err(&format!("allocation {number}: {script}"));
            assert_eq!(error.budget(), Some(Budget::Memory), "allocation {number}: {error:?}");
            assert_eq!(sandbox.run(script).unwrap(), expected, "after allocation {number}: {script}");
            failures += 1;
        }
        assert!(failures >= 10, "{failures} failures: {script}");
    }
}

#[test]
fn garbage_never_fails_a_script_whose_live_data_fits() {
    const MEMORY: usize = 1 << 20;
    for (passes, garbage) in [
        (100_000, "local t = { i, i, name = i }"),
        (100_000, "local s = 'short ' .. i"),
        (100_000, "local f = function() return i end"),
        (100_000, "setmetatable({}, finalized)"),
        (20_000, "local t = {} weak[t] = { t }"),
        (20_000, "weak[i], weak[i - 1] = i, nil"),
        (20_000, "pcall(error, { debug.traceback() })"),
        (10_000, "coroutine.wrap(function() coroutine.yield() end)()"),
        (5000, "load('return ' .. i)()"),
        (5000, "json.decode(json.encode { i, { name = 'x' } })"),
        (50, "local s = ('x'):rep(100000)"),
        (50, "local s = ('x'):rep(20000):gsub('x', 'yy')"),
        (50, "local t = {} for j = 1, 5000 do t[j] = j end"),
        (50, "local n = select('#', ('x'):rep(5000):byte(1, -1))"),
    ] {
        for mode in ["restart", "stop"] {
            let script = format!(
                "collectgarbage '{mode}'
                 local live, weak = ('x'):rep({MEMORY} * 3 // 4), setmetatable({{}}, {{ __mode = 'k' }})
                 local finalized = {{ __gc = function() end }}
                 for i = 1, {passes} do {garbage} end"
            );
            let mut sandbox = with_memory(MEMORY);
            sandbox.run(script).unwrap_or_else(|error| panic!("{garbage}: {error}"));
            let peak = sandbox.usage().peak_memory;
            assert!((MEMORY..MEMORY + MEMORY / 2).contains(&peak), "{garbage}: {peak} bytes");
        }
    }
}

#[test]
fn many_short_strings_leave_room_to_allocate() {
    let mut sandbox = with_memory(5 << 20);
    // Just over half of them stay, so the set of interned strings is as sparse as it gets.
    let fill = "
        strings, rest = { {}, {}, {}, {}, {} }, {}
        for i = 0, 131500 do strings[i // 32768 + 1][i % 32768 + 1] = string.pack('I3', i) end
        strings[2], strings[3] = nil
        repeat rest[#rest + 1] = ('x'):rep(50000) collectgarbage() until collectgarbage 'count' > 4950";
    sandbox.run(fill).unwrap();
    sandbox.run("for i = 1, 10000 do local t = {} end").unwrap();
    assert!(sandbox.usage().fuel < 10_000_000, "{:?}", sandbox.usage());
}

#[test]
fn a_large_chunk_is_freed_in_slices() {
    let mut sandbox = with_memory(64 << 20);
    sandbox.run("chunk = assert(load(('f = function() return a.b end '):rep(20000)))").unwrap();
    let free = "chunk = nil collectgarbage() return collectgarbage 'count' < 100";
    sandbox.start(&Program::compile("free.lua", free).unwrap(), &[]);
    loop {
        let before = sandbox.usage().fuel;
        let step = sandbox.resume(Slice::fuel(1)).unwrap();
        assert!(sandbox.usage().fuel - before < 10_000, "{before}, then {:?}", sandbox.usage());
        if let Step::Finished(values) = step {
            return assert_eq!(values, [true.into()]);
        }
    }
}

/// Runs a script as a game loop would, which has time to spare after each slice.
fn run_with_idle_time(memory: usize, slice: u64, script: &str) -> Result<Vec<Value>, Error> {
    let mut sandbox = with_memory(memory);
    sandbox.start(&Program::compile("frames.lua", script)?, &[]);
    for _ in 0..100_000 {
        if let Step::Finished(values) = sandbox.resume(Slice::fuel(slice))? {
            return Ok(values);
        }
        assert!(sandbox.collect_idly(Slice::WHOLE)?);
    }
    panic!("it gets nowhere: {script}");
}

#[test]
fn idle_collection_does_not_undo_long_steps() {
    for script in [
        "local t = {} for i = 1, 1e5 do t[-i] = i end return t[-1e5]",
        "local t = {} for i = 1, 2e4 do t[i] = {} end return #('x'):rep(3e7) // 300",
    ] {
        assert_eq!(run_with_idle_time(64 << 20, 1000, script).unwrap(), [100_000.into()]);
    }
}

#[test]
fn idle_collection_does_not_lift_the_limit() {
    for script in [
        "local t while true do t = { t, ('x'):rep(1000) } end",
        "local kept = ('x'):rep(6e5) return #kept:upper()",
    ] {
        for slice in [1, 1000] {
            let error = run_with_idle_time(1 << 20, slice, script).unwrap_err();
            assert_eq!(error.budget(), Some(Budget::Memory), "{error:?}");
        }
    }
}

#[test]
fn captured_output_counts_until_the_next_call() {
    let mut sandbox = with_memory(1 << 20);
    let flood = sandbox.run("local line = ('x'):rep(99) while true do print(line) end");
    assert_eq!(flood.unwrap_err().budget(), Some(Budget::Memory));
    assert!(sandbox.take_output().len() < 5 << 18);
    assert_eq!(sandbox.run("return #('x'):rep(900000)").unwrap(), [Value::Integer(900_000)]);
}

#[test]
fn a_slice_of_fuel_ends_while_the_heap_grows() {
    let program = Program::compile("=large", "return #('x'):rep(40e6)").unwrap();
    let mut sandbox = with_memory(64 << 20);
    sandbox.start(&program, &[]);
    let mut unpaid_pauses = 0;
    loop {
        let before = sandbox.usage().fuel;
        if let Step::Finished(values) = sandbox.resume(Slice::fuel(10_000)).unwrap() {
            assert_eq!(values, [Value::Integer(40_000_000)]);
            break;
        }
        unpaid_pauses += usize::from(sandbox.usage().fuel == before);
    }
    // Touching new memory costs no fuel, and a slice may touch no more than a few hundred kilobytes of it.
    assert!(unpaid_pauses >= 100, "{unpaid_pauses}");
}
