-- Reading and writing elements by lists of indices. An index out of range is an error.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"
local templates = require "cudalua.ops.templates"

local ops = core.ops

local THREADS, UNROLL = 256, 4
local AXIS_OUT_AND_BASE = { "axis", "out", "base" }
local BAD_INDEX = ": index {1} (number {2} of the list) is outside {3} to {4}"

local kernels_for = templates.kernels("indexing", function(word, dtype)
  local macros = { ITEM = word, INDEX = dtypes[dtype].stored, THREADS = THREADS, UNROLL = UNROLL }
  return macros, { take = "take", claim = "put_claim", put = "put" }
end)

local function index_array(function_name, value, like)
  local indices, upload = call.uploaded(function_name, "the list of indices", value, like, "int64")
  local type = call.numeric(function_name, "the list of indices", indices)
  if type.kind == "float" or type.kind == "bool" then
    local advice = type.kind == "bool" and "a mask goes to filter or cuda.where"
      or 'use :astype("int32")'
    call.fail(function_name, "the indices need an integer dtype, got %s; %s", type.name, advice)
  end
  return indices, upload
end

-- `target` is packed, and has `count` elements along the axis. With `each`, `given` has its shape.
local function gather(target, a, given, shape, axis, count, each, base, message)
  local input, _ <close> = call.packed(a)
  local indices, _ <close> = call.packed(given)
  local word, words = call.words(a, each and 1 or call.product(shape, axis + 1))
  local inner = each and words * call.product(shape, axis + 1) or words
  local total = call.product(shape, 1, axis - 1) * count * inner
  -- stylua: ignore
  kernels_for(word, indices.dtype).take(call.cover(total, THREADS * UNROLL), THREADS,
    target, input, indices, total, shape[axis], count, inner, each and words or 0, base,
    ops.error_buffer, message)
end

local function take(a, list, ...)
  ops.inspect("take", "argument 1", a)
  local options = option.named("take", AXIS_OUT_AND_BASE, 1, ...)
  local out, base = options.out, option.base("take", options)
  local given, _ <close> = index_array("take", list, a)
  local shape, axis = call.along("take", a, options.axis)
  local target =
    call.target("take", a, a.dtype, axes.splice(shape, axis, 1, given.shape), out, a, given)
  if target.size > 0 then
    local message, wait = call.deferred_error(a, out, "take" .. BAD_INDEX)
    gather(target, a, given, shape, axis, given.size, false, base, message)
    wait(target)
  end
  return call.copy_to_out(target, out)
end

-- The shapes that the array and the indices take, when all their other axes broadcast.
local function matched_shapes(a, indices, axis)
  local own, given = a.shape, indices.shape
  local others = #own == #given
    and call.broadcast(axes.splice(own, axis, 1, {}), axes.splice(given, axis, 1, {}))
  if not others then
    local message = "the indices have shape %s, but need the array's axes, %s, with any length "
      .. "along axis %d; expand_dims or keepdims adds an axis"
    call.fail("take_along_axis", message, call.shape_text(given), call.shape_text(own), axis)
  end
  ---@cast others integer[]
  return axes.splice(others, axis, 0, { own[axis] }), axes.splice(others, axis, 0, { given[axis] })
end

local function widened(a, shape)
  return call.same_shape(a.shape, shape) and a or call.copied(a, nil, shape)
end

local function take_along_axis(a, list, ...)
  local function_name = "take_along_axis"
  ops.inspect(function_name, "argument 1", a)
  local options = option.named(function_name, AXIS_OUT_AND_BASE, 1, ...)
  local out, base = options.out, option.base(function_name, options)
  local given = index_array(function_name, list, a)
  local axis = axes.one(function_name, options.axis, a.ndim, -1)
  local shape, taken = matched_shapes(a, given, axis)
  local target = call.target(function_name, a, a.dtype, taken, out, a, given)
  if target.size > 0 then
    local message, wait = call.deferred_error(a, out, function_name .. BAD_INDEX)
    a, given = widened(a, shape), widened(given, taken)
    gather(target, a, given, shape, axis, taken[axis], true, base, message)
    wait(target)
  end
  return call.copy_to_out(target, out)
end

---`take_along_axis` on the last axis, for indices that are known to be right. It does not wait.
---@param a cudalua.Array
---@param indices cudalua.Array From 1, and with the other extents of `a`.
---@return cudalua.Array
local function pick(a, indices)
  local target = call.scratch(a, a.dtype, indices.shape)
  if target.size > 0 then
    gather(target, a, indices, a.shape, a.ndim, indices.shape[a.ndim], true, 1, 0)
  end
  return target
end

-- A packed array of the dtype of `a`: one value, or one for each index.
local function value_array(a, value, shape)
  if type(value) == "number" or type(value) == "boolean" or core.class_of(value) == "complex" then
    return core.fill("put", call.scratch(a, a.dtype, 1), value)
  end
  local values, _ <close> = call.uploaded("put", "the value", value, a, a.dtype)
  local own, given = dtypes[a.dtype], dtypes[values.dtype]
  if own and given and not promotion.holds(own.name, given.name) then
    local fix = given.part and "take their :real() or their :abs()"
      or ("convert them with :astype(%q)"):format(a.dtype)
    call.fail("put", "the array is %s, which cannot hold %s values; %s", a.dtype, given.name, fix)
  end
  if values.size == 1 then
    return call.copied(values, a.dtype)
  end
  if not call.same_shape(call.broadcast(values.shape, shape) or {}, shape) then
    local message = "the values have shape %s, but the indices have shape %s"
    call.fail("put", message, call.shape_text(values.shape), call.shape_text(shape))
  end
  return call.copied(values, a.dtype, shape)
end

local function put(a, list, value, ...)
  ops.inspect("put", "argument 1", a)
  local base = option.base("put", option.named("put", { "base" }, 0, ...))
  local given, _ <close> = index_array("put", list, a)
  local values <close> = value_array(a, value, given.shape)
  local indices, _ <close> = call.packed(given, a)
  local target, copy <close> = call.packed(a)
  local count = indices.size
  local bits = values.size > 1 and call.bits(count + count // 2) or 0
  local threads = bits > 0 and 1 << bits or count
  local claims <close> = call.zeroed(a, 1 + (bits > 0 and threads or 0))
  local word, inner = call.words(a, 1)
  local kernels = kernels_for(word, indices.dtype)
  local message, wait = call.deferred_error(a, nil, "put" .. BAD_INDEX)
  -- stylua: ignore start
  kernels.claim(call.cover(count, THREADS), THREADS,
    claims, indices, count, a.size, base, bits, ops.error_buffer, message)
  kernels.put(call.cover(threads, THREADS), THREADS,
    target, values, indices, claims, threads, base, bits, inner)
  -- stylua: ignore end
  if copy then
    ops.copy(a, copy)
  end
  wait(a)
end

return {
  public = { take = take, take_along_axis = call.scoped(take_along_axis), put = put },
  pick = pick,
}
