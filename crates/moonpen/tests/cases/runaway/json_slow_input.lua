-- json.decode and json.encode on what takes them longest for its size.
-- Cases: 1 long_string, 2 escapes, 3 halfway_floats, 4 repeated_long_keys, 5 many_keys, 6 late_error, 7 encode_long_string, 8 encode_emptied_table, 9 encode_wide_and_deep
local function forever(action, input) while true do pcall(action, input) end end
local cases = {
  function() forever(json.decode, '"' .. ("é"):rep(8000000) .. '"') end,
  function() forever(json.decode, '"' .. ("\\n\\ud83d\\ude00"):rep(1000000) .. '"') end,
  function() forever(json.decode, "[" .. ("2.4703282292062327208828439643e-324,"):rep(100000) .. "0]") end,
  function() forever(json.decode, "{" .. ('"' .. ("k"):rep(60000) .. '":0,'):rep(200) .. '"":0}') end,
  function()
    local fields = {}
    for i = 1, 100000 do fields[i] = '"' .. i .. '":0' end
    forever(json.decode, "{" .. table.concat(fields, ",") .. "}")
  end,
  function() forever(json.decode, ("\n"):rep(20000000)) end,
  function() forever(json.encode, ("é"):rep(6000000)) end,
  function()
    local emptied = {}
    for i = 1, 1000000 do emptied[i] = i end
    for i = 1, 1000000 do emptied[i] = nil end
    forever(json.encode, emptied)
  end,
  function()
    local wide, leaf = {}, {}
    for i = 1, 100000 do wide[i] = leaf end
    for _ = 1, 990 do wide = { wide } end
    forever(json.encode, wide)
  end,
}
cases[tonumber((...) or 1)]()
