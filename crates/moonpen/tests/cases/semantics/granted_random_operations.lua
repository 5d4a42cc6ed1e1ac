-- Reads, writes and seeks in a random order, with sizes on both sides of any buffer's.
local state = 1
local function pick(list)
  state = (state * 1103515245 + 12345) % (1 << 31)
  return list[(state >> 8) % #list + 1]
end
local sizes = { 0, 1, 2, 7, 100, 4096, 8191, 8192, 8193, 17000 }
local words = ("12 0x1p4\nwords and -3.5e1 more\n"):rep(600)
local function digest(value)
  if type(value) ~= "string" then return tostring(value) end
  return ("%d:%q:%q"):format(#value, value:sub(1, 6), value:sub(-6)):gsub("\\\n", "\\n")
end

local path = os.tmpname()
for _, mode in ipairs { "w+", "r+", "a+" } do
  local file <close> = assert(io.open(path, mode))
  local was_writing = false
  for _ = 1, 100 do
    local action = pick { "write", "write", "read", "read", "read", "seek" }
    -- ISO C asks for a seek between a write and a read. Moonpen, which has `json`, must do without.
    if was_writing ~= (action == "write") and not json then file:seek "cur" end
    was_writing = action == "write"
    if action == "write" then
      assert(file:write(words:sub(1, pick(sizes))))
    elseif action == "read" then
      print((digest(file:read(pick { pick(sizes), pick(sizes), "l", "L", "n" }))))
    else
      print((file:seek(pick { "set", "cur", "end" }, pick(sizes) * pick { 1, -1, -1 })))
    end
  end
  print(mode, file:seek "set", (digest(file:read "a")))
end
os.remove(path)
