-- The norms of vectors and of matrices. Each reduction keeps its axes until the end.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local cuda = require "cudalua"
local matrices = require "cudalua.linalg.matrices"
local option = require "cudalua.ops.option"

local norms = {}

local function floating(function_name, a)
  local dtype = matrices.working_type(call.scalar(function_name, "a", a)).name
  return a.dtype == dtype and a or a:astype(dtype)
end

---Any other order is scaled by the largest term, so that no power overflows or vanishes.
---@return cudalua.Array
local function norm(a, order, axes)
  local along = { axes = axes, keepdims = true }
  if order == 2 then
    return a:norm(along)
  end
  local sizes = a:abs()
  if order == 0 then
    return sizes:ne(0):sum(along):astype(sizes.dtype)
  elseif order == 1 or a.size == 0 then
    return order < 0 and 1 / sizes:sum(along) or sizes:sum(along)
  end
  local extreme = order > 0 and sizes:max(along) or sizes:min(along)
  if math.abs(order) == math.huge then
    return extreme
  end
  local scaled = ((sizes / extreme) ^ order):sum(along) ^ (1 / order) * extreme
  return cuda.where(extreme:eq(0) | extreme:isinf(), extreme, scaled) --[[@as cudalua.Array]]
end

norms.vector_norm = matrices.define("vector_norm", 1, "ord axis axes keepdims", function(a, options)
  a = floating("vector_norm", a)
  local order = options.ord == nil and 2 or options.ord
  if type(order) ~= "number" or order ~= order then
    call.fail("vector_norm", "ord needs a number, got %s", core.describe(order))
  end
  local axes, is_reduced =
    option.axes("vector_norm", option.reduced_axes("vector_norm", options, a.ndim), a.ndim)
  local keeps, shape = option.flag("vector_norm", options, "keepdims"), {}
  for axis, extent in ipairs(a.shape) do
    shape[#shape + 1] = not is_reduced[axis] and extent or keeps and 1 or nil
  end
  return norm(a, order, axes):reshape(shape)
end)

-- For each order: the axis whose sizes are summed, and the order of the norm of those sums. Without
-- an axis, it is a norm of the singular values.
local HUGE = math.huge
local matrix_orders = {
  [1] = { axis = -2, HUGE },
  [-1] = { axis = -2, -HUGE },
  [HUGE] = { axis = -1, HUGE },
  [-HUGE] = { axis = -1, -HUGE },
  [2] = { HUGE },
  [-2] = { -HUGE },
  nuc = { 1 },
}

norms.matrix_norm = matrices.define("matrix_norm", 1, "ord keepdims", function(a, options)
  local m, order = matrices.read("matrix_norm", a), options.ord
  local keeps, how = option.flag("matrix_norm", options, "keepdims"), matrix_orders[order]
  local result
  if order == nil or order == "fro" then
    result = norm(floating("matrix_norm", a), 2, { -2, -1 })
  elseif not how then
    local message = 'ord needs "fro", "nuc", or plus or minus 1, 2 or math.huge, got %s'
    call.fail("matrix_norm", message, core.describe(order))
  elseif how.axis then
    result = norm(norm(floating("matrix_norm", a), 1, { how.axis }), how[1], { -2, -1 })
  else
    result = norm(require("cudalua.linalg.singular").decompose(m), how[1], { -1 })
  end
  return result:reshape(keeps and call.joined(m.batch, 1, 1) or m.batch)
end)

return norms
