-- A game's update loop: each tick, the first rule that fits an entity acts on it.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local kinds = {
  { name = "wolf", speed = 3, attack = 7, tags = { hostile = true } },
  { name = "deer", speed = 2, attack = 0, tags = { timid = true } },
  { name = "guard", speed = 1, attack = 5, tags = { hostile = true, armoured = true } },
}
local entities, events = {}, {}

local function spawn()
  return { kind = kinds[random(#kinds)], x = random(200), y = random(200), health = 100, state = "idle", effects = {} }
end

local function distance(a, b) return math.abs(a.x - b.x) + math.abs(a.y - b.y) end
local function clamp(value, low, high) return math.max(low, math.min(high, value)) end

local function move(entity, direction)
  local speed, target = entity.kind.speed, entity.target
  entity.x = clamp(entity.x + direction * clamp(target.x - entity.x, -speed, speed), 1, 200)
  entity.y = clamp(entity.y + direction * clamp(target.y - entity.y, -speed, speed), 1, 200)
end

local rules = {
  { state = "seeking",
    when = function(e) return not e.target or e.target.health <= 0 end,
    act = function(e) e.target = entities[random(#entities)] end },
  { state = "fleeing",
    when = function(e) return (e.kind.tags.timid or e.health < 25) and distance(e, e.target) < 40 end,
    act = function(e) move(e, -1) end },
  { state = "fighting",
    when = function(e) return e.kind.tags.hostile and distance(e, e.target) <= 3 end,
    act = function(e) events[#events + 1] = { type = "hit", target = e.target, amount = e.kind.attack } end },
  { state = "chasing", when = function(e) return e.kind.tags.hostile end, act = function(e) move(e, 1) end },
  { state = "idle", when = function() return true end, act = function(e) e.health = math.min(100, e.health + 1) end },
}

local function update(entity)
  for i = #entity.effects, 1, -1 do
    local effect = entity.effects[i]
    entity.health, effect.ticks = entity.health - effect.damage, effect.ticks - 1
    if effect.ticks == 0 then table.remove(entity.effects, i) end
  end
  for _, rule in ipairs(rules) do
    if rule.when(entity) then
      entity.state = rule.state
      return rule.act(entity)
    end
  end
end

for i = 1, 500 do entities[i] = spawn() end
local checksum = 0
for _ = 1, 800 do
  for i, entity in ipairs(entities) do
    if entity.health > 0 then update(entity) else entities[i] = spawn() end
  end
  for _, event in ipairs(events) do
    local target = event.target
    target.health = target.health - (target.kind.tags.armoured and event.amount // 2 or event.amount)
    if random(4) == 1 then table.insert(target.effects, { damage = 1, ticks = 5 }) end
  end
  local watched = entities[random(#entities)]
  checksum = (checksum * 31 + #events + watched.x + #watched.state) % 1000000007
  events = {}
end
return checksum
