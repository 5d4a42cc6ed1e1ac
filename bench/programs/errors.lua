-- Validates and handles requests under pcall; about a third fail, with a string, a table or a runtime error.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local Refusal = {}
Refusal.__index = Refusal
local function refuse(status, reason) error(setmetatable({ status = status, reason = reason }, Refusal)) end

local function expect(value, kind, name)
  if type(value) ~= kind then error(name .. " must be a " .. kind .. ", not a " .. type(value), 0) end
  return value
end

local function validate(request)
  expect(request.user, "string", "user")
  assert(expect(request.amount, "number", "amount") > 0, "amount must be positive")
  if request.amount > 900 then refuse(402, "over the limit") end
  return request
end

local function handle(request)
  local ok, result = pcall(validate, request)
  if not ok then error(result, 0) end
  if request.amount % 23 == 0 then error("the ledger is busy") end
  return result.amount * result.options.rate
end

local function to_status(problem)
  return getmetatable(problem) == Refusal and problem.status or 500
end

local checksum, options = 0, { rate = 3 }
for _ = 1, 350000 do
  local request = {
    user = random(12) > 1 and "ada" or 7,
    amount = random(1000) - 40,
    options = random(12) > 1 and options or nil,
  }
  local ok, result = xpcall(handle, to_status, request)
  if not ok and result == 500 and pcall(handle, request) then result = 0 end
  checksum = (checksum * 31 + result) % 1000000007
end
return checksum
