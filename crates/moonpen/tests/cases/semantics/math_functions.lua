-- The math table: results, their subtypes, special values and errors.
local function shown(...)
  local values = table.pack(...)
  -- The sign of a NaN depends on the processor.
  for i = 1, values.n do values[i] = values[i] ~= values[i] and "NaN" or tostring(values[i]) end
  return table.concat(values, ",")
end
local specials = { 0, -0.0, 1, -1, 0.5, -2.5, 3.0, 710, 1e-310, 2 ^ 63, -2 ^ 63, 1e300, 1 / 0, -1 / 0, 0 / 0, "8" }
for _, name in ipairs {
  "abs", "acos", "asin", "atan", "ceil", "cos", "cosh", "deg", "exp", "floor", "frexp", "log", "log10", "modf", "rad",
  "sin", "sinh", "sqrt", "tan", "tanh", "tointeger", "type",
} do
  local results = {}
  for i, value in ipairs(specials) do results[i] = shown(math[name](value)) end
  print(name, table.concat(results, " "))
  -- C Lua may call atan by its other name.
  print(name, select(2, pcall(math[name])):match "%(.*%)")
end
local few = { 0.0, -0.0, 1, -1, 2, -2.5, 10, 1 / 0, -1 / 0, 0 / 0 }
for _, name in ipairs { "atan", "fmod", "log", "max", "min", "pow" } do
  for _, first in ipairs(few) do
    local results = {}
    for i, second in ipairs(few) do results[i] = shown(math[name](first, second)) end
    print(name, table.concat(results, " "))
  end
end

print(math.pi, math.huge, math.maxinteger, math.mininteger, math.abs(math.mininteger), math.atan2(1, -1))
print(math.fmod(-7, 2), math.fmod(7, -2), math.fmod(math.mininteger, -1), math.fmod("7", 2), math.fmod(1e308, 3))
print(math.ldexp(1, 1023), math.ldexp(1, 1024), math.ldexp(3, -1074), math.ldexp(-1, -5000), math.ldexp(0.75, 2))
print(math.log(8, 2), math.log(1000, 10), math.ult(1, -1), math.ult(-1, 1), math.tointeger({}), math.type("1"))
print(math.max(1, 2.5, -1), math.min(3, 1.0, 1), math.max("a", "c", "b"), math.max(math.maxinteger, 2 ^ 63))
print(pcall(math.fmod, 1, 0))
print(pcall(math.max))
print(pcall(math.min, 1, "2"))
print(pcall(math.ult, 1.5, 2))
print(pcall(math.floor, "x"))

print(math.randomseed(42))
print(math.random(), math.random(0), math.random(6), math.random(-5, 5), math.random(3, 3), math.random(1 << 40))
print(math.randomseed(-1, 7))
print(math.random(math.mininteger, math.maxinteger), math.random(0, 1 << 62), math.random(1000), math.random(9))
local first, second = math.randomseed()
local drawn = math.random(0)
math.randomseed(first, second)
print(drawn == math.random(0))
print(pcall(math.random, 2, 1))
print(pcall(math.random, 1, 2, 3))
print(pcall(math.random, 0.5))
