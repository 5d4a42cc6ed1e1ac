-- Lazy iterator pipelines, event subscriptions, and formulas compiled to trees of closures.
local function range(last)
  local i = 0
  return function()
    i = i + 1
    if i <= last then return i end
  end
end

local function map(source, transform)
  return function()
    local value = source()
    if value ~= nil then return transform(value) end
  end
end

local function filter(source, accept)
  return function()
    for value in source do
      if accept(value) then return value end
    end
  end
end

local function fold(source, total, combine)
  for value in source do total = combine(total, value) end
  return total
end

local function signal()
  local listeners = {}
  local function subscribe(listener)
    listeners[#listeners + 1] = listener
  end
  local function emit(value)
    for i = 1, #listeners do listeners[i](value) end
  end
  return subscribe, emit
end

local operators = {
  add = function(a, b) return function(scope) return a(scope) + b(scope) end end,
  multiply = function(a, b) return function(scope) return a(scope) * b(scope) end end,
  larger = function(a, b) return function(scope) return math.max(a(scope), b(scope)) end end,
}

local function compile(node)
  if type(node) == "number" then return function() return node end end
  if type(node) == "string" then return function(scope) return scope[node] end end
  return operators[node[1]](compile(node[2]), compile(node[3]))
end

local checksum = 0
for order = 1, 25000 do
  local price = compile { "add", { "multiply", "count", order % 17 }, { "larger", "fee", { "multiply", "count", 2 } } }
  local scope, subscribe, emit = { fee = order % 40 }, signal()
  for weight = 1, 3 do
    subscribe(function(value) checksum = (checksum + value * weight) % 1000000007 end)
  end
  local prices = map(filter(range(30), function(count) return (count + order) % 3 ~= 0 end), function(count)
    scope.count = count
    return price(scope)
  end)
  emit(fold(prices, 0, function(total, value) return total + value end))
end
return checksum
