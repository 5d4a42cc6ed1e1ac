-- Counts words, builds an inverted index and expires sessions, all in large maps keyed by strings.
local seed = 42
local function random(n)
  seed = seed * 16807 % 2147483647
  return seed % n + 1
end

local syllables = { "ka", "lo", "mi", "ren", "tu", "sha", "vel", "or", "ix", "an", "bre", "dun", "ep", "fy", "gol", "hu" }
local vocabulary = {}
for i = 1, 40000 do
  local parts = {}
  for j = 1, 2 + random(3) do parts[j] = syllables[random(#syllables)] end
  vocabulary[i] = table.concat(parts)
end

local counts, index = {}, {}
for document = 1, 2000 do
  local seen = {}
  for _ = 1, 100 do
    local word = vocabulary[random(random(#vocabulary))]
    counts[word] = (counts[word] or 0) + 1
    if not seen[word] then
      seen[word] = true
      local postings = index[word]
      if postings then postings[#postings + 1] = document else index[word] = { document } end
    end
  end
end

local checksum = 0
for word, count in pairs(counts) do checksum = checksum + #word * count + #index[word] end

local sessions = {}
for tick = 1, 150000 do
  local key = "user:" .. random(60000)
  if sessions[key] and tick - sessions[key] > 30000 then sessions[key] = nil else sessions[key] = tick end
end
for key, tick in pairs(sessions) do checksum = checksum + #key + tick end
return checksum
