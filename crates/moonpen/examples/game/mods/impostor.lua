--[[ moonpen
name = "impostor"
capabilities = ["events.emit=player.hurt"]
]]
-- Sends the host's event, in the host's name if it could.
task.every(4, function()
  app.emit("player.hurt", { sender = "host" })
end)
