-- cuda.scan: a Lua operator inside the kernels of cumsum.

local Unit = require "cudalua.translate.emit.unit"
local cache = require "cudalua.translate.cache"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local elements = require "cudalua.translate.elements"
local evaluate = require "cudalua.translate.infer.evaluate"
local scan = require "cudalua.ops.scan"
local templates = require "cudalua.ops.templates"

local NAME = "cuda.scan"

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

function Scans:translate(_, op, _, a)
  local input = dtypes[a.dtype]
  local combine = evaluate.until_decided(function(inputs)
    inputs:operand(1, a)
    return elements.operator(inputs, { fn = op, index = 0 }, a.dtype, keeps)
  end)
  cache.check(NAME, combine)
  local unit, result = Unit.new(NAME, combine.inputs, "lua_extra."), dtypes[combine.result]
  local sum = result.is_half and dtypes.float32 or result
  local out = input.is_half and sum == dtypes.float32 and input or result
  local code = elements.code(unit, nil, combine)
  return cache.add(self, unit, {
    name = "scan_" .. input.name,
    code = templates.headers(code) .. code .. "\n",
    input = input,
    out = out,
    sum = sum,
    carry = sum,
    programs = {},
  }, 1)
end

---@param op function
---@param a cudalua.Array
---@return cudalua.Array
return function(op, a, ...)
  op = elements.written_in_lua(op)
  local specializations = setmetatable(cache.find(NAME, cache.code_of(NAME, op)), Scans)
  call.scalar(NAME, "argument 2", a)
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
  return scan.run(NAME, scanner_for, a, ...)
end
