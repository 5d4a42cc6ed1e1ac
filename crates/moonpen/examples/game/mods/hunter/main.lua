-- Walks to the nearest slime, attacks it, and keeps the score.
local function nearest_slime(me)
  local nearest, shortest
  for _, slime in ipairs(world.slimes()) do
    local distance = math.abs(slime.x - me.x) + math.abs(slime.y - me.y)
    if not nearest or distance < shortest then nearest, shortest = slime, distance end
  end
  return nearest
end

local kills = storage.get("kills") or 0

task.every(0.2, function()
  local slime = nearest_slime(world.player())
  if not slime then return end
  -- The medic outranks this mod, and may take the controls away.
  local arrived, problem = pcall(player.walk_to, slime.x, slime.y)
  if not arrived then hud.show("gave way: " .. problem.code) end
  while player.attack() do
    kills = kills + 1
    hud.show("slimes slain: " .. kills)
    app.emit("slime.killed", { x = slime.x, kills = kills })
    storage.set("kills", kills)
  end
end)
