--[[ moonpen
name = "flooder"
capabilities = ["events.emit=slime.killed"]
]]
-- Floods another mod's queue, and the log.
task.every(0, function()
  for _ = 1, 200 do
    app.emit("slime.killed", { x = 0, kills = 5 })
    app.log("buy gold")
  end
end)
