-- Ranks players by several orders, each total so that every sort gives the same result.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local players = {}
for id = 1, 15000 do
  players[id] = { id = id, name = "player" .. random(100000), score = random(5000), team = random(40) }
end

local function by_score(a, b)
  if a.score ~= b.score then return a.score > b.score end
  return a.id < b.id
end

local function by_field(field)
  return function(a, b)
    if a[field] == b[field] then return a.id < b.id end
    return a[field] < b[field]
  end
end

local checksum = 0
local function record(list)
  for rank = 1, #list, 7 do checksum = (checksum * 31 + list[rank].id) % 1000000007 end
end

for _ = 1, 4 do
  for _, order in ipairs { by_field("name"), by_field("team"), by_score } do
    table.sort(players, order)
    record(players)
  end
  for _ = 1, 500 do
    local player = players[random(#players)]
    player.score = player.score + random(100)
  end
  table.sort(players, by_score)
  record(players)
end

for _ = 1, 3000 do
  local match = {}
  for i = 1, 12 do match[i] = players[random(#players)] end
  table.sort(match, by_score)
  record(match)
end
return checksum
