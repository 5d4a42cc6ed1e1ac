-- The utf8 library, with invalid text and with text longer than one scan.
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
utf8.char(), utf8.char(0, 0x7F, 0x80, 0x7FF, 0x800, 0xFFFF), utf8.char(0x10000, 0x200000, 0x7FFFFFFF), utf8.charpattern
utf8.char(0x80000000)
utf8.codepoint("a\u{E9}\u{20AC}\u{10FFFF}", 1, -1)
utf8.codepoint("\u{D800}\u{7FFFFFFF}", 1, -1, true)
select("#", utf8.codepoint("abc", 3, 2)), select("#", utf8.codepoint("abc", 9, 2))
utf8.codepoint("\u{D800}")
utf8.codepoint("abc", 0)
utf8.codepoint("abc", 1, math.maxinteger)
utf8.codepoint(("a"):rep(1100000), 1, -1)
utf8.len(""), utf8.len("a\u{20AC}"), utf8.len("a\u{20AC}", 1, 2), utf8.len("abc", 4), utf8.len("a\u{20AC}", 3)
utf8.len("\xC0\x80"), utf8.len("\xE0\x9F\xBF"), utf8.len("\u{110000}"), utf8.len("\xFE", 1, 1, true), utf8.len("a\xE2\x82")
utf8.len(("a"):rep(5000) .. ("\u{20AC}"):rep(5000)), utf8.len(("\u{20AC}"):rep(5000) .. "\x80")
utf8.len("abc", 5)
utf8.len("abc", 1, 4)
local s = "a\u{20AC}b"; return utf8.offset(s, 3), utf8.offset(s, 4), utf8.offset(s, 5), utf8.offset(s, -3), utf8.offset(s, -4), utf8.offset(s, 0, 4)
utf8.offset("abc", math.maxinteger), utf8.offset("abc", math.mininteger), utf8.offset("\x80\x80", 0, 2), utf8.offset("\x80", -1)
local s = ("\u{20AC}"):rep(5000); return utf8.offset(s, 4000), utf8.offset(s, -4000), utf8.offset("a" .. ("\x80"):rep(9000), 0, 9000)
utf8.offset("\u{20AC}", 1, 2)
utf8.offset("abc", 1, 5)
local found = {}; for at, code in utf8.codes("a\u{20AC}\u{D800}", true) do found[#found + 1] = at .. ":" .. code end; return table.unpack(found)
local step = utf8.codes(""); return select("#", step("a", -1)), step("a" .. ("\x80"):rep(9000) .. "b", 1)
for _ in utf8.codes("\u{20AC}\x80") do end
utf8.codes("\x80")
]==]

for case in cases:gmatch("[^\n]+") do
  local run = load("return " .. case, "=case") or assert(load(case, "=case"))
  local results = table.pack(pcall(run))
  print(case .. "  --> " .. (results[1] and show(table.unpack(results, 2, results.n)) or "error " .. results[2]))
end
