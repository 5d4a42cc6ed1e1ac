-- A list that is just too long to be stored in one step goes to an array that lies right behind its empty table.
-- A collection may fall between making that array and filling it.
local list = {}
for i = 1, 7290 do list[i] = i end
for round = 1, 60 do
  local count = 7275 + round % 10
  local copy = { table.unpack(list, 1, count) }
  assert(#copy == count and copy[count] == count)
  -- What a collection must not find in the array.
  local junk = ("\14\9\10"):rep(round * 499)
end
return true
