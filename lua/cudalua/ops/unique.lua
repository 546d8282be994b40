-- The distinct elements of an array: the first of each run of equal ones, once they are sorted.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local elementwise = require "cudalua.ops.elementwise"
local library = require "cudalua.ops"
local operands = require "cudalua.ops.operands"
local pick = require("cudalua.ops.indexing").pick

local KEYS = { "return_index", "return_inverse", "return_counts", "base", "out" }

-- NaN is sorted last, and all of them count as one.
local differs_for = core.memoize(function(dtype)
  local list = { { dtype = dtype }, { dtype = dtype } }
  return elementwise.program {
    name = "unique",
    what = "unique",
    code = operands.code(list, dtypes.bool, "return x1 != x2 && x1 == x1;"),
    operands = list,
    result = "bool",
  }
end)

-- True where a run starts.
local function starts_of(sorted)
  local starts, count = call.scratch(sorted, "bool", sorted.size), sorted.size
  if count > 0 then
    local earlier, later = axes.part(sorted, 1, 1, count - 1), axes.part(sorted, 1, 2, count)
    core.ops.map(
      "unique",
      differs_for(sorted.dtype),
      axes.part(starts, 1, 2, count),
      earlier,
      later
    )
    starts[1] = true
  end
  return starts
end

-- Complex numbers go by their real parts, and then by their imaginary ones.
local function order_of(flat)
  if not dtypes[flat.dtype].part then
    return flat:argsort()
  end
  local is_nan = flat:isnan()
  local first = library.where(is_nan, 0, flat:imag()):argsort()
  return pick(first, pick(library.where(is_nan, 0 / 0, flat:real()), first):argsort())
end

local function unique(a, ...)
  local type = call.scalar("unique", "argument 1", a)
  local options = call.named("unique", KEYS, 0, ...)
  local has_index = call.flag("unique", options, "return_index")
  local has_inverse = call.flag("unique", options, "return_inverse")
  local has_counts = call.flag("unique", options, "return_counts")
  local shift, flat = call.base("unique", options) - 1, a:reshape(a.size)
  local order = (has_index or has_inverse or type.part) and order_of(flat)
  local sorted = order and pick(flat, order) or flat:sort()
  local starts = starts_of(sorted)
  local results = { sorted:filter(starts) }
  if has_index then
    table.insert(results, order:filter(starts) + shift)
  end
  if has_inverse then
    local inverse = call.scratch(a, "int64", a.shape)
    inverse:put(order, starts:cumsum() + shift)
    table.insert(results, inverse)
  end
  if has_counts then
    table.insert(results, starts:nonzero():diff { append = a.size + 1 })
  end
  return call.results("unique", options.out, table.unpack(results))
end

return { public = { unique = call.scoped(unique) } }
