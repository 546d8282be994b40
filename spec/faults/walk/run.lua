-- A random walk over the API, with spoilt arguments and an eager collector:
--   lua5.4 spec/faults/walk/run.lua SEED STEPS [trace]
-- It writes files in the working folder. Any call may fail, but only with a proper message, and at
-- the end the library must work, an array made at the start be whole, and all memory be back.
local core = require "cudalua.core"
local cuda = require "cudalua"
local tune_collector = require "spec.collector"
local values = require "spec.faults.walk.values"

local seed, length, tracing = tonumber(arg[1]), tonumber(arg[2]), arg[3]
math.randomseed(seed)
cuda.configure { memory_limit = 32 << 20 }

local pick = values.pick
local canary = cuda.array({ 11, 22, 33 }, "int32")
local calls, step
local depth, taken, succeeded = 0, 0, 0
local problems, problem_count, suspended = {}, 0, {}

local function complain(name, message)
  local kind = name .. message:sub(1, 60)
  if not problems[kind] then
    problems[kind], problem_count = true, problem_count + 1
    io.stderr:write(("seed %d, step %d, %s: %s\n"):format(seed, taken, name, message:sub(1, 300)))
  end
end

-- An error from a line of the library's own Lua is an accident, not a refusal.
local function is_accident(message)
  local file = message:match "^(%S+%.lua):%d+:"
  return file and not (file:find "walk/%w+%.lua$" or file:find "faults/functions%.lua$")
end

local function judge(name, ok, result)
  if ok then
    succeeded = succeeded + 1
    values.keep(result)
  elseif type(result) ~= "string" then
    complain(name, "raised a " .. type(result))
  elseif is_accident(result) or result:find "ruins the context" then
    complain(name, result)
  end
end

-- After `delay` more collections, so at some point inside a call, a finalizer misbehaves and
-- brings an array back to life.
-- Nothing is allocated while the garbage is still held: it would grow old, and the frequent minor
-- collections would pass it by.
local Garbage = {}

local function leave_garbage(delay)
  local array = delay == 0 and select(2, pcall(cuda.empty, 4))
  setmetatable({ array, delay }, Garbage)
end

function Garbage:__gc()
  if self[2] > 0 then
    return leave_garbage(self[2] - 1)
  end
  values.keep(self[1])
  values.misbehave()
end

local function attempt(name, fn, ...)
  local arguments = table.pack(...)
  for i = 1, arguments.n + 1 do
    if math.random(i > arguments.n and 30 or 7) == 1 then
      arguments[i], arguments.n = values.spoil(arguments[i]), math.max(i, arguments.n)
    end
  end
  if tracing then
    local words = {}
    for i = 1, arguments.n do
      words[i] = core.describe(arguments[i])
    end
    io.stderr:write(
      ("%d%s%s(%s)\n"):format(taken, (" "):rep(depth), name, table.concat(words, ", "))
    )
  end
  values.operands = arguments
  if math.random(3) == 1 then
    leave_garbage(math.random(0, pick { 2, 4, 20 }))
  end
  judge(name, pcall(fn, table.unpack(arguments, 1, arguments.n)))
end

function step()
  if depth < 4 and taken < length then
    local outer = depth
    depth, taken = depth + 1, taken + 1
    attempt(pick(calls)())
    depth = outer
  end
end

local function steps()
  for _ = 1, math.random(3) do
    step()
    if coroutine.isyieldable() and math.random(3) == 1 then
      coroutine.yield()
    end
  end
end

-- A coroutine that stops midway is later resumed, closed, or just dropped.
local function juggle_coroutines()
  local slot = math.random(6)
  local thread = suspended[slot]
  if not thread or coroutine.status(thread) == "dead" then
    thread = coroutine.create(steps)
  end
  local luck = math.random(6)
  suspended[slot] = luck > 1 and thread or nil
  local ok, message = (luck == 2 and coroutine.close or coroutine.resume)(thread)
  assert(ok, message)
  depth = 0
end

-- Lua keeps the minor multiplier in a byte, so 256 is 0: a collection at every allocation.
local function set_collector()
  if math.random(4) == 1 then
    tune_collector("incremental", 1, 1000, pick { 7, 10, 13 })
  else
    tune_collector("generational", 256, 100)
  end
end

local function walk()
  calls = require "spec.faults.walk.calls"(steps, seed)
  table.insert(values.mischief, step)
  set_collector()
  while taken < length do
    if math.random(40) == 1 then
      set_collector()
    end
    values.keep(select(2, pcall(cuda.array, pick { { 1, 2, 1, 2 }, { { 1, 2 }, { 3, 4 } } })));
    (math.random(4) == 1 and juggle_coroutines or step)()
  end
end

local function check_the_end()
  values.forget()
  suspended = {}
  tune_collector("generational", 20, 100)
  for _ = 1, 25 do
    collectgarbage()
  end
  for _, device in ipairs(cuda.devices()) do
    device:use()
    pcall(cuda.synchronize) -- it may report a kernel of the walk's
    local used = cuda.memory().used
    assert(used <= 4096, used .. " bytes are still in use")
  end
  cuda.device(canary.device):use()
  assert(table.concat((canary + canary):totable(), " ") == "22 44 66", "the canary has changed")
end

walk()
check_the_end()
print(("%d steps, %d succeeded, %d problems"):format(taken, succeeded, problem_count))
os.exit(problem_count == 0, true)
