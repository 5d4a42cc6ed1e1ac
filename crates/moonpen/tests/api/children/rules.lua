local Sandbox = require "sandbox"

local function passes(box, condition)
  local ok, result = box:run("return " .. condition)
  assert(ok and result, condition .. ": " .. tostring(result))
end

local function fails(box, code, script)
  local ok, problem = box:run(script)
  assert(not ok and problem.code == code, script .. ": " .. tostring(problem))
  return problem
end

do -- The example of the manual.
  local logged
  local api = { greet = function(name) return "hello " .. name end, log = function() error("loud") end }
  api.admin, api.secret, api.other = function() end, {}, function() end
  local box = Sandbox.new { preset = "minimal", globals = { api = api }, limits = { fuel = 1e6, memory = 1 << 20 } }
  box:block { type = "function" }
  box:allow { value = api.greet }
  box:redirect({ value = api.log }, function(line) logged = line end)
  box:deny { value = api.admin }
  box:forbid { value = api.secret }
  assert(select(2, box:run("return api.greet(...)", "world")) == "hello world")
  passes(box, "print == nil and string.rep == nil and api.other == nil and api.log('x') == nil")
  assert(logged == "x")
  fails(box, "ACCESS_DENIED", "return api.admin")
  box:allow { value = pcall }
  box:allow { value = api.secret }
  fails(box, "TERMINATED", "pcall(function() return api.secret end) return 1")
  assert(box:is_terminated())
  fails(box, "TERMINATED", "return 1")
  box:revive()
  passes(box, "api.greet('') and pcall and not print")
end

do -- Library functions and tables are named by the parent's own.
  local box = Sandbox.new {}
  local functions = box:block { type = "function" }
  for _, allowed in ipairs { print, error, debug.traceback } do box:allow { value = allowed } end
  passes(box, "print and error and debug.traceback and not load and not debug.getinfo")
  assert(box:remove(functions) and not box:remove(functions))
  box:block { value = require }
  box:block { value = string }
  box:deny({ tree = os }, "not here")
  passes(box, "load and not require and not string and not ('').rep")
  assert(fails(box, "ACCESS_DENIED", "return os").message == "not here")
  box:redirect({ value = print }, function(...) return select("#", ...) end)
  passes(box, "print(1, 2) == 2")
  assert(select(2, box:rule_for(print)) == "redirect" and box:rule_for(load) == nil)
end

do -- Classes that are metatables, trees, predicates and their combinations.
  local Base = {}
  Base.__index = Base
  local Derived = setmetatable({}, Base)
  Derived.__index = Derived
  local shared = {}
  local values = { setmetatable({}, Base), setmetatable({}, Derived), shared, 7, "seven" }
  local function marks(matcher)
    local box = Sandbox.new { globals = { values = values } }
    box:block(matcher)
    box:allow { value = values }
    return select(2, box:run "local r = '' for i = 1, 5 do r = r .. (values[i] and '.' or 'x') end return r")
  end
  assert(marks { class = Base } == "xx...")
  assert(marks { exact_class = Base } == "x....")
  assert(marks { class = Derived } == ".x...")
  assert(marks { tree = { a = { [shared] = 7 } } } == "..x..")
  assert(marks { value = 7.0 } == "...x.")
  assert(marks { predicate = function(value) return value == shared or value == "seven" end } == "..x.x")
  assert(marks { type = "table", none = { { class = Derived } } } == "x.x..")
  assert(marks { any = { { value = "seven" }, { all = { { type = "number" }, { value = 7 } } } } } == "...xx")
  for _, bad in ipairs { {}, { valeu = 1 }, { type = "tabel" }, { any = { value = 1 } }, { tree = 1 }, 5 } do
    assert(select(2, pcall(marks, bad)).code == "INVALID_ARGUMENT")
  end
end

do -- Callbacks redirect, and one that fails lets nothing in and tells nothing.
  local box = Sandbox.new { globals = { data = { 1, 2, "x", k = true } } }
  box:redirect_with({ type = "number" }, function(number) return number * 10 end)
  box:redirect({ value = "k" }, "key")
  passes(box, "data[2] == 20")
  local _, seen = box:run "local r = {} for k, v in pairs(data) do r[#r + 1] = k .. '=' .. tostring(v) end return r"
  assert(table.concat(seen, " ") == "10=10 20=20 30=x key=true")
  box:block { type = "string", predicate = function() error("a secret") end }
  assert(not fails(box, "HOST_ERROR", "return data[3]"):find("secret"))
end

do -- Arguments, results, error values and operators' results all cross.
  local secret = {}
  local traps = { __add = function() return secret end, __call = function() return secret end }
  traps.__index = traps.__call
  local api = { give = traps.__call, raise = function() error(secret) end, odd = setmetatable({}, traps) }
  api.pass = function(callback) return callback(secret) end
  local box = Sandbox.new { globals = { api = api, direct = secret } }
  local routes = "select(2, pcall(api.raise)), api.give(), api.odd + 1, api.odd(), api.odd.x, direct, ..., "
    .. "api.pass(function(value) return value end)"
  local function count()
    local results, found = table.pack(box:run("return " .. routes, secret)), 0
    for i = 2, results.n do found = found + (results[i] == secret and 1 or 0) end
    return assert(results[1]) and found
  end
  assert(count() == 8)
  box:block { value = secret }
  assert(count() == 0)
end

do -- What controls a sandbox never gets into one.
  local box = Sandbox.new { grants = {} }
  local holder = { box = box, new = Sandbox.new, module = Sandbox, run = box.run }
  box:set("holder", holder)
  box:redirect({ value = "trap" }, box)
  assert(select(2, box:run("return ...", box)) == nil and select(2, box:run("return ...", "trap")) == nil)
  passes(box, "not (holder.box or holder.new or holder.module.new or holder.run) and next(holder, (next(holder))) == nil")
  fails(box, "CAPABILITY_DENIED", "require 'sandbox'")
  assert(select(2, Sandbox.new {}:run "return require('sandbox').new {}") == nil)
end

do -- The record of activity.
  local box = Sandbox.new { globals = { api = { f = function() return {} end, hidden = "secret" } }, activity = true }
  box:deny { value = "secret" }
  box:run "api.f(1)\npcall(function() return api.hidden end)\npcall(function() api.x = 1 end)"
  local events = {}
  for _, record in ipairs(box:activity()) do events[#events + 1] = record.event .. record.line end
  assert(table.concat(events, " ") == "get1 call1 result1 get2 rule2 denial2 set3 denial3", table.concat(events, " "))
  box:run "return api.hidden"
  assert(not box:activity("text"):find("secret") and box:activity("json") == "")
end

do -- A library table's members go with it, even when a predicate has a say.
  local box = Sandbox.new {}
  box:block { value = string }
  box:block { predicate = function(value) return value == os end }
  passes(box, "not (os or package.loaded.os.time or ('').rep) and math.floor")
  box:forbid { value = math }
  fails(box, "TERMINATED", "return require('math').floor")
end

do -- A later rule reaches a global of any length.
  for _, length in ipairs { 40, 41, 1024, 1025 } do
    local box = Sandbox.new { globals = { token = ("k"):rep(length) }, limits = { fuel = 1e4 } }
    passes(box, "token")
    box:block { value = ("k"):rep(length) }
    passes(box, "not token")
  end
end

do -- No depth of classes gets past a rule, and rules stand still while they are asked.
  local Base, deep = {}, {}
  local class = Base
  for depth = 1, 150 do
    class = setmetatable({}, class)
    deep[depth] = class
  end
  local box = Sandbox.new { globals = { deep = deep } }
  box:block { class = Base }
  passes(box, "not deep[90]")
  fails(box, "HOST_ERROR", "return deep[150]")
  box:block { value = 1, predicate = function() box:allow { value = 1 } end }
  assert(select(2, box:run("", 1)).code == "HOST_ERROR")
end

-- A parent's value of the library names its child's.
do
  local box = Sandbox.new { preset = "standard" }
  for _, value in ipairs { io.stdout, package.loaded, json.null, math.pi } do box:block { value = value } end
  local ok, hidden, others = box:run [[
    return io.stdout or package.loaded or json.null or math.pi, io.stderr and package.preload and math.huge
  ]]
  assert(ok and hidden == nil and others == math.huge)

  box = Sandbox.new { preset = "standard" }
  box:block { predicate = function(value) return value == io.stderr end }
  assert(select(2, box:run "return io.stderr == nil and io.stdout ~= nil"))
end
