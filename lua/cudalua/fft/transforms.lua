-- The eight transforms of `cuda.fft`.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local make_passes = require "cudalua.fft.passes"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"

local ops = core.ops

-- cuFFT is used on the backend that `cufft_backend` names. The specs change it.
local transforms = { cufft_backend = "gpu" }

local ONE_AXIS, MANY_AXES = { "axis", "n", "norm", "out" }, { "axes", "s", "norm", "out" }
local NORMS = { "backward", "ortho", "forward" }

-- The axes, and the number of points along each.
local function read_axes(kind, options, shape)
  local name, key = kind.name, kind.many and "s" or "n"
  local given, axes = options[key], options.axes
  if not kind.many then
    given, axes = { given }, ops.axis(name, options.axis == nil and -1 or options.axis, #shape)
  elseif given ~= nil then
    given = call.list(name, "s", given)
    local last = {}
    for place = 1, #given do
      last[place] = place - #given - 1
    end
    axes = axes == nil and last or axes
  end
  axes = option.axes(name, axes, #shape)
  if kind.many and given and #given ~= #axes then
    call.fail(name, "s needs a length for each of the %d axes, got %d", #axes, #given)
  elseif kind.real and #axes == 0 then
    call.fail(name, "needs an axis or more")
  end
  local length_of = {}
  for place, axis in ipairs(axes) do
    local is_half = kind.real and kind.inverse and place == #axes
    length_of[axis] = given and given[place] ~= nil and ops.integer(name, key, given[place], 1)
      or is_half and 2 * shape[axis] - 2
      or shape[axis]
    if length_of[axis] < 1 then
      local message = "axis %d has %d elements, which make no points; give their number as %s"
      call.fail(name, message, axis, shape[axis], key)
    end
  end
  return axes, length_of
end

-- A packed copy, cut or padded with zeros to a shape.
local function fitted(a, dtype, shape)
  if call.same_shape(a.shape, shape) then
    return call.copied(a, dtype)
  end
  local copy, ranges = ops.clear(call.scratch(a, dtype, shape)), {}
  for axis, extent in ipairs(a.shape) do
    ranges[axis] = { 1, math.min(extent, shape[axis]) }
  end
  ops.copy(copy:slice(table.unpack(ranges)), a:slice(table.unpack(ranges)))
  return copy
end

-- A transform to real numbers destroys its input, which must then be a copy.
local function run_passes(passes, transform, target, a)
  local previous
  for step, pass in ipairs(passes) do
    local input = pass.order and a:transpose(pass.order) or a
    local is_ready = input.dtype == pass.from and call.same_shape(input.shape, pass.input_shape)
    if not (is_ready and ops.is_packed(input) and (previous or pass.to == pass.complex)) then
      input = fitted(input, pass.from, pass.input_shape)
    end
    local output = step == #passes and not pass.order and target
      or call.scratch(target, pass.to, pass.output_shape)
    transform(output, input, pass)
    local _ <close> = previous
    local _ <close> = not rawequal(input, a) and input or nil
    a, previous = pass.back and output:transpose(pass.back) or output, output
  end
  if not rawequal(a, target) then
    ops.copy(target, a)
  end
end

-- The parts are scaled separately: a complex product would make NaN of an infinite one.
local function scale(target, factor)
  local part = dtypes[target.dtype].part
  local numbers <close> = target:reinterpret(part and part.name or target.dtype)
  numbers:mul(factor, { out = numbers })
end

local function takes_as_it_is(pass, dtype, shape)
  return not pass.order
    and pass.from == dtype
    and pass.to == pass.complex
    and call.same_shape(shape, pass.input_shape)
end

-- All that follows from the input's dtype and shape and from the options: the result's, and the
-- functions that compute it.
local function make_job(kind, dtype, options, shape)
  local type = dtypes[dtype]
  if type.part and kind.real and not kind.inverse then
    local message = "needs real numbers, got %s; take its :real(), or use %s"
    call.fail(kind.name, message, dtype, kind.many and "fftn" or "fft")
  end
  local norm = option.choice(kind.name, options, "norm", NORMS)
  local axes, length_of = read_axes(kind, options, shape)
  local on_gpu = core.backend() == transforms.cufft_backend
  local backend = require(on_gpu and "cudalua.vendor.cufft" or "cudalua.fft.portable")
  local result, points = { table.unpack(shape) }, 1.0
  local passes = make_passes(kind, type, result, axes, length_of, backend.most_axes)
  for _, length in pairs(length_of) do
    points = points * length
  end
  local factor = norm == "ortho" and points ^ -0.5
    or (norm == "backward") == kind.inverse and 1 / points
  local first, transform = passes[1], backend.transform
  local function of_any(target, a)
    core.scope(run_passes, passes, transform, target, a)
    return factor and scale(target, factor)
  end
  local function directly(target, a)
    transform(target, a, first)
    return factor and scale(target, factor)
  end
  return {
    shape = result,
    dtype = first and passes[#passes].to or promotion.common(type, dtypes.complex64).name,
    of_any = of_any,
    of_packed = #passes == 1 and takes_as_it_is(first, dtype, shape) and directly or of_any,
  }
end

-- A small transform takes less time than making its job.
local usual_job = core.memoize(function(kind, dtype, ...)
  return make_job(kind, dtype, {}, { ... })
end, 64)

local function run(kind, a, ...)
  local dtype = call.scalar(kind.name, "argument 1", a).name
  local options = option.named(kind.name, kind.many and MANY_AXES or ONE_AXIS, 0, ...)
  local out = options.out
  options.out = nil
  local wider <close> = out and select(2, call.precise_for(a, out))
  a, dtype = wider or a, wider and wider.dtype or dtype
  local job = next(options) and make_job(kind, dtype, options, a.shape)
    or usual_job(kind, dtype, table.unpack(a.shape))
  local target = call.target(kind.name, a, job.dtype, job.shape, out, a)
  if a.size == 0 then
    return call.copy_to_out(ops.clear(target), out)
  end
  local compute = ops.is_packed(a) and job.of_packed or job.of_any
  compute(target, a)
  return call.copy_to_out(target, out), job.of_packed
end

for name in ("fft ifft rfft irfft fftn ifftn rfftn irfftn"):gmatch "%S+" do
  ---@type cudalua.fft.Kind
  local kind = {
    name = name,
    inverse = name:find "^i" ~= nil,
    real = name:find "r" ~= nil,
    many = name:find "n$" ~= nil,
  }
  transforms[name] = core.vendor.shortcut(function(...)
    return run(kind, ...)
  end)
end

return transforms
