-- Makes children, rules and calls between sandboxes without end, and tries to catch each stop.
-- Cases: 1 births, 2 spinning_children, 3 calls, 4 many_arguments, 5 large_results, 6 skipped_pairs, 7 predicates, 8 trees, 9 rule_churn, 10 revivals, 11 depth, 12 long_keys, 13 activity
local Sandbox = require "sandbox"
local huge, list = ("é"):rep(2 << 20), {}
for i = 1, 200000 do list[i] = i % 2 == 0 and i or {} end
local function forever(box, code, ...)
  while true do box:run("while true do pcall(function(...) " .. code .. " end, ...) end", ...) end
end
local cases = {
  function() Sandbox.new { globals = _G } end,
  function() Sandbox.new { limits = { fuel = 1e4 } }:run "while true do end" end,
  function() forever(Sandbox.new {}, "(...)()", function() end) end,
  function() Sandbox.new {}:run("return ...", table.unpack(list)) end,
  function() Sandbox.new {}:run "local t = {} for i = 1, 16 do t = { t, t } end return t, ('x'):rep(4e6)" end,
  function()
    local box = Sandbox.new {}
    box:block { type = "number" }
    forever(box, "for _ in pairs(...) do end next(...) json.encode(...)", list)
  end,
  function()
    local box = Sandbox.new {}
    for _ = 1, 2000 do box:block { predicate = function() end } end
    forever(box, "return (...)[1]", list)
  end,
  function() Sandbox.new {}:block { tree = list } end,
  function()
    local box = Sandbox.new {}
    for i = 1, 9000 do box:block { none = { { type = "function" }, { value = i } } } end
    while true do box:remove(box:allow { type = "table" }) box:run "" end
  end,
  function()
    local box = Sandbox.new { globals = { huge = huge } }
    while true do box:run "return #huge" box:terminate(huge) box:revive() end
  end,
  function()
    local nest = "local nest = ... while true do require('sandbox').new {}:run(nest, nest) end"
    load(nest)(nest)
  end,
  function() forever(Sandbox.new {}, "local t, key = ... t[key] = t[key] for _ in pairs(t) do end", { [huge] = huge }, huge) end,
  function()
    local box = Sandbox.new { activity = "values" }
    while true do box:run("for i = 1, 300 do (...)(select(2, ...)) end", function() end, huge:sub(1, 1e5)) box:activity() end
  end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do pcall(only or cases[i]) end
end
