-- `a:assign(value, options)`. src/bindings/ops/lops.c calls this when there is a third argument.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local library = require "cudalua.ops"
local option = require "cudalua.ops.option"

local ops = core.ops

local function check_fits(name, array, a)
  if not call.same_shape(call.broadcast(array.shape, a.shape) or { -1 }, a.shape) then
    local message = "%s has shape %s, which does not fit %s"
      .. (name == "the value" and "; put takes one value for each chosen element" or "")
    call.fail("assign", message, name, call.shape_text(array.shape), call.shape_text(a.shape))
  end
end

-- The value as an array of the dtype of `a`, converted by the rules of a plain `assign`.
local function converted(a, value)
  if core.class_of(value) ~= "array" then
    local is_one = type(value) ~= "table" and type(value) ~= "string"
    return call.scratch(a, a.dtype, is_one and {} or a.shape):assign(value)
  end
  ops.inspect("assign", "the value", value, a)
  check_fits("the value", value, a)
  return value.dtype == a.dtype and value or call.scratch(a, a.dtype, value.shape):assign(value)
end

local function assign_where(a, value, given)
  local mask = call.mask("assign", given, a)
  check_fits("the mask", mask, a)
  local to, from = a, converted(a, value)
  if not dtypes[a.dtype] then
    mask = mask:expand_dims(-1)
    to, from = to:expand_dims(-1):reinterpret "uint8", from:expand_dims(-1):reinterpret "uint8"
  end
  library.where(mask, from, to, { out = to })
end

-- `assign` once ignored any table. One with no mask in it is only warned of, but a misspelt `where`
-- must not overwrite every element.
local function is_about_masks(options)
  for key, value in next, options do
    local is_mask = type(value) == "table" or core.class_of(value) == "array"
    if key == "where" or is_mask then
      return true
    end
  end
  return next(options) == nil
end

return function(a, value, ...)
  ops.inspect("assign", "argument 1", a)
  if select("#", core.without_edges(value, ...)) == 1 then
    return a:assign(value)
  elseif type((...)) ~= "table" or not is_about_masks((...)) then
    local message = "assign: ignores %s after the value; a mask is given as {where = mask}"
    core.warn("assign", message:format(core.describe((...))))
    return a:assign(value)
  end
  local where = option.named("assign", { "where" }, 0, ...).where
  if where == nil then
    core.warn("assign", "assign: the option where is nil, so every element is written")
    return a:assign(value)
  elseif type(where) == "boolean" then
    call.fail("assign", "the mask is a Lua boolean; compare arrays with :eq, :lt and the like")
  end
  core.scope(assign_where, a, value, where)
  return a
end
