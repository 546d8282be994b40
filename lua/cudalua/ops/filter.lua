-- Keeps the elements, or rows, where a mask is true: count in each tile, scan the counts, gather.
local call = require "cudalua.ops.arguments"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local ops = require("cudalua.core").ops
local scan = require "cudalua.ops.scan"
local templates = require "cudalua.ops.templates"

local THREADS, MOST_ROWS, TILE_ITEMS = 256, 4096, 16384

local filter = { public = {} }

local kernels_for = templates.kernels("filter", function(word, dtype, runs)
  local macros = {
    MASK = dtypes[dtype].loaded,
    RUNS = runs,
    ITEM = word,
    POSITIONS = word == "i64",
    THREADS = THREADS,
    MOST_ROWS = MOST_ROWS,
  }
  return macros, { count = "filter_count", gather = "filter" }
end)

-- The shape of the result, with 0 for the number of rows that are kept.
local function result_shape(a, mask)
  local shape, leading = a.shape, mask.shape
  if not call.same_shape(table.move(shape, 1, #leading, 1, {}), leading) then
    local message = "the mask has shape %s, which is not the start of the array's shape %s"
    call.fail("filter", message, call.shape_text(leading), call.shape_text(shape))
  end
  return table.move(shape, #leading + 1, #shape, 2, { 0 })
end

---Gives the rows of `a` where the mask is not zero or, without `a`, their positions from `base`.
---@param function_name string
---@param a? cudalua.Array
---@param given cudalua.Array The mask.
---@param out? cudalua.Array
---@param base integer
---@param runs? boolean Keep instead the first of each run of equal values in a sorted mask.
---@return cudalua.Array
function filter.compact(function_name, a, given, out, base, runs)
  local shape, dtype = a and result_shape(a, given) or { 0 }, a and a.dtype or "int64"
  if given.size == 0 then
    return call.copy_to_out(call.target(function_name, given, dtype, shape, out), out)
  end
  local mask, _ <close> = call.packed(given)
  local input, _ <close> = call.packed(a or mask)
  local word, inner = "i64", 1
  if a then
    word, inner = call.words(a, call.product(shape, 2))
  end
  local kernels, rows = kernels_for(word, mask.dtype, runs or false), mask.size
  local tile = math.min(call.cover(TILE_ITEMS, math.max(inner, 1)), MOST_ROWS)
  local tiles = call.cover(rows, tile)
  local ends <close> = call.scratch(mask, "uint64", tiles)
  local marks <close> = call.scratch(mask, "uint16", tiles * THREADS)
  kernels.count(tiles, THREADS, ends, marks, mask, rows, tile)
  if tiles > 1 then
    scan.rows(ends, ends, tiles)
  end
  shape[1] = out == nil and ends[tiles]
    or out and ops.inspect(function_name, "out", out, mask) and out.shape[1]
    or 0
  local target = call.target(function_name, mask, dtype, shape, out, given, a)
  local text = a and ": out has length {1}, but the mask keeps {2}"
    or ": out has length {1}, but the result has {2}"
  local message = out and call.deferred_error(mask, out, function_name .. text)
  -- stylua: ignore
  kernels.gather(tiles, THREADS,
    target, input, marks, ends, tile, inner, shape[1], base, ops.error_buffer, message)
  return call.copy_to_out(target, out)
end

function filter.public.filter(a, flags, ...)
  ops.inspect("filter", "argument 1", a)
  local out = option.named("filter", option.OUT, 0, ...).out
  local mask, _ <close> = call.mask("filter", flags, a)
  return filter.compact("filter", a, mask, out, 0)
end

filter.public.nonzero = call.scoped(function(a, ...)
  call.scalar("nonzero", "argument 1", a)
  local options = option.named("nonzero", option.OUT_AND_BASE, 0, ...)
  local base, out, shape = option.base("nonzero", options), options.out, a.shape
  local first = out ~= nil and call.list("nonzero", "out", out)[1] or nil
  if #shape == 0 then
    call.fail("nonzero", "the array has no axes, and so no indices; use :reshape(1)")
  elseif #shape == 1 and type(out) ~= "table" then
    return filter.compact("nonzero", nil, a, out, base)
  end
  local room = first and ops.inspect("nonzero", "out", first, a) and first.size
  local flat = filter.compact("nonzero", nil, a, room and call.scratch(a, "int64", room), 0)
  local indices = {}
  for axis = #shape, 2, -1 do
    indices[axis], flat = flat % shape[axis] + base, flat // shape[axis]
  end
  indices[1] = flat + base
  return call.results("nonzero", out, table.unpack(indices))
end)

function filter.public.count_nonzero(a, ...)
  call.scalar("count_nonzero", "argument 1", a)
  local options = option.named("count_nonzero", { "axis", "axes", "keepdims", "out" }, 1, ...)
  local axes = option.reduced_axes("count_nonzero", options, a.ndim)
  local keepdims = option.flag("count_nonzero", options, "keepdims")
  return (a.dtype == "bool" and a or a:ne(0)):sum {
    axes = axes,
    keepdims = keepdims,
    out = options.out,
  }
end

return filter
