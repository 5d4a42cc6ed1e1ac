-- Turns a list of cases into a name and a set-up chunk for each. The chunk defines `run(count)`, which is
-- timed, and `digest()`, which describes the last result so that engines can be compared.
--
-- `list.inputs` is Lua text that declares locals. A case is `{ name, expression }`, or `{ name, statements }`
-- where the statements start with `do` and assign to `result`. Either may use the loop counter `i`.
local template = [[
%s
local last
function run(count)
  local result
  for i = 1, count do %s end
  last = result
end
local function describe(value)
  local kind = type(value)
  if kind == "number" then return string.format("%%.12g", value) end
  if kind == "table" then return #value .. " from " .. describe(value[1]) .. " to " .. describe(value[#value]) end
  if kind ~= "string" then return kind == "boolean" and tostring(value) or kind end
  local sum = 0
  for i = 1, #value do sum = (sum * 31 + value:byte(i)) %% 1000000007 end
  return #value .. " bytes, checksum " .. sum
end
function digest() return describe(last) end
]]

return function(list)
  local chunks = {}
  for _, case in ipairs(list) do
    local name, code = table.unpack(case)
    table.insert(chunks, name)
    table.insert(chunks, template:format(list.inputs, code:find("^do%s") and code or "result = " .. code))
  end
  return table.unpack(chunks)
end
