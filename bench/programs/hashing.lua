-- 64-bit integer work: FNV-1a over keys, a Bloom filter, and a block hash over packed words.
local function fnv1a(text)
  local hash = 0xcbf29ce484222325
  for i = 1, #text do hash = (hash ~ text:byte(i)) * 0x100000001b3 end
  return hash
end

local function mix(x)
  x = (x ~ x >> 30) * 0xbf58476d1ce4e5b9
  x = (x ~ x >> 27) * 0x94d049bb133111eb
  return x ~ x >> 31
end

local function rotate(x, bits) return x << bits | x >> 64 - bits end

local function block_hash(data, hash)
  for position = 1, #data - 15, 16 do
    local a, b = string.unpack("<i8i8", data, position)
    hash = rotate(hash ~ mix(a), 27) * 5 + rotate(b, 31)
  end
  return mix(hash ~ #data)
end

local WORDS, filter = 8192, {}
for i = 1, WORDS do filter[i] = 0 end

-- Adds the key, and tells whether it seemed to be there already.
local function add(key)
  local hash, present = fnv1a(key), true
  for _ = 1, 4 do
    hash = mix(hash)
    local word, bit = (hash >> 6) % WORDS + 1, 1 << (hash & 63)
    present = present and filter[word] & bit ~= 0
    filter[word] = filter[word] | bit
  end
  return present
end

local checksum = 0
for i = 1, 140000 do
  if add("/objects/" .. (mix(i) & 0xffff) .. "/meta") then checksum = checksum + 1 end
end

local words = {}
for i, word in ipairs(filter) do words[i] = string.pack("<i8", word) end
local data = table.concat(words)
for _ = 1, 140 do checksum = block_hash(data, checksum) end
return checksum
