-- Vectors and sums of money with overloaded operators, and settings behind a proxy.
local Vector = {}
Vector.__index = Vector
setmetatable(Vector, { __call = function(class, x, y) return setmetatable({ x = x, y = y }, class) end })
function Vector.__add(a, b) return Vector(a.x + b.x, a.y + b.y) end
function Vector.__sub(a, b) return Vector(a.x - b.x, a.y - b.y) end
function Vector.__mul(a, factor) return Vector(a.x * factor, a.y * factor) end
function Vector.__unm(a) return Vector(-a.x, -a.y) end
function Vector.__len(a) return math.sqrt(a.x * a.x + a.y * a.y) end

local Money = {}
local function money(cents) return setmetatable({ cents = cents }, Money) end
function Money.__add(a, b) return money(a.cents + b.cents) end
function Money.__div(a, parts) return money(a.cents // parts) end
function Money.__eq(a, b) return a.cents == b.cents end
function Money.__lt(a, b) return a.cents < b.cents end
function Money.__le(a, b) return a.cents <= b.cents end
function Money.__tostring(a) return a.cents .. "c" end
function Money.__concat(a, b) return tostring(a) .. tostring(b) end

local changes, stored = 0, { stiffness = 0.5, step = 0.0625 }
local settings = setmetatable({}, {
  __index = function(_, key) return stored[key] end,
  __newindex = function(_, key, value) changes, stored[key] = changes + 1, value end,
})

local anchor, position, velocity = Vector(3, 4), Vector(20, 0), Vector(0, 5)
local purse, cap, toll, travelled, checksum = money(0), money(5000), money(35), 0, 0
for tick = 1, 150000 do
  velocity = velocity + -(position - anchor) * (settings.stiffness * settings.step)
  position = position + velocity * settings.step
  travelled = travelled + #velocity
  settings.last_tick = tick
  purse = purse + toll + money(tick % 50)
  if purse >= cap then
    checksum = checksum + #("paid " .. purse)
    purse = purse / 3
  elseif purse == toll or purse < cap / 2 then
    checksum = checksum + 1
  end
end
return checksum + changes + math.floor(travelled)
