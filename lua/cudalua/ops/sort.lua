-- Stable sorting along the last axis.
local call = require "cudalua.ops.arguments"
local dtypes = require "cudalua.dtypes"
local ops = require("cudalua.core").ops
local source = require "cudalua.ops.source"

-- In a radix pass, each thread holds THREAD_BYTES of its tile and looks at LOOK tiles at a time.
local THREADS, THREAD_BYTES, BLOCKS_PER_SM, LOOK, COUNT_BLOCKS = 256, 128, 3, 4, 1024

local SHORT_ROW, SHORT_THREADS, COUNT_THREADS = 2048, 512, 512

local SHORT, COUNT, PASS = 1, 2, 3

local kernels_for = source.once(function(dtype, places)
  local type = dtypes[dtype]
  local name = places and "argsort" or "sort"
  local items = THREAD_BYTES // (places and 8 or math.max(type.size, 4))
  local macros = {
    SHORT_NAME = name .. "_short",
    COUNT_NAME = name .. "_count",
    PASS_NAME = name .. "_pass",
    KEY = dtypes["uint" .. 8 * type.size].c,
    PLACES = places,
    SIGNED = type.kind == "signed",
    INFINITE = type.kind == "float" and (1 << 8 * type.size - 1) - (1 << type.precision - 1) or 0,
    SHORT_ROW = SHORT_ROW,
    SHORT_THREADS = SHORT_THREADS,
    COUNT_THREADS = COUNT_THREADS,
    THREADS = THREADS,
    ITEMS = items,
    LOOK = LOOK,
    BLOCKS_PER_SM = BLOCKS_PER_SM,
  }
  return {
    program = source.program(
      "sort",
      macros,
      macros.SHORT_NAME,
      macros.COUNT_NAME,
      macros.PASS_NAME
    ),
    tile = THREADS * items,
  }
end)

local function sort_short(target, input, length, places, base)
  local rows, bits = input.size // length, call.bits(length)
  local blocks = call.cover(rows, SHORT_ROW >> bits)
  local threads = math.min(call.cover(rows << bits, 64) * 32, SHORT_THREADS)
  local program = kernels_for(input.dtype, places).program
  local sorted, order = not places and target or nil, places and target or nil
  ops.launch(program, SHORT, blocks, threads, sorted, order, input, rows, length, bits, base)
end

local function count_digits(kernels, counts, input, length)
  local rows = input.size // length
  local span = call.cover(length, call.cover(COUNT_BLOCKS, rows))
  span = math.min(call.cover(span, 4096) * 4096, 1 << 30)
  local parts = call.cover(length, span)
  ops.launch(
    kernels.program,
    COUNT,
    rows * parts,
    COUNT_THREADS,
    counts,
    input,
    length,
    span,
    parts
  )
end

-- The passes alternate between two arrays, and start so that the last one writes `target`.
local function sort_long(target, input, length, places, base)
  local dtype, shape = input.dtype, { input.size }
  local kernels, passes = kernels_for(dtype, places), dtypes[dtype].size
  local rows, tiles = input.size // length, call.cover(length, kernels.tile)
  local counts <close> = call.zeroed(input, rows * (passes + tiles) * 256)
  local odd_keys <close> = passes > 1 and call.scratch(input, dtype, shape) or nil
  local even_keys <close> = places and passes > 2 and call.scratch(input, dtype, shape) or nil
  local odd_places <close> = places and passes > 1 and call.scratch(input, "int64", shape) or nil
  count_digits(kernels, counts, input, length)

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
    ops.launch(kernels.program, PASS, rows * tiles, THREADS,
      keys_out, places_out, keys_in, places_in, counts, length, tiles, pass, base)
    keys_in, places_in = keys_out, places_out
  end
end

local function sorter(what, places)
  return function(a, ...)
    local type = call.numeric(what, "argument 1", a)
    local out, base = call.options(what, places and call.OUT_AND_BASE or call.OUT, 0, ...)
    local shape = a.shape
    local target = call.target(what, a, places and "int64" or type.name, shape, out, a)
    if a.size > 0 then
      local input, _ <close> = call.packed(a)
      local length = shape[#shape] or 1
      local run = length <= SHORT_ROW and sort_short or sort_long
      run(target, input, length, places, base)
    end
    return call.deliver(target, out)
  end
end

return { public = { sort = sorter("sort", false), argsort = sorter("argsort", true) } }
