-- The distinct elements of an array: the first of each run of equal ones, once they are sorted.
local call = require "cudalua.ops.arguments"
local option = require "cudalua.ops.option"
local compact = require("cudalua.ops.filter").compact
local library = require "cudalua.ops"
local pick = require("cudalua.ops.indexing").pick
local sort = require "cudalua.ops.sort"

local KEYS = { "return_index", "return_inverse", "return_counts", "base", "out" }

-- Complex numbers go by their real parts, and then by their imaginary ones.
local function complex_order(flat)
  local is_nan = flat:isnan()
  local first = library.where(is_nan, 0, flat:imag()):argsort()
  return pick(first, pick(library.where(is_nan, 0 / 0, flat:real()), first):argsort())
end

local function unique(a, ...)
  local type = call.scalar("unique", "argument 1", a)
  local options = option.named("unique", KEYS, 0, ...)
  local has_index = option.flag("unique", options, "return_index")
  local has_inverse = option.flag("unique", options, "return_inverse")
  local has_counts = option.flag("unique", options, "return_counts")
  local shift, flat = option.base("unique", options) - 1, a:reshape(a.size)
  local order = type.part and complex_order(flat)
    or (has_index or has_inverse) and sort.waiting(flat, true)
  local sorted = order and pick(flat, order) or sort.waiting(flat, false)
  if not (has_index or has_inverse or has_counts) then
    return call.results("unique", options.out, compact("unique", sorted, sorted, nil, 0, true))
  end
  ---@cast order cudalua.Array
  local starts = compact("unique", nil, sorted, nil, 1, true)
  local results = { pick(sorted, starts) }
  if has_index then
    table.insert(results, pick(order, starts) + shift)
  end
  if has_inverse then
    local is_start, inverse = flat:zeros_like "bool", call.scratch(a, "int64", a.shape)
    is_start:put(starts, true)
    inverse:put(order, is_start:cumsum() + shift)
    table.insert(results, inverse)
  end
  if has_counts then
    table.insert(results, starts:diff { append = a.size + 1 })
  end
  return call.results("unique", options.out, table.unpack(results))
end

return { public = { unique = call.scoped(unique) } }
