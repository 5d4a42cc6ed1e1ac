-- A long string constant is one object, however often and in however many functions its chunk names it.
local function identity(s) return ("%p"):format(s) end
local greeting <const> = "a constant that is much too long to be a short string"
local function again() return "a constant that is much too long to be a short string" end
local function later() return function() return greeting end end
collectgarbage()
print(identity(greeting) == identity(again()), identity(greeting) == identity(later()()))
print(identity(greeting) == identity(greeting:sub(1, 9) .. greeting:sub(10)))

-- Copies would take 200 MB.
local source = ("local big <const> = %q return {%s}"):format(("x"):rep(100000), ("big,"):rep(2000))
local list = assert(load(source))()
print(#list, #list[1], identity(list[1]) == identity(list[2000]))

-- Enough different ones to make their table grow in steps.
local parts = {}
for i = 1, 1500 do parts[i] = ("%q"):format(("%050d"):format(i)) end
local text = table.concat(parts, ",")
local first, make = assert(load(("return {%s}, function() return {%s} end"):format(text, text)))()
local second, same = make(), 0
for i = 1, #first do same = same + (identity(first[i]) == identity(second[i]) and 1 or 0) end
print(same)
