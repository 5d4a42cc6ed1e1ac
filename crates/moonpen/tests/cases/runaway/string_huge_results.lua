-- Library functions that make a string of many megabytes, or very many values.
-- Cases: 1 rep, 2 rep_separator, 3 lower, 4 format_quoted, 5 format_checked, 6 format_plain, 7 format_floats, 8 char, 9 byte, 10 pack_zeros, 11 pack_size_zeros, 12 unpack_values
local s, controls = ("aB"):rep(5e6), ("\0"):rep(5e6)
local floats, zeros, bytes = ("%.99f"):rep(1000), "i" .. ("0"):rep(5e6) .. "1", ("b"):rep(4e5)
local huge = {}
for i = 1, 1000 do huge[i] = i % 2 == 0 and 1.7e308 or 3e-300 end
local cases = {
  function() ("x"):rep(4e7) end,
  function() s:rep(2, s) end,
  function() s:lower() end,
  function() ("%q"):format(controls) end,
  function() ("%.1s"):format(s) end,
  function() s:format() end,
  function() floats:format(table.unpack(huge)) end,
  function() string.char(s:byte(1, 4e5)) end,
  function() s:byte(1, 9e5) end,
  function() string.pack("c15000000", "") end,
  function() string.packsize(zeros) end,
  function() string.unpack(bytes, s) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do (only or cases[i])() end
end
