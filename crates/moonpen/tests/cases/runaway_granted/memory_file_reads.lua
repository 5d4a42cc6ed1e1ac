-- Keeps all that it reads.
-- Cases: 1 in_one_read, 2 in_many_reads
local file = io.tmpfile()
file:seek("set", 60 << 20)
file:write "x"
local kept = {}
while true do
  file:seek "set"
  repeat kept[#kept + 1] = file:read(... == "2" and 50000 or "a") until not file:read(0)
end
