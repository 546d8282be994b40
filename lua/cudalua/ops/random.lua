-- Random arrays. An element depends only on the seed, on how many calls came before, and on its
-- index, so every device gives the same values.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local templates = require "cudalua.ops.templates"

local ops = core.ops

local THREADS, UNROLL = 256, 2

local kernels_for = templates.kernels("random", function(name, dtype)
  local type = dtypes[dtype]
  local macros = {
    NAME = ("random_%s_%s"):format(name, dtype),
    DRAW = name,
    OUT = type.stored,
    PRECISION = type.precision,
    THREADS = THREADS,
    UNROLL = UNROLL,
    EACH = name == "integers" and 1 or type.size == 8 and 2 or 4,
  }
  return macros, { fill = macros.NAME }
end)

local function fill(function_name, name, type, shape, out, low, span)
  local target = call.target(function_name, nil, type.name, ops.shape(function_name, shape), out)
  local kernels, count = kernels_for(name, type.name), target.size
  local blocks = call.cover(count, THREADS * UNROLL * kernels.macros.EACH)
  kernels.fill(blocks, THREADS, target, count, ops.rng_offset, low, span)
  return call.copy_to_out(target, out)
end

-- Both parts are drawn alike. For normal numbers, each has half of the variance.
local function fill_complex(function_name, name, type, shape, out)
  local target = call.target(function_name, nil, type.name, ops.shape(function_name, shape), out)
  local flat <close> = target:reshape(target.size)
  local parts <close> = flat:reinterpret(type.part.name)
  fill(function_name, name, type.part, parts.size, parts, 0, 0)
  if name == "normal" then
    parts:mul(math.sqrt(0.5), { out = parts })
  end
  return call.copy_to_out(target, out)
end

local function floats(name)
  local function_name = "cuda.random." .. name
  return function(shape, ...)
    local options = option.named(function_name, option.DTYPE_AND_OUT, 1, ...)
    local dtype, out = options.dtype, options.out
    local type = call.chosen_type(function_name, dtype, out) or dtypes.float32
    if type.part then
      return fill_complex(function_name, name, type, shape, out)
    elseif type.kind ~= "float" then
      call.fail(function_name, "needs a float dtype, got %s; see cuda.random.integers", type.name)
    end
    return fill(function_name, name, type, shape, out, 0, 0)
  end
end

local normal_array = floats "normal"

-- With no arguments it gives one number, as in a kernel, by Box and Muller's method.
local function normal(...)
  if select("#", ...) > 0 then
    return normal_array(...)
  end
  return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
end

local function integers(low, high, shape, ...)
  local function_name = "cuda.random.integers"
  local options = option.named(function_name, option.DTYPE_AND_OUT, 1, ...)
  local dtype, out = options.dtype, options.out
  low, high = ops.integer(function_name, "low", low), ops.integer(function_name, "high", high)
  if low > high then
    call.fail(function_name, "the range from %d to %d is empty", low, high)
  end
  local type = call.chosen_type(function_name, dtype, out) or call.integer_type(low, high)
  if low < type.low or high > type.high then
    call.fail(function_name, "%d does not fit %s", low < type.low and low or high, type.name)
  end
  return fill(function_name, "integers", type, shape, out, low, high - low + 1)
end

-- The order that sorts random keys. With 64 bits each, equal keys are too rare to bias it.
local function permutation(n, ...)
  local function_name = "cuda.random.permutation"
  local options = option.named(function_name, option.OUT_AND_BASE, 0, ...)
  local out, base = options.out, option.base(function_name, options)
  local rows = core.class_of(n) == "array" and n or nil
  local count = ops.integer(function_name, "the length", rows and #rows or n, 0)
  local keys = ops.empty(function_name, rows, "int64", count)
  integers(math.mininteger, math.maxinteger, count, { out = keys })
  local result = keys:argsort { base = base }
  return call.results(function_name, out, rows and rows:take(result, 1, { base = base }) or result)
end

return {
  permutation = call.scoped(permutation),
  uniform = floats "uniform",
  normal = normal,
  integers = integers,
  seed = function(n)
    ops.seed(ops.integer("cuda.random.seed", "the seed", n))
  end,
}
