//! Times one row of the `rules` group, and prints the nanoseconds of its baseline and of what it measures.
#![forbid(unsafe_code)]

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use moonpen::{
    Class, Function, HostFunction, Limits, Matcher, Rule, Sandbox, SharedTable, Table, Type, Value,
};

const RULES: usize = 1000;

/// Reads through a function, since a bare `__index` table would hand out the tables within and so protect nothing.
const PROXY: &str = "
    local proxies = setmetatable({}, { __mode = 'k' })
    local function proxy(original)
      local found = proxies[original]
      if found then return found end
      found = setmetatable({}, { __metatable = false, __newindex = error, __index = function(_, key)
        local value = original[key]
        if type(value) == 'table' then return proxy(value) end
        return value
      end })
      proxies[original] = found
      return found
    end";

const DATA: &str = "({ count = 3, name = 'a short name', inner = {}, ('x'):rep(5000):byte(1, -1) })";

/// A third each on values, types and classes. None hides what the loops read.
const LUA_RULES: &str = "for i = 1, ... do
      if i % 3 == 0 then box:block { value = ({ -i, 'value ' .. i, {} })[i // 3 % 3 + 1] }
      elseif i % 3 == 1 then box:allow { type = ({ 'number', 'string', 'table', 'function', 'userdata' })[i % 5 + 1] }
      else box:block { class = i % 2 == 0 and 'Class' .. i or {} } end
    end";

fn rust_rule(number: usize) -> Rule {
    let types = [Type::Number, Type::String, Type::Table, Type::Function, Type::Userdata];
    let values = [Value::from(-(number as i64)), format!("value {number}").into(), SharedTable::new().into()];
    match number % 3 {
        0 => Rule::block(Matcher::value(values[number / 3 % 3].clone())),
        1 => Rule::allow(Matcher::of_type(types[number % 5])),
        _ => Rule::block(Matcher::class(&format!("Class{number}"))),
    }
}

/// Runs so many passes of a loop, and tells whether its last value was there.
type Loop = Box<dyn FnMut(u32) -> Result<bool>>;

fn looping(expression: &str) -> String {
    format!(
        "local t, give = t, give return function(n) local v for pass = 1, n do v = {expression} end return v ~= nil end"
    )
}

fn limits() -> Limits {
    Limits { fuel: Some(1 << 40), actions: None, ..Limits::default() }
}

fn invoking(mut sandbox: Sandbox, function: Function) -> Loop {
    Box::new(move |passes| Ok(sandbox.invoke(&function, passes)?))
}

fn rust_host(expression: &str, rules: usize) -> Result<Loop> {
    let base = Class::<()>::new("Base");
    let object = Class::<()>::new("Derived").extends(&base, |own| own).instance(());
    let data: Table = Sandbox::new().eval(format!("return {DATA}"))?;
    let builder = (1..=rules)
        .map(rust_rule)
        .fold(Sandbox::builder().limits(limits()), |builder, rule| builder.rule(rule));
    let give = HostFunction::new("give", |_, number: i64| Ok(number));
    let mut sandbox = builder.global("t", data.with("object", object))?.global("give", give)?.build();
    let function = sandbox.eval(looping(expression))?;
    Ok(invoking(sandbox, function))
}

fn lua_host(expression: &str, rules: usize) -> Result<Loop> {
    let mut sandbox = Sandbox::builder().limits(limits()).grant("sandbox")?.build();
    let globals = format!("{{ t = {DATA}, give = function(n) return n end }}");
    let script = format!(
        "return function(...) local box = require('sandbox').new {{ globals = {globals} }} {LUA_RULES}
        return select(2, assert(box:run [[{}]])) end",
        looping(expression)
    );
    let prepare = sandbox.eval(script)?;
    let function = sandbox.invoke(&prepare, rules)?;
    Ok(invoking(sandbox, function))
}

fn c_lua(expression: &str) -> Result<Loop> {
    let lua = mlua::Lua::new();
    let function: mlua::Function =
        lua.load(format!("{PROXY} t = proxy{DATA}; {}", looping(expression))).eval()?;
    Ok(Box::new(move |passes| Ok(function.call::<bool>(passes)? && lua.used_memory() > 0)))
}

fn main() -> Result<()> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let [row, rounds] = &words[..] else { bail!("give a row and a number of rounds") };
    let [measure, host, subject] =
        row.split('/').collect::<Vec<_>>().try_into().ok().context("no such row")?;
    let (expression, passes) = match subject {
        "number" => ("t.count", 1_000_000),
        "scan" => ("t[pass % 5000 + 1]", 1_000_000),
        "string" => ("t.name", 1_000_000),
        "table" => ("t.inner", 1_000_000),
        "object" => ("t.object", 1_000_000),
        _ => ("give(7)", if host == "rust" { 1_000_000 } else { 20_000 }),
    };
    let hosted = if host == "rust" { rust_host } else { lua_host };
    let mut loops = match measure {
        "view" => [c_lua(expression)?, hosted(expression, 0)?],
        _ => [hosted(expression, 0)?, hosted(expression, RULES)?],
    };
    let mut best = [f64::INFINITY; 2];
    for _ in 0..5 * rounds.parse::<u32>()? {
        for (run, best) in loops.iter_mut().zip(&mut best) {
            let start = Instant::now();
            ensure!(run(passes)?, "the loop read nil");
            *best = best.min(start.elapsed().as_nanos() as f64 / f64::from(passes));
        }
    }
    println!("{}", serde_json::to_string(&best)?);
    Ok(())
}
