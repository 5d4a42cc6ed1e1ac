--[[ moonpen
name = "hoarder"
capabilities = []
]]
-- Keeps more in every frame.
local hoard = {}
task.every(0, function()
  for _ = 1, 200 do hoard[#hoard + 1] = { #hoard } end
end)
