-- Grows caves with a cellular automaton, floods them through a queue and crosses them with a binary heap.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local SIZE = 120
local steps = { { 1, 0 }, { -1, 0 }, { 0, 1 }, { 0, -1 } }

local function new_grid(fill)
  local grid = {}
  for y = 1, SIZE do
    local row = {}
    for x = 1, SIZE do row[x] = fill(x, y) end
    grid[y] = row
  end
  return grid
end

local function smooth(walls)
  return new_grid(function(x, y)
    local count = 0
    for dy = -1, 1 do
      local row = walls[y + dy]
      for dx = -1, 1 do
        if not row or row[x + dx] ~= false then count = count + 1 end
      end
    end
    return count >= 5
  end)
end

local function flood(walls, x, y)
  local distance = new_grid(function() return -1 end)
  local queue, head, tail, total = { { x, y } }, 1, 1, 0
  distance[y][x] = 0
  while head <= tail do
    local cell = queue[head]
    queue[head], head = nil, head + 1
    for _, step in ipairs(steps) do
      local nx, ny = cell[1] + step[1], cell[2] + step[2]
      if walls[ny] and walls[ny][nx] == false and distance[ny][nx] < 0 then
        distance[ny][nx] = distance[cell[2]][cell[1]] + 1
        total, tail = total + distance[ny][nx], tail + 1
        queue[tail] = { nx, ny }
      end
    end
  end
  return total
end

local function push(heap, node)
  local i = #heap + 1
  while i > 1 and heap[i // 2].cost > node.cost do heap[i], i = heap[i // 2], i // 2 end
  heap[i] = node
end

local function pop(heap)
  local top, last = heap[1], table.remove(heap)
  local size, i = #heap, 1
  while 2 * i <= size do
    local child = 2 * i
    if child < size and heap[child + 1].cost < heap[child].cost then child = child + 1 end
    if heap[child].cost >= last.cost then break end
    heap[i], i = heap[child], child
  end
  if size > 0 then heap[i] = last end
  return top
end

local function cheapest_tunnel(walls)
  local best, heap = new_grid(function() return math.huge end), { { x = 1, y = 1, cost = 0 } }
  while true do
    local node = pop(heap)
    if node.x == SIZE and node.y == SIZE then return node.cost end
    for _, step in ipairs(steps) do
      local x, y = node.x + step[1], node.y + step[2]
      if x >= 1 and x <= SIZE and y >= 1 and y <= SIZE then
        local cost = node.cost + (walls[y][x] and 9 or 1)
        if cost < best[y][x] then
          best[y][x] = cost
          push(heap, { x = x, y = y, cost = cost })
        end
      end
    end
  end
end

local checksum = 0
for _ = 1, 10 do
  local walls = smooth(smooth(new_grid(function() return random(100) <= 42 end)))
  checksum = checksum + flood(walls, SIZE // 2, SIZE // 2) + cheapest_tunnel(walls)
end
return checksum
