-- Stores without end, reads back the most that fits, and tries to catch the refusal.
-- Cases: 1 new_keys, 2 one_huge_value, 3 shared_tables, 4 large_reads, 5 many_keys, 6 huge_keys
local huge, shared, count = ("x"):rep(8 << 20), {}, 0
for _ = 1, 100 do shared = { shared, shared } end
local cases = {
  function() count = count + 1 storage.set("key " .. count, huge:sub(1, 100000)) end,
  function() storage.set("huge", huge) end,
  function() storage.set("shared", shared) end,
  function()
    storage.set("list", { huge:byte(1, 100000) })
    while true do storage.get "list" end
  end,
  function()
    for i = 1, 50 do storage.set(huge:sub(1, 1000) .. i, true) end
    while true do storage.keys() end
  end,
  function() storage.get(huge) end,
}
local only = ... and assert(cases[tonumber((...))])
while true do
  for i = 1, #cases do pcall(only or cases[i]) end
end
