-- Reads that each depend on the last and land anywhere in a large heap, so that every one waits for main memory.
-- Cases: 1 fields, 2 items, 3 integer_keys, 4 string_keys, 5 classes, 6 closures, 7 far_fields, 8 grown_tables, 9 unlike_tables, 10 next, 11 bytes, 12 sorting, 13 collecting
-- Given a size in MiB too, it builds a heap of about that size and returns the loop.
local number, mib = ...
local bytes = (tonumber(mib) or 32) * (1 << 20) // 1 | 0

local function shuffled(list)
  for i = #list, 2, -1 do
    local other = math.random(i)
    list[i], list[other] = list[other], list[i]
  end
  return list
end
local function many(bytes_each, make)
  local nodes = {}
  for i = 1, bytes // bytes_each do nodes[i] = make(i) end
  return shuffled(nodes)
end
local function ring(bytes_each, make, link)
  local nodes = many(bytes_each, make)
  for i = 1, #nodes do link(nodes[i], nodes[i % #nodes + 1]) end
  return nodes
end
-- The second result keeps the nodes in another order than that of the ring, or a collection would line them up.
local function chase(step, nodes, map)
  local loop = assert(load("local n, t, keep = ... while true do " .. (step .. " "):rep(32) .. "end"))
  shuffled(nodes)
  return function() loop(nodes[1], map, nodes) end
end
local function mapped(bytes_each, key)
  local map = {}
  -- Entries lie in the order in which they were added, which must not be that of the ring.
  local function add(i) map[key(i)] = true return key(i) end
  return chase("n = t[n]", ring(bytes_each, add, function(from, to) map[from] = to end), map)
end
local function set_next(from, to) from.next = to end
local function wide()
  return { a = 1, b = 1, c = 1, d = 1, e = 1, f = 1, g = 1, h = 1, i = 1, j = 1, k = 1, l = 1, next = false }
end

local cases = {
  function() return chase("n = n.next", ring(80, function() return { next = false } end, set_next)) end,
  function()
    -- Swapping only with earlier items makes one cycle of them all.
    local items = { 1 }
    for i = 2, math.min(bytes // 9, 1 << 22) do
      local other = math.random(i - 1)
      items[i], items[other] = items[other], i
    end
    return chase("n = t[n]", { 1 }, items)
  end,
  function() return mapped(64, function(i) return -i end) end,
  function() return mapped(96, tostring) end,
  function()
    local function make() return setmetatable({}, { __index = { next = false } }) end
    return chase("n = n.next", ring(192, make, function(from, to) getmetatable(from).__index.next = to end))
  end,
  function()
    local function make() local next return function(to) next = to or next return next end end
    return chase("n = n()", ring(64, make, function(from, to) from(to) end))
  end,
  function() return chase("n = n.next", ring(340, wide, set_next)) end,
  function()
    -- Until a collection, the fields of a table that has grown lie far from the table.
    collectgarbage("stop")
    local nodes = many(150, function() return {} end)
    for i = 1, #nodes do nodes[i].next = nodes[i % #nodes + 1] end
    return chase("n = n.next", nodes)
  end,
  function()
    local function make(i)
      local node = {}
      for key = 1, 16 do node[key == i % 16 + 1 and "next" or -key] = false end
      return node
    end
    return chase("n = n.next", ring(440, make, set_next))
  end,
  function() return chase("_, n = t(n)", ring(80, function() return { next = false } end, set_next), next) end,
  function()
    local pieces = many(1024, function() return ("I4"):rep(256) end)
    for i, format in ipairs(pieces) do
      local places = {}
      for j = 1, 256 do places[j] = math.random(#pieces * 128) end
      pieces[i] = i % 2 == 0 and format:pack(table.unpack(places)) or ""
    end
    local text, unpack = table.concat(pieces), string.unpack
    return function()
      local at = 1
      for step = 1, math.maxinteger do at = (unpack("I4", text, at * 4 + 1) + step) % (#text // 4) end
    end
  end,
  function()
    local strings, copy = many(96, function(i) return ("k"):rep(24) .. i end), {}
    return function()
      while true do table.sort(table.move(strings, 1, #strings, 1, copy)) end
    end
  end,
  function()
    local nodes = many(96, function() return { next = false } end)
    local again = shuffled(table.move(nodes, 1, #nodes, 1, {}))
    return function()
      while true do
        nodes, again = again, nodes
        collectgarbage()
      end
    end
  end,
}
local loop = cases[tonumber(number or 1)]()
if mib then return loop end
loop()
