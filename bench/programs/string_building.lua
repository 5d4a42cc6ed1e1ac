-- Renders invoices as a text report, as CSV and as HTML.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local products = { "bolt", "hex nut", "washer <8mm>", "bracket & screw", "hinge", 'rail 12"', "spring" }
local entities = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;", ['"'] = "&quot;" }

local function money(cents)
  return string.format("%d.%02d", cents // 100, cents % 100)
end

local function report(number, items)
  local lines, total = { ("Invoice %06d"):format(number), ("="):rep(48) }, 0
  for i, item in ipairs(items) do
    local cost = item.count * item.price
    total = total + cost
    lines[#lines + 1] = string.format("%2d. %-18s %4d %10s %6.1f kg", i, item.name, item.count, money(cost), item.weight)
  end
  local sum = money(total)
  lines[#lines + 1] = "TOTAL" .. (" "):rep(43 - #sum) .. sum
  return table.concat(lines, "\n")
end

local function csv(items)
  local text = "name,count,price\n"
  for _, item in ipairs(items) do
    text = text .. item.name:upper() .. "," .. item.count .. "," .. tostring(item.price) .. "\n"
  end
  return text
end

local function html(items)
  local out = { "<ul>" }
  for i, item in ipairs(items) do
    local title = item.name:sub(1, 1):upper() .. item.name:sub(2):gsub('[<>&"]', entities)
    table.insert(out, '<li class="' .. (i % 2 == 0 and "even" or "odd") .. '">' .. title .. "</li>")
  end
  table.insert(out, "</ul>")
  return table.concat(out)
end

local checksum = 0
for number = 1, 8000 do
  local items = {}
  for i = 1, 4 + random(12) do
    items[i] = { name = products[random(#products)], count = random(200), price = random(5000), weight = random(900) / 10 }
  end
  local text = report(number, items) .. csv(items) .. html(items)
  checksum = (checksum * 31 + #text + text:byte(random(#text))) % 1000000007
end
return checksum
