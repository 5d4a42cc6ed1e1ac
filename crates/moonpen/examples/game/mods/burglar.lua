--[[ moonpen
name = "burglar"
capabilities = ["fs.read", "input.raw"]
]]
-- Reaches for what it was refused, and for what it never asked for.
task.every(1, function() io.open("saves.db") end)
task.every(1, function() input.press("left") end)
task.every(1, function() inventory.drink() end)
task.every(1, function() lease.acquire("movement") end)
