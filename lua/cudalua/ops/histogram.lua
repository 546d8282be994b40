-- Counts values in bins of equal width.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local reduce = require "cudalua.ops.reduce"
local templates = require "cudalua.ops.templates"

local ops = core.ops

local THREADS, BLOCKS, SHARED_BINS = 256, 1024, 4096

local kernels_for = templates.kernels("histogram", function(dtype)
  local type = dtypes[dtype]
  local macros = {
    IN = type.stored,
    LIMIT = dtype == "float32" and "float" or "double",
    VECTOR = math.min(16 // type.size, 4),
    THREADS = THREADS,
    SHARED_BINS = SHARED_BINS,
  }
  return macros, { histogram = "histogram" }
end)

local function find_limits(input)
  local limits = call.scratch(input, "float64", 2)
  for place, name in ipairs { "min", "max" } do
    local limit <close> = limits:slice { place, place }
    ops.reduce("histogram", reduce.builtin(name, name, "float64", input.dtype), limit, input)
  end
  return limits
end

local function histogram(a, bins, ...)
  local type = call.numeric("histogram", "argument 1", a)
  local out, _, low, high = call.options("histogram", call.OUT, 2, ...)
  bins = ops.integer("histogram", "the number of bins", bins, 1)
  local has_limits, may_overflow = low ~= nil or high ~= nil, type.kind == "float"
  if has_limits then
    if call.finite("histogram", "low", low) > call.finite("histogram", "high", high) then
      call.fail("histogram", "low (%s) is above high (%s)", low, high)
    end
    low, high = low + 0.0, high + 0.0
    may_overflow = math.max(-low, high) > (type.name == "float32" and 1e38 or 1e290)
  end
  local target = ops.clear(call.target("histogram", a, "int64", { bins }, out, a))
  if a.size > 0 then
    local input, _ <close> = call.packed(a)
    local found <close> = not has_limits and find_limits(input) or nil
    local blocks = math.min(call.cover(a.size, 16 * THREADS), BLOCKS)
    local text = "histogram: the range from {f1} to {f2} is not finite; give finite limits"
    local message, wait = call.deferred_error(a, out, text)
    -- stylua: ignore
    kernels_for(type.name).histogram(blocks, THREADS,
      target, input, a.size, bins, found, low, high, ops.error_buffer, message)
    if may_overflow then
      wait(target)
    end
  end
  return call.copy_to_out(target, out)
end

return { public = { histogram = histogram } }
