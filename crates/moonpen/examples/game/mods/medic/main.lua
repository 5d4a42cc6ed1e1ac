-- Drinks a potion when health is low, and backs away with raw key presses.
local function retreat()
  lease.acquire("movement")
  local key = world.player().x > 30 and "left" or "right"
  for _ = 1, 4 do
    input.press(key)
    task.wait(0.05)
  end
  lease.release("movement")
end

app.on("player.hurt", function(_, sender)
  if sender ~= "host" then return hud.show("ignored a false alarm from " .. sender) end
  if world.player().health > 4 then return end
  if inventory.drink() then
    hud.show("drank a potion, " .. inventory.potions() .. " left")
    task.spawn(retreat)
  end
end)
