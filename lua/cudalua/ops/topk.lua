-- The greatest or least elements along an axis.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local option = require "cudalua.ops.option"
local counting = require("cudalua.ops.ranges").counting
local library = require "cudalua.ops"
local pick = require("cudalua.ops.indexing").pick

local ops = core.ops

-- Rows are simply sorted where chunks would be shorter than this, or the array smaller than that.
local SHORTEST_CHUNK, SMALLEST_ARRAY = 8, 1 << 14

local function best_by_sorting(rows, k, largest)
  return axes.part(rows:argsort { descending = largest }, 2, 1, k)
end

-- The best k elements of a row lie in the k chunks with the best extremes, or after the last whole
-- chunk. Gives the indices of all those in order, so that the earlier of equal elements wins.
local function candidates(rows, k, largest, width)
  local count, length = table.unpack(rows.shape)
  local chunks = length // width
  local whole = axes.part(rows, 2, 1, chunks * width):reshape { count, chunks, width }
  local extremes = largest and whole:max(3) or whole:min(3, { skipnan = true })
  local chosen = best_by_sorting(extremes, k, largest):sort():reshape { count, k, 1 }
  local indices = (chosen * width + counting(rows, 1 - width, width)):reshape { count, k * width }
  local rest = length - chunks * width
  if rest == 0 then
    return indices
  end
  local tail = counting(rows, length - rest + 1, rest):broadcast_to { count, rest }
  return library.concat({ indices, tail }, 2)
end

-- The indices of each row's best k elements, best first.
local function best(rows, k, largest)
  -- This width makes the two sorts about equally long.
  local width = 1 << call.bits(rows.shape[2] // math.max(k, 1)) // 2
  if k == 0 or width < SHORTEST_CHUNK or rows.size < SMALLEST_ARRAY then
    return best_by_sorting(rows, k, largest)
  end
  local indices = candidates(rows, k, largest, width)
  return pick(indices, best_by_sorting(pick(rows, indices), k, largest))
end

local function topk(a, ...)
  call.numeric("topk", "argument 1", a)
  local options = option.named("topk", { "k", "axis", "largest", "base", "out" }, 2, ...)
  local axis, base = axes.one("topk", options.axis, a.ndim, -1), option.base("topk", options)
  local k = ops.integer("topk", "k", options.k, 0, a.shape[axis])
  local others = axes.splice(a.shape, axis, 1, {})
  local rows =
    call.packed(axes.moved(a, { axis }, { a.ndim })):reshape { call.product(others), a.shape[axis] }
  local indices = best(rows, k, option.flag("topk", options, "largest", true))
  local function restored(result)
    return call.copied(axes.moved(result:reshape(call.joined(others, k)), { a.ndim }, { axis }))
  end
  local values = restored(pick(rows, indices))
  return call.results("topk", options.out, values, restored(base == 0 and indices - 1 or indices))
end

return { public = { topk = call.scoped(topk) } }
