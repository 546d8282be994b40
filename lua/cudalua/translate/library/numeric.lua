-- Stage 3, types: the module's casts and elementwise functions, on numbers.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local complex = require "cudalua.translate.library.complex"
local device = require "cudalua.translate.library.device"
local dtypes = require "cudalua.translate.infer.dtypes"
local functions = require "cudalua.ops.functions"
local mixed = require "cudalua.translate.infer.mixed"
local standard = require "cudalua.translate.library.standard"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local refuse = values.refuse

local numeric = { casts = {} }

function numeric.cast(b, value, dtype)
  if value.type == "boolean" then
    value = arithmetic.select(b, value, values.ONE, values.ZERO)
  end
  local action = ("call cuda.%s with"):format(dtype.name)
  if dtype.part then
    return arithmetic.convert(b, arithmetic.any_number(b, value, action), dtype.type)
  end
  local number = arithmetic.number(b, value, action)
  if dtype.type == "boolean" then
    return arithmetic.is_nonzero(b, number)
  elseif dtype.type == "integer" then
    local hidden = number.rounded and number.whole or values.hidden_integer(number)
    local whole = hidden and numeric.cast(b, hidden.value, dtype)
    number = number.rounded or number
    local node =
      views.typed(b:op(number.type == "integer" and "wrap" or "saturate", nil, number), dtype)
    return hidden and views.typed(arithmetic.select(b, hidden.when, whole, node), dtype) or node
  elseif dtype.is_half then
    return views.to_half(b, views.before_half(b, number, dtype), dtype)
  end
  return mixed.as_float(b, arithmetic.convert(b, number, dtype.type))
end

for name, dtype in pairs(dtypes.SCALARS) do
  numeric.casts[name] = function(b, arguments)
    return numeric.cast(b, arguments[1] or values.NIL, dtype)
  end
end

local UNARY = { unm = "neg", bnot = "bnot" }
local OPERATORS = {}
for name in ("add sub mul div pow idiv mod band bor bxor shl shr"):gmatch "[^ ]+" do
  OPERATORS[name] = true
end
local COMPARISONS = { eq = "eq", ne = "eq", lt = "lt", le = "le", gt = "lt", ge = "le" }

---An entry of ops/functions.lua, on real or complex numbers.
function numeric.elementwise(b, name, arguments)
  local entry = functions[name]
  if name == "where" then
    local condition = numeric.cast(b, arguments[1], dtypes.SCALARS.bool)
    local both = { arguments[2], arguments[3] }
    if both[1].type ~= "boolean" or both[2].type ~= "boolean" then
      both = values.map(both, function(value)
        return arithmetic.any_number(b, value, "call cuda.where with")
      end)
    end
    return arithmetic.select(b, condition, both[1], both[2])
  end
  for _, argument in ipairs(arguments) do
    if choices.may(argument, values.is_complex) then
      return complex.apply(b, name, arguments)
    end
  end
  local numbers = standard.numbers(b, arguments, "cuda." .. name, entry.arity)
  if name == "complex" then
    return arithmetic.complex(b, numbers[1], numbers[2])
  elseif UNARY[name] then
    return arithmetic.unary(b, UNARY[name], numbers[1])
  elseif OPERATORS[name] then
    return arithmetic.binary(b, name, numbers[1], numbers[2])
  elseif COMPARISONS[name] then
    local first = (name == "gt" or name == "ge") and 2 or 1
    local holds = arithmetic.compare(b, COMPARISONS[name], numbers[first], numbers[3 - first])
    return name == "ne" and arithmetic.negate(b, holds) or holds
  end
  local operands, type_name =
    arithmetic.unify(b, numbers, entry.rule == "float" and "number" or nil)
  if type_name == "integer" and entry.integer == "x" then
    return operands[1]
  end
  return b:op(name, entry.rule == "test" and "boolean" or type_name, table.unpack(operands))
end

---The handler for any other public function of the module.
function numeric.library_function(name)
  return function(b, arguments)
    local entry = functions[name]
    if name == "random.normal" then
      return device.random.normal(b, arguments)
    elseif not entry then
      local way_out = name:find "^random" and "use math.random or cuda.random.normal()"
        or "call it outside, and pass its result"
      refuse("cuda.%s cannot run inside a kernel; %s", name, way_out)
    elseif #arguments ~= entry.arity then
      refuse("cuda.%s takes %d values inside a kernel, got %d", name, entry.arity, #arguments)
    end
    return numeric.elementwise(b, name, arguments)
  end
end

return numeric
