local Sandbox = require "sandbox"

local function results(ok, ...)
  assert(ok, ...)
  return ...
end

do -- Tables go in as live views, and come out as copies.
  local data = { list = { 3, 1, 2 }, name = "x" }
  local box = Sandbox.new { globals = { data = data } }
  assert(results(box:run [[
    local keys = 0 for _ in pairs(data) do keys = keys + 1 end for _ in next, data do keys = keys + 1 end
    return type(data) == "table" and #data.list == 3 and keys == 4 and table.concat(data.list) == "312"
      and json.encode(data) == '{"list":[3,1,2],"name":"x"}' and getmetatable(data) == nil and data.list == data.list]]))
  data.name = ("y"):rep(5000)
  assert(results(box:run "return #data.name") == 5000)
  for _, write in ipairs { "data.name = 1", "rawset(data, 1, 1)", "table.sort(data.list)" } do
    assert(select(2, box:run(write)).code == "ACCESS_DENIED")
  end
  assert(not box:run "setmetatable(data, {})")
  box:writable { value = data.list }
  results(box:run "table.sort(data.list) data.list[4] = { data }")
  assert(table.concat(data.list, "", 1, 3) == "123" and data.list[4][1] == data)
  local first, second = results(box:run "own = setmetatable({ 1 }, {}) own.self = own return own, own")
  assert(first ~= second and first.self == first and getmetatable(first) == nil and results(box:run "return data") == data)
end

do -- Functions keep their identity, and run where they belong.
  local function same(value) return value end
  local box = Sandbox.new { globals = { same = same } }
  local own = results(box:run "function own() return where end where = 'child' return own")
  assert(own() == "child" and own == box:get("own") and results(box:run "return same") == same)
  assert(results(box:run("return same(own) == own and ... == own", own)) and results(box:run(own)) == "child")
  assert(results(box:run(string.dump(function() return where end))) == "child")
  assert(select(2, pcall(box.run, box, same)).code == "INVALID_ARGUMENT")
  local sibling = Sandbox.new { globals = { own = own } }
  assert(results(sibling:run "return own()") == "child" and results(sibling:run "return own") == own)
  local orphan = results(Sandbox.new {}:run "return function() return 1 end")
  collectgarbage()
  assert(orphan() == 1)
end

do -- No frame of the caller's shows.
  local box = Sandbox.new { globals = { call = function(f) return f() end } }
  local function conspicuous()
    local seen = results(box:run [[return call(function()
      local seen = debug.traceback()
      for level = 1, 9 do
        seen = seen .. (debug.getinfo(level, "S") or { source = "" }).source .. tostring(select(2, pcall(error, "", level)))
      end
      return seen .. debug.getinfo(call).source .. tostring(pcall(string.dump, call))
    end)]])
    return seen
  end
  local seen = conspicuous()
  assert(not seen:find("crossing") and not seen:find("conspicuous") and seen:find("false$"), seen)
end

do -- Errors.
  local box = Sandbox.new { globals = { fail = function(value) error(value, 0) end } }
  local _, problem = box:run "return +"
  assert(problem.code == "SYNTAX_ERROR" and box:load "return +" == nil)
  local ok, raised, value = box:run "error { code = 'BUDGET_EXCEEDED' }"
  assert(not ok and raised.code == "RUNTIME_ERROR" and value.code == "BUDGET_EXCEEDED")
  assert(select(2, box:run "error('boom')").message == "sandbox:1: boom")
  assert(results(box:run "return select(2, pcall(fail, 'plain'))") == "plain")
  assert(select(2, pcall(box:load("error({ 7 })", "later")))[1] == 7)
  assert(box:run "os.exit(true)" and select(2, box:run "os.exit(3)").code == "RUNTIME_ERROR")
end

do -- Environments.
  local box, stored = Sandbox.new { preset = "empty", script = { name = "main" } }, nil
  box:set("later", 1)
  box:define("fixed", { value = 2 })
  box:define("live", { get = function() return stored and stored[1] end, set = function(value) stored = value end })
  local later = box:load "live = { 4 } return later + fixed + live, script.name, print"
  assert(stored == nil and table.concat({ later() }, " ") == "7 main")
  assert(not box:run "fixed = 3" and not pcall(box.set, box, "fixed", 3))
  box:set_script(nil)
  assert(box:get("script") == nil)
  for _, bad in ipairs { { preset = "full" }, { limit = {} }, { limits = { feul = 1 } }, { limits = { fuel = -1 } } } do
    assert(select(2, pcall(Sandbox.new, bad)).code == "INVALID_ARGUMENT")
  end
  assert(select(2, pcall(Sandbox.new, { grants = { "stdin" } })).code == "CAPABILITY_DENIED")
end

do -- Termination, from outside and in the middle of a call.
  local box = Sandbox.new { globals = { kept = 1 } }
  box:set("quit", function() box:terminate("bye") end)
  local old = results(box:run "return function() return 1 end")
  local _, problem = box:run "own = 1 pcall(quit) print('survived')"
  assert(problem.code == "TERMINATED" and problem.message == "bye" and box:is_terminated())
  box:revive()
  assert(select(2, pcall(old)).code == "TERMINATED" and not box:run("return (...)()", old))
  assert(results(box:run "return kept == 1 and own == nil"))
  do local _ <close> = box end
  assert(box:is_terminated())
end

do -- Three deep and more, with calls going down and up again.
  local nest = [[
    local nest, depth, up = ...
    if depth == 0 then return up(0) end
    local box = require("sandbox").new {}
    return select(2, assert(box:run(nest, nest, depth - 1, function(n) return up(n + 1) end)))]]
  assert(load(nest)(nest, 5, function(n) return n end) == 5)
  assert(tostring(select(2, pcall(load(nest), nest, 100, print))):find("cannot nest"))
  local box = Sandbox.new {}
  local bounce = results(box:run "return function(f, n) return n == 0 and 0 or 1 + f(n - 1) end")
  local function back(n) return bounce(back, n) end
  assert(back(20) == 20 and tostring(select(2, pcall(back, 1e6))):find("stack overflow"))
end

do -- A child's library function stays in the child, whatever the parent does with it.
  SECRET = "the parent's"
  local config = { "kept" }
  local box = Sandbox.new { globals = { try = function(...) return pcall(...) end, config = config } }
  assert(results(box:run "return select(2, try(load, 'return SECRET'))()") == nil)
  assert(not results(box:run "return try(table.insert, config, 1)") and #config == 1)
  assert(not results(box:run "return select(2, try(debug.traceback))"):find("crossing"))
  assert(select(2, pcall(results(box:run "return os.exit"), 1)):find("exited"))
  local other = Sandbox.new {}
  local step, others = results(box:run "return (ipairs {})"), results(other:run "return (ipairs {})")
  box:terminate()
  assert(step ~= others and others({ 7 }, 0) == 1)
end

do -- Errors arrive as they were raised.
  local problem = {}
  local odd = setmetatable({}, { __pairs = function() error(problem) end })
  local box = Sandbox.new { globals = { odd = odd, fail = function() error("\255\0", 0) end } }
  assert(results(box:run "return select(2, pcall(fail))") == "\255\0")
  assert(results(box:run "return select(2, pcall(pairs, odd))") == problem)
end
