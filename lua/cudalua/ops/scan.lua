-- Inclusive scans: running sums and products, and the launches that cuda.scan shares with them.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"
local templates = require "cudalua.ops.templates"

local scan = { public = {} }

local THREADS, ROUNDS, BLOCKS_PER_SM = 512, 8, 2
local SHORT_LENGTH, SHORT_COLUMNS = 4, 4

-- The counter of tickets has a cache line to itself, since waiting blocks keep reading the nodes.
local TICKET_WORDS = 16

-- How many threads it takes to saturate the memory bandwidth when each scans part of a column.
local COLUMN_THREADS = 1 << 18

local MODES = { "one_row", "rows", "columns", "short" }

---A scan of one input dtype.
---@class cudalua.ops.Scanner
---@field name string
---@field code string What comes before scan.cuh.
---@field operator? string
---@field input cudalua.Scalar
---@field out cudalua.Scalar
---@field sum cudalua.Scalar The type of the sums within a tile,
---@field carry cudalua.Scalar and between tiles.
---@field launch fun(self, ...) As `ops.launch`.
---@field programs table<string, userdata> By mode, each compiled when it is first needed.

-- How many elements a thread loads at once, and how often, so that they fit its registers.
local function shares(scanner)
  local size = scanner.sum.size
  local vector = 16 % size == 0 and math.min(16 // size, 4) or 1
  return vector, math.max(math.min(ROUNDS * 16 // size, ROUNDS), 1)
end

local function compile(scanner, mode)
  local vector, rounds = shares(scanner)
  ---@type table<string, any>
  local macros = {
    NAME = mode == "one_row" and scanner.name or scanner.name .. "_" .. mode,
    OPERATOR = scanner.operator,
    IN = scanner.input.loaded,
    OUT = scanner.out.stored,
    SUM = scanner.sum.c,
    CARRY = scanner.carry.c,
    THREADS = THREADS,
    VECTOR = vector,
    ROUNDS = rounds,
    TICKET_WORDS = TICKET_WORDS,
    SHORT_LENGTH = SHORT_LENGTH,
    SHORT_COLUMNS = SHORT_COLUMNS,
    BLOCKS_PER_SM = BLOCKS_PER_SM,
  }
  for _, each in ipairs(MODES) do
    macros[each:upper()] = each == mode
  end
  local source = scanner.code .. templates.include("scan", macros)
  return core.ops.program { source = source, kernels = { macros.NAME } }
end

-- The kernels' last parameter, which is nil here, is what a user's operator captures.
local function launch(scanner, mode, ...)
  scanner.programs[mode] = scanner.programs[mode] or compile(scanner, mode)
  scanner:launch(scanner.programs[mode], 1, ...)
end

local function launch_plainly(_, ...)
  return core.ops.launch(...)
end

-- The products of src/kernels/extended.cuh, by the name of the dtype that stores them.
local EXTENDED = {}
for name, type in pairs { double2 = dtypes.float64, double4 = dtypes.complex128 } do
  local c = ("ops::Extended<%s>"):format(type.c)
  EXTENDED[name] = { name = name, size = 2 * type.size, c = c, loaded = c, stored = c }
end

-- Gives the types of the result, of the sums within a tile, and of those between tiles. Integers
-- wrap around, and floats are carried in double precision.
local function builtin_types(name, type)
  if EXTENDED[type.name] then
    return type, type, type
  elseif not promotion.is_inexact(type) then
    return promotion.widened(type), dtypes.uint64, dtypes.uint64
  elseif name == "cumsum" then
    return type, type.is_half and dtypes.float32 or type, promotion.common(type, dtypes.float64)
  end
  local product = type.part and EXTENDED.double4 or EXTENDED.double2
  return { name = type.name, stored = ("ops::Rounded<%s>"):format(type.stored) }, product, product
end

local builtin = core.memoize(function(name, dtype)
  local type = dtypes[dtype] or EXTENDED[dtype]
  local out, sum, carry = builtin_types(name, type)
  return {
    name = name,
    code = EXTENDED[sum.name] and templates.include("extended", {}) or "",
    operator = name == "cumsum" and "+" or "*",
    input = type,
    out = out,
    sum = sum,
    carry = carry,
    launch = launch_plainly,
    programs = {},
  }
end)

local function sums(input)
  return builtin("cumsum", input.dtype)
end

---Scans each run of `length` elements of a packed array into another, or into itself.
---@param out cudalua.Array
---@param input cudalua.Array
---@param length integer
---@param scanner_for? fun(input: cudalua.Array): cudalua.ops.Scanner By default, that of `cumsum`.
function scan.rows(out, input, length, scanner_for)
  local scanner, count = (scanner_for or sums)(input), input.size
  local vector, rounds = shares(scanner)
  local tiles = call.cover(count, THREADS * vector * rounds)
  local words = TICKET_WORDS + call.cover(scanner.carry.size, 4) * (tiles + tiles // 31)
  local nodes <close> = tiles > 1 and call.zeroed(input, words) or nil
  launch(
    scanner,
    length == count and "one_row" or "rows",
    tiles,
    THREADS,
    out,
    input,
    count,
    length,
    nodes,
    nil
  )
end

local function scan_columns(out, input, length, inner, scanner_for)
  local scanner, columns = scanner_for(input), input.size // length
  local wanted = columns * 4 >= COLUMN_THREADS and 1 or COLUMN_THREADS // columns
  local span = math.max(call.cover(length, wanted), 32)
  local count = call.cover(length, span)
  local threads = columns * count
  local blocks = call.cover(threads, 256)
  local runs <close> = count > 1 and call.scratch(input, scanner.carry.name, threads) or nil
  local function write(to)
    -- stylua: ignore
    launch(scanner, "columns", blocks, 256,
      to, input, runs, threads, length, inner, span, count, nil)
  end
  if runs then
    write(nil)
    scan.rows(runs, runs, count, scanner_for)
  end
  write(out)
end

local function scan_short(out, input, length, inner, scanner_for)
  local columns = input.size // length
  local blocks = call.cover(columns, 256 * SHORT_COLUMNS)
  launch(scanner_for(input), "short", blocks, 256, out, input, columns, length, inner, nil)
end

local KEYS = { "axis", "out" }

---Scans an array. `...` are the caller's axis and options.
---@param function_name string
---@param scanner_for fun(input: cudalua.Array): cudalua.ops.Scanner
---@param a cudalua.Array
---@return cudalua.Array
function scan.run(function_name, scanner_for, a, ...)
  local options = option.named(function_name, KEYS, 1, ...)
  local shape, axis = call.along(function_name, a, options.axis)
  local target = call.target(function_name, a, scanner_for(a).out.name, shape, options.out, a)
  if a.size > 0 then
    local input, _ <close> = call.packed(a)
    local length, inner = shape[axis], call.product(shape, axis + 1)
    if inner == 1 then
      scan.rows(target, input, length, scanner_for)
    elseif length <= SHORT_LENGTH then
      scan_short(target, input, length, inner, scanner_for)
    else
      scan_columns(target, input, length, inner, scanner_for)
    end
  end
  return call.copy_to_out(target, options.out)
end

for _, name in ipairs { "cumsum", "cumprod" } do
  local function scanner_for(input)
    return builtin(name, input.dtype)
  end
  scan.public[name] = function(a, ...)
    call.scalar(name, "argument 1", a)
    return scan.run(name, scanner_for, a, ...)
  end
end

return scan
