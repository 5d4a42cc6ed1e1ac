-- Reads that each depend on the last and land anywhere in a large heap, so that every one waits for main memory.
-- Cases: 1 fields, 2 items, 3 integer_keys, 4 string_keys, 5 classes, 6 closures
local function ring(count, make, link)
  local nodes = {}
  for i = 1, count do nodes[i] = make(i) end
  local at = 1
  for _ = 1, count do
    local following = ((at - 1) * 1664525 + 1013904223) % count + 1
    link(nodes[at], nodes[following])
    at = following
  end
  return nodes
end
local function chase(step, start, map, keep)
  return assert(load("local n, t, keep = ... while true do " .. (step .. " "):rep(32) .. "end"))(start, map, keep)
end
local function mapped(count, key)
  local map = {}
  local keys = ring(count, key, function(from, to) map[from] = to end)
  return chase("n = t[n]", keys[1], map)
end
local cases = {
  function()
    local nodes = ring(1 << 19, function() return { next = false } end, function(from, to) from.next = to end)
    chase("n = n.next", nodes[1], nil, nodes)
  end,
  function()
    local items, count = {}, 1 << 22
    for i = 1, count do items[i] = ((i - 1) * 1664525 + 1013904223) % count + 1 end
    chase("n = t[n]", 1, items)
  end,
  function() mapped(1 << 19, function(i) return -i end) end,
  function() mapped(1 << 19, tostring) end,
  function()
    local function make() return setmetatable({}, { __index = { next = false } }) end
    local nodes = ring(1 << 18, make, function(from, to) getmetatable(from).__index.next = to end)
    chase("n = n.next", nodes[1], nil, nodes)
  end,
  function()
    local function make() local next return function(to) next = to or next return next end end
    local nodes = ring(1 << 19, make, function(from, to) from(to) end)
    chase("n = n()", nodes[1], nil, nodes)
  end,
}
cases[tonumber(... or 1)]()
