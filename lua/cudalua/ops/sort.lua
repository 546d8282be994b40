-- Stable sorting along an axis.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local templates = require "cudalua.ops.templates"

-- In a radix pass, each thread holds THREAD_BYTES of its tile and looks back LOOK tiles at once.
local THREADS, THREAD_BYTES, BLOCKS_PER_SM, LOOK, COUNT_BLOCKS = 256, 128, 3, 4, 1024

local SHORT_ROW, SHORT_THREADS, COUNT_THREADS = 2048, 512, 512

-- From this length on, skipping a pass saves more than it costs to wait for the counts of digits.
local WORTH_WAITING = 1 << 16

local kernels_for = templates.kernels("sort", function(dtype, places, descending)
  local type = dtypes[dtype]
  local name = places and "argsort" or "sort"
  local macros = {
    SHORT_NAME = name .. "_short",
    COUNT_NAME = name .. "_count",
    PASS_NAME = name .. "_pass",
    KEY = dtypes["uint" .. 8 * type.size].c,
    PLACES = places,
    DESCENDING = descending,
    SIGNED = type.kind == "signed",
    INFINITE = type.kind == "float" and (1 << 8 * type.size - 1) - (1 << type.precision - 1) or 0,
    SHORT_ROW = SHORT_ROW,
    SHORT_THREADS = SHORT_THREADS,
    COUNT_THREADS = COUNT_THREADS,
    THREADS = THREADS,
    ITEMS = THREAD_BYTES // (places and 8 or math.max(type.size, 4)),
    LOOK = LOOK,
    BLOCKS_PER_SM = BLOCKS_PER_SM,
  }
  return macros, { short = macros.SHORT_NAME, count = macros.COUNT_NAME, pass = macros.PASS_NAME }
end)

local function sort_short(kernels, target, input, length, base)
  local rows, bits, places = input.size // length, call.bits(length), kernels.macros.PLACES
  local blocks = call.cover(rows, SHORT_ROW >> bits)
  local threads = math.min(call.cover(rows << bits, 64) * 32, SHORT_THREADS)
  local sorted, order = not places and target or nil, places and target or nil
  kernels.short(blocks, threads, sorted, order, input, rows, length, bits, base)
end

local function count_digits(kernels, counts, input, length)
  local rows = input.size // length
  local span = call.cover(length, call.cover(COUNT_BLOCKS, rows))
  span = math.min(call.cover(span, 4096) * 4096, 1 << 30)
  local parts = call.cover(length, span)
  kernels.count(rows * parts, COUNT_THREADS, counts, input, length, span, parts)
end

-- The passes that one row needs: none for the high bytes that all its keys have in common.
local function needed_passes(counts, passes, length)
  local most = counts:slice({ 1, passes * 256 }):reshape({ passes, 256 }):max(2):totable()
  while passes > 1 and most[passes] == length do
    passes = passes - 1
  end
  return passes
end

-- The passes alternate between two arrays, and start so that the last one writes `target`.
local function sort_long(kernels, target, input, length, base, waits)
  local dtype, shape = input.dtype, { input.size }
  local places, passes = kernels.macros.PLACES, dtypes[dtype].size
  local rows, tiles = input.size // length, call.cover(length, THREADS * kernels.macros.ITEMS)
  local counts <close> = call.zeroed(input, rows * (passes + tiles) * 256 + passes)
  local odd_keys <close> = passes > 1 and call.scratch(input, dtype, shape) or nil
  local even_keys <close> = places and passes > 2 and call.scratch(input, dtype, shape) or nil
  local odd_places <close> = places and passes > 1 and call.scratch(input, "int64", shape) or nil
  count_digits(kernels, counts, input, length)
  passes = waits and needed_passes(counts, passes, length) or passes

  local keys_in, places_in = input, nil
  for pass = 0, passes - 1 do
    local left = passes - 1 - pass
    local keys_out, places_out = target, nil
    if left % 2 == 1 then
      keys_out, places_out = odd_keys, odd_places
    elseif places then
      keys_out, places_out = left > 0 and even_keys or nil, target
    end
    -- stylua: ignore
    kernels.pass(rows * tiles, THREADS,
      keys_out, places_out, keys_in, places_in, counts, length, tiles, pass, passes - 1, base)
    keys_in, places_in = keys_out, places_out
  end
end

local function sort_rows(kernels, target, a, length, base, waits)
  local input, _ <close> = call.packed(a)
  local run = length <= SHORT_ROW and sort_short or sort_long
  run(kernels, target, input, length, base, waits)
end

-- The kernels sort rows, so any other axis is moved to the end and back.
local function sort_along(kernels, target, a, axis, base)
  local shape = a.shape
  if call.product(shape, axis + 1) == 1 then
    return sort_rows(kernels, target, a, shape[axis] or 1, base)
  end
  local from <close> = axes.moved(a, { axis }, { #shape })
  local to <close> = axes.moved(target, { axis }, { #shape })
  local sorted <close> = call.scratch(a, target.dtype, from.shape)
  sort_rows(kernels, sorted, from, shape[axis], base)
  core.ops.copy(to, sorted)
end

local function sorter(function_name, places)
  local keys = { "axis", "descending", "out", places and "base" or nil }
  return function(a, ...)
    local type = call.numeric(function_name, "argument 1", a)
    local options = option.named(function_name, keys, 1, ...)
    local axis = options.axis == nil and a.ndim
      or core.ops.axis(function_name, options.axis, a.ndim)
    local descending = option.flag(function_name, options, "descending")
    local out, base = options.out, option.base(function_name, options)
    local target = call.target(function_name, a, places and "int64" or type.name, a.shape, out, a)
    if a.size > 0 then
      sort_along(kernels_for(type.name, places, descending), target, a, axis, base)
    end
    return call.copy_to_out(target, out)
  end
end

---`sort` or `argsort` of a vector, for a caller that waits for the device anyway, inside a scope.
---It is quicker for small integers.
---@param a cudalua.Array
---@param places boolean
---@return cudalua.Array
local function waiting(a, places)
  local target = call.scratch(a, places and "int64" or a.dtype, a.size)
  local type = dtypes[a.dtype]
  local waits = a.size >= WORTH_WAITING and type.kind ~= "float" and type.size > 1
  if a.size > 0 then
    sort_rows(kernels_for(a.dtype, places, false), target, a, a.size, 1, waits)
  end
  return target
end

return {
  public = { sort = sorter("sort", false), argsort = sorter("argsort", true) },
  waiting = waiting,
}
