-- string.pack, packsize and unpack.
local function show(...)
  local values = table.pack(...)
  for i = 1, values.n do
    local value = values[i]
    if type(value) == "string" then
      local label = #value > 70 and ("%s...%s (%d bytes)"):format(value:sub(1, 20), value:sub(-20), #value)
      value = '"' .. (label or value):gsub("[^ -~]", function(byte) return "\\" .. byte:byte() end) .. '"'
    end
    values[i] = tostring(value)
  end
  return table.concat(values, ", ")
end

local cases = [==[
string.pack("<i3>i3=hB", -2, -2, 258, 255), string.pack(">i16<I9", -2, -1)
string.unpack("<i3>I3", "\254\255\255\255\255\254")
string.unpack(">i16<I9", string.pack(">i16<I9", math.mininteger, -1))
string.pack(">f<d", 1.5, -2), string.pack("f", 1e300), string.unpack("fd", string.pack("fd", 0.1, 0.1))
string.pack("!4 b i8 b Xh x", 1, 2, 3), string.packsize("!b Xi16"), string.packsize("b\0b")
string.pack("s1 z c4", "ab", 12, "c"), string.unpack("s1 z c2", "\2ab12\0cd")
string.unpack("!4 i4", "....\1\0\0\0", 2), string.unpack("b", "ab", -1), string.unpack("", "ab", 3)
string.unpack("z s4 c70000", string.pack("z s4 c70000", ("a"):rep(70000), ("b"):rep(70000), "c"))
string.packsize("i" .. ("0"):rep(3000) .. "3"), string.packsize("!8bXi" .. ("0"):rep(1024) .. "4"), string.packsize("c" .. ("0"):rep(1024))
string.pack("z", ("a"):rep(70000) .. "\0")
string.pack("b", 128)
string.pack("I2", -1)
string.pack("c1", "ab")
string.pack("s1", ("a"):rep(256))
string.pack("bb", 1)
string.pack("z")
string.pack("i17", 1)
string.pack("i99999999999")
string.pack("!4i3", 1)
string.pack("c")
string.pack("Xz")
string.pack("y")
string.packsize("z")
string.packsize("c2000000000c2000000000")
string.unpack("i9", "\0\0\0\0\0\0\0\128\0")
string.unpack("s8", "\255\255\255\255\255\255\255\255")
string.unpack("z", "abc")
string.unpack("b", "a", 3)
]==]

for case in cases:gmatch("[^\n]+") do
  local run = load("return " .. case, "=case") or assert(load(case, "=case"))
  local results = table.pack(pcall(run))
  print(case .. "  --> " .. (results[1] and show(table.unpack(results, 2, results.n)) or "error " .. results[2]))
end
