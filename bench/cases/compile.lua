-- Sources for `load`. The inputs get the text of each file in `programs/` as their arguments.
return {
  inputs = [=[
local programs = { ... }
local rule = "local order = ... return order.total > 100 and order.country == 'NZ' and order.total * 0.9 or order.total"
local bundle = ("modules[#modules + 1] = function(...)\n" .. table.concat(programs, "end\nmodules[#modules + 1] = function(...)\n") .. "end\n"):rep(20)
local rows = {}
for i = 1, 10000 do
  rows[i] = ('{ id = %d, name = "item %d", weight = %d.25, tags = { "tool", "tier%d" }, rare = %s },'):format(
    i * 7, i, i % 90, i % 5, tostring(i % 9 == 0))
end
local data = "return {\n" .. table.concat(rows, "\n") .. "\n}"
]=],
  { "one_line", "assert(load(rule))" },
  { "programs", "do for _, source in ipairs(programs) do result = assert(load(source)) end end" },
  { "bundle", "assert(load(bundle))" },
  { "data_table", "assert(load(data))" },
}
