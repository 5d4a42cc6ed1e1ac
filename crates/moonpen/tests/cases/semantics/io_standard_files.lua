-- The standard files as objects, and what io.write makes of its arguments.
print(io.write("a", 1, " ", 2.5, " ", 3.0, " ", -0.0, " ", 1e100, " ", math.mininteger, "\n") == io.stdout)
print(io.stdout:write("b"):write():write("c", "\n") == io.stdout)
print(pcall(io.write, "before ", {}, "after"))
print(pcall(function() io.stdout:write(true) end))
print(pcall(function() io.stdout.write("text") end))
io.write(("long "):rep(300), "\n")

print(io.type(io.stdin), io.type(io.stderr), io.type({}), type(io.stdout), pcall(io.type))
print(tostring(io.stdout):match "^file %(0x%x+%)$" ~= nil, tostring(io.stdout) ~= tostring(io.stderr))
print(getmetatable(io.stdout).__name, getmetatable(io.stdout) == getmetatable(io.stdin))
print(io.input() == io.stdin, io.output() == io.stdout)
print(io.output(io.stderr) == io.stderr, io.write() == io.stderr, io.output(io.stdout) == io.stdout)
print(pcall(io.output, {}))

print(io.flush(), io.stdout:flush(), io.stderr:setvbuf "no")
print(pcall(function() io.stdout:setvbuf "sometimes" end))
print(pcall(function() io.stdout:seek "middle" end))
print(io.stdin:write "x")
print(io.stderr:close())
print(io.close())
do local file <close> = io.stdout end
io.write "still open\n"
print(pcall(io.open, "name", "rw"))
