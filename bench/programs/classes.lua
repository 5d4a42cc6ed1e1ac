-- Lays out trees of widgets, whose classes inherit over four levels and call their parents' methods.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local function class(parent)
  local self = setmetatable({}, parent)
  self.__index = self
  return self
end

local Object = class()
function Object:new(...)
  local instance = setmetatable({}, self)
  instance:init(...)
  return instance
end

local Widget = class(Object)
function Widget:init() self.x, self.y, self.width, self.height = 0, 0, 0, 0 end
function Widget:padding() return 1 end
function Widget:place(x, y) self.x, self.y = x, y end
function Widget:resize(width, height)
  self.width, self.height = width + 2 * self:padding(), height + 2 * self:padding()
end
function Widget:contains(x, y)
  return x >= self.x and x < self.x + self.width and y >= self.y and y < self.y + self.height
end
function Widget:find(x, y) return self:contains(x, y) and self or nil end
function Widget:click() return 0 end

local Label = class(Widget)
function Label:init(text)
  Widget.init(self)
  self.text = text
end
function Label:measure() self:resize(#self.text, 1) end

local Button = class(Label)
function Button:padding() return Label.padding(self) + 1 end
function Button:click()
  self.clicks = (self.clicks or 0) + 1
  return self.clicks
end

local Box = class(Widget)
function Box:init()
  Widget.init(self)
  self.children = {}
end
function Box:add(child) table.insert(self.children, child) end
function Box:measure()
  local width, height = 0, 0
  for _, child in ipairs(self.children) do
    child:measure()
    width, height = self:grow(width, height, child)
  end
  self:resize(width, height)
end
function Box:place(x, y)
  Widget.place(self, x, y)
  for _, child in ipairs(self.children) do
    child:place(x, y)
    x, y = self:advance(x, y, child)
  end
end
function Box:find(x, y)
  if not self:contains(x, y) then return nil end
  for _, child in ipairs(self.children) do
    local found = child:find(x, y)
    if found then return found end
  end
  return self
end

local Row, Column = class(Box), class(Box)
function Row:grow(width, height, child) return width + child.width, math.max(height, child.height) end
function Row:advance(x, y, child) return x + child.width, y end
function Column:grow(width, height, child) return math.max(width, child.width), height + child.height end
function Column:advance(x, y, child) return x, y + child.height end

local captions = { "OK", "Cancel", "Save as", "Preferences" }
local function build(depth)
  if depth == 0 then return (random(2) == 1 and Label or Button):new(captions[random(#captions)]) end
  local box = (depth % 2 == 0 and Row or Column):new()
  for _ = 1, 1 + random(4) do box:add(build(depth - 1)) end
  return box
end

local checksum = 0
for _ = 1, 400 do
  local window = build(4)
  for frame = 1, 4 do
    window:measure()
    window:place(frame, 0)
    for _ = 1, 30 do
      local target = window:find(random(window.width), random(window.height))
      if target then checksum = (checksum * 31 + target:click() + target.x) % 1000000007 end
    end
  end
end
return checksum
