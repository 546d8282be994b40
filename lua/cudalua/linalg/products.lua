-- Diagonals, and products of vectors and tensors. They keep integer dtypes.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local cuda = require "cudalua"
local dtypes = require "cudalua.dtypes"
local matrices = require "cudalua.linalg.matrices"
local option = require "cudalua.ops.option"
local pairwise = require "cudalua.ops.pairwise"
local promotion = require "cudalua.ops.promotion"

local ops = core.ops
local products = {}

local function diagonal(function_name, a, options)
  matrices.read(function_name, a)
  local offset = options.offset == nil and 0 or ops.integer(function_name, "offset", options.offset)
  return axes.diagonal(a, offset)
end

products.diagonal = matrices.define("diagonal", 1, "offset?", function(a, options)
  return call.copied(diagonal("diagonal", a, options))
end)

products.trace = matrices.define("trace", 1, "offset? dtype", function(a, options)
  local terms, type = diagonal("trace", a, options), call.chosen_type("trace", options.dtype)
  local sums = (type and terms:astype(type.name) or terms):sum(-1) --[[@as cudalua.Array]]
  return type and sums:astype(type.name) or sums
end)

-- Gives the dtype of their product.
local function read_pair(function_name, a, b)
  local left, right = call.scalar(function_name, "a", a), call.scalar(function_name, "b", b, a)
  return promotion.promote { { dtype = left.name }, { dtype = right.name } }
end

products.outer = matrices.define("outer", 2, "", function(a, b)
  read_pair("outer", a, b)
  if a.ndim ~= 1 or b.ndim ~= 1 then
    call.refuse_shapes("outer", a, b, "each needs one axis; flatten with :reshape(-1)")
  end
  return a:reshape { #a, 1 } * b
end)

-- Views of both arrays with the vectors' axis last, the shape that their other axes broadcast to,
-- and that axis, counted from the end as broadcasting does.
local function read_vectors(function_name, a, b, options)
  if a.ndim == 0 or b.ndim == 0 then
    call.refuse_shapes(function_name, a, b, "each needs an axis or more")
  end
  local ndim, given = math.max(a.ndim, b.ndim), options.axis == nil and -1 or options.axis
  local axis = ops.axis(function_name, given, ndim) - ndim - 1
  if -axis > math.min(a.ndim, b.ndim) then
    call.refuse_shapes(function_name, a, b, "only one has axis %d", given)
  end
  local x, y = cuda.moveaxis(a, axis, -1), cuda.moveaxis(b, axis, -1)
  local x_batch, y_batch = x.shape, y.shape
  local x_length, y_length = table.remove(x_batch), table.remove(y_batch)
  if x_length ~= y_length then
    call.refuse_shapes(
      function_name,
      a,
      b,
      "the vectors have %d and %d elements",
      x_length,
      y_length
    )
  end
  local batch = call.broadcast(x_batch, y_batch)
    or call.refuse_shapes(function_name, a, b, "the other axes do not broadcast")
  ---@cast batch -nil
  return x, y, batch, axis
end

products.vecdot = matrices.define("vecdot", 2, "axis?", function(a, b, options)
  local dtype = promotion.widened(read_pair("vecdot", a, b)).name
  local x, y, batch = read_vectors("vecdot", a, b, options)
  local sums, program = call.scratch(a, dtype, batch), pairwise.dot_program(a.dtype, b.dtype, dtype)
  ops.reduce_rows("vecdot", program, sums, dtypes[a.dtype].part and x:conj() or x, y)
  return sums
end)

local cross_arrays = matrices.define("cross", 2, "axis?", function(a, b, options)
  read_pair("cross", a, b)
  local x, y, _, axis = read_vectors("cross", a, b, options)
  if x.shape[x.ndim] ~= 3 then
    call.refuse_shapes("cross", a, b, "the vectors need 3 elements")
  end
  local x1, x2, x3 = table.unpack(cuda.unstack(x, -1))
  local y1, y2, y3 = table.unpack(cuda.unstack(y, -1))
  return cuda.stack({ x2 * y3 - x3 * y2, x3 * y1 - x1 * y3, x1 * y2 - x2 * y1 }, axis)
end)

function products.cross(a, b, ...)
  if ops.vector_dtype(a) or ops.vector_dtype(b) then
    return require("cudalua.vectors").apply("cross", a, b, ...)
  end
  return cross_arrays(a, b, ...)
end

-- The axes to sum over, of each array.
local function read_axes(a, b, given)
  if type(given) == "table" then
    if #call.list("tensordot", "axes", given) ~= 2 then
      call.fail("tensordot", "axes needs a count, or a list of axes for each array")
    end
    return given[1], given[2]
  end
  local left, right = {}, {}
  local count = ops.integer("tensordot", "axes", given, 0, math.min(a.ndim, b.ndim))
  for i = 1, count do
    left[i], right[i] = a.ndim - count + i, i
  end
  return left, right
end

-- A matrix with a column for each term of the sum; the extents of the summed axes; the others.
local function flattened(a, given)
  local summed = option.axes("tensordot", given, a.ndim)
  local moved, kept = axes.moved_last(a, summed), a.ndim - #summed
  local others, terms =
    { table.unpack(moved.shape, 1, kept) }, { table.unpack(moved.shape, kept + 1) }
  return moved:reshape { call.product(others), call.product(terms) }, terms, others
end

products.tensordot = matrices.define("tensordot", 2, "axes?", function(a, b, options)
  read_pair("tensordot", a, b)
  local a_axes, b_axes = read_axes(a, b, options.axes == nil and 2 or options.axes)
  local left, a_terms, a_others = flattened(a, a_axes)
  local right, b_terms, b_others = flattened(b, b_axes)
  if not call.same_shape(a_terms, b_terms) then
    local a_text, b_text = call.shape_text(a_terms), call.shape_text(b_terms)
    call.refuse_shapes("tensordot", a, b, "the summed axes have extents %s and %s", a_text, b_text)
  end
  return left:matmul(right:transpose()):reshape(call.joined(a_others, table.unpack(b_others)))
end)

return products
