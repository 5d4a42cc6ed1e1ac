-- A JSON encoder and decoder written in Lua, taking a document round and round.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local escapes = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\t"] = "\\t" }
local unescapes = { ['"'] = '"', ["\\"] = "\\", ["/"] = "/", n = "\n", t = "\t" }

local function write(value, out)
  if type(value) == "string" then
    out[#out + 1] = '"' .. value:gsub('[%c"\\]', escapes) .. '"'
  elseif type(value) ~= "table" then
    out[#out + 1] = tostring(value)
  elseif value[1] ~= nil then
    for i, item in ipairs(value) do
      out[#out + 1] = i == 1 and "[" or ","
      write(item, out)
    end
    out[#out + 1] = "]"
  else
    local keys = {}
    for key in pairs(value) do keys[#keys + 1] = key end
    table.sort(keys)
    out[#out + 1] = "{"
    for i, key in ipairs(keys) do
      if i > 1 then out[#out + 1] = ", " end
      write(key, out)
      out[#out + 1] = ": "
      write(value[key], out)
    end
    out[#out + 1] = "}"
  end
  return out
end

local function encode(value) return table.concat(write(value, {})) end

local function skip(text, at) return text:find("%S", at) or #text + 1 end

local function read_string(text, at)
  local result = ""
  while true do
    local stop = text:find('["\\]', at) or error("unfinished string")
    result = result .. text:sub(at, stop - 1)
    if text:byte(stop) == 34 then return result, stop + 1 end
    result, at = result .. unescapes[text:sub(stop + 1, stop + 1)], stop + 2
  end
end

local function read(text, at)
  at = skip(text, at)
  local first = text:sub(at, at)
  if first == '"' then return read_string(text, at + 1) end
  if first == "[" or first == "{" then
    local result, closer = {}, first == "[" and "]" or "}"
    at = skip(text, at + 1)
    while text:sub(at, at) ~= closer do
      local key = #result + 1
      if first == "{" then
        key, at = read(text, at)
        at = assert(text:match("^%s*:()", at), "expected a colon")
      end
      result[key], at = read(text, at)
      at = text:match("^%s*,?()", at)
    end
    return result, at + 1
  end
  local word = text:match("^[%w.+-]+", at) or error("unexpected character at " .. at)
  if word == "true" or word == "false" then return word == "true", at + #word end
  return assert(tonumber(word), "bad number"), at + #word
end

local document = {}
for id = 1, 300 do
  document[id] = {
    id = id,
    title = 'Order "' .. random(9999) .. '"\nsecond line',
    paid = random(2) == 1,
    total = random(10000) + 0.25,
    customer = { name = "Customer " .. random(500), tags = { "retail", "zone-" .. random(9) } },
    quantities = { random(9), random(99), random(999) },
  }
end

local checksum = 0
for _ = 1, 40 do
  local text = encode(document)
  document = read(text, 1)
  local order = document[random(#document)]
  order.total = order.total + 100
  checksum = (checksum * 31 + #text + text:byte(random(#text)) + order.quantities[3]) % 1000000007
end
return checksum
