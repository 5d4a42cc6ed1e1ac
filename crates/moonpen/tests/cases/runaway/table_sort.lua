-- table.sort on long lists of each kind, with slow comparisons, and with comparators that run no Lua code.
-- Cases: 1 integers, 2 floats, 3 mixed_numbers, 4 alike_strings, 5 long_strings, 6 native_comparator, 7 claimed_length
local function sort(count, make, before)
  local list = {}
  for i = 1, count do list[i] = make(i * 7919 % count) end
  table.sort(list, before)
end
local function alike(length)
  local texts = {}
  for i = 0, 15 do texts[i] = ("x"):rep(length) .. i end
  return function(n) return texts[n % 16] end
end
local claimed = setmetatable({}, { __len = function() return (1 << 31) - 2 end, __index = rawlen })
local cases = {
  function() sort(2000000, function(n) return n end) end,
  function() sort(1000000, function(n) return n / 3 end) end,
  function() sort(500000, function(n) return n % 2 == 0 and n or n / 3 end) end,
  function() sort(500000, alike(250)) end,
  function() sort(10000, alike(60000)) end,
  function() sort(500000, function(n) return n end, math.ult) end,
  function() table.sort(claimed) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do (only or cases[i])() end
end
