-- Float arithmetic: fitting a line, solving linear systems, and the flight of a shell through air.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local function fit(xs, ys)
  local slope, offset, n = 0.0, 0.0, #xs
  for _ = 1, 2500 do
    local slope_gradient, offset_gradient = 0.0, 0.0
    for i = 1, n do
      local miss = slope * xs[i] + offset - ys[i]
      slope_gradient, offset_gradient = slope_gradient + miss * xs[i], offset_gradient + miss
    end
    slope, offset = slope - 0.5 * slope_gradient / n, offset - 0.5 * offset_gradient / n
  end
  return slope + offset
end

-- The diagonal dominates, so there is no need to pivot.
local function solve(n)
  local rows = {}
  for i = 1, n do
    local row = {}
    for j = 1, n + 1 do row[j] = random(1000) / 1000 + (i == j and n or 0) end
    rows[i] = row
  end
  for i, pivot in ipairs(rows) do
    for k, row in ipairs(rows) do
      if k ~= i then
        local factor = row[i] / pivot[i]
        for j = i, n + 1 do row[j] = row[j] - factor * pivot[j] end
      end
    end
  end
  return rows[1][n + 1] / rows[1][1]
end

local function range(degrees, speed)
  local angle, step = math.rad(degrees), 0.002
  local x, y, vx, vy = 0.0, 0.0, speed * math.cos(angle), speed * math.sin(angle)
  while y >= 0 do
    local drag = 0.0004 * math.exp(-y / 8000) * math.sqrt(vx ^ 2 + vy ^ 2)
    vx, vy = vx - drag * vx * step, vy - (9.81 + drag * vy) * step
    x, y = x + vx * step, y + vy * step
  end
  return x
end

local xs, ys = {}, {}
for i = 1, 2000 do
  xs[i] = random(1000) / 1000
  ys[i] = 3.5 * xs[i] + random(100) / 100
end
local total = fit(xs, ys)
for _ = 1, 50 do total = total + solve(60) end
for degrees = 5, 85 do total = total + range(degrees, 120) end
-- Rounded, since engines may differ in the last bit of sin, cos and exp.
return math.floor(total * 1000)
