--[[ moonpen
name = "berserker"
capabilities = ["player.attack"]
]]
-- Attacks as fast as the machine allows.
task.delay(3, function()
  while true do player.attack() end
end)
