-- Math functions on the arguments that take them longest.
-- Cases: 1 fmod_distant_exponents, 2 huge_angles, 3 hard_to_round, 4 subnormals
local cases = {
  function() math.fmod(1.7e308, 3e-320) end,
  function() math.sin(1e300); math.cos(1e200); math.tan(6381956970095103 * 2 ^ 797) end,
  function() math.log(0x1.62a88613629b6p+678); math.exp(0x1.9e9cbbfd6080bp-31); math.pow(134217727, 2.0 + 0) end,
  function() math.sqrt(5e-324); math.atan(5e-324, 3e-320); math.ldexp(5e-324, 1); math.sinh(1e-310) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do (only or cases[i])() end
end
