local text = ...

local function same(left, right)
  if type(left) ~= "table" or type(right) ~= "table" then
    return left == right and math.type(left) == math.type(right) and (left ~= 0 or 1 / left == 1 / right)
  end
  for key, value in pairs(left) do
    if not same(value, right[key]) then return false end
  end
  for key in pairs(right) do
    if left[key] == nil then return false end
  end
  return getmetatable(left) == getmetatable(right)
end

local could_quote, quoted = pcall(json.encode, text)
assert(could_quote == (utf8.len(text) ~= nil), "encode and utf8.len disagree on what is UTF-8")
assert(not could_quote or json.decode(quoted) == text, "a string changed")

local is_json, value = pcall(json.decode, text)
if not is_json then
  assert(value:find("invalid JSON at line %d+, column %d+: "), value)
  return value
end
assert(could_quote, "decode accepted bytes that are not UTF-8")
local encoded = json.encode(value)
local again = json.decode(encoded)
assert(same(value, again), "a value changed")
assert(json.encode(again) == encoded, "the encoding is not stable")
return encoded
