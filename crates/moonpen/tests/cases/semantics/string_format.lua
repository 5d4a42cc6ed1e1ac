-- string.format: rounding on both sides of its quick path, the order of its errors, and long arguments.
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
("%.0f %.0f %.0f %.1f %.1f %.2f"):format(0.5, 1.5, 2.5, 0.25, 0.35, 1.005)
("%.0e %.0e %.1e %.1e %.2g"):format(25, 35, 1.25e21, 1.25e22, 0.125)
("%.27f"):format(2 ^ -28), ("%.28f"):format(2 ^ -29), ("%.19e"):format(2 ^ -30)
("%g %g %g %g %g %g"):format(999999.4, 999999.5, 0.0001, 0.00009999995, 1e-5, 1e100)
("%.17g %.18g %.19g"):format(0.1, 0.1, 0.1), ("%.19g %.20g"):format(9.999999999999998, 2 ^ 64)
("%f %.3f %e %g"):format(2 ^ 64, 5e-324, 5e-324, 1.7976931348623157e308)
1e14, 99999999999999.5, 1e15, 123456.7890123456, 1e-14, 1e-15, 1e40, 1e41, -0.0, 2 ^ 63
("%#.0f %#.0e %#g %#.0a %#.0f"):format(1, 1, 1, 1, 1e20), ("%+08.2f % -8.2f| %08f"):format(1, 1, -1 / 0)
("%a %.0a %.0a %.1a %.15a"):format(5e-324, 1.5, 2.5, 1.97, 0.1), ("%012A %a"):format(-1.5, 0)
("%#o %#.0o %#.3o %#5.0x| %#X %o"):format(0, 0, 8, 0, 255, -1)
("%q %q %q %q %q"):format(math.mininteger, 0.5, -1 / 0, 0 / 0, nil)
("%q"):format(("\0"):rep(4096) .. "1"), ("%q"):format("\r1\r\127\"\\\n")
("%5s|%-5s|%.3s"):format(("a"):rep(70000), ("b"):rep(2000), ("c"):rep(70000))
("%5s"):format(("a"):rep(70000) .. "\0")
(("x"):rep(9000) .. "%d%%"):format(1)
local n = 0; local object = setmetatable({}, { __tostring = function() n = n + 1; return ("%d"):format(n) end }); return ("%s %3s %s"):format(object, object, object)
("%y"):format()
("%-5%"):format(1)
("%5"):format(1)
("%1.2.3d"):format(1)
("%#d"):format("x")
("%#c"):format("x")
("%100a"):format("x")
("%100f"):format("x")
("%05s"):format("\0")
("%00000000000000000005d"):format(1)
("%000000000000000000005d"):format(1)
]==]

for case in cases:gmatch("[^\n]+") do
  local run = load("return " .. case, "=case") or assert(load(case, "=case"))
  local results = table.pack(pcall(run))
  print(case .. "  --> " .. (results[1] and show(table.unpack(results, 2, results.n)) or "error " .. results[2]))
end
