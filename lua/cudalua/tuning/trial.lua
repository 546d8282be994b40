-- Runs a kernel and undoes what it wrote. See src/bindings/kernel/trial.h.
local core = require "cudalua.core"
local cuda = require "cudalua"

---Memory that a launch may touch.
---@class cudalua.tuning.Memory
---@field given any what the user passed; an address for memory that is no argument
---@field array cudalua.Array? what the kernel gets: the same, or a temporary array
---@field name string?
---@field writes boolean
---@field is_boxed boolean? the kernel gets words, and `array` is a copy with their numbers

---@class cudalua.tuning.Trial: cudalua.LaunchConfig
---@field has_grid boolean
---@field has_shared boolean
---@field memory cudalua.tuning.Memory[]
---@field inputs table<integer, any> the arguments, and then what a kernel in Lua reads elsewhere
---@field limits integer[]? for a kernel in Lua: threads past these, along x, y and z, do nothing
---@field sites cudalua.tuning.Site[]? for "count"

local trial = {}

-- See src/bindings/kernel/boxed_lists.h.
local function unbox(word, float)
  local magnitude = (word & math.maxinteger) - 0x7ff0000000000001
  if magnitude < 0 or magnitude > (1 << 51) - 2 then
    return float
  end
  return word < 0 and -magnitude or magnitude
end

---@param kind "describe"|"assemble"|"run"|"count"
---@param kernel cudalua.Kernel
---@param arguments table from `table.pack`
---@return cudalua.tuning.Trial
function trial.call(kind, kernel, arguments)
  local launch = core.trial.call(kind, kernel, table.unpack(arguments, 1, arguments.n))
  for _, memory in ipairs(launch.memory) do
    local words = memory.is_boxed and memory.array
    if words then
      memory.array = cuda.map(unbox, words:reinterpret "int64", words:reinterpret "float64")
    end
  end
  return launch
end

---The array that holds the memory between calls. A table has none.
---@param memory cudalua.tuning.Memory
---@return cudalua.Array?
function trial.home(memory)
  return core.class_of(memory.given) == "array" and memory.given
    or type(memory.given) == "number" and memory.array
    or nil
end

---@alias cudalua.tuning.Restore fun(skipped: table?)

---Saves what the launch may write, calls `fn`, and puts it back, after an error too. `fn` gets a
---function that puts it back meanwhile, apart from a set of given values, and the saved copies.
---@generic T
---@param launch cudalua.tuning.Trial
---@param fn fun(restore: cudalua.tuning.Restore, saved: table<any, cudalua.Array>): T
---@return T
function trial.preserving(launch, fn)
  return core.scope(function()
    local homes, saved, is_restored = {}, {}, false
    for _, memory in ipairs(launch.memory) do
      local home = memory.writes and trial.home(memory)
      if home and not saved[memory.given] then
        homes[memory.given], saved[memory.given] = home, core.eval(home:copy())
      elseif memory.writes and type(memory.given) == "table" then
        saved[memory.given] = memory.array
      end
    end
    local function restore(skipped)
      for given, home in pairs(homes) do
        if not (skipped and skipped[given]) then
          home:assign(saved[given])
        end
      end
    end
    -- Ctrl-C can cut short either restoring, but not both.
    local _ <close> = setmetatable({}, {
      __close = function()
        return is_restored or restore()
      end,
    })
    local result = fn(restore, saved)
    restore()
    is_restored = true
    return result
  end)
end

---Whether an error is that of Ctrl-C, as the interpreter, the prompt or a kernel words it.
---@param message any
---@return boolean
function trial.is_interrupt(message)
  message = tostring(message)
  return (message:find "interrupted!?$" or message:find " was interrupted") ~= nil
end

local MISHAPS = {
  "out of [%a ]*memory",
  "not enough memory",
  "OUT_OF_MEMORY",
  "CUDA_ERROR_UNKNOWN",
  "^[^\n]*stack overflow",
}

---Whether an error may say more about the moment than about the kernel.
---@param message any
---@return boolean
function trial.is_mishap(message)
  for _, pattern in ipairs(MISHAPS) do
    if tostring(message):find(pattern) then
      return true
    end
  end
  return false
end

---Runs the kernel, and waits for any error that it reports.
---@param kernel cudalua.Kernel
---@param arguments table
---@return cudalua.tuning.Trial
function trial.run(kernel, arguments)
  local launch = trial.call("run", kernel, arguments)
  core.wait_for_all()
  return launch
end

---The mean seconds of the kernel alone. Each run must start from the data that a checked run has
---had, or it might fault.
---@param kernel cudalua.Kernel
---@param arguments table
---@param runs integer
---@param reset function
---@return number
local function time_runs(kernel, arguments, runs, reset)
  local plain = kernel:with { checked = false }
  local function run()
    trial.call("run", plain, arguments)
  end
  local rows = core.profile(function()
    for _ = 1, runs do
      reset()
      core.scope(run)
    end
  end)
  for _, row in ipairs(rows) do
    if row.name == kernel.name then
      return row.seconds / row.calls
    end
  end
  return 0
end

---The same, of as many runs as take about `total` seconds.
---@param kernel cudalua.Kernel
---@param arguments table
---@param total number
---@param reset function
---@param guess number? the seconds of one run; else one is timed first
---@return number
function trial.time(kernel, arguments, total, reset, guess)
  local runs = total / (guess or time_runs(kernel, arguments, 1, reset))
  return time_runs(kernel, arguments, math.floor(math.max(1, math.min(20, runs))), reset)
end

return trial
