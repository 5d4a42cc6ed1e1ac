-- A library function gives the same whether Lua code, a `for` loop or `pcall` calls it.
local function show(...)
  local parts = table.pack(...)
  for i = 1, parts.n do
    local part = parts[i]
    parts[i] = type(part) == "table" and "table" or type(part) == "string" and ("%q"):format(part) or tostring(part)
  end
  return table.concat(parts, " ")
end
local function check(name, f, ...)
  local expected = table.pack(pcall(f, ...))
  local direct = table.pack(pcall(function(...) return show(f(...)) end, ...))
  assert(direct[1] == expected[1], name)
  assert(not direct[1] or direct[2] == show(table.unpack(expected, 2, expected.n)), name)
  print(name, direct[1] and direct[2] or "error")
end

for index = -7, 7 do check("select", select, index, "a", "b", "c", "d", "e", "f") end
check("select", select, math.mininteger, 1)
check("select", select, math.maxinteger, 1)

local long = ("x"):rep(50)
for _, pair in ipairs { { 1, 1.0 }, { 0.0, -0.0 }, { 0 / 0, 0 / 0 }, { long, ("x"):rep(50) }, { "a", "a" }, { 1, "1" }, { false } } do
  check("rawequal", rawequal, pair[1], pair[2])
end
for _, value in ipairs { { 1, 2, 3 }, {}, long, 5 } do check("rawlen", rawlen, value) end
for _, value in ipairs { "12", " 0x10 ", "1e1", "z", 3, 3.5, true, math.mininteger } do
  check("tonumber", tonumber, value)
  check("tostring", tostring, value)
end

local guarded = setmetatable({}, { __newindex = error })
for i = 1, 20 do rawset(rawset(guarded, i + 0.0, i), "k" .. i, i) end
rawset(rawset(guarded, "k1", nil), "absent", nil)
local sum, key, value = 0, next(guarded)
while key do sum, key, value = sum + value, next(guarded, key) end
print(#guarded, sum)
local sparse = {}
for i = 1, 100 do sparse[i] = i end
for i = 2, 99 do sparse[i] = nil end
for _, after in ipairs { 1, 100, "absent" } do check("next", next, sparse, after) end
for k, v, extra in next, sparse, 1 do print(k, v, extra) end
for a, b, c, d, e in string.byte, "\2\3" do print(a, b, c, d, e) end

for _, name in ipairs { "max", "min" } do
  check(name, math[name], 1, 1.0, 2.0, 2, -3, -3.0)
  check(name, math[name], math.maxinteger, 2.0 ^ 63, 0.5)
  check(name, math[name], 1, 2, {})
end
for _, pair in ipairs { { -7, 2 }, { -7, 2.0 }, { 7, 0 }, { math.mininteger, -1 } } do
  check("fmod", math.fmod, pair[1], pair[2])
end
check("log", math.log, 8, 2)
check("atan", math.atan, 0, 1)
check("ult", math.ult, 1, -1)
math.randomseed(42)
print(math.random(), math.random(5), (pcall(function() return math.random(2, 1) end)), math.random(-9, 9), math.random(0))

for _, len in ipairs { 0, 40, 41 } do
  for _, name in ipairs { "lower", "upper", "reverse" } do check(name, string[name], ("aBc\200"):rep(11):sub(1, len)) end
end
local data = "\3abc\0\255\254\253\252\251\250\249\248\247"
for _, format in ipairs { "s1", "zB", "<i3I3", ">i3I3", ">i4I4i2", "!4BXi4B", "BBB ", "BBBB", "i9", "c2x", "s2", "c20", "y" } do
  check("unpack", string.unpack, format, data)
  check("unpack", string.unpack, format, data, -9)
  check("packsize", string.packsize, format)
end
for _ = 1, 2 do
  for _, pattern in ipairs { "%a*", "()(b)", "^a", "(a)(b)()()()" } do
    local seen = {}
    for a, b, _, _, e in ("ab ^ab"):gmatch(pattern) do seen[#seen + 1] = show(a, b, e) end
    print(table.concat(seen, ", "))
  end
end

local text = ("aé☕😀"):rep(40)
for _, count in ipairs { 0, 1, 32, 33, 100, 160, 161, 162, -1, -32, -33, -100, -160, -161, math.mininteger } do
  check("offset", utf8.offset, text, count)
  check("offset", utf8.offset, text, count, 201)
end
for _, range in ipairs { { 1, 4 }, { 1, 11 }, { 3, 3 }, { 5, 2 }, { -4, -1 }, { 0, 1 } } do
  check("codepoint", utf8.codepoint, text, range[1], range[2])
  check("len", utf8.len, text, range[1], range[2])
end
check("char", utf8.char, 0, 0x7FF, 0x7FFFFFFF, 0xFFFF)
check("char", utf8.char, 65, 0x80000000)
for _, subject in ipairs { "", "aé😀", "a\255", "é\128" } do
  check("codes", function()
    local seen = ""
    for at, code in utf8.codes(subject) do seen = seen .. at .. ":" .. code .. " " end
    return seen
  end)
end
