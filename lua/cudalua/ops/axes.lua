-- Views that add, drop, move, reverse or cut axes.
local call = require "cudalua.ops.arguments"
local option = require "cudalua.ops.option"
local ops = require("cudalua.core").ops

local axes = { public = {} }

local AXIS = { "axis" }

---An axis counted from 1, or `usual` where none is given.
---@param function_name string
---@param value any
---@param ndim integer
---@param usual integer
---@return integer
function axes.one(function_name, value, ndim, usual)
  return ops.axis(function_name, value == nil and usual or value, ndim)
end

---`shape`, with the extents of `inserted` in place of the `count` that start at `axis`.
---@param shape integer[]
---@param axis integer
---@param count integer
---@param inserted integer[]
---@return integer[]
function axes.splice(shape, axis, count, inserted)
  local result = table.move(shape, 1, axis - 1, 1, {})
  table.move(inserted, 1, #inserted, axis, result)
  return table.move(shape, axis + count, #shape, axis + #inserted, result)
end

---The view of the elements from `first` to `last` along one axis. `last` may be `first - 1`.
---@param a cudalua.Array
---@param axis integer
---@param first integer
---@param last integer
---@return cudalua.Array
function axes.part(a, axis, first, last)
  local ranges = {}
  for before = 1, axis do
    ranges[before] = before < axis and {} or { first, last }
  end
  return a:slice(table.unpack(ranges))
end

---The view in which each axis of `from` has its place in `to`. The others keep their order.
---@param a cudalua.Array
---@param from integer[]
---@param to integer[]
---@return cudalua.Array
function axes.moved(a, from, to)
  local order, placed, other = {}, {}, 1
  for i, axis in ipairs(from) do
    order[to[i]], placed[axis] = axis, true
  end
  for place = 1, a.ndim do
    while placed[other] do
      other = other + 1
    end
    order[place] = order[place] or other
    placed[order[place]] = true
  end
  return a:transpose(order)
end

---The view in which these axes come last, in this order.
---@param a cudalua.Array
---@param list integer[]
---@return cudalua.Array
function axes.moved_last(a, list)
  local last = {}
  for place = 1, #list do
    last[place] = a.ndim - #list + place
  end
  return axes.moved(a, list, last)
end

---Diagonal `k` of the last two axes. It is a view if `a` is contiguous.
---@param a cudalua.Array
---@param k integer
---@return cudalua.Array
function axes.diagonal(a, k)
  local batch, rows, columns =
    { table.unpack(a.shape, 1, a.ndim - 2) }, table.unpack(a.shape, a.ndim - 1)
  k = math.max(-rows, math.min(k, columns))
  local count, first =
    math.min(rows, columns, rows + k, columns - k), 1 + (k < 0 and -k * columns or k)
  local range = count == 0 and { 1, 0 }
    or { first, first + (count - 1) * (columns + 1), columns + 1 }
  local flat = a:reshape { call.product(batch), rows * columns }
  return flat:slice({}, range):reshape(call.joined(batch, count))
end

function axes.public.moveaxis(a, ...)
  ops.inspect("moveaxis", "argument 1", a)
  local options = option.named("moveaxis", { "source", "destination" }, 2, ...)
  local from = option.axes("moveaxis", call.list("moveaxis", "source", options.source), a.ndim)
  local to =
    option.axes("moveaxis", call.list("moveaxis", "destination", options.destination), a.ndim)
  if #from ~= #to then
    call.fail("moveaxis", "source has %d axes, but destination has %d", #from, #to)
  end
  return axes.moved(a, from, to)
end

function axes.public.squeeze(a, ...)
  ops.inspect("squeeze", "argument 1", a)
  local given = option.named("squeeze", AXIS, 1, ...).axis
  local shape, _, chosen = {}, option.axes("squeeze", given, a.ndim)
  for axis, extent in ipairs(a.shape) do
    if given and chosen[axis] and extent ~= 1 then
      call.fail("squeeze", "axis %d has length %d, and only one of 1 can be dropped", axis, extent)
    end
    shape[#shape + 1] = not (chosen[axis] and extent == 1) and extent or nil
  end
  return a:reshape(shape)
end

function axes.public.expand_dims(a, ...)
  ops.inspect("expand_dims", "argument 1", a)
  local given = option.named("expand_dims", AXIS, 1, ...).axis
  local list, shape = call.list("expand_dims", "the axes", given == nil and 1 or given), a.shape
  local ndim = a.ndim + #list
  local _, added = option.axes("expand_dims", list, ndim)
  for axis = 1, ndim do
    if added[axis] then
      table.insert(shape, axis, 1)
    end
  end
  return a:reshape(ops.shape("expand_dims", shape))
end

function axes.public.flip(a, ...)
  ops.inspect("flip", "argument 1", a)
  local ranges, _, flipped =
    {}, option.axes("flip", option.named("flip", AXIS, 1, ...).axis, a.ndim)
  for axis, extent in ipairs(a.shape) do
    ranges[axis] = flipped[axis] and extent > 1 and { extent, 1, -1 } or {}
  end
  return a:slice(table.unpack(ranges))
end

function axes.public.unstack(a, ...)
  ops.inspect("unstack", "argument 1", a)
  local axis = axes.one("unstack", option.named("unstack", AXIS, 1, ...).axis, a.ndim, 1)
  local list, shape = {}, axes.splice(a.shape, axis, 1, {})
  for place = 1, a.shape[axis] do
    local part <close> = axes.part(a, axis, place, place)
    list[place] = part:reshape(shape)
  end
  return list
end

return axes
