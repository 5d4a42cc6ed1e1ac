-- An event bus with middleware, partial application and deferred calls, all forwarding variable arguments.
local function sum(...)
  local total = 0
  for i = 1, select("#", ...) do total = total + (select(i, ...) or 0) end
  return total
end

local function bounds(...)
  return math.min(...), math.max(...)
end

local function doubled(first, ...)
  if first then return first * 2, doubled(...) end
end

local function bind(action, first)
  return function(...) return action(first, ...) end
end

local calls = 0
local function finish(...)
  calls = calls + select("#", ...)
  return ...
end
local function counted(action)
  return function(...) return finish(action(...)) end
end

local handlers = {
  damage = counted(bind(sum, 10)),
  move = counted(bounds),
  bonus = function(...) return sum(doubled(...)) end,
  chat = function(...)
    local length = 0
    for _, word in ipairs { ... } do length = length + #word end
    return length
  end,
}

local function emit(event, ...) return handlers[event](...) end

local deferred = {}
local function defer(...) deferred[#deferred + 1] = table.pack(...) end

local checksum = 0
for tick = 1, 160000 do
  local low, high = emit("move", tick % 13, tick % 7, tick % 29, 11)
  defer("damage", low, nil, high)
  defer("chat", "well", "played", "all")
  checksum = (checksum * 31 + emit("bonus", low, high, tick, 4, 5)) % 1000000007
  if tick % 16 == 0 then
    for _, call in ipairs(deferred) do checksum = checksum + emit(table.unpack(call, 1, call.n)) end
    deferred = {}
  end
end
return checksum + calls
