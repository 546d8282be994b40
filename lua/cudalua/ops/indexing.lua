-- Reading and writing elements by lists of indices. An index out of range is an error.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local promotion = require "cudalua.ops.promotion"
local templates = require "cudalua.ops.templates"

local ops = core.ops

local THREADS, UNROLL = 256, 4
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

-- `shape`, with the axes of `inserted` in place of `axis`.
local function splice(shape, axis, inserted)
  local result = table.move(shape, 1, axis - 1, 1, {})
  table.move(inserted, 1, #inserted, axis, result)
  return table.move(shape, axis + 1, #shape, axis + #inserted, result)
end

local function take(a, list, ...)
  ops.inspect("take", "argument 1", a)
  local out, base, given_axis = call.options("take", call.OUT_AND_BASE, 1, ...)
  local given, _ <close> = index_array("take", list, a)
  local shape, axis = call.along("take", a, given_axis)
  local target = call.target("take", a, a.dtype, splice(shape, axis, given.shape), out, a, given)
  if target.size > 0 then
    local input, _ <close> = call.packed(a)
    local indices, _ <close> = call.packed(given)
    local word, inner = call.words(a, call.product(shape, axis + 1))
    local total = call.product(shape, 1, axis - 1) * indices.size * inner
    local message, wait = call.deferred_error(a, out, "take" .. BAD_INDEX)
    -- stylua: ignore
    kernels_for(word, indices.dtype).take(call.cover(total, THREADS * UNROLL), THREADS,
      target, input, indices, total, shape[axis], indices.size, inner, base,
      ops.error_buffer, message)
    wait(target)
  end
  return call.copy_to_out(target, out)
end

-- A packed array of the dtype of `a`: one value, or one for each index.
local function value_array(a, value, shape)
  if type(value) == "number" or type(value) == "boolean" then
    return core.full(1, value, { dtype = a.dtype, device = a.device })
  end
  local values, _ <close> = call.uploaded("put", "the value", value, a, a.dtype)
  local own, given = dtypes[a.dtype], dtypes[values.dtype]
  if own and given and not promotion.holds(own.name, given.name) then
    local message = "the array is %s, which cannot hold %s values; convert them with :astype(%q)"
    call.fail("put", message, a.dtype, values.dtype, a.dtype)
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
  local _, base = call.options("put", { "base" }, 0, ...)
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

return { public = { take = take, put = put } }
