-- Reading and writing elements by lists of indices. A bad index is reported and touches nothing.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local source = require "cudalua.ops.source"
local types = require "cudalua.ops.promotion"

local ops = core.ops

local THREADS, UNROLL = 256, 4
local TAKE, CLAIM, PUT = 1, 2, 3

local program_for = source.once(function(word, index_dtype)
  local macros = {
    ITEM = word,
    INDEX = dtypes[index_dtype].stored,
    THREADS = THREADS,
    UNROLL = UNROLL,
  }
  return source.program("indexing", macros, "take", "put_claim", "put")
end)

local function index_array(what, value, like)
  local indices, upload = call.uploaded(what, "the list of indices", value, like, "int64")
  local type = call.numeric(what, "the list of indices", indices)
  if type.kind == "float" or type.kind == "bool" then
    local advice = type.kind == "bool" and "a mask goes to filter or cuda.where"
      or 'use :astype("int32")'
    call.fail(what, "the indices need an integer dtype, got %s; %s", type.name, advice)
  end
  return indices, upload
end

local function bad_index(what, like, out)
  return call.complaint(
    like,
    out,
    what .. ": index {1} (number {2} of the list) is outside {3} to {4}"
  )
end

local function splice(shape, axis, inserted)
  local result = table.move(shape, 1, axis - 1, 1, {})
  table.move(inserted, 1, #inserted, axis, result)
  return table.move(shape, axis + 1, #shape, axis + #inserted, result)
end

local function take(a, list, ...)
  ops.inspect("take", "argument 1", a)
  local out, base, axis = call.options("take", call.OUT_AND_BASE, 1, ...)
  local given, _ <close> = index_array("take", list, a)
  local shape = axis ~= nil and a.shape or { a.size }
  axis = axis ~= nil and ops.axis("take", axis, #shape) or 1
  local target = call.target("take", a, a.dtype, splice(shape, axis, given.shape), out, a, given)
  if target.size > 0 then
    local input, _ <close> = call.packed(a)
    local indices, _ <close> = call.packed(given)
    local word, inner = source.words(call.product(shape, axis + 1) * select(2, ops.dtype(a.dtype)))
    local total = call.product(shape, 1, axis - 1) * indices.size * inner
    local message, wait = bad_index("take", a, out)
    -- stylua: ignore
    ops.launch(program_for(word, indices.dtype), TAKE, call.cover(total, THREADS * UNROLL), THREADS,
      target, input, indices, total, shape[axis], indices.size, inner, base, ops.mailbox, message)
    wait(target)
  end
  return call.deliver(target, out)
end

-- A packed array of the dtype of `a`: one value, or one for each index.
local function value_array(a, value, shape)
  if type(value) == "number" or type(value) == "boolean" then
    return core.full(1, value, { dtype = a.dtype, device = a.device })
  end
  local values, _ <close> = call.uploaded("put", "the value", value, a, a.dtype)
  local own, given = dtypes[a.dtype], dtypes[values.dtype]
  if own and given and not types.holds(own.name, given.name) then
    local message = "the array is %s, which cannot hold %s values; convert them with :astype(%q)"
    call.fail("put", message, a.dtype, values.dtype, a.dtype)
  end
  if values.size == 1 then
    return (call.copied(values, a.dtype))
  end
  if not call.same_shape(call.broadcast(values.shape, shape) or {}, shape) then
    local message = "the values have shape %s, but the indices have shape %s"
    call.fail("put", message, call.shape_text(values.shape), call.shape_text(shape))
  end
  return (call.copied(values, a.dtype, shape))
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
  local word, inner = source.words((select(2, ops.dtype(a.dtype))))
  local program, message, wait = program_for(word, indices.dtype), bad_index("put", a)
  -- stylua: ignore start
  ops.launch(program, CLAIM, call.cover(count, THREADS), THREADS,
    claims, indices, count, a.size, base, bits, ops.mailbox, message)
  ops.launch(program, PUT, call.cover(threads, THREADS), THREADS,
    target, values, indices, claims, threads, base, bits, inner)
  -- stylua: ignore end
  if copy then
    ops.copy(a, copy)
  end
  wait(a)
end

return { public = { take = take, put = put } }
