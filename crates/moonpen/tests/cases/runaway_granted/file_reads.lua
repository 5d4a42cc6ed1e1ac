-- Reads a file without end, in its largest and its smallest pieces.
-- Cases: 1 all, 2 one_long_line, 3 count, 4 blanks_before_a_number, 5 empty_lines, 6 many_formats, 7 at_the_end, 8 lines_with_formats
local file = io.tmpfile()
local which = tonumber((...)) or 1
local block = (which == 5 and "\n" or " "):rep(1 << 20)
for _ = 1, 20 do file:write(block) end
local zeros = { string.byte(("\0"):rep(which == 6 and 500000 or 250), 1, -1) }
io.input(file)
local cases = {
  function() file:read "a" end,
  function() io.read "L" end,
  function() file:read(math.maxinteger) end,
  function() file:read "n" end,
  function() for _ in io.lines() do end end,
  function() file:read(table.unpack(zeros)) end,
  function() file:seek "end" while true do file:read(1) end end,
  function() for _ in file:lines(table.unpack(zeros)) do end end,
}
while true do
  file:seek "set"
  cases[which]()
end
