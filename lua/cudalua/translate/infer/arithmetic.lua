-- Stage 3, types: Lua's operators on scalars, with its conversions and its run-time errors.

local choices = require "cudalua.translate.infer.choices"
local dtypes = require "cudalua.translate.infer.dtypes"
local operations = require "cudalua.translate.operations"
local values = require "cudalua.translate.infer.values"

local constant, is_constant = values.constant, values.is_constant

local arithmetic = {}

local ARITHMETIC, BITWISE = "perform arithmetic on", "perform a bitwise operation on"

---The value as a scalar number. `action` completes "attempt to ... nil".
---@param b cudalua.translate.Builder
function arithmetic.number(b, value, action)
  value = choices.take(b, value, action, values.is_number)
  if not values.is_number(value) then
    values.cannot(action, value)
  end
  return value
end

---The real and the imaginary part of a real or a complex number.
function arithmetic.parts(b, number)
  local part = values.PARTS[number.type]
  if number.op == "complex" then
    return number[1], number[2]
  elseif is_constant(number) or not part then
    return part and constant(0.0, part) or number, values.ZERO
  end
  return b:op("real", part, number), b:op("imag", part, number)
end

---@param type_name cudalua.translate.Type at least as wide as the number's, or float32
function arithmetic.convert(b, number, type_name)
  if number.type == type_name then
    return number
  elseif values.PARTS[type_name] then
    local part, re, im = values.PARTS[type_name], arithmetic.parts(b, number)
    return b:op(
      "complex",
      type_name,
      arithmetic.convert(b, re, part),
      arithmetic.convert(b, im, part)
    )
  elseif number.rounded then
    return arithmetic.convert(b, number.rounded, type_name)
  elseif is_constant(number) then
    local float = number.value * 1.0
    float = type_name == "float32" and string.unpack("f", string.pack("f", float)) or float
    return constant(float, type_name)
  elseif number.op == "parameter" and number.type == "number" and type_name == "float32" then
    return b.inputs:as_float32(number)
  elseif number.as_float32 and type_name == "float32" then
    return number.as_float32(b)
  end
  return b:add { op = "convert", type = type_name, number }
end

---The type in which the kernel computes what would otherwise have this type.
function arithmetic.precise(b, type_name)
  local precision = type_name ~= "integer" and b.options.precision
  return values.PARTS[type_name] and values.COMPLEX[precision] or precision or type_name
end

---As arithmetic.precise, for a value that is only passed on: an element keeps its bits.
function arithmetic.carried(b, type_name)
  return (type_name == "number" or type_name == "complex") and arithmetic.precise(b, type_name)
    or type_name
end

---The numbers of a list in their common type, and that type.
function arithmetic.unify(b, numbers, at_least)
  local common = arithmetic.precise(b, values.common_type(numbers, at_least))
  return values.map(numbers, function(number)
    return arithmetic.convert(b, number, common)
  end),
    common
end

---cuda.complex(re, im), of two real numbers.
function arithmetic.complex(b, re, im)
  local parts, type_name = arithmetic.unify(b, { re, im }, "number")
  return b:op("complex", values.COMPLEX[type_name], parts[1], parts[2])
end

---The value as a real or a complex number.
function arithmetic.any_number(b, value, action)
  local is_complex = choices.may(value, values.is_complex)
  return is_complex and choices.take(b, value, action, values.is_complex)
    or arithmetic.number(b, value, action)
end

---True where a float has an integer's value.
function arithmetic.is_whole(b, float)
  local test, hidden = b:op("is_whole", "boolean", float), values.hidden_integer(float)
  return hidden and b:op("or", "boolean", hidden.when, test) or test
end

---`integer`, which was computed from the float, unless the float stands for an integer already.
function arithmetic.unless_integer(b, float, integer)
  local hidden = values.hidden_integer(float)
  return hidden and arithmetic.select(b, hidden.when, hidden.value, integer) or integer
end

---A float's integer value; `message` is the error where it has none, with {f1} for the float.
function arithmetic.integer(b, number, message)
  if number.type == "integer" then
    return number
  elseif is_constant(number) and math.tointeger(number.value) then
    return constant(math.tointeger(number.value))
  end
  b:check(arithmetic.is_whole(b, number), message, number)
  return arithmetic.unless_integer(b, number, b:op("to_integer", "integer", number))
end

---The integer that math.floor gives. Lua keeps the float where no integer holds it, so a use as a
---float takes `rounded`, and only a use as an integer can fail.
function arithmetic.round(b, number, op)
  if number.type == "integer" then
    return number
  end
  local whole = arithmetic.apply(b, op, { number })
  local integer = b:add { op = "saturate", type = "integer", dtype = dtypes.SCALARS.int64, whole }
  integer = arithmetic.unless_integer(b, number, integer)
  local message = "number {f1} has no integer representation"
  whole.whole = number.whole
  local fits = arithmetic.is_whole(b, whole)
  integer.premise = { op = "check", message = message, place = b.place, fits, whole }
  local unchecked = arithmetic.unless_integer(b, number, b:op("clip", "integer", whole))
  integer.whole = { when = fits, value = unchecked }
  -- Adding zero turns -0.0 into the 0.0 that the integer 0 becomes.
  integer.rounded = b:op("add", whole.type, whole, constant(0.0, whole.type))
  return integer
end

function arithmetic.negate(b, condition)
  if is_constant(condition) then
    return constant(not condition.value)
  elseif condition.op == "not" then
    return condition[1]
  end
  return b:add { op = "not", type = "boolean", condition }
end

---`condition and yes or no`, for scalars that have a common type.
function arithmetic.select(b, condition, yes, no)
  local type_name = values.join(yes.type, no.type)
  if is_constant(condition) then
    return condition.value and yes or no
  elseif values.same(yes, no) then
    return yes
  elseif yes.value == true and no.value == false then
    return condition
  elseif no.value == false then
    return b:add { op = "and", type = "boolean", condition, yes }
  end
  type_name = arithmetic.carried(b, type_name)
  yes, no = arithmetic.convert(b, yes, type_name), arithmetic.convert(b, no, type_name)
  return b:add { op = "select", type = type_name, pointee = yes.pointee, condition, yes, no }
end

function arithmetic.both(b, first, second)
  return second.value == true and first or arithmetic.select(b, first, second, values.FALSE)
end

---False only for nil and false: 0 is true.
function arithmetic.truth(b, value)
  if value.kind == "choice" then
    return choices.any(b, value, function(case)
      return arithmetic.both(b, case.when, arithmetic.truth(b, case.value))
    end)
  end
  return value.type == "boolean" and value or constant(value.kind ~= "nil")
end

---Computes `fn` now, if every operand is a constant that Lua holds as it is.
function arithmetic.fold(fn, operands)
  local plain = {}
  for i, operand in ipairs(operands) do
    if not is_constant(operand) or operand.type ~= "integer" and operand.type ~= "number" then
      return nil
    end
    plain[i] = operand.value
  end
  local ok, result = pcall(fn, table.unpack(plain))
  return ok and constant(result) or nil
end

local function operation(b, op, type_name, operands)
  return arithmetic.fold(operations[op].fold, operands)
    or b:add { op = op, type = type_name, table.unpack(operands) }
end

local function bits(b, value)
  local number = arithmetic.number(b, value, BITWISE)
  return arithmetic.integer(b, number, "number {f1} has no integer representation")
end

---The operation on the numbers in their common type, which is also the result's.
function arithmetic.apply(b, op, numbers, at_least)
  local operands, type_name = arithmetic.unify(b, numbers, at_least)
  return b:op(op, type_name, table.unpack(operands))
end

local IS_BITWISE = { band = true, bor = true, bxor = true, shl = true, shr = true, bnot = true }

---The value as a number for this operator.
function arithmetic.operand(b, op, value)
  return arithmetic.number(b, value, IS_BITWISE[op] and BITWISE or ARITHMETIC)
end

function arithmetic.binary(b, op, left, right)
  if IS_BITWISE[op] then
    left, right = bits(b, left), bits(b, right)
    local is_shift = op == "shl" or op == "shr"
    if is_shift and is_constant(right) and right.value < 0 and right.value > -64 then
      op, right = op == "shl" and "shr" or "shl", constant(-right.value)
    end
    return operation(b, op, "integer", { left, right })
  end
  left, right = arithmetic.number(b, left, ARITHMETIC), arithmetic.number(b, right, ARITHMETIC)
  local folded = arithmetic.fold(operations[op].fold, { left, right })
  if folded then
    return folded
  end
  local at_least = (op == "div" or op == "pow") and "number" or nil
  local operands, type_name = arithmetic.unify(b, { left, right }, at_least)
  local divides = op == "idiv" or op == "mod"
  if op == "pow" and right.value == 2 and not is_constant(left) then
    op, operands[2] = "mul", operands[1]
  elseif divides and type_name == "integer" then
    local message = op == "mod" and "attempt to perform 'n%%0'" or "attempt to perform 'n//0'"
    b:check(arithmetic.is_nonzero(b, operands[2]), message)
  end
  return operation(b, op, type_name, operands)
end

function arithmetic.unary(b, op, value)
  local number = op == "bnot" and bits(b, value) or arithmetic.number(b, value, ARITHMETIC)
  return operation(b, op, number.type, { number })
end

-- An integer and a float stay as they are: Lua compares them exactly, and how to do that cheaply
-- depends on the integer's range.
local function compare_numbers(b, op, left, right)
  local operands = { left.rounded or left, right.rounded or right }
  local are_fixed = is_constant(left) and is_constant(right) and left.type == right.type
  if operands[1].type ~= "integer" and operands[2].type ~= "integer" and not are_fixed then
    operands = arithmetic.unify(b, operands)
  end
  return operation(b, op, "boolean", operands)
end

function arithmetic.is_nonzero(b, number)
  return arithmetic.negate(b, compare_numbers(b, "eq", number, values.ZERO))
end

---Compares two numbers, or two booleans for equality.
---@param op "eq"|"lt"|"le"
function arithmetic.compare(b, op, left, right)
  if op == "eq" and left.type == "boolean" and right.type == "boolean" then
    return is_constant(left) and is_constant(right) and constant(left.value == right.value)
      or b:op("eq", "boolean", left, right)
  end
  left, right = arithmetic.number(b, left, "compare"), arithmetic.number(b, right, "compare")
  return compare_numbers(b, op, left, right)
end

return arithmetic
