-- Each math function on the longest numeral that it reads; then on many arguments.
-- Cases: 1 numerals, 2 many_arguments
local numeral = ("0"):rep(65535) .. "1"
local functions = {
  math.abs, math.acos, math.asin, math.atan, math.atan2, math.ceil, math.cos, math.cosh, math.deg, math.exp,
  math.floor, math.fmod, math.frexp, math.ldexp, math.log, math.log10, math.modf, math.pow, math.rad, math.random,
  math.randomseed, math.sin, math.sinh, math.sqrt, math.tan, math.tanh, math.tointeger, math.ult, os.difftime,
}
local cases = {
  function() for _, f in ipairs(functions) do f(numeral, numeral) end end,
  function() math.max(numeral:byte(1, 100000)) math.min(numeral:byte(1, 100000)) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do (only or cases[i])() end
end
