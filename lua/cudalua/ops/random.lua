-- Random arrays. An element depends only on the seed, on how many calls came before, and on its
-- index, so every device gives the same values.
local call = require "cudalua.ops.arguments"
local dtypes = require "cudalua.dtypes"
local ops = require("cudalua.core").ops
local templates = require "cudalua.ops.templates"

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

local function floats(name)
  local function_name = "cuda.random." .. name
  return function(shape, ...)
    local out, _, dtype = call.options(function_name, call.OUT, 1, ...)
    local type = call.chosen_type(function_name, dtype, out) or dtypes.float32
    if type.kind ~= "float" then
      call.fail(function_name, "needs a float dtype, got %s; see cuda.random.integers", type.name)
    end
    return fill(function_name, name, type, shape, out, 0, 0)
  end
end

local function integers(low, high, shape, ...)
  local function_name = "cuda.random.integers"
  local out, _, dtype = call.options(function_name, call.OUT, 1, ...)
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

return {
  uniform = floats "uniform",
  normal = floats "normal",
  integers = integers,
  seed = function(n)
    ops.seed(ops.integer("cuda.random.seed", "the seed", n))
  end,
}
