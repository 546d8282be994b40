-- Joins arrays along an axis.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local promotion = require "cudalua.ops.promotion"

local ops = core.ops
local FUNCTION_NAME = "cuda.concat"

local function read_list(list)
  if type(list) ~= "table" or rawlen(list) == 0 then
    local message = "needs a list of one array or more, such as {a, b}; got %s"
    call.fail(FUNCTION_NAME, message, core.describe(list))
  end
  local arrays, count = {}, 0
  for _ in next, list do
    count = count + 1
  end
  for place = 1, count do
    arrays[place] = rawget(list, place)
    ops.inspect(FUNCTION_NAME, "item " .. place, arrays[place], place > 1 and arrays[1] or nil)
  end
  return arrays
end

local function common_dtype(arrays)
  local first, list = arrays[1].dtype, {}
  for place, array in ipairs(arrays) do
    local dtype = array.dtype
    if dtype ~= first and not (dtypes[dtype] and dtypes[first]) then
      local message = "item 1 is %s, but item %d is %s"
      call.fail(FUNCTION_NAME, message, ops.dtype(first), place, (ops.dtype(dtype)))
    end
    list[place] = { dtype = dtype }
  end
  return dtypes[first] and promotion.promote(list).name or first
end

local function joined_shape(arrays, axis)
  local shape = arrays[1].shape
  for place = 2, #arrays do
    local own = arrays[place].shape
    local extent = own[axis]
    own[axis] = extent and shape[axis]
    if not call.same_shape(own, shape) then
      local message = "item 1 has shape %s, but item %d has shape %s; only axis %d may differ"
      local first, other = call.shape_text(arrays[1].shape), call.shape_text(arrays[place].shape)
      call.fail(FUNCTION_NAME, message, first, place, other, axis)
    end
    shape[axis] = shape[axis] + extent
  end
  return shape
end

return function(list, ...)
  local arrays = read_list(list)
  local out, _, axis = call.options(FUNCTION_NAME, call.OUT, 1, ...)
  axis = ops.axis(FUNCTION_NAME, axis == nil and 1 or axis, arrays[1].ndim)
  local dtype, shape = common_dtype(arrays), joined_shape(arrays, axis)
  local target = call.target(FUNCTION_NAME, arrays[1], dtype, shape, out)
  for _, array in ipairs(arrays) do
    if rawequal(target, out) and not ops.is_packed(target, array) then -- they overlap
      target = call.scratch(target, dtype, shape)
    end
  end
  local ranges, done = {}, 0
  for before = 1, axis - 1 do
    ranges[before] = {}
  end
  for _, array in ipairs(arrays) do
    if array.size > 0 then
      ranges[axis] = { done + 1, done + array.shape[axis] }
      local part <close> = target:slice(table.unpack(ranges))
      ops.copy(part, array)
      done = ranges[axis][2]
    end
  end
  return call.copy_to_out(target, out)
end
