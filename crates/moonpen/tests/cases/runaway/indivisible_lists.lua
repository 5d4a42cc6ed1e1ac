-- Instructions that move a whole list of values in one step, with as many as a stack holds.
-- Cases: 1 varargs, 2 constructor, 3 resume
local function pass(...) return ... end
local cases = {
  function()
    local text = ("x"):rep(330000)
    while true do pass(text:byte(1, -1)) end
  end,
  function()
    local text = ("x"):rep(990000)
    while true do local _ = { text:byte(1, -1) } end
  end,
  function()
    local text = ("x"):rep(990000)
    local echo = coroutine.wrap(function() while true do coroutine.yield(text:byte(1, -1)) end end)
    echo()
    while true do echo(text:byte(1, -1)) end
  end,
}
cases[tonumber(... or 1)]()
