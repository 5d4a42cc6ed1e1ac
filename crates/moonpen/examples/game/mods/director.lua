--[[ moonpen
name = "director"
capabilities = ["camera", "chat", "events.hear=slime.killed"]
]]
-- Holds the camera on each kill for a second.
local let_go

app.on("slime.killed", function(kill, sender)
  if sender ~= "hunter" then return end
  camera.look_at(kill.x)
  if let_go then task.cancel(let_go) end
  let_go = task.delay(1, function() lease.release("camera") end)
  if kill.kills % 5 == 0 then chat.say(kill.kills .. " slimes down") end
end)
