-- A program's own module named json wins over the built-in one, which require gives otherwise.
package.preload.json = function() return "the program's own" end
assert(require "json" == "the program's own")
package.preload.json, package.loaded.json = nil, nil
assert(require "json" == json)
return true
