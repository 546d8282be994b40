-- The frequencies of a transform's elements, and their order.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local cuda = require "cudalua"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"

local ops = core.ops
local frequencies = {}

local FREQUENCY_KEYS, SHIFT_KEYS = { "d", "dtype", "out" }, { "axes", "out" }

local function list_frequencies(function_name, is_real, n, ...)
  n = ops.integer(function_name, "the number of points", n, 1)
  local options = option.named(function_name, FREQUENCY_KEYS, 2, ...)
  local spacing = options.d == nil and 1 or option.finite(function_name, "d", options.d)
  local type = call.chosen_type(function_name, options.dtype, options.out) or dtypes.float32
  if spacing == 0 then
    call.fail(function_name, "d, the distance between samples, is zero")
  elseif type.kind ~= "float" then
    call.fail(function_name, "needs a float dtype, got %s", type.name)
  end
  local count, below = is_real and n // 2 + 1 or n, is_real and 0 or n // 2
  local target = call.target(function_name, nil, type.name, { count }, options.out)
  local places <close> = call.scratch(target, "int64", count)
  cuda.range(below, below + count - 1, { out = places })
  cuda.div(places % n - below, n * (spacing + 0.0), { out = target })
  return call.copy_to_out(target, options.out)
end

function frequencies.fftfreq(n, ...)
  return core.scope(list_frequencies, "fftfreq", false, n, ...)
end

function frequencies.rfftfreq(n, ...)
  return core.scope(list_frequencies, "rfftfreq", true, n, ...)
end

local function shift(function_name, sign, a, ...)
  ops.inspect(function_name, "argument 1", a)
  local options = option.named(function_name, SHIFT_KEYS, 1, ...)
  local axes, steps = option.axes(function_name, options.axes, a.ndim), {}
  for i, axis in ipairs(axes) do
    steps[i] = sign * (a.shape[axis] // 2)
  end
  local target = call.target(function_name, a, a.dtype, a.shape, options.out, a)
  cuda.roll(a, { shift = steps, axis = axes, out = target })
  return call.copy_to_out(target, options.out)
end

function frequencies.fftshift(a, ...)
  return shift("fftshift", 1, a, ...)
end

function frequencies.ifftshift(a, ...)
  return shift("ifftshift", -1, a, ...)
end

return frequencies
