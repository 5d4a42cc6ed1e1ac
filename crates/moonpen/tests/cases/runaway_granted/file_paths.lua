-- Opens files without closing them, and gives the host the longest paths and names.
-- Cases: 1 left_open, 2 kept_open, 3 winding_path, 4 huge_path, 5 renames, 6 removals, 7 variables, 8 escapes
local name = os.tmpname()
local huge, winding, kept = ("x"):rep(30 << 20), ("./"):rep(2000) .. "missing", {}
local cases = {
  function() io.open(name) end,
  function() kept[#kept + 1] = io.tmpfile() end,
  function() io.open(winding) end,
  function() io.lines(huge) end,
  function() os.rename(name, name) os.rename(huge, winding) end,
  function() os.remove(winding) os.remove(huge) end,
  function() os.getenv(huge) os.getenv "PATH" end,
  function() io.open "../outside" end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do pcall(only or cases[i]) end
end
