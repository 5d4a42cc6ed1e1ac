-- Single instructions on as much as they can be given, and a collector with most of the limit alive.
-- Cases: 1 string_order, 2 string_keys, 3 coercion, 4 live_heap, 5 short_strings
local function strings() return ("x"):rep(20e6), ("x"):rep(20e6) end
local cases = {
  function()
    local a, b = strings()
    while a == b and a <= b and not (a < b) do end
  end,
  function()
    local a, b = strings()
    local keyed = { [a] = true }
    while keyed[b] do collectgarbage() end
  end,
  function()
    local numeral, blanks = ("1"):rep(65536), (" "):rep(20e6) .. "1"
    while numeral + 0 > 0 do pcall(function() return blanks + 0 end) end
  end,
  function()
    local live = {}
    for i = 1, 500000 do live[i] = { x = i, y = i } end
    while true do live[1] = {} end
  end,
  function()
    local live, i = {}, 0
    while true do
      i = i + 1
      live[i % 1300000 + 1] = "s" .. i
    end
  end,
}
cases[tonumber(... or 1)]()
