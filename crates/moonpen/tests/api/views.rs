//! A host's shared tables, as scripts see them.

use moonpen::{
    Budget, ErrorCode, HostFunction, Limits, Matcher, Rule, Sandbox, Serde, SharedTable, Table, Type, Value,
};
use serde_json::json;

use crate::{offering, untimed};

pub fn shared(document: serde_json::Value) -> SharedTable {
    moonpen::IntoValue::into_value(Serde(document)).unwrap().as_table().unwrap().clone().into()
}

fn viewing(table: &SharedTable) -> Sandbox {
    Sandbox::builder().limits(untimed()).stress(2000).global("t", table).unwrap().build()
}

#[track_caller]
pub fn holds(sandbox: &mut Sandbox, condition: &str) {
    assert!(sandbox.eval::<Value>(format!("return {condition}")).unwrap().is_true(), "{condition}");
}

#[test]
fn a_view_acts_as_a_table() {
    let table = shared(json!({"list": [3, 1, 2], "name": "x", "when": {"year": 2001, "month": 1, "day": 1}}));
    let sandbox = &mut viewing(&table);
    sandbox.run("function keys(...) local r = {} for k in ... do r[#r + 1] = k end return table.concat(r, ' ') end").unwrap();
    for condition in [
        "type(t) == 'table' and tostring(t):find('^table: 0x') and getmetatable(t) == nil",
        "#t.list == 3 and #t == 0 and rawlen(t.list) == 3 and t.list[1.0] == 3 and t.absent == nil and t[t] == nil",
        "keys(pairs(t)) == 'list name when' and keys(next, t) == 'list name when' and keys(ipairs(t.list)) == '1 2 3'",
        "rawget(t, 'name') == 'x' and rawequal(t.list, t.list) and ({ [t.list] = 1 })[t.list]",
        "table.concat(t.list) == '312' and select(3, table.unpack(t.list)) == 2 and #table.move(t.list, 1, 3, 1, {}) == 3",
        r#"json.encode { t } == '[{"list":[3,1,2],"name":"x","when":{"day":1,"month":1,"year":2001}}]'"#,
        "('name'):gsub('%w+', t) == 'x' and os.time(setmetatable({}, { __index = t.when })) > 0",
        "not pcall(next, t, 'absent') and not pcall(t) and not pcall(function() return t + 1 end)",
    ] {
        holds(sandbox, condition);
    }
    table.set("name", "y").unwrap();
    holds(sandbox, "t.name == 'y'");
}

#[test]
fn nothing_writes_through_a_view_that_is_read_only() {
    let table = shared(json!([2, 1]));
    let mut sandbox = viewing(&table);
    for script in
        ["t[1] = 0", "t.x = 0", "rawset(t, 1, 0)", "table.insert(t, 0)", "table.remove(t)", "table.sort(t)"]
    {
        assert_eq!(sandbox.run(script).unwrap_err().code(), ErrorCode::AccessDenied, "{script}");
    }
    for script in
        ["setmetatable(t, {})", "debug.setmetatable(t, nil)", "json.array(t)", "setmetatable({}, t)"]
    {
        assert!(sandbox.run(script).is_err(), "{script}");
    }
    assert_eq!(table.pairs(), [(1.into(), 2.into()), (2.into(), 1.into())]);
}

#[test]
fn a_rule_makes_one_table_writable() {
    let table = shared(json!({"list": [3, 1, 2], "other": {}}));
    let mut sandbox = viewing(&table);
    sandbox.add_rule(Rule::writable(Matcher::value(table.get("list"))));
    sandbox.run("table.insert(t.list, 1, 9) table.sort(t.list) table.remove(t.list, 1) rawset(t.list, 'k', { 7 })").unwrap();
    holds(&mut sandbox, "table.concat(t.list) == '239' and t.list.k[1] == 7");
    assert!(sandbox.run("t.other.x = 1").is_err() && sandbox.run("t.list.k[1] = 1").is_err());
    sandbox
        .run("t.list[5] = 5 t.list[4] = 4 assert(#t.list == 5) for k in pairs(t.list) do t.list[k] = nil end")
        .unwrap();
    assert_eq!(SharedTable::of(&table.get("list")).unwrap().pairs(), []);
}

#[test]
fn what_a_script_stores_is_bounded() {
    let (table, limits) = (SharedTable::new(), Limits { memory: 4 << 20, ..untimed() });
    let builder = Sandbox::builder().limits(limits).rule(Rule::writable(Matcher::of_type(Type::Table)));
    let mut sandbox = builder.global("t", &table).unwrap().build();
    sandbox.run("for i = 1, 1e5 do t.a = ('x'):rep(1000) t[i] = i t[i] = nil end").unwrap();
    for script in
        ["t.x = t", "t.x = { { t } }", "local c = {} c.c = c t.x = c", "t.x = { ('x'):rep(1e5):byte(1, -1) }"]
    {
        assert_eq!(sandbox.run(script).unwrap_err().code(), ErrorCode::InvalidArgument, "{script}");
    }
    let error = sandbox.run("local at = t while true do at.next = {} at = at.next end").unwrap_err();
    assert_eq!(error.budget(), Some(Budget::Memory));
    drop((sandbox, table));
}

#[test]
fn a_view_that_is_handed_back_is_the_original() {
    let table = SharedTable::from(Table::new().with("inner", Table::new().with("outer", Value::Cycle(1))));
    let same = HostFunction::new("same", |_, table: SharedTable| Ok(table));
    let mut sandbox = offering([same]).global("t", &table).unwrap().build();
    holds(
        &mut sandbox,
        "same(t) == t and t.inner.outer == t and not pcall(same, {}) and not pcall(json.encode, t)",
    );
    assert_eq!(sandbox.eval::<SharedTable>("return t").unwrap(), table);
    table.set("inner", Value::Nil).unwrap();
}

#[test]
fn a_copy_keeps_its_cycles() {
    let mut sandbox = offering([HostFunction::new("copy", |_, value: Value| Ok(value))]).build();
    sandbox.run("local a = { b = {} } a.b.a, a.b[a.b] = a, 1 c = copy(a) assert(c ~= a)").unwrap();
    holds(&mut sandbox, "c.b.a == c and c.b[c.b] == 1");
}

#[test]
fn a_read_sees_every_change_before_it() {
    let table = shared(json!({"n": 0}));
    let own = table.clone();
    let bump = HostFunction::new("bump", move |_, n: i64| Ok(own.set("n", n)?));
    let hide =
        HostFunction::new("hide", |context, ()| Ok(context.add_rule(Rule::block(Matcher::value(100))).0));
    let mut sandbox = offering([bump, hide]).grant("sandbox").unwrap().global("t", &table).unwrap().build();
    let script = "for i = 1, 100 do assert(t.n == i - 1 and t.n == i - 1) bump(i) end
        assert(t.n == 100 and hide() and t.n == nil)
        local own = { n = 0 }
        local box = require('sandbox').new { globals = { t = own, bump = function(n) own.n = n end } }
        assert(box:run 'for i = 1, 9 do assert(t.n == i - 1 and t.n == i - 1) bump(i) end return t.n')
        own.n = 0 assert(box:run 'assert(t.n == 0)') box:block { value = 0 } assert(box:run 'assert(t.n == nil)')";
    sandbox.run(script).unwrap();
    sandbox.start(&moonpen::Program::compile("=wait", "while not t.done do end").unwrap(), &[]);
    assert_eq!(sandbox.resume(moonpen::Slice::fuel(10_000)).unwrap(), moonpen::Step::Paused);
    std::thread::spawn(move || table.set("done", true));
    sandbox.finish().unwrap();
}

#[test]
fn what_has_gone_from_a_shared_table_no_longer_counts() {
    let (table, limits) = (SharedTable::new(), Limits { memory: 1 << 20, ..untimed() });
    let builder = Sandbox::builder().limits(limits).rule(Rule::writable(Matcher::of_type(Type::Table)));
    let mut sandbox = builder.global("t", &table).unwrap().build();
    sandbox
        .run("for i = 1, 2e4 do t.state = { ('x'):rep(1000), { i } } assert(t.state[2][1] == i) end")
        .unwrap();
    for _ in 0..100 {
        sandbox.run("t[#t + 1] = ('x'):rep(1e5)").unwrap();
        table.set(1, Value::Nil).unwrap();
    }
    assert_eq!(sandbox.run("t.it = pairs(t)").unwrap_err().code(), ErrorCode::InvalidArgument);
    let kept = "for i = 1, 100 do t.a = { { ('x'):rep(1e5) } } t[i] = t.a[1] end";
    assert_eq!(sandbox.run(kept).unwrap_err().budget(), Some(Budget::Memory));
}

#[test]
fn a_shared_table_agrees_with_a_scripts_own() {
    let builder = Sandbox::builder().seed(1).rule(Rule::writable(Matcher::of_type(Type::Table)));
    let script = "local own = {}
        for round = 1, 3000 do
          local key, value = ({ 1, 2, 3, 4, 5, 2.0, 'a', 'b' })[math.random(8)], math.random(3) > 1 and round or nil
          t[key], own[key] = value, value
          local left = 0 for _ in pairs(own) do left = left + 1 end
          for k, v in pairs(t) do
            assert(own[k] == v) left = left - 1
            if math.random(9) == 1 then t[k], own[k] = nil end
          end
          assert(left == 0 and t[#t + 1] == nil and (#t == 0 or t[#t]))
        end";
    builder.global("t", SharedTable::new()).unwrap().build().run(script).unwrap();
}

#[test]
fn forks_go_through_a_view_each_on_its_own() {
    let mut sandbox = viewing(&shared(json!(["a", "b", "c"])));
    let script = "local f = coroutine.wrap(function() for _, v in pairs(t) do coroutine.yield(v) end end) f() return f";
    let (next, template) = (sandbox.eval(script).unwrap(), sandbox.into_template().unwrap());
    assert_eq!([(); 3].map(|()| template.fork().invoke::<String>(&next, ()).unwrap()), ["b"; 3]);
}

#[test]
fn a_scan_sees_rules_and_writes_and_costs_what_any_order_does() {
    const SCAN: &str = "local t, from, to, step = ... local sum = 0
        for i = from, to, step do sum = sum + (t[i] or 0) end return sum";
    let list = SharedTable::new();
    (1..=100).for_each(|index| drop(list.set(index, index).unwrap()));
    list.set(50, 0.5).unwrap();
    let mut sandbox = Sandbox::builder().rule(Rule::block(Matcher::value(10))).build();
    sandbox.set_global("list", list.clone()).unwrap();
    for order in ["1, 100, 1", "100, 1, -1"] {
        let scan = format!("return (function(...) {SCAN} end)(list, {order})");
        assert_eq!(sandbox.eval::<f64>(scan).unwrap(), 4990.5);
    }

    let doubler = list.clone();
    let double =
        HostFunction::new("double", move |_, index: i64| Ok(doubler.set(index, 2 * index).map(drop)?));
    sandbox.set_global("double", double).unwrap();
    sandbox.run("for i = 60, 99 do if i % 5 == 0 then double(i) assert(list[i] == 2 * i) else assert(list[i] == i) end end").unwrap();

    let in_child = format!(
        "local list = {{}} for i = 1, 100 do list[i] = i end
        local box = require('sandbox').new {{}} box:block {{ value = 10 }}
        local _, scan = box:run [[return function(...) {SCAN} end]]
        local function measure(...) return scan(list, ...), box:usage().fuel end
        measure(1, 100, 1)
        local up, up_fuel = measure(1, 100, 1)
        local down, down_fuel = measure(100, 1, -1)
        assert(up == 5040 and down == up and up_fuel == down_fuel and up_fuel > 0)
        list[20] = 0 return measure(1, 100, 1) == 5020"
    );
    assert!(Sandbox::builder().grant("sandbox").unwrap().build().eval::<bool>(in_child).unwrap());
}
