local subject, pattern, replacement, start = ...
pattern, replacement, start = pattern or "", replacement or "", math.tointeger(tonumber(start or "")) or 1

local function same(left, right, from)
  for i = from, math.max(#left, #right) do
    if left[i] ~= right[i] then return false end
  end
  return true
end

-- A plain search finds what the escaped pattern does.
local first, last = subject:find(pattern, start, true)
local escaped_first, escaped_last = subject:find(pattern:gsub("%p", "%%%0") .. "()", start)
assert(first == escaped_first and last == escaped_last, "plain and escaped searches differ")
assert(not first or subject:sub(first, last) == pattern, "a plain search found other text")

-- A fault in a pattern is raised only when matching reaches it, so each call may fail on its own.
local found = { pcall(string.find, subject, pattern, start) }
local matched = { pcall(string.match, subject, pattern, start) }
local replacing = { pcall(string.gsub, subject, pattern, replacement) }
local is_anchored = pattern:sub(1, 1) == "^"
if found[1] and matched[1] then
  first, last = found[2], found[3]
  assert((first == nil) == (matched[2] == nil), "find and match disagree")
  if first then
    assert(first >= 1 and first <= last + 1 and last <= #subject, "a match is out of bounds")
    local captures = found[4] and { table.unpack(found, 3) } or { true, subject:sub(first, last) }
    assert(same(captures, matched, 2), "find and match capture differently")
  end
  -- A search gives the first place at which the anchored pattern matches, whatever it does to skip ahead.
  if start == 1 and not is_anchored then
    for at = 1, math.min(first or #subject + 1, 40) do
      local here = { pcall(string.find, subject, "^" .. pattern, at) }
      assert(not here[1] or same(here, at == first and found or {}, 2), "an anchored search differs")
    end
  end
end

local could_replace, unchanged, count = pcall(string.gsub, subject, pattern, "%0")
if not could_replace then return found, matched, replacing end
assert(unchanged == subject, "replacing each match by itself changed the subject")

local replaced = {}
local could_call, kept, calls = pcall(string.gsub, subject, pattern, function(capture)
  replaced[#replaced + 1] = capture
end)
if could_call then
  assert(kept == subject and calls == count and #replaced == count, "gsub counts differently with a function")
  assert(subject:gsub(pattern, {}) == subject, "an empty table replaced something")
  if not is_anchored then
    local visited = {}
    for capture in subject:gmatch(pattern) do visited[#visited + 1] = capture end
    assert(same(visited, replaced, 1), "gmatch and gsub visit different matches")
  end
end
return found, matched, count, replacing
