-- Fills the disk, or keeps it busy, by each route, and tries to catch the refusal.
-- Cases: 1 huge_writes, 2 many_arguments, 3 unbuffered_bytes, 4 holes, 5 empty_files, 6 temporary_names, 7 turning_about, 8 flushes
local file = io.tmpfile()
local huge = ("x"):rep(30 << 20)
local numbers = { string.byte(huge, 1, 200000) }
local count = 0
local cases = {
  function() file:write(huge, huge, huge) end,
  function() file:write(table.unpack(numbers)) end,
  function() file:setvbuf "no" while true do file:write "x" end end,
  function() file:seek("end", 1 << 24) file:write "x" end,
  function() count = count + 1 io.output(count):close() end,
  os.tmpname,
  function() file:write "xy" file:seek "set" file:read(1) end,
  function() file:write "x" file:flush() end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do pcall(only or cases[i]) end
end
