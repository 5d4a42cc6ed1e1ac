-- A traceback names a function by where it is found among the loaded modules, and otherwise by its call site.
local module = {}
package.loaded["shapes.circle"] = module
local function trace() return (debug.traceback("", 1)) end
function module.area() return (trace()) end
function measure() return (module.area()) end
package.loaded.runner = function() return (measure()) end
local holder = { run = package.loaded.runner }
function vanishing()
  vanishing = nil
  return (holder.run())
end
for name in vanishing():gmatch "in (%a+ '[^']+')" do print(name) end
