-- moonpen run examples/primes.lua [LIMIT]
local limit = math.tointeger(tonumber(... or 1e6))
assert(limit and limit >= 2, "the limit must be a whole number of at least 2")

local is_composite, count, largest = {}, 0, nil
for n = 1, limit do is_composite[n] = false end
for n = 2, limit do
  if not is_composite[n] then
    count, largest = count + 1, n
    for multiple = n * n, limit, n do is_composite[multiple] = true end
  end
end
print(("%d primes up to %d; the largest is %d"):format(count, limit, largest))
