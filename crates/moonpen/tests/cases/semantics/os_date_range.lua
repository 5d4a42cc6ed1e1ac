-- Dates far from today, on both sides of the 400-year cycles of the calendar.
local cycle = 146097 * 86400
for _, time in ipairs { -1, cycle - 1, cycle, -cycle, -59000000000, -62167219201, -67000000000, 1 << 55, -(1 << 55) } do
  print(os.date("!%Y|%C|%y|%G|%g|%V|%j|%F|%c|%x|%Z", time))
end
print(os.date("!*t", 67768036191676799).year, pcall(os.date, "!*t", 67768036191676800))
print(os.date("!*t", -67768040609740800).year, pcall(os.date, "!*t", -67768040609740801))
print(pcall(os.date, "!%Y", math.mininteger))
print(pcall(os.time, { year = (1 << 31) + 1899, month = 14, day = 1 }))
print(pcall(os.time, { year = math.mininteger, month = 1, day = 1 }))
print(#os.date("!" .. ("x"):rep(9000) .. "%d" .. ("y"):rep(9000), 0))

local written = {}
os.time(setmetatable({}, {
  __index = function(_, name) return ({ year = 2021, month = 14, day = 3 })[name] end,
  __newindex = function(_, name, value) written[#written + 1] = name .. "=" .. tostring(value) end,
}))
print(table.concat(written, " ", 1, 8))
print(os.setlocale(), os.setlocale "C", os.setlocale("no such locale", "time"), pcall(os.setlocale, "C", "colour"))
