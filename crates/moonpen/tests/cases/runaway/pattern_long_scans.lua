-- Single pattern items that cover many megabytes, and patterns that are long or never the same.
-- Cases: 1 seek, 2 greedy_and_back, 3 lazy, 4 balanced, 5 back_reference, 6 long_literal, 7 many_items, 8 never_cached, 9 near_misses, 10 long_needle, 11 empty_matches, 12 large_captures
local s = ("("):rep(2e7)
local literal, items = ("a"):rep(5e6) .. ".", ("%a?"):rep(1e5)
local pairs_of, near, far = ("ab"):rep(2e6), ("ab"):rep(2000) .. "b", "bb" .. ("ab"):rep(1e6)
local count = 0
local cases = {
  function() s:find("%d") end,
  function() s:find("%p*%p%d") end,
  function() s:match("%p-%d") end,
  function() s:find("%b()") end,
  function() s:find("^(.*)%1%d") end,
  function() s:find(literal) end,
  function() ("a"):match(items) end,
  function() count = count + 1; ("a"):match("[%w_]+" .. count) end,
  function() pairs_of:find(near, 1, true) end,
  function() pairs_of:find(far, 1, true) end,
  function() s:gsub("", "") end,
  function() s:match(("("):rep(32) .. ".*" .. (")"):rep(32), -65000) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do (only or cases[i])() end
end
