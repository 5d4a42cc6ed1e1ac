-- os.date on very long formats, and os.time through a long chain of __index tables.
-- Cases: 1 conversions, 2 literal_text, 3 date_tables, 4 time_through_chain
local conversions, literal = ("%c"):rep(500000), ("x"):rep(10000000)
local chained = { year = 2000, month = 1, day = 1 }
for _ = 1, 1900 do chained = setmetatable({}, { __index = chained }) end
local cases = {
  function() os.date(conversions, 1 << 55) end,
  function() os.date(literal) end,
  function() os.time(os.date "*t") end,
  function() os.time(setmetatable({}, { __index = chained })) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do (only or cases[i])() end
end
