-- find, match, gmatch and gsub, with malformed patterns and with inputs longer than one scan.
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
("hello"):find("l"), ("hello"):find("l", -2), ("hello"):find("", 6), ("hello"):find("", 7), ("a.b"):find(".", 1, true)
("key = value"):find("(%w+)%s*=%s*()(%w+)")
("a)"):find(")"), ("a]"):find("]")
("  trim me  "):match("^%s*(.-)%s*$"), ("a/b/c.txt"):match("^(.*)/(.*)%.(.*)$")
("aaab"):match("a*ab"), ("aaab"):match("(a+)(a+)b"), ("ab"):match("a?ab"), ("aaab"):match("(a-)(a?)b")
("ab"):match("^b", 2), ("ab"):match("^b"), ("a$b"):match("a$b"), ("a^b"):match("a^b"), ("*a"):match("*a")
("x(a(b)c)y"):match("%b()"), ("((a)"):match("%b()"), ("'a' 'b'"):match("%b''"), ("(("):match("%b()")
("THE (quick) fox"):gsub("%f[%a]%a+%f[%A]", "<%0>")
("say 'it' or \"that\""):match("([\"'])(.-)%1"), ("aa"):match("()%1"), ("ab"):match("(x?)%1b")
("]-^"):match("[]]"), ("]-^"):match("[a-]"), ("]-^"):match("[^]-]"), ("a]"):match("[a-%]]"), ("]"):match("[+-%%]")
local all = {}; for i = 0, 255 do all[i + 1] = string.char(i) end; all = table.concat(all); return (("acdglpsuwxzACDGLPSUWXZ"):gsub(".", function(class) return select(2, all:gsub("%" .. class, "")) .. " " end))
local found = {}; for a, b in ("a=1, b=2"):gmatch("(%w)=(%w)") do found[#found + 1] = a .. b end; return table.unpack(found)
local found = {}; for word in ("a,,b,"):gmatch("[^,]*") do found[#found + 1] = word end; return table.unpack(found)
("^a^a"):gmatch("^a", 2)(), select("#", ("a"):gmatch("", 3)()), select("#", ("a"):gmatch("b")())
("abc"):gsub("", "-"), ("a b"):gsub(" *", "-"), ("aaa"):gsub("^a", "b"), ("aaa"):gsub("a", "b", 2)
("abc"):gsub("b", "%%%0%1"), ("abc"):gsub("()b()", "%2%1"), ("abc"):gsub("b", 1.5), ("abc"):gsub("b", "x", -1)
("a b c"):gsub("%a", { a = 1, b = false }), ("ab"):gsub("()", { "x", nil, "z" })
("a b"):gsub("%a", setmetatable({}, { __index = function(_, key) return key:upper() end }))
("a1 b2"):gsub("(%a)(%d)", function(a, b) if a == "b" then return b .. a, "dropped" end end)
("ab cd"):gsub("%a+", function(word) return (word:gsub("%a+", string.reverse)) end)
local total = 0; for round = 1, 3 do for i = 1, 40 do total = total + #("x" .. i .. "y"):match("x*" .. i) end end; return total
coroutine.wrap(function() return pcall(string.gsub, "a", "a", coroutine.yield) end)()
("a"):gsub("a")
("a"):gsub("a", "%")
("a"):gsub("a", "%2")
("a"):gsub("a", { a = true })
("a"):gsub("b", "%"), ("a"):gsub("(a", "x")
("a"):gsub("(a", "%1")
("a"):find("b["), ("a"):find("b%"), ("a"):find("b%f"), ("a"):find("b%1"), ("a"):match("b)")
("a"):find("a[")
("a"):find("a*%")
("a"):find("%bx")
("a"):find("%fa")
("a"):find("(a%1)")
("a"):match("a)")
("a"):match("(a")
select("#", ("a"):match(("()"):rep(32)))
("a"):match(("()"):rep(33))
#("a"):rep(300):match(("a?"):rep(199)), #("a"):match(("b?"):rep(300))
("a"):rep(300):match(("a?"):rep(200))
("ab"):rep(300):match(("a-b"):rep(200))
("abc"):rep(500):find(("abc"):rep(400) .. ".$"), ("abc"):rep(500):find(("a.c"):rep(400) .. "$")
("xyz"):match("[" .. ("a"):rep(3000) .. "x-y]+")
(("a"):rep(9000) .. "b"):find("%a*b"), (("a"):rep(9000) .. "b"):find("a-b"), (("a"):rep(9000) .. "b"):find("[bcde]")
("b" .. ("a"):rep(9000)):find(".*b"), ("b" .. ("a"):rep(9000)):find("^.*c"), (("("):rep(5000) .. (")"):rep(5001)):find("%b()")
local half = ("ab"):rep(5000); return (half .. "=" .. half):find("^(.*)=%1$"), (half .. "=" .. half:sub(1, -2) .. "c"):find("^(.*)=%1")
(("a"):rep(70000) .. "," .. ("b"):rep(70000)):match("(a*),()(b*)")
(("a"):rep(70000) .. ",b"):gsub("%a+", function(word) return #word end)
(("a"):rep(70000) .. ",b"):gsub("%a+", { [("a"):rep(70000)] = "long" }), (("a"):rep(70000) .. ",b"):gsub("%a+", "%0%0")
("ab"):gsub("%a", ("x"):rep(5000) .. "%0")
(("a"):rep(16383) .. "needle"):find("needle"), (("a"):rep(40000) .. "b"):find("b"), ("a"):rep(40000):find("ab")
local run = ("a"):rep(5000); return (run .. run .. "b" .. run):find(run .. "b"), (run .. "b" .. run):find("b" .. run), (run .. run):find(run .. "b")
local needle = ("aab"):rep(2000); return ("c" .. needle:sub(2) .. "ab" .. needle):find(needle), ("b" .. needle:sub(2) .. "aab"):find(needle)
]==]

for case in cases:gmatch("[^\n]+") do
  local run = load("return " .. case, "=case") or assert(load(case, "=case"))
  local results = table.pack(pcall(run))
  print(case .. "  --> " .. (results[1] and show(table.unpack(results, 2, results.n)) or "error " .. results[2]))
end
