-- Base and coroutine functions on long strings, many values and tables that are mostly empty slots.
-- Cases: 1 next, 2 raw_equality, 3 raw_keys, 4 rawlen, 5 select, 6 tostring, 7 warn, 8 collectgarbage, 9 close
local long = ("x"):rep(1000):rep(8000)
local twin = long:sub(2) .. "x"
local function forever(f, ...)
  while true do f(...) end
end
local function hollow()
  local t = {}
  for i = 1, 500000 do t[i] = true end
  for i = 2, 499999 do t[i] = nil end
  return t
end
local function dive(n)
  if n == 0 then coroutine.yield() else dive(n - 1) end
end
local cases = {
  function() forever(function(t) for _ in pairs(t) do next(t, 1) end end, hollow()) end,
  function() forever(rawequal, long, twin) end,
  function() forever(function(t) rawset(t, twin, rawget(t, twin)) end, { [long] = true }) end,
  function() forever(function(t) t[1] = not t[1] or nil rawlen(t) end, hollow()) end,
  function() forever(select, 2, long:byte(1, 100000)) end,
  function() forever(tostring, setmetatable({}, { __name = long })) end,
  function() forever(warn, long, long, long) end,
  function() forever(function(_) collectgarbage() end, hollow()) end,
  function()
    forever(function()
      local co = coroutine.create(dive)
      coroutine.resume(co, 50000)
      coroutine.close(co)
    end)
  end,
}
cases[tonumber(... or 1)]()
