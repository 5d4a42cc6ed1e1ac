local source, damage, name = ...

-- Whatever loads must dump to an envelope that loads and dumps as itself, and must be safe to call.
local function try(envelope)
  local loaded, message = load(envelope, name, "b", {})
  if not loaded then return assert(message) end
  local dumped = string.dump(loaded)
  assert(string.dump(assert(load(dumped, name, "b"))) == dumped, "dumping is not stable")
  return { pcall(loaded, 1, "a", {}) }
end

local results = { try(source) }
local chunk = load(source, name, "t")
if not chunk then return results end

local envelope = string.dump(chunk, #source % 2 == 0)
assert(load(envelope, name, "b"), "a fresh envelope was refused")
assert(not load(envelope, name, "t"), "an envelope passed for text")
assert(not load(envelope:sub(1, -2), name, "b"), "a truncated envelope was accepted")

-- Inner functions come back with fresh upvalues, which their source never gave them.
for index = 0, 3 do
  results[#results + 1] = try(envelope:sub(1, 10) .. string.pack("<I4", index) .. envelope:sub(15))
end

-- Each pair of bytes is a position and the byte to put there.
for position, byte in (damage or ""):gmatch("(.)(.)") do
  position = position:byte() % #envelope
  envelope = envelope:sub(1, position) .. byte .. envelope:sub(position + 2)
end
return results, try(envelope)
