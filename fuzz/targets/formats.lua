local format = ...
local values = table.pack(select(2, ...))
for i = 1, values.n do values[i] = tonumber(values[i]) or values[i] end

local function repacks(packed, succeeded, ...)
  assert(succeeded, "unpack refused what pack gave")
  local count = select("#", ...)
  assert(select(count, ...) == #packed + 1, "unpack stopped before the end")
  assert(string.pack(format, ...) == packed, "packing the unpacked values gave other bytes")
  for i = 1, count - 1 do
    local before, after = values[i], select(i, ...)
    if math.type(after) == "integer" then
      assert(after == before, "an integer changed")
    elseif type(after) == "string" then
      assert(after:find(tostring(before), 1, true) == 1, "a string changed")
    elseif not format:find("f", 1, true) then
      assert(after == before + 0.0, "a double changed")
    end
  end
end

local could_pack, packed = pcall(string.pack, format, table.unpack(values, 1, values.n))
local is_fixed, size = pcall(string.packsize, format)
if could_pack then
  assert(not is_fixed or size == #packed, "packsize and pack disagree")
  repacks(packed, pcall(string.unpack, format, packed))
end

local data, start = select(2, ...)
local unpacked = { pcall(string.unpack, format, data, tonumber(start or "")) }
assert(not unpacked[1] or unpacked[#unpacked] <= #tostring(data) + 1, "unpack read past the end")

-- These formats lose nothing.
local value = values[1]
local quoted = load("return " .. ("%q"):format(value))()
assert(quoted == value and math.type(quoted) == math.type(value), "%q does not read back")
if math.type(value) == "float" and math.abs(value) < math.huge then
  assert(tonumber(("%a"):format(value)) == value, "%a does not read back")
  assert(tonumber(("%.16e"):format(value)) == value, "%e does not read back")
  assert(tonumber(("%.17g"):format(value)) + 0.0 == value, "%g does not read back")
elseif math.type(value) == "integer" then
  assert(tonumber(("%d"):format(value)) == value, "%d does not read back")
  assert(tonumber(("0x%x"):format(value)) == value, "%x does not read back")
end
return packed, size, unpacked, pcall(string.format, format, table.unpack(values, 1, values.n))
