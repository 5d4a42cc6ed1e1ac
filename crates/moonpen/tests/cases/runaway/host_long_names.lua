-- Functions that look something up in the host or are refused, given a name or a search path of megabytes.
-- Cases: 1 files, 2 system, 3 module_name, 4 module_path
local name = ("n"):rep(1000):rep(4000)
local function each(functions)
  for _, f in ipairs(functions) do pcall(f, name, name) end
end
local path = ("?;"):rep(1000):rep(1000)
local cases = {
  function() each { io.input, io.lines, io.open, io.output, io.read, loadfile, dofile, os.remove, os.rename } end,
  function() each { io.popen, os.execute, os.getenv, os.setlocale, package.loadlib } end,
  function() each { require, package.searchpath } end,
  function() pcall(package.searchpath, "name", path) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do (only or cases[i])() end
end
