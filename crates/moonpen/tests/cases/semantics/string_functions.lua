-- The string functions that take no pattern or format, and arithmetic on strings.
local function show(...)
  local values = table.pack(...)
  for i = 1, values.n do
    local value = values[i]
    if type(value) == "string" then
      local label = #value > 70 and ("%s...%s (%d bytes)"):format(value:sub(1, 20), value:sub(-20), #value)
      value = '"' .. (label or value):gsub("[^ -~]", function(byte) return "\\" .. byte:byte() end) .. '"'
    end
    values[i] = tostring(value)
  end
  return table.concat(values, ", ")
end

local cases = [==[
("hello"):sub(2, -2), ("hello"):sub(0), ("hello"):sub(6), ("hello"):sub(-9, 1), ("hello"):sub(3, 2)
("hello"):sub(math.mininteger, math.maxinteger), ("hello"):sub(math.maxinteger), ("hello"):sub(1, math.mininteger)
string.sub(12345, "2", 3.0), string.len(-1.5), string.upper(1e100), string.rep(1, 3, 0)
("hello"):sub()
("hello"):sub(1.5)
("abc"):byte(), ("abc"):byte(-1), select("#", ("abc"):byte(0)), select("#", ("abc"):byte(4)), ("abc"):byte(-9, 9)
select("#", ("ab"):rep(1500):byte(2, -1)), select(-1, ("ab"):rep(1500):byte(2, -1))
("a"):rep(1100000):byte(1, -1)
string.char(), string.char(0, "65", 255.0)
string.char(65, 256)
string.char(("ab"):rep(1500):byte(1, -1)) == ("ab"):rep(1500)
("a\0Z\200z{`@["):upper(), ("a\0Z\200z{`@["):lower(), ("a\0Z"):reverse(), (""):reverse()
("aB1"):rep(14):upper(), ("aB1"):rep(14):lower(), ("aB1"):rep(14):reverse()
("aB1"):rep(30001):upper() == ("AB1"):rep(30001), ("aB1"):rep(30001):reverse() == ("1Ba"):rep(30001)
("ab"):rep(0), ("ab"):rep(-1, ","), ("ab"):rep(1, ","), ("ab"):rep(3, ", "), (""):rep(3, "-"), (""):rep(100)
("a"):rep(40), ("a"):rep(41), ("a"):rep(1, ("-"):rep(50)), (""):rep(2, ("-"):rep(50))
local unit, gap = ("abc"):rep(7000), ("12345"):rep(5000); return unit:rep(3, gap) == unit .. gap .. unit .. gap .. unit
("abcdefg"):rep(20000, "-"):sub(70000, 70016), ("abcdefg"):rep(20000):sub(3, -3)
("ab"):rep(1 << 30)
("a"):rep(math.maxinteger, "b")
"10" + 1, "0x10" * "2", " 1.5 " - 1, "7" // "2", "7" % -2, "2" ^ "3", "1" / "0", -"3", -"3.0"
"1" // 0
"1" % "0"
"a" * 2
{} - "1"
-"a"
"1\0" + 1
"1" | 1
"x" + setmetatable({}, { __add = function(a, b) return a .. type(b), "dropped" end })
getmetatable("").__add("2"), getmetatable("").__unm("2")
]==]

for case in cases:gmatch("[^\n]+") do
  local run = load("return " .. case, "=case") or assert(load(case, "=case"))
  local results = table.pack(pcall(run))
  print(case .. "  --> " .. (results[1] and show(table.unpack(results, 2, results.n)) or "error " .. results[2]))
end
