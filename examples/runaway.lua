-- One call of this pattern would backtrack for years. It is stopped on time, and pcall cannot catch the stop.
-- moonpen run --time 100ms examples/runaway.lua
while true do
  pcall(string.find, ("a"):rep(100), ("a*"):rep(20) .. "%d")
end
