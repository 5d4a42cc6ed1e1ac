-- A ledger by account number, a memo table and a spatial hash: large maps with sparse number keys.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local balances, accounts = {}, {}
for i = 1, 80000 do
  accounts[i] = random(2000000000)
  balances[accounts[i]] = 1000
end
for _ = 1, 300000 do
  local from, to, amount = accounts[random(#accounts)], accounts[random(#accounts)], random(700)
  local balance = balances[from]
  if balance and balance >= amount then
    balances[from] = balance - amount > 50 and balance - amount or nil
    balances[to] = (balances[to] or 0) + amount
  end
end
local checksum = 0
for account, balance in pairs(balances) do checksum = checksum + account % 100 * balance end

local lengths = { [1] = 1 }
local function chain_length(n)
  local known = lengths[n]
  if not known then
    known = 1 + chain_length(n % 2 == 0 and n // 2 or 3 * n + 1)
    lengths[n] = known
  end
  return known
end
for n = 1, 80000 do checksum = checksum + chain_length(n) end

local cells = {}
for _ = 1, 150000 do
  local key = (random(400) - 200) * 65536 + random(400) - 200
  cells[key] = (cells[key] or 0) + 1
  checksum = checksum + (cells[key + 1] or 0) + (cells[key - 65536] or 0)
end
return checksum
