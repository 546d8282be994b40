-- What the array operations written in Lua share: checking arguments, and preparing the arrays that
-- their kernels read and write. An array is "packed" if it is contiguous and aligned to 16 bytes.
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local promotion = require "cudalua.ops.promotion"

local ops = core.ops
local call = {}

---Raises an error that starts with the function's name. `message` is a format for the values.
---@param function_name string
---@param message string
---@param ... any
function call.fail(function_name, message, ...)
  core.raise(function_name .. ": " .. message:format(...))
end

---@param shape integer[]
---@return string
function call.shape_text(shape)
  return "{" .. table.concat(shape, ", ") .. "}"
end

---The product of the extents from `first` to `last`.
---@param shape integer[]
---@param first? integer
---@param last? integer
---@return integer
function call.product(shape, first, last)
  local product = 1
  for axis = first or 1, last or #shape do
    product = product * shape[axis]
  end
  return product
end

---@param a integer[]
---@param b integer[]
---@return boolean
function call.same_shape(a, b)
  for axis = 1, math.max(#a, #b) do
    if a[axis] ~= b[axis] then
      return false
    end
  end
  return true
end

---A shape with more axes at its end.
---@param shape integer[]
---@param ... integer
---@return integer[]
function call.joined(shape, ...)
  return table.move({ ... }, 1, select("#", ...), #shape + 1, { table.unpack(shape) })
end

---The shape that two shapes broadcast to, or nil if they are incompatible.
---@param a integer[]
---@param b integer[]
---@return integer[]?
function call.broadcast(a, b)
  local shape, ndim = {}, math.max(#a, #b)
  for axis = 1, ndim do
    local x, y = a[axis - ndim + #a] or 1, b[axis - ndim + #b] or 1
    if x ~= y and x ~= 1 and y ~= 1 then
      return nil
    end
    shape[axis] = x == 1 and y or x
  end
  return shape
end

---A list's items, or a list of one for any other value. Raises for a table that is not a list.
---@param function_name string
---@param name string
---@param value any
---@return any[]
function call.list(function_name, name, value)
  if type(value) ~= "table" then
    return value == nil and call.fail(function_name, "%s is missing", name) or { value }
  end
  local list = {}
  for _ in next, value do
    local item = rawget(value, #list + 1)
    list[#list + 1] = item == nil
        and call.fail(function_name, "%s needs a list, got a table with names or gaps", name)
      or item
  end
  return list
end

---The dtype of an argument. Raises unless it is an array of real numbers or booleans, on the same
---device as `like` if that is given.
---@param function_name string
---@param name string
---@param value any
---@param like? cudalua.Array
---@return cudalua.Scalar
function call.numeric(function_name, name, value, like)
  return dtypes[ops.inspect(function_name, name, value, like, true)]
end

---Like `call.numeric`, for a function that takes complex arrays too.
---@param function_name string
---@param name string
---@param value any
---@param like? cudalua.Array
---@return cudalua.Scalar
function call.scalar(function_name, name, value, like)
  return dtypes[ops.inspect(function_name, name, value, like, "complex")]
end

---Raises for two arrays whose shapes do not go together. `reason` is a format for the values.
---@param function_name string
---@param a cudalua.Array
---@param b cudalua.Array
---@param reason string
function call.refuse_shapes(function_name, a, b, reason, ...)
  local shapes = call.shape_text(a.shape) .. " and " .. call.shape_text(b.shape)
  call.fail(function_name, "shapes %s do not fit: %s", shapes, reason:format(...))
end

---The dtype that holds a Lua value exactly, or all those in a table; nil for any other value.
---@param value any
---@param depth? integer
---@return cudalua.Scalar?
function call.natural_type(value, depth)
  if type(value) ~= "table" or depth == 8 then
    return dtypes[promotion.OF_LUA_VALUES[math.type(value) or core.class_of(value) or type(value)]]
  end
  local widest = dtypes.bool
  for place = 1, rawlen(value) do
    local own = call.natural_type(rawget(value, place), (depth or 0) + 1)
    widest = promotion.common(widest, own or dtypes.float64)
  end
  return widest
end

---The dtype of a new array: the one that the caller named, or else that of `out`, or else nil.
---@param function_name string
---@param dtype any
---@param out any
---@return cudalua.Scalar?
function call.chosen_type(function_name, dtype, out)
  if dtype == nil then
    return out ~= nil and call.scalar(function_name, "out", out) or nil
  end
  if type(dtype) == "number" then
    call.fail(function_name, "expected a dtype, got %s; a shape is one list, such as {2, 3}", dtype)
  end
  local name = ops.dtype(dtype)
  return dtypes[name] or call.fail(function_name, "needs a numeric dtype, got %s", name)
end

---The names by which `a:field` reaches the parts of a vector or a struct.
---@param dtype cudalua.Dtype
---@return string[]
function call.field_names(dtype)
  local names, lanes = {}, select(4, core.dtype_facts(dtype))
  for i = 1, lanes or type(dtype) ~= "string" and #dtype.fields or 0 do
    names[i] = lanes and ("xyzw"):sub(i, i) or dtype.fields[i].name
  end
  return names
end

---The narrower of `int32` and `int64` that holds the integers from `low` to `high`.
---@param low integer
---@param high integer
---@return cudalua.Scalar
function call.integer_type(low, high)
  return dtypes.int32.low <= low and high <= dtypes.int32.high and dtypes.int32 or dtypes.int64
end

---The shape that an operation works on, and its axis. With no axis, the array counts as flat.
---@param function_name string
---@param a cudalua.Array
---@param axis any
---@return integer[] shape, integer axis
function call.along(function_name, a, axis)
  if axis == nil then
    return { a.size }, 1
  end
  return a.shape, ops.axis(function_name, axis, a.ndim)
end

---Raises unless `out` can take a result of this dtype and shape.
function call.check_out(function_name, like, dtype, shape, out)
  local given = ops.inspect(function_name, "out", out, like)
  if not call.same_shape(out.shape, shape) then
    local message = "out has shape %s, but the result has shape %s"
    call.fail(function_name, message, call.shape_text(out.shape), call.shape_text(shape))
  end
  if dtypes[dtype] and dtypes[given] then
    promotion.check_out(function_name, dtype, given)
  elseif out.dtype ~= dtype then
    call.fail(function_name, "out is %s, but the result is %s", given, tostring(dtype))
  end
end

---Gives an operation's results, after copying them to `out`: an array, or a list with one for each.
---@param function_name string
---@param out any
---@param ... cudalua.Array
---@return cudalua.Array ...
function call.results(function_name, out, ...)
  if out == nil then
    return ...
  end
  local results, outs = { ... }, call.list(function_name, "out", out)
  if #outs ~= #results then
    local message = "out needs an array for each of the %d results, got %d"
    call.fail(function_name, message, #results, #outs)
  end
  for place, result in ipairs(results) do
    call.check_out(function_name, result, result.dtype, result.shape, outs[place])
  end
  for place, result in ipairs(results) do
    local dtype = outs[place].dtype
    outs[place]:assign(dtype == result.dtype and result or result:astype(dtype))
  end
  return table.unpack(outs)
end

---Makes a function whose temporary arrays are freed when it returns.
---@generic F: function
---@param fn F
---@return F
function call.scoped(fn)
  return function(...)
    return core.scope(fn, ...)
  end
end

---Checks `out`, and gives the array that kernels should write. That is `out` if it is packed, has
---the result's dtype and overlaps no input; otherwise it is a new array. See `copy_to_out`.
---@param function_name string
---@param like? cudalua.Array An array on the right device; by default `out`, or the current device.
---@param dtype any
---@param shape integer[]
---@param out? cudalua.Array
---@param ... cudalua.Array The inputs.
---@return cudalua.Array
function call.target(function_name, like, dtype, shape, out, ...)
  if out == nil then
    return ops.empty(function_name, like, dtype, shape)
  end
  call.check_out(function_name, like, dtype, shape, out)
  return out.dtype == dtype and ops.is_packed(out, ...) and out
    or ops.empty(function_name, out, dtype, shape)
end

---Gives an operation's result. If `target` was a temporary in place of `out`, it is copied to `out`
---and freed.
---@param target cudalua.Array From `call.target`.
---@param out? cudalua.Array
---@return cudalua.Array
function call.copy_to_out(target, out)
  if out == nil or rawequal(out, target) then
    return target
  end
  local temporary <close> = target
  ops.copy(out, temporary)
  return out
end

---A temporary on the device of `like`; close it when its kernels are queued.
---@param like cudalua.Array
---@param dtype any
---@param shape integer|integer[]
---@return cudalua.Array
function call.scratch(like, dtype, shape)
  return ops.empty("a temporary array", like, dtype, shape)
end

---A packed temporary copy, converted to `dtype` and broadcast to `shape`.
---@param a cudalua.Array
---@param dtype? any
---@param shape? integer[]
---@return cudalua.Array
function call.copied(a, dtype, shape)
  local copy = call.scratch(a, dtype or a.dtype, shape or a.shape)
  ops.copy(copy, a)
  return copy
end

---Gives `a` if it is packed and overlaps none of the other arrays, and otherwise a copy. The second
---result is that copy, if any, for the caller to put in a `<close>` variable.
---@param a cudalua.Array
---@param ... cudalua.Array
---@return cudalua.Array, cudalua.Array?
function call.packed(a, ...)
  local copy = not ops.is_packed(a, ...) and call.copied(a) or nil
  return copy or a, copy
end

---Gives `a`, or a `float64` copy if it holds integers that single precision could round and `out`,
---or the first of that list, has double precision. The second result is as from `call.packed`.
---@param a any
---@param out any
---@return any, cudalua.Array?
function call.precise_for(a, out)
  out = type(out) == "table" and rawget(out, 1) or out
  local wanted = core.class_of(out) == "array" and dtypes[out.dtype]
  local own = wanted and core.class_of(a) == "array" and dtypes[a.dtype]
  local widens = wanted and (wanted.part or wanted) == dtypes.float64
  local rounds = own and own.size < 8 and not promotion.is_inexact(own)
  local copy = widens and rounds and call.copied(a, "float64") or nil
  return copy or a, copy
end

---Zeroed 64-bit words on the device of `like`.
---@param like cudalua.Array
---@param count integer
---@return cudalua.Array
function call.zeroed(like, count)
  return ops.clear(call.scratch(like, "uint64", count))
end

---An argument as an array; a Lua table is uploaded. The second result is that upload, if any, for
---the caller to put in a `<close>` variable.
---@param function_name string
---@param name string
---@param value any
---@param like cudalua.Array
---@param dtype any For a table.
---@return cudalua.Array, cudalua.Array?
function call.uploaded(function_name, name, value, like, dtype)
  if type(value) ~= "table" then
    if core.class_of(value) ~= "array" then
      call.fail(function_name, "%s needs an array or a table, got %s", name, core.describe(value))
    end
    ops.inspect(function_name, name, value, like)
    return value
  end
  local array = core.array(value, { dtype = dtype, device = like.device })
  return array, array
end

---As `call.uploaded`, for a mask.
---@param function_name string
---@param value any
---@param like cudalua.Array
---@return cudalua.Array, cudalua.Array?
function call.mask(function_name, value, like)
  local mask, upload = call.uploaded(function_name, "the mask", value, like, "bool")
  if mask.dtype ~= "bool" then
    local message = "the mask needs the dtype bool, got %s; compare it, as in :ne(0)"
    call.fail(function_name, message, (ops.dtype(mask.dtype)))
  end
  return mask, upload
end

---Registers the message of an error that a kernel may report. The caller then calls `wait`, which
---raises that error. With `out`, or while a graph is recorded, `wait` does nothing, and the error
---is raised at the next synchronization.
---@param like cudalua.Array
---@param out? cudalua.Array
---@param text string
---@return integer message Its number, which the kernel writes to the device error buffer.
---@return fun(array: cudalua.Array) wait
function call.deferred_error(like, out, text)
  local later = out ~= nil or ops.is_recording(like)
  return ops.message(text, later), later and function() end or ops.wait
end

---How to copy `count` elements of `a` at a time, whatever its dtype, in the widest words possible.
---@param a cudalua.Array
---@param count integer
---@return string word The C type of a word.
---@return integer words How many words those elements take.
function call.words(a, count)
  local bytes = count * select(2, ops.dtype(a.dtype))
  local size = bytes % 16 == 0 and 16 or bytes & -bytes
  return ("ops::Word<%d>::type"):format(size), bytes // size
end

---`count / size`, rounded up.
---@param count integer
---@param size integer
---@return integer
function call.cover(count, size)
  return (count + size - 1) // size
end

---The base-2 logarithm of `count`, rounded up.
---@param count integer
---@return integer
function call.bits(count)
  local bits = 0
  while 1 << bits < count do
    bits = bits + 1
  end
  return bits
end

return call
