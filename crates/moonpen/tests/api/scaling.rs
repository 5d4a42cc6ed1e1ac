//! How fuel and memory grow with the size of a job.

use moonpen::{Call, Source, Usage};

use crate::{limited, untimed};

/// Runs a script with the global `n`.
fn usage(script: &str, n: i64) -> Usage {
    usage_beside(0, script, n)
}

/// The same in a heap that has so many other bytes.
fn usage_beside(bytes: usize, script: &str, n: i64) -> Usage {
    let mut sandbox = limited(untimed());
    sandbox.run(format!("ballast = ('x'):rep({bytes})")).unwrap();
    sandbox.start_call(Call::source(Source::new("sized.lua", script).unwrap()).global("n", n));
    sandbox.finish().unwrap_or_else(|error| panic!("{script}: {error}"));
    sandbox.usage()
}

/// Tables double and collections come in steps, so ten times the size may cost up to twenty times as much.
#[track_caller]
fn assert_linear(n: i64, scripts: &[&str]) {
    for script in scripts {
        let (small, large) = (usage(script, n), usage(script, 10 * n));
        assert!(large.peak_memory < 20 * small.peak_memory, "{script}\n{small:?}\n{large:?}");
        // Fuel stands for work only between heaps in which a read has about the same price.
        let [small, large] = [n, 10 * n].map(|n| usage_beside(3 << 20, script, n).fuel);
        assert!((5 * small..20 * small).contains(&large), "{script}\n{small} and {large}");
    }
}

#[test]
fn source_is_linear() {
    assert_linear(
        3000,
        &[
            "assert(load(('x = (x or 0) + 1\\n'):rep(n)))()",
            "assert(load(('f = function() return 1 end\\n'):rep(n)))()",
            "assert(load('local a = 1 return a' .. (' + a'):rep(n)))()",
            "assert(load('if x then ' .. ('elseif x then '):rep(n) .. 'end'))()",
            "local t = {} for i = 1, n do t[i] = 'k' .. i .. ' = 1' end
             assert(load('return {' .. table.concat(t, ',') .. '}'))()",
        ],
    );
}

#[test]
fn tables_are_linear() {
    assert_linear(
        10_000,
        &[
            "local t = {} for i = 1, n do table.insert(t, i) end while table.remove(t) do end",
            "local t = {} for i = n, 1, -1 do t[i] = i end for _ in pairs(t) do end",
            "local t = {} for i = 1, n do t['k' .. i], t[i << 32], t[i + 0.5] = i, i, i end",
            "local t = {} for i = 1, 4 * n do t[i], t[i - n] = i, nil end",
            "local t = {} for i = 1, n do t[i] = i * 7919 % n end table.sort(t)",
            "local weak, key = setmetatable({}, { __mode = 'k' }), {} local first = key
             for i = 1, n do weak[key] = {} key = weak[key] end collectgarbage()",
        ],
    );
}

#[test]
fn a_queue_beside_many_fields_is_linear() {
    let script = "
        local t = {} for i = 1, n do t['k' .. i] = i end
        for round = 1, n // 200 do for i = 1, 200 do t[i], t[i - 1] = i, nil end t[200] = nil end";
    assert_linear(5000, &[script]);
}

#[test]
fn strings_are_linear() {
    assert_linear(
        20_000,
        &[
            "local t = {} for i = 1, n do t[i] = ('%d,'):format(i) end table.concat(t):upper():reverse()",
            "local s = ('word '):rep(n) s:gsub('%a+', '<%0>') for _ in s:gmatch '%a+' do end",
            "local s = ('a'):rep(10 * n) s:find(('a'):rep(n) .. 'b', 1, true)",
            "local s = ('é'):rep(n) for _ in utf8.codes(s) do end return utf8.len(('%q'):format(s))",
        ],
    );
}

#[test]
fn json_is_linear() {
    assert_linear(
        3000,
        &[
            "local t = {} for i = 1, n do t[i] = { id = i, name = 'n' .. i } end json.decode(json.encode(t))",
            "local t = {} for i = 1, n do t['k' .. i] = i / 3 end json.decode(json.encode(t))",
            "json.decode(json.encode(('line\\n'):rep(n)))",
        ],
    );
}

#[test]
fn coroutines_are_linear() {
    assert_linear(
        2000,
        &[
            "local t = {} for i = 1, n do t[i] = coroutine.wrap(function() coroutine.yield() end) t[i]() end
             for i = 1, n do t[i]() end",
            "local function dive(n) coroutine.yield() if n > 0 then dive(n - 1) end end
             local step = coroutine.wrap(dive) for i = 1, n do step(n) end",
        ],
    );
}

#[test]
fn collections_cost_nothing_for_coroutines_and_chunks_that_are_gone() {
    let script = "
        local t = {} for i = 1, n do t[i] = coroutine.create(load '') end
        local last = t[n] t = nil
        for i = 1, n // 10 do collectgarbage() end";
    assert_linear(2000, &[script]);
}
