-- Copies whose elements are shifted or repeated.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local option = require "cudalua.ops.option"
local counting = require("cudalua.ops.ranges").counting

local ops = core.ops
local public = {}

local AXIS_AND_OUT = { "axis", "out" }

-- Each axis of `list`, from `place` on, cuts the copy into two parts that change places.
local function copy_rolled(to, from, list, shifts, place)
  local axis = list[place]
  if not axis or to.size == 0 then
    return ops.copy(to, from)
  end
  local length = to.shape[axis]
  local shift = shifts[place] % length
  for _, run in ipairs { { shift, 0, length - shift }, { 0, length - shift, shift } } do
    local start, source, count = table.unpack(run)
    local part = axes.part(from, axis, source + 1, source + count)
    copy_rolled(axes.part(to, axis, start + 1, start + count), part, list, shifts, place + 1)
  end
end

public.roll = call.scoped(function(a, ...)
  ops.inspect("roll", "argument 1", a)
  local options = option.named("roll", { "shift", "axis", "out" }, 2, ...)
  local given, shifts = call.list("roll", "the shift", options.shift), {}
  local list = options.axis == nil and { 1 } or option.axes("roll", options.axis, a.ndim)
  if #given ~= #list and #given ~= 1 then
    call.fail("roll", "needs an axis for each of the %d shifts", #given)
  end
  for place = 1, #list do
    shifts[place] = ops.integer("roll", "the shift", given[math.min(place, #given)])
  end
  local target = call.target("roll", a, a.dtype, a.shape, options.out, a)
  local shape = options.axis == nil and a.size or a.shape
  copy_rolled(target:reshape(shape), a:reshape(shape), list, shifts, 1)
  return call.copy_to_out(target, options.out)
end)

-- Fills a packed array with `outer` runs of the elements of `from`, each run as often as fits.
local function copy_repeated(to, from, outer)
  if to.size > 0 then
    ops.copy(to:reshape { outer, to.size // from.size, -1 }, from:reshape { outer, 1, -1 })
  end
  return to
end

local function repeated_length(function_name, length, count)
  return length
    * ops.integer(function_name, "a count", count, 0, math.maxinteger // 2 // math.max(length, 1))
end

-- Result `i` is the first element at which the counts so far add up to `i` or more.
local function repeat_unevenly(a, counts, length, axis, out)
  local kind = call.numeric("repeat_", "the list of counts", counts).kind
  if kind ~= "signed" and kind ~= "unsigned" or counts.ndim ~= 1 or counts.size ~= length then
    local message = "needs one integer, or one for each of the %d elements; got %s of shape %s"
    call.fail("repeat_", message, length, counts.dtype, call.shape_text(counts.shape))
  end
  local ends = counts:astype("int64"):cumsum()
  ops.integer("repeat_", "a count", length > 0 and counts:min() or 0, 0)
  local places = counting(a, 1, length > 0 and ends[length] or 0)
  return call.results("repeat_", out, a:take(ends:searchsorted(places), axis))
end

public.repeat_ = call.scoped(function(a, count, ...)
  ops.inspect("repeat_", "argument 1", a)
  local options = option.named("repeat_", AXIS_AND_OUT, 1, ...)
  local shape, axis = call.along("repeat_", a, options.axis)
  if type(count) == "table" or core.class_of(count) == "array" then
    local counts = call.uploaded("repeat_", "the list of counts", count, a, "int64")
    if counts.size ~= 1 then
      return repeat_unevenly(a, counts, shape[axis], options.axis, options.out)
    end
    count = counts:reshape(1)[1]
  end
  local outer = call.product(shape, 1, axis)
  shape[axis] = repeated_length("repeat_", shape[axis], count)
  local target = call.target("repeat_", a, a.dtype, shape, options.out, a)
  return call.copy_to_out(copy_repeated(target, a, outer), options.out)
end)

public.tile = call.scoped(function(a, repetitions, ...)
  ops.inspect("tile", "argument 1", a)
  local out = option.named("tile", option.OUT, 0, ...).out
  local counts, shape = call.list("tile", "the list of counts", repetitions), a.shape
  while #shape < #counts do
    table.insert(shape, 1, 1)
  end
  local skipped, tiled = #shape - #counts, a
  for axis = #shape, skipped + 1, -1 do
    local length = shape[axis]
    shape[axis] = repeated_length("tile", length, counts[axis - skipped])
    if shape[axis] ~= length then
      local wider = ops.empty("tile", a, a.dtype, shape)
      tiled = copy_repeated(wider, tiled, call.product(shape, 1, axis - 1))
    end
  end
  shape = ops.shape("tile", shape)
  if rawequal(tiled, a) then
    tiled = call.copied(a, nil, shape)
  end
  return call.results("tile", out, tiled)
end)

return { public = public }
