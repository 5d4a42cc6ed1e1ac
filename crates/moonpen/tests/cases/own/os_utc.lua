-- Local time is UTC, and os.clock moves forward.
assert(os.time { year = 1970, month = 1, day = 1, hour = 0 } == 0)
assert(os.time { year = 1969, month = 12, day = 31, hour = 23, min = 59, sec = 59 } == -1)
assert(os.time { year = 2024, month = 7, day = 1, hour = 0, isdst = true } == 1719792000)
assert(os.date("%F %T %Z %z", 1719792000) == "2024-07-01 00:00:00 UTC +0000")
for _, time in ipairs { 1 << 55, -(1 << 55), -62167219201, 12622780800 } do
  assert(os.time(os.date("*t", time)) == time)
end
assert(os.setlocale "" == "C")
assert(select(2, io.stdout:seek()) == "Illegal seek" and select(2, io.stdout:read()) == "Bad file descriptor")

local start = os.clock()
for _ = 1, 20000 do end
assert(os.clock() > start)
return true
