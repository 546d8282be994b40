-- Joins arrays along an axis that they have, or along a new one.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"

local ops = core.ops
local concat = { public = {} }

local OPTIONS = { "axis", "out" }

local function read_list(function_name, list)
  if type(list) ~= "table" or rawlen(list) == 0 then
    local message = "needs a list of one array or more, such as {a, b}; got %s"
    call.fail(function_name, message, core.describe(list))
  end
  local arrays, count = {}, 0
  for _ in next, list do
    count = count + 1
  end
  for place = 1, count do
    arrays[place] = rawget(list, place)
    ops.inspect(function_name, "item " .. place, arrays[place], place > 1 and arrays[1] or nil)
  end
  return arrays
end

local function common_dtype(function_name, arrays)
  local first, list = arrays[1].dtype, {}
  for place, array in ipairs(arrays) do
    local dtype = array.dtype
    if dtype ~= first and not (dtypes[dtype] and dtypes[first]) then
      local message = "item 1 is %s, but item %d is %s"
      call.fail(function_name, message, ops.dtype(first), place, (ops.dtype(dtype)))
    end
    list[place] = { dtype = dtype }
  end
  return dtypes[first] and promotion.promote(list).name or first
end

local function joined_shape(function_name, arrays, axis)
  local shape = arrays[1].shape
  for place = 2, #arrays do
    local own = arrays[place].shape
    local extent = own[axis]
    own[axis] = extent and shape[axis] or extent
    if not call.same_shape(own, shape) then
      local message = "item 1 has shape %s, but item %d has shape %s; only axis %d may differ"
      local first, other = call.shape_text(arrays[1].shape), call.shape_text(arrays[place].shape)
      call.fail(function_name, message, first, place, other, axis)
    end
    shape[axis] = shape[axis] + extent
  end
  return shape
end

---@param function_name string
---@param arrays cudalua.Array[] On one device.
---@param axis integer
---@param out? cudalua.Array
---@return cudalua.Array
function concat.join(function_name, arrays, axis, out)
  local dtype = common_dtype(function_name, arrays)
  local shape = joined_shape(function_name, arrays, axis)
  local target = call.target(function_name, arrays[1], dtype, shape, out)
  for _, array in ipairs(arrays) do
    if rawequal(target, out) and not ops.is_packed(target, array) then -- they overlap
      target = call.scratch(target, dtype, shape)
    end
  end
  local done = 0
  for _, array in ipairs(arrays) do
    local part <close> = axes.part(target, axis, done + 1, done + array.shape[axis])
    ops.copy(part, array)
    done = done + array.shape[axis]
  end
  return call.copy_to_out(target, out)
end

function concat.public.concat(list, ...)
  local arrays = read_list("cuda.concat", list)
  if #arrays > 1 and select("#", core.without_edges(table.unpack(arrays, #arrays - 1))) == 1 then
    local message = "cuda.concat: leaves out the edges that histogram gives after its counts; "
      .. "write (a:histogram(n)) for the counts alone, or edges:copy() to join the edges too"
    core.warn("cuda.concat", message)
    arrays[#arrays] = nil
  end
  local options = option.named("cuda.concat", OPTIONS, 1, ...)
  local axis = axes.one("cuda.concat", options.axis, arrays[1].ndim, 1)
  return concat.join("cuda.concat", arrays, axis, options.out)
end

concat.public.stack = call.scoped(function(list, ...)
  local arrays = read_list("cuda.stack", list)
  local options, shape = option.named("cuda.stack", OPTIONS, 1, ...), arrays[1].shape
  local axis = axes.one("cuda.stack", options.axis, #shape + 1, 1)
  local expanded = ops.shape("cuda.stack", axes.splice(shape, axis, 0, { 1 }))
  for place, array in ipairs(arrays) do
    if not call.same_shape(array.shape, shape) then
      local message = "item 1 has shape %s, but item %d has shape %s"
      call.fail("cuda.stack", message, call.shape_text(shape), place, call.shape_text(array.shape))
    end
    arrays[place] = array:reshape(expanded)
  end
  return concat.join("cuda.stack", arrays, axis, options.out)
end)

return concat
