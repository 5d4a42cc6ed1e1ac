-- Runs a plugin's tasks as coroutines. All that it uses is in its own locals, where no script can change it.
local create, resume, yield, running, status, close, is_yieldable, traceback, raise, note_traceback = ...

local ask_to_wait = task.wait

-- The coroutine that the runtime has resumed.
local current

function task.wait(seconds)
  if running() ~= current or not is_yieldable() then
    raise("task.wait can only be called by a task itself: not by a handler, the main chunk or another coroutine", 2)
  end
  ask_to_wait(seconds)
  -- A script that resumes a waiting task by itself does not cut the wait short.
  repeat yield() until running() == current
end

local function finish(coroutine)
  local is_clean, problem = close(coroutine)
  if not is_clean then raise(problem, 0) end
end

-- Gives the coroutine back if it is waiting.
local function continue(coroutine)
  if status(coroutine) == "dead" then return end
  current = coroutine
  local is_sound = resume(coroutine)
  current = nil
  if not is_sound then
    note_traceback(traceback(coroutine))
    return finish(coroutine)
  end
  if status(coroutine) ~= "dead" then return coroutine end
end

local function begin(body)
  return continue(create(body))
end

return begin, continue, finish
