-- Runs the generated source that it is given in an environment of its own, and prints all that it emitted.
local source = ...
local words, count = {}, 0

-- Shows no address, and every bit of a float but the sign of a NaN.
local function show(value)
  local kind = math.type(value) or type(value)
  if kind == "float" then return value ~= value and "nan" or ("%.17gf"):format(value) end
  if kind == "string" then return '"' .. value .. '"' end
  return (kind == "integer" or kind == "boolean") and tostring(value) or kind
end

local function emit(...)
  local values = { ... }
  for i = 1, select("#", ...) do words[count + i] = show(values[i]) end
  count = count + select("#", ...) + 1
  words[count] = "\n"
end

-- Yields wherever that is possible, and otherwise just hands its arguments back.
local function pause(...)
  if coroutine.isyieldable() then coroutine.yield(...) end
  return ...
end

local function drive(body, ...)
  local co = coroutine.create(body)
  repeat emit(coroutine.resume(co, ...)) until coroutine.status(co) == "dead"
  emit(coroutine.close(co))
end

local function closer(tag)
  return setmetatable({}, { __close = function(_, problem) emit("close", pause(tag), problem) end })
end

local function proxy(fields)
  return setmetatable({}, {
    __index = function(_, key) emit("get", key) return pause(fields[key]) end,
    __newindex = function(_, key, value) emit("set", key, value) fields[key] = pause(value) end,
  })
end

local events
local function object(result)
  if not events then
    events = { __name = "Object" }
    for _, event in ipairs {
      "__add", "__sub", "__mul", "__div", "__mod", "__pow", "__unm", "__idiv", "__band", "__bor", "__bxor",
      "__shl", "__shr", "__bnot", "__concat", "__len", "__eq", "__lt", "__le", "__call",
    } do
      events[event] = function(left, ...)
        emit(event, left, ...)
        return pause((getmetatable(left) == events and left or ...).result, event)
      end
    end
  end
  return setmetatable({ result = result }, events)
end

-- Emits what does not depend on a table's order or choice of border, and checks the rest against the manual.
local function audit(t)
  local border, seen, keys, digest = #t, {}, 0, 0
  assert((border == 0 or t[border] ~= nil) and (border == math.maxinteger or t[border + 1] == nil), "not a border")
  for key, value in next, t do
    assert(not seen[key], "a key was visited twice")
    assert(rawequal(t[key], value), "a lookup disagrees with the traversal")
    seen[key], keys = true, keys + 1
    local weight = math.type(key) == "integer" and key or #show(key)
    digest = digest + (weight * 2 + 1) * (math.type(value) == "integer" and value or #show(value))
  end
  emit(keys, digest)
end

-- A link in a chain of `__call` values becomes an argument. A program that called it again would never end.
local function disarm(first)
  if type(first) == "table" and rawget(getmetatable(first) or first, "is_link") then setmetatable(first, nil) end
end

local environment = {
  disarm = disarm,
  emit = emit, pause = pause, drive = drive, closer = closer, proxy = proxy, object = object, audit = audit,
  try = function(...) emit(pcall(...)) end,
  pass = function(...) return ... end,
  clip = function(text) return text:sub(1, 50) end,
  finite = function(number) return number - number == 0 and number or 0.5 end,
  I = 7, F = 2.5, S = "text", B = true, L = { 3, 1, 2 },
}
for _, name in ipairs {
  "assert", "coroutine", "error", "getmetatable", "ipairs", "load", "math", "next", "pairs", "pcall", "rawequal",
  "rawget", "rawlen", "rawset", "select", "setmetatable", "string", "table", "tonumber", "tostring", "type",
  "utf8", "xpcall",
} do
  environment[name] = _G[name]
end

emit(pcall(assert(load(source, "=program", "t", environment)), 1, "two", nil, 4.5))
print(table.concat(words, " "))
