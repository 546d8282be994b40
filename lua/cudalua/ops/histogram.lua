-- Counts values in bins: of equal width, or one for each integer.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local templates = require "cudalua.ops.templates"

local ops = core.ops

local THREADS, BLOCKS, SHARED_BYTES = 512, 512, 48 << 10

local kernels_for = templates.kernels("histogram", function(name, dtype, weight)
  local type = dtypes[dtype]
  local macros = {
    IN = type.loaded,
    LIMIT = name == "histogram" and (dtype == "float32" and "float" or "double") or nil,
    WEIGHT = weight and dtypes[weight].loaded or nil,
    VECTOR = math.min(16 // type.size, 4),
    THREADS = THREADS,
    SHARED_BINS = SHARED_BYTES // (weight and 8 or 4),
  }
  return macros, { count = name }
end)

local function blocks_for(count)
  return math.min(call.cover(count + 1, 16 * THREADS), BLOCKS)
end

local function find_limits(input)
  local limits = call.scratch(input, "float64", 2)
  for place, name in ipairs { "min", "max" } do
    local limit <close> = limits:slice { place, place }
    input[name](input, { out = limit, skipnan = true })
  end
  return limits
end

local function histogram(a, bins, ...)
  local own = call.numeric("histogram", "argument 1", a)
  local options = option.named("histogram", { "low", "high", "out" }, 2, ...)
  local low, high = options.low, options.high
  local out = core.class_of(options.out) == "array" and options.out or nil -- only for the counts
  bins = ops.integer("histogram", "the number of bins", bins, 1)
  local has_limits, may_overflow = low ~= nil or high ~= nil, own.kind == "float"
  if has_limits then
    if option.finite("histogram", "low", low) > option.finite("histogram", "high", high) then
      call.fail("histogram", "low (%s) is above high (%s)", low, high)
    end
    may_overflow = math.max(-low, high) > (own.name == "float32" and 1e38 or 1e290)
  end
  local target = ops.clear(call.target("histogram", a, "int64", { bins }, out, a))
  local edges = call.scratch(a, "float64", bins + 1)
  local input, _ <close> = call.packed(a)
  local found <close> = not has_limits and a.size > 0 and find_limits(input) or nil
  local text = "histogram: the range from {f1} to {f2} is not finite; give finite limits"
  local message, wait = call.deferred_error(a, options.out, text)
  -- stylua: ignore
  kernels_for("histogram", own.name, false).count(blocks_for(a.size + bins), THREADS,
    target, edges, input, a.size, bins, found, (low or 0) + 0.0, (high or 1) + 0.0,
    ops.error_buffer, message)
  if may_overflow then
    wait(target)
  end
  if out then
    return core.with_edges(call.copy_to_out(target, out), edges)
  end
  return core.with_edges(call.results("histogram", options.out, target, edges))
end

local function read_weights(a, value)
  local weights = call.uploaded("bincount", "weights", value, a, "float64")
  call.numeric("bincount", "weights", weights)
  if not call.same_shape(weights.shape, a.shape) then
    local message = "the weights have shape %s, but the values have shape %s"
    call.fail("bincount", message, call.shape_text(weights.shape), call.shape_text(a.shape))
  end
  return (call.packed(weights))
end

-- With `out`, its length gives the bins, so that nothing is read back.
local function count_bins(a, base, options)
  local least = options.minlength == nil and 0
    or ops.integer("bincount", "minlength", options.minlength, 0)
  if options.out ~= nil then
    ops.inspect("bincount", "out", options.out, a)
    return math.max(least, options.out.size)
  end
  local most = a.size == 0 and -1 or a:max()
  most = most == true and 1 or most or 0
  return math.max(least, ops.integer("bincount", "a value", most, nil, 1 << 56) + 1 - base)
end

local function bincount(a, ...)
  local type = call.numeric("bincount", "argument 1", a)
  local options = option.named("bincount", { "weights", "minlength", "base", "out" }, 2, ...)
  if type.kind == "float" then
    call.fail("bincount", "needs integers, got %s; histogram counts floats", type.name)
  end
  local out, base = options.out, option.base("bincount", options, 0)
  local weights = options.weights ~= nil and read_weights(a, options.weights) or nil
  local input = call.packed(a)
  local bins, dtype = count_bins(input, base, options), weights and "float64" or "int64"
  local target = ops.clear(call.target("bincount", a, dtype, { bins }, out, a, weights))
  local text = out and "is outside {3} to {4}, the bins of out" or "is less than {3}"
  local message, wait = call.deferred_error(a, out, "bincount: the value {1} (number {2}) " .. text)
  local kernel = kernels_for("bincount", type.name, weights and weights.dtype or false).count
  -- stylua: ignore
  kernel(blocks_for(a.size), THREADS,
    target, input, weights, a.size, bins, base, ops.error_buffer, message)
  wait(target)
  return call.copy_to_out(target, out)
end

return { public = { histogram = call.scoped(histogram), bincount = call.scoped(bincount) } }
