-- Fills memory with what searchers report, which `require` gathers for its error message.
local report = ("x"):rep(1000)
local function searcher() return report end
for i = 1, 100000 do package.searchers[i] = searcher end
while true do pcall(require, "absent") end
