-- cuda.scan: a Lua operator inside the kernels of cumsum.

local Unit = require "cudalua.translate.emit.unit"
local cache = require "cudalua.translate.cache"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local elements = require "cudalua.translate.elements"
local evaluate = require "cudalua.translate.infer.evaluate"
local indexing = require "cudalua.translate.infer.indexing"
local scan = require "cudalua.ops.scan"
local templates = require "cudalua.ops.templates"
local values = require "cudalua.translate.infer.values"
local vector = require "cudalua.translate.library.vector"
local vectors = require "cudalua.vectors"
local views = require "cudalua.translate.infer.views"

local NAME = "cuda.scan"
local LARGEST_ELEMENT = 256

-- The translated operator takes vectors and structs by address, and stores its result in a third.
local BY_VALUE = [[
__device__ __forceinline__ @ combine(const Extra &extra, @ a, @ b) {
  @ result = {};
  combine(extra, &a, &b, &result);
  return result;
}
]]

-- The operations whose result lies in any dtype that their operands lie in, and where those start.
local CHOOSING =
  { min = 1, max = 1, minimum = 1, maximum = 1, band = 1, bor = 1, bxor = 1, phi = 1, select = 2 }

local function keeps(value, dtype, seen)
  seen = seen or {}
  if value.dtype or seen[value] then
    return seen[value] or value.dtype.name == dtype
  end
  seen[value] = true
  for i = CHOOSING[value.op] or #value + 1, #value do
    if not keeps(value[i], dtype, seen) then
      return false
    end
  end
  return CHOOSING[value.op] ~= nil
end

local Scans = { name = NAME }
Scans.__index = Scans

local function element_at(b, name, dtype, shape)
  local pointer =
    { kind = "scalar", op = "argument", type = "pointer", pointee = dtype, name = name }
  table.insert(b.arguments, pointer)
  return views.dense(pointer, shape, name)
end

local function compound_operator(inputs, op, dtype)
  local own = dtype.is_vector and vectors.TYPES[dtype.name] or nil
  return elements.evaluate(inputs, {
    fn = op,
    index = 0,
    count = 2,
    argument = function(b, name)
      return element_at(b, name, dtype, {})
    end,
    finish = function(b, results)
      if #results ~= 1 or b.generator then
        values.refuse "the operator must return one value, and cannot be random"
      end
      b.result, b.widest = "bool", own and vector.widest(b, results[1], own).name
      indexing.set(b, element_at(b, "result", dtype, { 1 }), values.ONE, results[1])
      b:op("result", nil, values.TRUE)
    end,
  })
end

-- The product is a scanner, or else says to which dtype the array must be converted first.
function Scans:translate(_, op, _, a)
  local input = dtypes[a.dtype] ---@type table? a struct gets one with only its names and size
  local combine = evaluate.until_decided(function(inputs)
    inputs:operand(1, a)
    return input and elements.operator(inputs, { fn = op, index = 0 }, a.dtype, keeps)
      or compound_operator(inputs, op, inputs:dtype(core.translated.layout(a.dtype)))
  end)
  local unit = Unit.new(NAME, combine.inputs, "lua_extra.")
  if combine.widest and combine.widest ~= a.dtype then
    return cache.add(self, unit, { wider = combine.widest }, 1)
  end
  cache.check(NAME, combine)
  local scanner, code = { programs = {} }, elements.code(unit, nil, combine)
  if input then
    local result = dtypes[combine.result]
    scanner.name, scanner.sum = "scan_" .. input.name, result.is_half and dtypes.float32 or result
    scanner.out = input.is_half and scanner.sum == dtypes.float32 and input or result
  else
    local dtype = combine.arguments[1].pointee
    if dtype.size > LARGEST_ELEMENT then
      call.fail(
        NAME,
        "an element may have %d bytes, and these have %d",
        LARGEST_ELEMENT,
        dtype.size
      )
    end
    input = { name = a.dtype, size = dtype.size, c = dtype.c, loaded = dtype.c, stored = dtype.c }
    scanner.name, scanner.sum, scanner.out = "scan_struct", input, input
    code = code .. BY_VALUE:gsub("@", dtype.c)
  end
  scanner.input, scanner.carry, scanner.code =
    input, scanner.sum, templates.headers(code) .. code .. "\n"
  return cache.add(self, unit, scanner, 1)
end

---@param op function
---@param a cudalua.Array
---@return cudalua.Array
local function run(op, a, ...)
  op = elements.written_in_lua(op)
  local specializations = setmetatable(cache.find(NAME, cache.code_of(NAME, op)), Scans)
  core.ops.inspect(NAME, "argument 2", a)
  local function scanner_for(input)
    local found = core.translated.map(specializations, nil, op, nil, input)
    local function launch(_, ...)
      core.translated.launch(
        specializations,
        { product = found, n = select("#", ...), ... },
        op,
        nil,
        input
      )
    end
    return setmetatable({ launch = launch }, { __index = found })
  end
  local scanner = scanner_for(a)
  if scanner.wider then
    local converted <close> = a:astype(scanner.wider)
    return (run(op, converted, ...))
  end
  return scan.run(NAME, function(input)
    return rawequal(input, a) and scanner or scanner_for(input)
  end, a, ...)
end

return run
