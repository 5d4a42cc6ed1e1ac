-- A scheduler of sleeping tasks that share a mailbox, and generators that walk a tree.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local checksum, now, sleepers, mailbox = 0, 0, {}, {}

local function schedule(task, delay)
  local due = sleepers[now + delay] or {}
  sleepers[now + delay], due[#due + 1] = due, task
end

local function sleep(ticks) return coroutine.yield(ticks) end

local function courier(id)
  for _ = 1, 3 do sleep(random(4)) end
  mailbox[#mailbox + 1] = id
end

local function guard(id)
  for round = 1, 600 do
    local woke = sleep(random(5))
    checksum = (checksum * 31 + woke + (table.remove(mailbox) or 0)) % 1000000007
    if round % 10 == 0 then schedule(coroutine.create(function() courier(id) end), 1) end
  end
end

for id = 1, 500 do schedule(coroutine.create(function() guard(id) end), 1) end
while next(sleepers) do
  now = now + 1
  for _, task in ipairs(sleepers[now] or {}) do
    local _, delay = assert(coroutine.resume(task, now))
    if coroutine.status(task) ~= "dead" then schedule(task, delay) end
  end
  sleepers[now] = nil
end

local function tree(depth)
  if depth > 0 then return { left = tree(depth - 1), value = random(1000), right = tree(depth - 1) } end
end

local function walk(node)
  if not node then return end
  walk(node.left)
  coroutine.yield(node.value)
  walk(node.right)
end

local root = tree(12)
for _ = 1, 100 do
  for value in coroutine.wrap(function() walk(root) end) do checksum = (checksum + value) % 1000000007 end
end
return checksum
