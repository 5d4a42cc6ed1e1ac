-- Parses a web server's log and fills in a template for each request.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local methods, paths = { "GET", "GET", "POST", "PUT" }, { "/search", "/api/v1/users", "/static/app.js", "/cart/items" }
local lines = {}
for i = 1, 2000 do
  lines[i] = string.format('10.%d.%d.%d - [2024-03-%02d %02d:%02d] "%s %s?q=red%%20shoes+%d&page=%d" %d %d  Agent/%d.0 (X11; Linux)  ',
    random(255), random(255), random(255), random(28), random(23), random(59), methods[random(4)], paths[random(4)],
    random(999), random(20), random(10) == 1 and 404 or 200, random(50000), random(90))
end
local log = table.concat(lines, "\n")

local function from_hex(digits) return string.char(tonumber(digits, 16)) end

local function parse_query(query)
  local fields = {}
  for key, value in query:gmatch("([^&=]+)=([^&]*)") do
    fields[key] = value:gsub("%+", " "):gsub("%%(%x%x)", from_hex)
  end
  return fields
end

local checksum = 0
for _ = 1, 20 do
  for line in log:gmatch("[^\n]+") do
    local address, stamp, method, target, status, size, rest =
      line:match('^([%d.]+) %- (%b[]) "(%u+) (%S+)" (%d+) (%d+)(.*)$')
    local mark = target:find("?", 1, true)
    local fields = parse_query(target:sub(mark + 1))
    fields.method, fields.agent = method, rest:match("^%s*(.-)%s*$")
    fields.date = stamp:gsub("(%d+)-(%d+)-(%d+)", "%3/%2/%1")
    fields.address = address:gsub("%d+$", "x")
    local words = 0
    for _ in fields.agent:gmatch("%a+") do words = words + 1 end
    local message = ("${date} ${address} sent ${method} for ${q}, page ${page}"):gsub("%${(%w+)}", fields)
    checksum = (checksum * 31 + #message + words + tonumber(status) + tonumber(size)) % 1000000007
  end
end
return checksum
