-- Plain recursive calls: a game-tree search, counting change, merge sort and Fibonacci numbers.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local function best_margin(coins, first, last)
  if first == last then return coins[first] end
  local left = coins[first] - best_margin(coins, first + 1, last)
  local right = coins[last] - best_margin(coins, first, last - 1)
  return left > right and left or right
end

local denominations = { 1, 2, 5, 10, 20, 50 }
local function ways(amount, kinds)
  if amount == 0 then return 1 end
  if amount < 0 or kinds == 0 then return 0 end
  return ways(amount, kinds - 1) + ways(amount - denominations[kinds], kinds)
end

local function inversions(list, spare, low, high)
  if low >= high then return 0 end
  local middle = (low + high) // 2
  local count = inversions(list, spare, low, middle) + inversions(list, spare, middle + 1, high)
  local i, j = low, middle + 1
  for k = low, high do
    if j > high or i <= middle and list[i] <= list[j] then
      spare[k], i = list[i], i + 1
    else
      spare[k], j, count = list[j], j + 1, count + middle - i + 1
    end
  end
  for k = low, high do list[k] = spare[k] end
  return count
end

local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local numbers, spare = {}, {}
for i = 1, 80000 do numbers[i], spare[i] = random(1000), 0 end
local margin = best_margin(numbers, 1, 22)
return margin + ways(150, #denominations) + inversions(numbers, spare, 1, #numbers) + fibonacci(31)
