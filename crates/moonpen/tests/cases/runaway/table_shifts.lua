-- table.insert and table.remove at the front of very long lists, real or claimed, and table.move within one.
-- Cases: 1 insert_and_remove, 2 move_up, 3 move_to_new_table, 4 insert_claimed_length, 5 remove_claimed_length, 6 index_chain
local long = {}
local function filled()
  for i = #long + 1, 2000000 do long[i] = i end
  return long
end
local claimed = setmetatable({}, { __len = function() return math.maxinteger - 1 end })
local chained = {}
for _ = 1, 1900 do chained = setmetatable({}, { __index = chained }) end
local cases = {
  function() table.insert(filled(), 1, 0); table.remove(long, 1) end,
  function() table.move(filled(), 1, 1999999, 2) end,
  function() table.move(filled(), 1, 1000000, 1, {}) end,
  function() table.insert(claimed, 1, 0) end,
  function() table.remove(claimed, 1) end,
  function() table.move(chained, 1, 1 << 40, 1, {}) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do (only or cases[i])() end
end
