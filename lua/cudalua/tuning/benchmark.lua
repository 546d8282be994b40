-- cuda.benchmark(fn, ...)
local core = require "cudalua.core"
local words = require "cudalua.tuning.words"

local WARM_UP_SECONDS, SECONDS, LEAST_RUNS, MOST_RUNS = 0.05, 0.25, 5, 1000

local Timing = {}

function Timing:__tostring()
  return ("%s (from %s to %s in %d runs)"):format(
    words.duration(self.median),
    words.duration(self.min),
    words.duration(self.max),
    self.runs
  )
end

---@param least integer runs
---@param seconds number
---@return number[]
local function repeat_timing(least, seconds, ...)
  local times, start = {}, core.clock()
  while #times < least or #times < MOST_RUNS and core.clock() - start < seconds do
    times[#times + 1] = core.time(...)
  end
  return times
end

---@param fn function|cudalua.Kernel|cudalua.Graph
---@return cudalua.Timing
return function(fn, ...)
  local metatable = debug.getmetatable(fn)
  if type(fn) ~= "function" and not (metatable and metatable.__call) then
    core.raise("cuda.benchmark: needs a function, a kernel or a graph, got " .. core.describe(fn))
  end
  core.time(fn, ...) -- it may compile
  repeat_timing(1, WARM_UP_SECONDS, fn, ...)
  local times = repeat_timing(LEAST_RUNS, SECONDS, fn, ...)
  table.sort(times)
  local runs = #times
  local median = (times[(runs + 1) // 2] + times[runs // 2 + 1]) / 2
  return setmetatable({ median = median, min = times[1], max = times[runs], runs = runs }, Timing)
end
