-- Asks what it holds without end, by names of any length.
local huge = ("x"):rep(16 << 20)
while true do
  capabilities.has(huge, huge)
  capabilities.list()
end
