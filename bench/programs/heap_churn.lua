-- Keeps about 20 MB of records alive while replacing some and making short-lived garbage from others.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local function new_record(id)
  return {
    id = id,
    name = "record " .. id,
    position = { x = random(1000), y = random(1000) },
    history = { random(100), random(100), random(100), random(100) },
  }
end

local COUNT, records = 48000, {}
for id = 1, COUNT do records[id] = new_record(id) end

local checksum = 0
for request = 1, 80000 do
  local slot = random(COUNT)
  local record = records[slot]
  local reply = { name = record.name, near = { record.position.x + 1, record.position.y - 1 } }
  checksum = (checksum * 31 + #reply.name + reply.near[1] + record.history[random(4)]) % 1000000007
  if request % 2 == 0 then
    records[slot] = new_record(COUNT + request)
  else
    record.position = { x = reply.near[2], y = reply.near[1] }
  end
end
return checksum
