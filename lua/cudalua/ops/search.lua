-- Binary searches: where values belong, whether they occur, and what lies between samples.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"
local templates = require "cudalua.ops.templates"

local ops = core.ops
local search = { public = {} }

local THREADS, CHECKED_BY_THREAD = 256, 16

local kernels_for = templates.kernels("search", function(sorted, key, result)
  local macros = {
    SORTED = dtypes[sorted].loaded,
    KEY = dtypes[key].loaded,
    COMMON = promotion.common(dtypes[sorted], dtypes[key]).c,
    RESULT = dtypes[result].stored,
  }
  return macros, { "searchsorted", "isin", "interp", "quantile" }
end)

---Launches a kernel of src/kernels/search.cuh, with a thread for each element of `target`.
---@param name string
---@param target cudalua.Array
---@param sorted cudalua.Array Packed rows.
---@param length integer Of a row.
---@param keys? cudalua.Array Packed; nil stands for one key that is passed as a number.
---@param ... any The kernel's other arguments.
function search.launch(name, target, sorted, length, keys, ...)
  local type = dtypes[target.dtype].part or dtypes[target.dtype]
  local result = type.kind == "float" and type.name or "float32"
  local kernel = kernels_for(sorted.dtype, keys and keys.dtype or "float64", result)[name]
  local checks = (name == "searchsorted" or name == "interp") and length // CHECKED_BY_THREAD or 0
  local blocks = call.cover(math.max(target.size, checks, 1), THREADS)
  kernel(blocks, THREADS, target, sorted, length, keys, keys and keys.size or 1, ...)
end

local function is_array(value)
  return core.class_of(value) == "array"
end

-- An argument as a packed array. As in comparisons, Lua's numbers are rounded to the precision of
-- `other` if that is a float type, and are otherwise exact.
local function operand(function_name, name, value, like, other)
  if is_array(value) then
    call.scalar(function_name, name, value, like)
    return (call.packed(value))
  end
  local own = call.natural_type(value)
  if not own then
    local message = "%s needs an array, a table or a number, got %s"
    call.fail(function_name, message, name, core.describe(value))
  elseif promotion.is_inexact(other) and own ~= dtypes.bool then
    own = promotion.promote { { dtype = other.name }, { dtype = own.name, scalar = true } }
  elseif other == dtypes.uint64 and own == dtypes.int64 then
    own = other
  end
  if type(value) == "table" then
    return core.array(value, { dtype = own.name, device = like.device })
  end
  return core.fill(function_name, call.scratch(like, own.name, {}), value)
end

-- The first two arguments as packed arrays. One of them, or else `third`, is an array already.
-- `interp` rounds no number, since its result depends on their differences.
local function compared(function_name, first, second, third)
  local place = is_array(first) and 1 or is_array(second) and 2 or is_array(third) and 3 or 1
  local like = select(place, first, second, third)
  local type = call.scalar(function_name, "argument " .. place, like)
  type = function_name == "interp" and dtypes.int64 or type
  first = operand(function_name, "argument 1", first, like, type)
  second = operand(function_name, "argument 2", second, like, type)
  local a, b = dtypes[first.dtype], dtypes[second.dtype]
  if promotion.common(a, b).kind == "float" and a.kind ~= "float" and b.kind ~= "float" then
    call.fail(function_name, "no integer dtype holds both %s and %s; use :astype", a.name, b.name)
  end
  return first, second
end

local function check_vector(function_name, name, a)
  if a.ndim ~= 1 then
    call.fail(function_name, "%s needs a vector, got shape %s", name, call.shape_text(a.shape))
  end
end

-- Whether the result is a Lua value, because one was given.
local function is_single(given, out)
  return out == nil and type(given) ~= "table" and not is_array(given)
end

local function finish(target, out, given)
  if is_single(given, out) then
    return target:totable()
  end
  return call.copy_to_out(target, out)
end

search.public.searchsorted = call.scoped(function(a, values, ...)
  local function_name = "searchsorted"
  local sorted, keys = compared(function_name, a, values)
  local options = option.named(function_name, { "side", "sorter", "base", "out" }, 1, ...)
  call.numeric(function_name, "argument 1", sorted)
  call.numeric(function_name, "argument 2", keys)
  check_vector(function_name, "argument 1", sorted)
  local _, side = option.choice(function_name, options, "side", { "left", "right" })
  local out, base, length = options.out, option.base(function_name, options), sorted.size
  if options.sorter ~= nil then
    sorted = sorted:take(options.sorter, { base = base })
    if not call.same_shape(sorted.shape, { length }) then
      call.fail(function_name, "sorter needs an index for each of the %d elements", length)
    end
  end
  local target = call.target(function_name, sorted, "int64", keys.shape, out, sorted, keys)
  local text = "searchsorted: element {1} is less than the one before; sort the array first"
  local message, wait = call.deferred_error(sorted, out, text)
  -- stylua: ignore
  search.launch(function_name, target, sorted, length, keys,
    side - 1, base, ops.error_buffer, message)
  wait(target)
  return finish(target, out, values)
end)

-- Complex numbers have no order to search by, so each is replaced by its place among the distinct
-- ones. NaN, which equals nothing, gets none.
local function numbered(keys, members)
  local both = require("cudalua.ops").concat { keys:reshape(keys.size), members }
  local _, places = both:unique { return_inverse = true }
  local own = axes.part(places, 1, 1, keys.size):reshape(keys.shape) * ~keys:isnan()
  return own, axes.part(places, 1, keys.size + 1, places.size)
end

search.public.isin = call.scoped(function(a, values, ...)
  local keys, members = compared("isin", a, values)
  local options = option.named("isin", { "invert", "out" }, 0, ...)
  local out, invert = options.out, option.flag("isin", options, "invert") and 1 or 0
  members = members:reshape(members.size)
  if dtypes[keys.dtype].part or dtypes[members.dtype].part then
    keys, members = numbered(keys, members)
  end
  local target = call.target("isin", keys, "bool", keys.shape, out, keys)
  search.launch("isin", target, members:sort(), members.size, keys, invert)
  return finish(target, out, a)
end)

-- The result beyond one end: the option, or else the height at `place`.
local function beyond(heights, value, place)
  return value == nil and axes.part(heights, 1, place, place)
    or core.fill("interp", call.scratch(heights, heights.dtype, 1), value)
end

search.public.interp = call.scoped(function(x, xp, fp, ...)
  local keys, sorted = compared("interp", x, xp, fp)
  local options = option.named("interp", { "left", "right", "out" }, 2, ...)
  call.numeric("interp", "argument 1", keys)
  call.numeric("interp", "argument 2", sorted)
  check_vector("interp", "argument 2", sorted)
  local heights = operand("interp", "argument 3", fp, keys, dtypes.int64)
  local length, list = sorted.size, {}
  if length == 0 or not call.same_shape(heights.shape, sorted.shape) then
    local message = "needs one sample or more, with a height for each; got shapes %s and %s"
    call.fail("interp", message, call.shape_text(sorted.shape), call.shape_text(heights.shape))
  end
  for place, array in ipairs { keys, sorted, heights } do
    list[place] = { dtype = array.dtype, scalar = not is_array((select(place, x, xp, fp))) }
  end
  local out = options.out
  local type =
    promotion.promote(list, true, out ~= nil and call.scalar("interp", "out", out).name or nil)
  if is_single(x, out) then
    type = promotion.common(type, dtypes.float64) -- as a Lua float is
  end
  heights = call.copied(heights, type.name)
  local left, right = beyond(heights, options.left, 1), beyond(heights, options.right, length)
  local target = call.target("interp", keys, type.name, keys.shape, out, sorted, keys)
  local text =
    "interp: element {1} of argument 2 is less than the one before; sort the samples first"
  local message, wait = call.deferred_error(keys, out, text)
  -- stylua: ignore
  search.launch("interp", target, sorted, length, keys,
    heights, left, right, type.part and 2 or 1, ops.error_buffer, message)
  wait(target)
  return finish(target, out, x)
end)

return search
