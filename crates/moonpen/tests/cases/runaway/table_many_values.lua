-- Library functions on as many arguments or results as a stack holds.
-- Cases: 1 unpack, 2 unpack_nils, 3 pack, 4 max, 5 min_long_strings, 6 write
local function repeated(value, count)
  local list = {}
  for i = 1, count do list[i] = value end
  return list
end
local numbers, empties, texts
local cases = {
  function() numbers = numbers or repeated(1.5, 900000); table.unpack(numbers) end,
  function() table.unpack({}, 1, 900000) end,
  function() table.pack(table.unpack({}, 1, 900000)) end,
  function() numbers = numbers or repeated(1.5, 900000); math.max(table.unpack(numbers)) end,
  function() texts = texts or repeated(("x"):rep(60000), 100000); math.min(table.unpack(texts)) end,
  function() empties = empties or repeated("", 900000); io.write(table.unpack(empties)) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do (only or cases[i])() end
end
