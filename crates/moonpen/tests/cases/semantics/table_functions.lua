-- table.concat, insert, move, pack, remove and unpack: results, errors and the order of metamethod calls.
local function show(list, count)
  local parts = {}
  for i = 1, count or #list do parts[i] = tostring(list[i]) end
  return "{" .. table.concat(parts, " ") .. "}"
end
local function try(...) print(pcall(...)) end
local max, min = math.maxinteger, math.mininteger

print(table.concat {}, table.concat({ 1, 2.5, "x" }), table.concat({ 1, 2, 3 }, 0), table.concat({ 1, 2, 3 }, ", ", 2))
print(table.concat({ [max] = "a", [max - 1] = "b" }, "-", max - 1, max), table.concat({}, "-", max, min))
try(table.concat, { 1, {}, 3 })
try(table.concat, { 1 }, ",", 1, 2)
try(table.concat, { 1 }, {})
try(table.concat, "text")

local list = { "b" }
table.insert(list, "d"); table.insert(list, 1, "a"); table.insert(list, 3, "c"); table.insert(list, 5, "e")
print(show(list))
try(table.insert, list, 0, "x")
try(table.insert, list, 7, "x")
try(table.insert, list, 1.5, "x")
try(table.insert, list)
try(table.insert, nil, 1)
print(table.remove(list), table.remove(list, 1), table.remove(list, 4), table.remove(list, 2), show(list))
print(table.remove {}, table.remove({ [0] = "zero" }), select("#", table.remove({}, 1)))
try(table.remove, list, 0)
try(table.remove, list, 4)

print(show(table.move({ 1, 2, 3, 4 }, 1, 3, 2)), show(table.move({ 1, 2, 3, 4 }, 2, 4, 1)))
print(show(table.move({ 1, 2 }, 1, 4, 2, { 9, 9, 9, 9, 9, 9 }), 6), table.move({ 7 }, 1, 1, max)[max])
try(table.move, {}, 0, max, 1)
try(table.move, {}, 1, 2, max)
try(table.move, {}, 1, 2, 3, 4)

local packed = table.pack(nil, 2, nil)
print(packed.n, show(packed, 3), table.pack().n)
print(table.unpack({ 1, 2, 3 }, 0, 4))
print(table.unpack({ [min] = "low" }, min, min), table.unpack({ [max] = "high" }, max - 1, max))
try(table.unpack, {}, 1, 1e7)
try(table.unpack, {}, min, max)
try(table.unpack)

local function watched(items)
  local log = {}
  local proxy = setmetatable({}, {
    __len = function() log[#log + 1] = "#"; return #items end,
    __index = function(_, key) log[#log + 1] = "get" .. key; return items[key] end,
    __newindex = function(_, key, value) log[#log + 1] = "set" .. key; items[key] = value end,
    __eq = function() log[#log + 1] = "=="; return true end,
  })
  return proxy, log
end
for _, action in ipairs {
  function(proxy) table.insert(proxy, "x") end,
  function(proxy) table.insert(proxy, 2, "x") end,
  function(proxy) return table.remove(proxy, 1) end,
  function(proxy) table.move(proxy, 1, 2, 2) end,
  function(proxy, items) table.move(proxy, 1, 2, 2, (watched(items))) end,
  function(proxy) return table.concat(proxy, "+") end,
  function(proxy) return table.unpack(proxy) end,
} do
  local items = { "a", "b", "c" }
  local proxy, log = watched(items)
  print(action(proxy, items))
  print(show(items), show(log))
end

-- A metamethod may fill in the very place, or remove the very handler, that it was called for.
local memo = setmetatable({ nil, nil, 3 }, { __index = function(t, key) t[key] = "stored"; return "returned" end })
print(table.concat(memo, " ", 1, 3), memo[1])
local once = setmetatable({ 1, 2, 3 }, { __len = function(t) setmetatable(t, nil); return 2 end })
print(table.remove(once), show(once, 3))

local long = {}
for i = 1, 5000 do long[i] = i end
table.insert(long, 2, 0)
table.move(long, 1, 5001, 3)
print(table.remove(long, 3), #long, long[3], long[2500], long[5002], #table.concat(long))
local all = table.pack(table.unpack(long))
print(all.n, all[2048], all[2049], all[5002])

local function append(to, value) return table.insert(to, value) end
local function spread(from) return table.unpack(from) end
local few = {}
for i = 1, 6 do
  local first, second, third = table.unpack(few)
  print(first, second, third, select("#", spread(few)), select("#", append(few, i)), spread(few))
end
