-- Operators at the edges of the cases that the interpreter handles without leaving its loop.
local function show(...)
  local texts = table.pack(...)
  for i = 1, texts.n do
    local value = texts[i]
    texts[i] = value ~= value and "NaN" or math.type(value) == "float" and ("%a"):format(value) or tostring(value)
  end
  print(table.concat(texts, " "))
end

local floats = { 0.0, -0.0, 0.1, -0.1, 7.25, -7.25, 360.0, -720.0, 1e-310, -1e-310, 2^52 - 0.5, 0.5 - 2^52, 2^52, 2^63, 1 / 0 }
for _, a in ipairs(floats) do
  for _, b in ipairs { 1.0, 3, 360.0, -3.0, 0.5, 2^52 - 1, 2^53, 1 / 0 } do show(a % b, a // b) end
end

for _, integer in ipairs { 0, 1, -1, 1 << 53, (1 << 53) + 1, math.maxinteger, math.mininteger } do
  for _, float in ipairs { 0.0, 0.5, -1.0, 2^53, 2^63, -2^63, 0 / 0 } do
    show(integer == float, integer < float, integer <= float, float < integer, float <= integer)
  end
end

local strings = { "", "\0", "a", "a\0", "abcdefgh", "abcdefgh\0", "abcdefghi", "abcdefgi", "\255" }
for _, a in ipairs(strings) do
  local row = {}
  for i, b in ipairs(strings) do row[i] = (a < b and "<" or "") .. (a <= b and "=" or ">") end
  show(table.unpack(row))
end

for length = 36, 42 do
  local text = ("x"):rep(length)
  local joined = text .. 12 .. "y"
  show(#joined, joined == ("%s12y"):format(text), ({ [joined] = true })[("%s12y"):format(text)])
end
show(math.mininteger .. math.mininteger, math.mininteger .. math.mininteger .. 1)

-- Runs of integer keys that overlap in the index, and a queue that leaves them behind.
local keyed, head, sum = {}, 1, 0
for run = 1, 8 do
  for i = 1, 40 do keyed[run << 20 | i] = run * i end
end
for tail = 1, 600 do
  keyed[-tail] = tail
  if tail > 50 then sum, keyed[-head], head = sum + keyed[-head], nil, head + 1 end
end
for _, value in pairs(keyed) do sum = sum + value end
show(sum, keyed[3 << 20 | 40], keyed[3 << 20 | 41], keyed[-550], keyed[-551])
