-- Library functions that call back nest to the same depth, whether or not they pause before their first call.
local subject = ("a"):rep(100) .. "b"
local function depth_of(nest)
  local depth = 0
  local function again()
    depth = depth + 1
    nest(again)
  end
  local ok, message = pcall(again)
  assert(not ok and message:find("C stack overflow"), message)
  return depth
end
local at_once = depth_of(function(f) ("b"):gsub("b", f) end)
assert(depth_of(function(f) subject:gsub("[b]", f) end) == at_once)
assert(depth_of(function(f) table.sort({ 1, 2 }, f) end) == at_once)
return true
