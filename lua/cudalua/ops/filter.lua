-- Keeps the elements, or rows, where a mask is true: count in each tile, scan the counts, gather.
local call = require "cudalua.ops.arguments"
local ops = require("cudalua.core").ops
local scan = require "cudalua.ops.scan"
local templates = require "cudalua.ops.templates"

local THREADS, MOST_ROWS, TILE_ITEMS = 256, 4096, 16384

local kernels_for = templates.kernels("filter", function(word)
  local macros = { ITEM = word, THREADS = THREADS, MOST_ROWS = MOST_ROWS }
  return macros, { count = "filter_count", gather = "filter" }
end)

-- The shape of the result, with 0 for the number of rows that are kept.
local function result_shape(a, mask)
  local dtype = ops.inspect("filter", "the mask", mask)
  if dtype ~= "bool" then
    call.fail("filter", "the mask needs the dtype bool, got %s; compare it, as in :ne(0)", dtype)
  end
  local shape, leading = a.shape, mask.shape
  if not call.same_shape(table.move(shape, 1, #leading, 1, {}), leading) then
    local message = "the mask has shape %s, which is not the start of the array's shape %s"
    call.fail("filter", message, call.shape_text(leading), call.shape_text(shape))
  end
  return table.move(shape, #leading + 1, #shape, 2, { 0 })
end

local function filter(a, flags, ...)
  ops.inspect("filter", "argument 1", a)
  local out = call.options("filter", call.OUT, 0, ...)
  local given, _ <close> = call.uploaded("filter", "the mask", flags, a, "bool")
  local shape = result_shape(a, given)
  if given.size == 0 then
    return call.copy_to_out(call.target("filter", a, a.dtype, shape, out), out)
  end
  local input, _ <close> = call.packed(a)
  local mask, _ <close> = call.packed(given)
  local word, inner = call.words(a, call.product(shape, 2))
  local kernels, rows = kernels_for(word), mask.size
  local tile = math.min(call.cover(TILE_ITEMS, math.max(inner, 1)), MOST_ROWS)
  local tiles = call.cover(rows, tile)
  local ends <close> = call.scratch(a, "uint64", tiles)
  kernels.count(tiles, THREADS, ends, mask, rows, tile)
  if tiles > 1 then
    scan.rows(ends, ends, tiles)
  end
  shape[1] = out == nil and ends[tiles]
    or ops.inspect("filter", "out", out, a) and out.shape[1]
    or 0
  local target = call.target("filter", a, a.dtype, shape, out, a, given)
  local message = out
    and call.deferred_error(a, out, "filter: out has length {1}, but the mask keeps {2}")
  -- stylua: ignore
  kernels.gather(tiles, THREADS,
    target, input, mask, ends, rows, tile, inner, shape[1], ops.error_buffer, message)
  return call.copy_to_out(target, out)
end

return { public = { filter = filter } }
