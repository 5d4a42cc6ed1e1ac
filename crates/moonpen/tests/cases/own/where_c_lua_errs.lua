-- C Lua 5.4.8 gets these wrong, so generated programs avoid them.

-- A goto closes the variables that it leaves, also when it skips locals to reach a label at the end of a block.
local closed = false
do
  do
    local _ <close> = setmetatable({}, { __close = function() closed = true end })
    goto last
  end
  local _, _ = 1, 2
  ::last::
end
assert(closed)

-- Subtracting a constant zero keeps the sign of a zero.
local function less_zero(x) return x - 0 end
assert(1 / less_zero(-0.0) == -math.huge)

-- With glibc, it drops these zeros.
assert(("%#g"):format(999999.5) == "1.00000e+06")
return true
