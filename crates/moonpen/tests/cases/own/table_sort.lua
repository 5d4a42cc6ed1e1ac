-- table.sort is stable, compares little, and keeps a list's values whatever the comparator does.
math.randomseed(5)
local function list(count, make)
  local made = {}
  for i = 1, count do made[i] = make(i) end
  return made
end
local function check_same_values(before, after)
  local counts = {}
  for i = 1, #before do
    counts[before[i]] = (counts[before[i]] or 0) + 1
    counts[after[i]] = (counts[after[i]] or 0) - 1
  end
  for _, count in pairs(counts) do assert(count == 0) end
end
local function copy(items) return table.move(items, 1, #items, 1, {}) end

-- The lists are long enough to be divided before their parts are sorted.
for _, case in ipairs {
  { 2500, function() return math.random(-1e6, 1e6) end },
  { 4500, function() return math.random(2) end },
  { 2500, function(i) return math.abs(i - 1250) - 600.5 end },
  { 600, function() return "a common prefix " .. math.random(400) end },
  { 300, function(i) return i % 2 == 0 and math.random(100) or math.random() * 100 end },
} do
  local before = list(case[1], case[2])
  local after = copy(before)
  table.sort(after)
  for i = 2, #after do assert(after[i - 1] <= after[i]) end
  check_same_values(before, after)
end

for count = 0, 20 do
  local records = list(count, function(i) return { key = math.random(4), place = i } end)
  table.sort(records, function(a, b) return a.key < b.key end)
  for i = 2, count do
    local a, b = records[i - 1], records[i]
    assert(a.key < b.key or a.key == b.key and a.place < b.place)
  end
end

local function comparisons(items)
  local count = 0
  table.sort(items, function(a, b) count = count + 1; return a < b end)
  return count
end
assert(comparisons(list(256, function() return math.random() end)) < 256 * 7)
assert(comparisons(list(256, function(i) return i end)) == 255)
assert(comparisons(list(256, function(i) return -i end)) == 256)

local before = list(40, function() return math.random(30) end)
for failing_call = 1, 150, 13 do
  local after, calls = copy(before), 0
  assert(not pcall(table.sort, after, function(a, b)
    calls = calls + 1
    assert(calls < failing_call)
    return a < b
  end))
  check_same_values(before, after)
  pcall(table.sort, after, function() return math.random(2) == 1 end)
  check_same_values(before, after)
end
return true
