-- table.sort on each kind of list, and its errors.
local function sorted(list, before)
  table.sort(list, before)
  return table.concat(list, " ")
end
print(sorted { 3, -1, math.mininteger, 0, math.maxinteger }, sorted { 0.5, -1 / 0, -2.5, 1 / 0, -0.25, 0.0 })
print(sorted { 2, 1.5, -1, 2 ^ 53, (1 << 53) + 1 }, sorted { "b", "", "abcdefghz", "abcdefgh", "abcdefghi", "B", "a" })
print(sorted({ 1, 2, 3, 4, 5 }, function(a, b) return a > b end), sorted({ 2, 3, 1 }, function(a, b) return a <= b end))
print(sorted { 5, 4, 3, 9, 1, 7 }, sorted { 1, 2, 4, 5, 3 })

local bytes = { "a\0b", "a\255", "a", "a\0", "a\1" }
table.sort(bytes)
print(bytes[1] == "a", bytes[2] == "a\0", bytes[3] == "a\0b", bytes[4] == "a\1", bytes[5] == "a\255")

local items = { 4, 2, 5, 1, 3 }
table.sort(setmetatable({}, {
  __len = function() return #items end,
  __index = function(_, key) return items[key] end,
  __newindex = function(_, key, value) items[key] = value end,
}), function(a, b) return a < b end)
print(table.concat(items, " "))

local Boxed = { __lt = function(a, b) return a.value < b.value end }
local boxes = {}
for i = 1, 9 do boxes[i] = setmetatable({ value = i * 7 % 10 }, Boxed) end
table.sort(boxes)
print(boxes[1].value, boxes[5].value, boxes[9].value)

print(pcall(table.sort, { 1, "x" }))
print(pcall(table.sort, { {}, {} }))
print(pcall(table.sort, { 1, 2 }, "descending"))
print(pcall(table.sort, { 1 }, "descending"))
print(pcall(table.sort, { 1, 2, 3, 4 }, function() return true end))
print(pcall(table.sort, setmetatable({}, { __len = function() return 1 << 40 end })))
print(coroutine.resume(coroutine.create(table.sort), { 2, 1 }, coroutine.yield))
