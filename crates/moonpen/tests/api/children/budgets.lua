local Sandbox = require "sandbox"

local function exceeds(budget, box, ...)
  local ok, problem = box:run(...)
  assert(not ok and problem.code == "BUDGET_EXCEEDED" and problem.budget == budget, tostring(problem))
  assert(box:run "return 1")
end

-- A parent catches its child's own limits, and the child takes its next call.
exceeds("fuel", Sandbox.new { limits = { fuel = 1e4 } }, "while true do pcall(function() while true do end end) end")
exceeds("memory", Sandbox.new { limits = { memory = 1 << 18 } }, "local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(999) end")
exceeds("memory", Sandbox.new { limits = { memory = 1 << 20 } }, "return ('x'):rep(1e9)")
exceeds("output", Sandbox.new { limits = { output = 0 } }, "print()")
exceeds("source", Sandbox.new { limits = { source = 10 } }, "return 1234567")

-- What a grandchild uses, its parent has used, and that one cannot catch the stop.
exceeds("fuel", Sandbox.new { limits = { fuel = 5e4 } }, [[
  while true do pcall(function() require("sandbox").new { limits = { fuel = 1e9 } }:run "while true do end" end) end]])
exceeds("memory", Sandbox.new { limits = { memory = 1 << 19 } }, [[
  require("sandbox").new {}:run "return ('x'):rep(1e6)" print("caught")]])

do -- A child's function is held to the child's budgets whoever calls it, and the parent's is not.
  local box = Sandbox.new { limits = { fuel = 5000 }, globals = { work = function() for _ = 1, 2e4 do end end } }
  assert(box:run "work()" and box:usage().fuel < 5000)
  local spin = select(2, box:run "return function() while true do end end")
  assert(select(2, pcall(spin)).budget == "fuel")

  -- A stop in a callback ends the call that it is nested in too.
  local caught
  box:set("try", function(callback) caught = not pcall(callback) end)
  exceeds("fuel", box, "try(function() while true do end end) print('survived')")
  assert(caught)
end
