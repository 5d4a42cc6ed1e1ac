-- Files in a granted folder: modes, formats, positions, closing, and how each of them fails.
local path, other = os.tmpname(), os.tmpname()
local function show(...)
  local words = table.pack(...)
  for i = 1, words.n do
    local word = io.type(words[i]) or words[i]
    if type(word) == "string" then
      word = word:gsub(path:gsub("%p", "%%%0"), "PATH"):gsub("^[^ ]*%.lua:%d+: ", "")
      word = ("%q"):format(word):gsub("\\\n", "\\n")
    end
    words[i] = tostring(word)
  end
  print(table.concat(words, " ", 1, words.n))
end
local function try(f) show(pcall(f)) end
local function fill(text) assert(assert(io.open(path, "w")):write(text)):close() end
local function content()
  local file <close> = assert(io.open(path))
  return file:read "a"
end

print "modes"
show(content())
for _, mode in ipairs { "r", "w", "a", "r+", "w+", "a+", "rb", "r+b" } do
  fill "0123456789"
  local file = assert(io.open(path, mode))
  show(mode, file:seek(), file:read(2))
  show(file:seek("set", 4), file:write "xy")
  show(file:seek(), file:seek "set", file:read "a")
  show(file:close(), content())
end

print "formats"
fill "one\n\ntwo\r\nthree\0x\nlast"
local file = io.open(path)
show(file:read())
show(file:read("l", "L", "*l"))
show(file:read(0, 2, 100, 0, "a"))
show(file:read "a", file:read "l", file:read "L", file:read(1), file:read "n")
show(file:seek("end", -4), file:read "all", file:seek("cur", -2), file:read(2.0))
show(file:seek("set", -1))
show(file:seek("cur", math.mininteger))
show(file:seek("set", 1000), file:read(1))
try(function() return file:read "x" end)
try(function() return file:read {} end)
try(function() return file:read(nil) end)
try(function() return file:read(1.5) end)
try(function() return file:read "2" end)
file:close()

print "numbers"
for _, text in ipairs {
  "12", " \t\n\v-7.5e+2x", "+.5", "5.", ".", "-", "--1", "0x", "0X1f.8P-1z", "0x.p1", "0xep1", "1e", "1e+", "1e5.5", "e5",
  "00x1", "1.2.3", "0e0", "9223372036854775808", "0xffffffffffffffffff", "nan", "inf", "1,5", "",
  ("1"):rep(200) .. " ", ("1"):rep(203) .. " ", (" "):rep(20000) .. "42 ",
} do
  fill(text)
  local file <close> = io.open(path)
  show(file:read "n", file:read "a")
end

print "writing"
file = io.open(path, "w+")
show(file:write(1, " ", 2.5, " ", math.mininteger, ""):write():seek "set", file:read "a")
try(function() return file:write("kept", {}, "lost") end)
show(file:seek("end", 3), file:write "!", file:close(), content())

print "long"
local long = ("0123456789"):rep(9000)
fill(long .. "\n" .. long)
file = io.open(path)
show(file:read() == long, file:read(16384) .. file:read(16385) .. file:read "a" == long, file:close())

print "lines"
fill "1 a\n2 b\n3 c"
for line in io.lines(path) do show(line) end
for number, rest in io.lines(path, "n", "L") do show(number, rest) end
local next_line, state, control, closing = io.lines(path, 100)
show(state, control, closing, next_line())
show(next_line())
show(closing, pcall(next_line))
next_line, state, control, closing = io.lines(path)
for _ in next_line, state, control, closing do break end
show(closing)
file = io.open(path)
for _ in file:lines() do end
show(file, file:close())
show(select("#", io.lines(path, string.byte(("\0"):rep(250), 1, -1))()))
try(function() return io.lines(path, string.byte(("\0"):rep(251), 1, -1)) end)
try(function() for _ in io.lines(path, "x") do end end)
try(function() for _ in io.open(path, "a"):lines() do end end)

print "closed"
show(tostring(file), io.type(file))
for _, method in ipairs { "read", "write", "lines", "seek", "flush", "setvbuf", "close" } do
  show(method, pcall(file[method], file))
end
show(pcall(io.input, file))
do local again <close> = file end

print "defaults"
show(io.output(path), io.write("first\n", 2) == io.output(), io.close())
show(pcall(io.write, "x"))
show(pcall(io.flush))
show(pcall(io.close))
io.output(io.stdout)
show(io.input(path), io.read(), io.lines()(), io.read(), io.input():close())
show(pcall(io.read))
show(pcall(io.lines))
io.input(io.stdin)

print "buffering"
for _, mode in ipairs { "no", "line", "full" } do
  local file <close> = io.open(path, "w")
  show(file:setvbuf(mode), file:write "a", content(), file:write "\n", content(), not not file:flush(), content())
end

print "collection"
local function abandon() io.open(path, "w"):write "written by the collector" end
abandon()
collectgarbage()
show(content())

print "names"
show(os.rename(path, other), os.rename(path, other))
show(io.open(path))
show(io.open(path, "r+"))
show(io.open(other .. "/below", "w") == nil, io.open(other .. "/") == nil)
show(io.open "")
show(pcall(io.lines, path))
show(pcall(io.input, path))
show(os.remove(other), os.remove(path))
file = io.tmpfile()
show(file:write "scratch", file:seek "set", file:read "a", file:close())
