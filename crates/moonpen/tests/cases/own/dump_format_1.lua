-- Envelopes of format 1 open in every later release. These bytes are written out so that they cannot follow a change.
local SOURCE = [[
if false then local unreachable = function() return "one" end end
local function outer() return function() return "three" end, "two" end
function last(message) if message then error(message) end return "four", answer end
return "zero"]]

local function envelope(is_stripped, place)
  return "\x1b\x4d\x6f\x6f\x6e\x70\x65\x6e" -- signature
    .. "\x01" -- version
    .. is_stripped
    .. place
    .. "\x09\x00\x00\x00" -- length of the name
    .. "\xea\x00\x00\x00" -- length of the source
    .. "@kept.lua"
    .. SOURCE
end
local function open(is_stripped, place)
  return assert(load(envelope(is_stripped, place), "=ignored", "b", { answer = 42, error = error }))
end

-- The chunk is function 0. The others are counted in the order in which they start, whether they can run or not.
assert(open("\x00", "\x00\x00\x00\x00")() == "zero")
assert(open("\x00", "\x01\x00\x00\x00")() == "one")
assert(select(2, open("\x00", "\x02\x00\x00\x00")()) == "two")
assert(open("\x00", "\x03\x00\x00\x00")() == "three")

local last, stripped = open("\x00", "\x04\x00\x00\x00"), open("\x01", "\x04\x00\x00\x00")
local word, answer = last()
assert(word == "four" and answer == 42)
assert(select(2, pcall(last, "failed")) == "kept.lua:3: failed")
assert(select(2, pcall(stripped, "failed")) == "failed")

local function refusal(bytes) return select(2, load(bytes, "=kept", "b")) end
local whole = envelope("\x00", "\x00\x00\x00\x00")
assert(refusal(envelope("\x00", "\x05\x00\x00\x00")) == "kept: bad binary format (no such function)")
assert(refusal(whole:sub(1, 8) .. "\xff" .. whole:sub(10)) == "kept: bad binary format (dumped by a later version)")
for length = 1, #whole - 1 do
  assert(refusal(whole:sub(1, length)) == "kept: bad binary format (truncated chunk)")
end
return true
