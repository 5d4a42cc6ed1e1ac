-- Results that C Lua leaves to the processor or the C library are the same on every machine.
for _, nan in ipairs { 0 / 0, -(0 / 0), (string.unpack("<d", "\1\0\0\0\0\0\248\255")) } do
  assert(tostring(nan) == "nan")
  assert(("%f %+g %A"):format(nan, nan, nan) == "nan +nan NAN")
  assert(string.pack(">d f", nan, nan) == "\127\248\0\0\0\0\0\0\127\192\0\0")
end

-- ISO C keeps the zeros when rounding carries into an exponent. The GNU library drops them.
assert(("%#.3g"):format(999.9) == "1.00e+03")

-- C Lua takes a step for each repetition.
assert((""):rep(math.maxinteger) == "")

local function identity(value) return ("%p"):format(value) end
local short = identity(("ab"):rep(3))
local long, twin = ("ab"):rep(100), ("ab"):rep(100)
local before = identity(long)
local keys = { [twin] = true }
assert(keys[long])
collectgarbage()
assert(identity(("ab"):rep(3)) == short and identity("ababac") ~= short)
assert(identity(long) == before and identity(twin) ~= before)
assert("table: " .. identity(keys) == tostring(keys))

-- A long constant is held once, however often it is named.
local constant = "'" .. ("x"):rep(70000) .. "'"
local first, second = load(("return %s, (function() return %s end)()"):format(constant, constant))()
assert(identity(first) == identity(second))
return true
