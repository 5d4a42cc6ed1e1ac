--[[ moonpen
name = "spinner"
capabilities = []
]]
-- Never returns, and tries to catch being stopped.
while true do
  pcall(function() while true do end end)
end
