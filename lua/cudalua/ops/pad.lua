-- Surrounds an array with a constant, or with copies of its own elements.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local option = require "cudalua.ops.option"

local ops = core.ops

local MODES = { "constant", "edge", "reflect", "symmetric", "wrap" }

-- A pair { before, after } for each axis.
local function read_widths(value, ndim)
  local given, widths = call.list("pad", "the width", value), {}
  given = type(given[1]) == "table" and given or { given }
  for axis = 1, ndim do
    local pair = call.list("pad", "the width", given[math.min(axis, #given)])
    if #given ~= 1 and #given ~= ndim or #pair > 2 then
      call.fail("pad", "the width needs a number, {before, after}, or %d such pairs", ndim)
    end
    widths[axis] = {}
    for side = 1, 2 do
      widths[axis][side] = ops.integer("pad", "a width", pair[math.min(side, #pair)], 0, 1 << 60)
    end
  end
  return widths
end

-- Fills `line` along `axis`, after its first `length` elements. Every mode but "constant" is
-- periodic after at most one mirror image, so each further copy can double what is filled.
local function extend(line, axis, length, mode, constant)
  local total, filled, period = line.shape[axis], length, length
  local function append(count, source)
    ops.copy(axes.part(line, axis, filled + 1, filled + count), source)
    filled = filled + count
  end
  if constant or mode == "edge" or length == 1 then
    return append(total - length, constant or axes.part(line, axis, length, length))
  elseif mode ~= "wrap" then
    local last = mode == "reflect" and length - 1 or length
    local count = math.min(last, total - length)
    append(count, axes.part(line, axis, last - count + 1, last):flip(axis))
    period = 2 * last
  end
  while filled < total do
    local back = filled - filled % period
    local count = math.min(back, total - filled)
    append(count, axes.part(line, axis, filled - back + 1, filled - back + count))
  end
end

local function read_constant(a, mode, value)
  if mode == "constant" then
    return value == nil and core.zeros({}, { dtype = a.dtype, device = a.device })
      or core.fill("pad", call.scratch(a, a.dtype, {}), value)
  elseif value ~= nil then
    call.fail("pad", 'constant_values needs the mode "constant", got %q', mode)
  end
end

local function pad(a, width, ...)
  ops.inspect("pad", "argument 1", a)
  local options = option.named("pad", { "mode", "constant_values", "out" }, 1, ...)
  local mode = option.choice("pad", options, "mode", MODES)
  local constant = read_constant(a, mode, options.constant_values)
  local widths, shape, ranges = read_widths(width, a.ndim), {}, {}
  for axis, length in ipairs(a.shape) do
    local before, after = table.unpack(widths[axis])
    if length == 0 and before + after > 0 and not constant then
      call.fail("pad", 'axis %d is empty, so only the mode "constant" can extend it', axis)
    end
    shape[axis], ranges[axis] = before + length + after, { before + 1, before + length }
  end
  local target = call.target("pad", a, a.dtype, shape, options.out, a)
  ops.copy(target:slice(table.unpack(ranges)), a)
  for axis, length in ipairs(a.shape) do
    local first, last = table.unpack(ranges[axis])
    ranges[axis] = {}
    local region = target:slice(table.unpack(ranges))
    if region.size > 0 then
      extend(axes.part(region, axis, first, shape[axis]), axis, length, mode, constant)
      extend(axes.part(region, axis, 1, last):flip(axis), axis, length, mode, constant)
    end
  end
  return call.copy_to_out(target, options.out)
end

return { public = { pad = call.scoped(pad) } }
