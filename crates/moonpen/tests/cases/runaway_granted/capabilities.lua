-- Asks what it holds without end, with arguments that are slow to check or to drop.
-- Cases: 1 long_names, 2 nested_tables, 3 many_strings, 4 many_arguments
local function list(count, item)
  local items = {}
  for i = 1, count do items[i] = item end
  return items
end
local cases = {
  function()
    local huge = ("é"):rep(8 << 20)
    return huge, huge
  end,
  function()
    local tree = {}
    for _ = 1, 17 do tree = { tree, tree } end
    return tree
  end,
  function() return list(500000, "text") end,
  function() return table.unpack(list(30, list(8000, { "text" }))) end,
}
local function ask(...)
  while true do
    pcall(capabilities.has, ...)
    capabilities.list()
  end
end
ask(cases[tonumber(... or 1)]())
