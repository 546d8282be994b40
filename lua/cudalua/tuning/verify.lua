-- Tells whether a candidate gives a kernel's results.
--
-- An output often holds the right results already, from an earlier call, and then a candidate that
-- skips some would pass. So the arrays that the kernel only overwrites are blanked before each run.
local compare = require "cudalua.tuning.compare"
local core = require "cudalua.core"
local trial = require "cudalua.tuning.trial"

local LEAST_TIMEOUT, SLOWDOWN = 0.5, 30

---@class cudalua.tuning.Reference
---@field arguments table
---@field options { rtol: number?, atol: number? }
---@field expected table<any, cudalua.tuning.Expected> by the value that was given
---@field copies table<any, cudalua.Array> the arrays under those
---@field homes table<any, cudalua.Array> where the kernel leaves them
---@field is_telling? boolean the results are neither zeros nor what was there before
---@field blank table<cudalua.Array, true>
---@field timeout number
local Reference = {}
Reference.__index = Reference

---@param kernel cudalua.Kernel
---@return cudalua.tuning.Trial
function Reference:run_blanked(kernel)
  for array in pairs(self.blank) do
    compare.blank(array)
  end
  return trial.run(kernel, self.arguments)
end

---@param launch cudalua.tuning.Trial that has just run
function Reference:record(launch)
  for _, memory in ipairs(launch.memory) do
    local given = memory.given
    if memory.writes and memory.array then
      self.homes[given] = trial.home(memory)
      self.copies[given] = self.copies[given] and self.copies[given]:assign(memory.array)
        or core.eval(memory.array:copy())
      self.expected[given] = compare.expect(self.copies[given], memory.name, self.options)
      self.expected[given].is_blanked = self.blank[given]
    end
  end
end

---@param launch cudalua.tuning.Trial that has just run
---@param saved table<any, cudalua.Array> what it may write, as it was
---@param blanked cudalua.Array? an array in which what the kernel leaves alone is still blank
---@return (fun(): string)? describe nil if its results are right
function Reference:difference(launch, saved, blanked)
  local seen, differs = {}, nil
  for _, memory in ipairs(launch.memory) do
    local given = memory.given
    if memory.array and not seen[given] then
      seen[given] = true
      local expected = self.expected[given]
        or saved[given]
          and type(given) ~= "number"
          and compare.expect(saved[given], memory.name, self.options)
      local before = given == blanked and saved[given] or nil
      differs = differs or expected and compare.difference(memory.array, expected, before) or nil
    end
  end
  for given, home in pairs(self.homes) do -- what a candidate does not even name
    differs = differs or not seen[given] and compare.difference(home, self.expected[given]) or nil
  end
  return differs
end

---Whether the results do not depend on what the array holds. Only what the kernel did not change
---may stay blank: a sort in place, or an `atomicMax`, leaves everything so.
---@param checked cudalua.Kernel
---@param array cudalua.Array
---@param saved table<any, cudalua.Array>
---@return boolean
function Reference:overwrites(checked, array, saved)
  compare.blank(array)
  local ok, launch = pcall(trial.run, checked:with { timeout = self.timeout }, self.arguments)
  if not ok and (trial.is_interrupt(launch) or trial.is_mishap(launch)) then
    error(launch, 0)
  end
  return ok and not self:difference(launch, saved, array)
end

---Finds the arrays to blank, and whether the results can show a wrong candidate.
---@param checked cudalua.Kernel
---@param restore cudalua.tuning.Restore
---@param saved table<any, cudalua.Array>
function Reference:find_outputs(checked, restore, saved)
  local telling = {}
  for given, expected in pairs(self.expected) do
    telling[given] = not expected.is_zero or nil
    if saved[given] and core.class_of(given) == "array" then
      restore()
      self.blank[given] = self:overwrites(checked, given, saved) or nil
    end
  end
  restore()
  if next(self.blank) then
    self:record(self:run_blanked(checked))
  end
  for given in pairs(telling) do
    if self.blank[given] then
      compare.blank(given)
    end
    local before = self.blank[given] and given or saved[given]
    if not before or compare.difference(before, self.expected[given]) then
      self.is_telling = true
      return
    end
  end
end

---@param kernel cudalua.Kernel
---@param restore cudalua.tuning.Restore
---@param saved table<any, cudalua.Array>
function Reference:learn(kernel, restore, saved)
  local checked = kernel:with { checked = true }
  self:record(trial.run(checked, self.arguments))
  restore()
  local start = core.clock()
  local again = trial.run(checked, self.arguments)
  self.timeout = math.max(LEAST_TIMEOUT, SLOWDOWN * (core.clock() - start))
  local differs = self:difference(again, {})
  if differs then
    core.raise(
      (
        "k:tune: two runs of %s give different results, so no candidate can be judged (%s); "
        .. "give a larger rtol or atol, or look for a race with k:analyze on the emulator"
      ):format(kernel.name, differs())
    )
  end
  self:find_outputs(checked, restore, saved)
  if not self.is_telling then
    core.warn(
      "k:tune",
      (
        "k:tune: with these arguments %s changes nothing or gives only zeros, so a "
        .. "wrong candidate may pass; tune it on real or random data"
      ):format(kernel.name)
    )
  end
end

---Checks a candidate, and if it is right gives what `measure` does. Any fault is an error.
---@param candidate cudalua.Kernel
---@param measure function it gets one that resets the data
---@return any
function Reference:try(candidate, measure)
  return self:preserving(candidate, function(restore, saved)
    local function check(settings)
      local differs = self:difference(self:run_blanked(candidate:with(settings)), saved)
      if differs then
        error("wrong result: " .. differs(), 0)
      end
      restore()
    end
    check { checked = true, timeout = self.timeout }
    if core.backend() == "gpu" then
      check { checked = false } -- a race may show only at full speed
    end
    return measure(function()
      restore(self.blank)
    end)
  end)
end

---`trial.preserving`, for the blanked arrays too.
---@param kernel cudalua.Kernel
---@param fn function
function Reference:preserving(kernel, fn)
  return core.scope(function()
    local launch = trial.call("describe", kernel, self.arguments)
    for array in pairs(self.blank) do
      table.insert(launch.memory, { given = array, writes = true })
    end
    return trial.preserving(launch, fn)
  end)
end

---@param kernel cudalua.Kernel
---@param arguments table
---@param options { rtol: number?, atol: number? }
---@return cudalua.tuning.Reference
return function(kernel, arguments, options)
  local self = setmetatable({ expected = {}, copies = {}, homes = {}, blank = {} }, Reference)
  self.arguments, self.options = arguments, options
  self:preserving(kernel, function(restore, saved)
    self:learn(kernel, restore, saved)
    return { self.copies, self.homes, self.expected } -- so that they outlive the scope
  end)
  return self
end
