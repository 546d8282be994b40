-- Running sums.
local call = require "cudalua.ops.arguments"
local dtypes = require "cudalua.dtypes"
local ops = require("cudalua.core").ops
local source = require "cudalua.ops.source"
local types = require "cudalua.ops.promotion"

local scan = { public = {} }

local THREADS, ROUNDS, BLOCKS_PER_SM = 512, 8, 2
local SHORT_LENGTH, SHORT_COLUMNS = 4, 4

-- How many threads it takes to keep the memory busy when each walks down a column.
local COLUMN_THREADS = 1 << 18

local ONE_ROW, ROWS, COLUMNS, SHORT = 1, 2, 3, 4

local kernels_for = source.once(function(dtype)
  local type = dtypes[dtype]
  local out, float = types.widened(type), type.kind == "float"
  local vector = math.min(16 // out.size, 4)
  local macros = {
    IN = type.stored,
    OUT = out.stored,
    SUM = float and type.c or "u64",
    CARRY = float and "double" or "u64",
    THREADS = THREADS,
    VECTOR = vector,
    ROUNDS = ROUNDS,
    SHORT_LENGTH = SHORT_LENGTH,
    SHORT_COLUMNS = SHORT_COLUMNS,
    BLOCKS_PER_SM = BLOCKS_PER_SM,
  }
  return {
    program = source.program(
      "scan",
      macros,
      "cumsum",
      "cumsum_rows",
      "cumsum_columns",
      "cumsum_short"
    ),
    tile = THREADS * vector * ROUNDS,
    carry = float and "float64" or "uint64",
  }
end)

---Scans each run of `length` elements of a packed array into another, or into itself.
---@param out cudalua.Array
---@param input cudalua.Array
---@param length integer
function scan.rows(out, input, length)
  local kernels, count = kernels_for(input.dtype), input.size
  local tiles = call.cover(count, kernels.tile)
  local nodes <close> = tiles > 1 and call.zeroed(input, 2 * (tiles + tiles // 31)) or nil
  local kernel = length == count and ONE_ROW or ROWS
  ops.launch(kernels.program, kernel, tiles, THREADS, out, input, count, length, nodes)
end

local function scan_columns(out, input, length, inner)
  local kernels, columns = kernels_for(input.dtype), input.size // length
  local wanted = columns * 4 >= COLUMN_THREADS and 1 or COLUMN_THREADS // columns
  local span = math.max(call.cover(length, wanted), 32)
  local count = call.cover(length, span)
  local threads = columns * count
  local runs <close> = count > 1 and call.scratch(input, kernels.carry, threads) or nil
  local function launch(to)
    local blocks = call.cover(threads, 256)
    ops.launch(
      kernels.program,
      COLUMNS,
      blocks,
      256,
      to,
      input,
      runs,
      threads,
      length,
      inner,
      span,
      count
    )
  end
  if runs then
    launch(nil)
    scan.rows(runs, runs, count)
  end
  launch(out)
end

local function scan_short(out, input, length, inner)
  local columns = input.size // length
  local program, blocks = kernels_for(input.dtype).program, call.cover(columns, 256 * SHORT_COLUMNS)
  ops.launch(program, SHORT, blocks, 256, out, input, columns, length, inner)
end

---@param a cudalua.Array
---@param ... any
---@return cudalua.Array
function scan.public.cumsum(a, ...)
  local type = call.numeric("cumsum", "argument 1", a)
  local out, _, axis = call.options("cumsum", call.OUT, 1, ...)
  local shape = axis ~= nil and a.shape or { a.size }
  axis = axis ~= nil and ops.axis("cumsum", axis, #shape) or 1
  local target = call.target("cumsum", a, types.widened(type).name, shape, out, a)
  if a.size > 0 then
    local input, _ <close> = call.packed(a)
    local inner = call.product(shape, axis + 1)
    if inner == 1 then
      scan.rows(target, input, shape[axis])
    elseif shape[axis] <= SHORT_LENGTH then
      scan_short(target, input, shape[axis], inner)
    else
      scan_columns(target, input, shape[axis], inner)
    end
  end
  return call.deliver(target, out)
end

return scan
