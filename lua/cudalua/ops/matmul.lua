-- Matrix products: by cuBLAS where possible, and otherwise by a tiled kernel or a reduction.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local cublas = require "cudalua.vendor.cublas"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local pairwise = require "cudalua.ops.pairwise"
local promotion = require "cudalua.ops.promotion"
local templates = require "cudalua.ops.templates"

local ops = core.ops

-- cuBLAS is tried only on the backend that `cublas_backend` names. The specs change it.
local matmul = { public = {}, cublas_backend = "gpu" }

local TILE, THREADS = 64, 256

local kernels_for = templates.kernels("matmul", function(dtype)
  local type = dtypes[dtype]
  local macros = {
    ELEMENT = type.stored,
    SUM = (type.kind == "float" or type.kind == "complex") and type.c
      or type.size == 8 and "u64"
      or "u32",
    TILE = TILE,
    THREADS = THREADS,
  }
  return macros, { matmul = "matmul" }
end)

---One side of a product. A vector is a row on the left, and a column on the right.
---@class cudalua.ops.Factor
---@field array cudalua.Array
---@field batch integer[] The leading axes.
---@field rows integer
---@field columns integer

---@return cudalua.ops.Factor
local function factor(array, is_left)
  local shape = array.shape
  if #shape == 1 then
    table.insert(shape, is_left and 1 or 2, 1)
  end
  local columns, rows = table.remove(shape), table.remove(shape)
  return { array = array, batch = shape, rows = rows, columns = columns }
end

---The strides, in elements, between a factor's matrices, rows and columns. It gives nothing if
---the matrices are not evenly spaced in `batch`, or if neither rows nor columns are contiguous.
local function find_strides(side, batch, size)
  local strides, own = side.array.strides, side.batch
  local column = strides[#strides] // size
  local row = #strides > 1 and strides[#strides - 1] // size or column
  local step, count = 0, 1
  for back = 0, #batch - 1 do
    local extent = batch[#batch - back]
    local stride = own[#own - back] == extent and strides[#own - back] // size or 0
    step = count == 1 and stride or step
    if extent > 1 and stride ~= step * count then
      return
    end
    count = count * extent
  end
  if row == 1 or column == 1 then
    return step, row, column
  end
end

---Gives the array to read, then the temporary copy if one was needed, then the three strides.
local function prepare(side, batch, type)
  if side.array.dtype == type.name then
    local step, row, column = find_strides(side, batch, type.size)
    if step then
      return side.array, nil, step, row, column
    end
  end
  local is_shared = call.product(side.batch) == 1
  local shape = not is_shared and call.joined(batch, side.rows, side.columns) or nil
  local copy = call.copied(side.array, type.name, shape)
  return copy, copy, is_shared and 0 or side.rows * side.columns, side.columns, 1
end

local function shaped(array, leading, ...)
  return array:reshape(call.joined(leading, ...))
end

-- True if the tiled kernel would have mostly empty tiles, or too few blocks. Each element of such a
-- product is computed as a dot product instead.
local function is_thin(rows, columns, depth)
  return depth >= 256 and math.min(rows, columns) <= 4 or depth >= 4096 and rows * columns <= 4096
end

local function multiply_thin(target, left, right, batch)
  local a <close> = shaped(left.array, left.batch, left.rows, 1, left.columns)
  local b <close> = shaped(right.array, right.batch, 1, right.rows, right.columns)
  local columns <close> = axes.moved_last(b, { b.ndim - 1 })
  local out <close> = shaped(target, batch, left.rows, right.columns)
  ops.reduce_rows("matmul", pairwise.dot_program(a.dtype, b.dtype, out.dtype), out, a, columns)
end

local function multiply(target, left, right, batch, type)
  local a, _ <close>, a_batch, a_row, a_term = prepare(left, batch, type)
  local b, _ <close>, b_batch, b_term, b_column = prepare(right, batch, type)
  local batches, rows, columns, depth = call.product(batch), left.rows, right.columns, right.rows
  if b_batch == 0 and a_batch == rows * a_row then
    batches, rows = 1, batches * rows
  end
  -- stylua: ignore
  if core.backend() == matmul.cublas_backend and cublas.multiply(target, a, a_batch, a_row, a_term,
    b, b_batch, b_term, b_column, batches, rows, columns, depth) then
    return
  end
  if is_thin(rows, columns, depth) and type.kind ~= "bool" and #batch <= 5 then
    return multiply_thin(target, left, right, batch)
  end
  local blocks = batches * call.cover(rows, TILE) * call.cover(columns, TILE)
  -- stylua: ignore
  kernels_for(type.name).matmul(blocks, THREADS,
    target, a, a_batch, a_row, a_term, b, b_batch, b_term, b_column, rows, columns, depth)
end

function matmul.public.matmul(a, b, ...)
  local a_type = call.scalar("matmul", "argument 1", a)
  local b_type = call.scalar("matmul", "argument 2", b, a)
  local out = option.named("matmul", option.OUT, 0, ...).out
  if a.ndim == 0 or b.ndim == 0 then
    call.refuse_shapes("matmul", a, b, "each needs an axis or more")
  end
  local left, right = factor(a, true), factor(b, false)
  if left.columns ~= right.rows then
    call.refuse_shapes(
      "matmul",
      a,
      b,
      "the first has %d columns, and the second %d rows",
      left.columns,
      right.rows
    )
  end
  local batch = call.broadcast(left.batch, right.batch)
  if not batch then
    return call.refuse_shapes("matmul", a, b, "the axes before the last two do not broadcast")
  end
  local shape = { table.unpack(batch) }
  shape[#shape + 1] = a.ndim > 1 and left.rows or nil
  shape[#shape + 1] = b.ndim > 1 and right.columns or nil
  local type = a_type == b_type and a_type
    or promotion.promote { { dtype = a_type.name }, { dtype = b_type.name } }
  local target = call.target("matmul", a, type.name, shape, out, a, b)
  if left.columns == 0 then
    ops.clear(target)
  elseif target.size > 0 then
    multiply(target, left, right, batch, type)
  end
  return call.copy_to_out(target, out)
end

return matmul
