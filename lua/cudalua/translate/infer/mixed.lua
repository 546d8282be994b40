-- Stage 3, types: numbers that are integers on some paths and floats on others, as `s` is after
-- `local s = 0` and a loop that adds floats to it.
--
-- Such a number is a float with the field `whole = { when, value }`: if `when` is true at run time,
-- Lua has the integer `value`, and the float is that integer rounded. Most uses want only the
-- float, and then the rest is dead code.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local values = require "cudalua.translate.infer.values"

local mixed = {}

function mixed.is_mixed(number)
  return number.whole ~= nil and number.type ~= "integer"
end

local function is_double(b, number)
  return arithmetic.precise(b, number.type) ~= "float32"
end

---The float, which from here on is never taken for an integer.
function mixed.as_float(b, float)
  return float.whole and b:op("convert", float.type, float) or float
end

---As arithmetic.select.
function mixed.select(b, condition, yes, no)
  local result = arithmetic.select(b, condition, yes, no)
  local first, second = values.whole(yes), values.whole(no)
  if result ~= yes and result ~= no and result.type ~= "integer" and (first or second) then
    local function when(whole)
      return whole and whole.when or values.FALSE
    end
    result.whole = {
      when = arithmetic.select(b, condition, when(first), when(second)),
      value = arithmetic.select(b, condition, (first or second).value, (second or first).value),
    }
  end
  return result
end

-- True if the integers are constants, and as floats would give the same result.
local function floats_agree(integers, integer, compute)
  local floats = {}
  for i, operand in ipairs(integers) do
    if not values.is_short(operand) then
      return false
    end
    floats[i] = values.constant(operand.value * 1.0)
  end
  return values.is_short(integer)
    and values.same(compute(floats, values.FALSE), values.constant(integer.value * 1.0))
end

---Applies an operation that gives an integer for integers, and otherwise a new float.
---@param compute fun(numbers: table[], when: table): table `when` says that its result counts
function mixed.apply(b, numbers, compute)
  local float, varies = compute(numbers, values.TRUE), false
  for _, number in ipairs(numbers) do
    if not number.whole and number.type ~= "integer" then
      return float
    end
    varies = varies or mixed.is_mixed(number)
  end
  if not varies then
    return float
  end
  local when, integers = values.TRUE, {}
  for i, number in ipairs(numbers) do
    local whole = assert(values.whole(number))
    when, integers[i] = arithmetic.both(b, when, whole.when), whole.value
  end
  local integer = compute(integers, when)
  if is_double(b, float) and not floats_agree(integers, integer, compute) then
    float = arithmetic.select(b, when, integer, float)
  end
  float.whole = { when = when, value = integer }
  return float
end

---A divisor that is not zero, unless `when` holds.
function mixed.divisor(b, when, number)
  local is_safe = number.type ~= "integer" or values.is_constant(number) and number.value ~= 0
  return is_safe and number or arithmetic.select(b, when, number, values.ONE)
end

local KEEPS_INTEGERS = { add = true, sub = true, mul = true, idiv = true, mod = true }

---As arithmetic.binary, for numbers.
function mixed.binary(b, op, left, right)
  if not (KEEPS_INTEGERS[op] and (left.whole or right.whole)) then
    return arithmetic.binary(b, op, left, right)
  end
  return mixed.apply(b, { left, right }, function(pair, when)
    local divides = op == "idiv" or op == "mod"
    return arithmetic.binary(b, op, pair[1], divides and mixed.divisor(b, when, pair[2]) or pair[2])
  end)
end

---As arithmetic.unary, for a number.
function mixed.unary(b, op, number)
  if op ~= "neg" then
    return arithmetic.unary(b, op, number)
  end
  return mixed.apply(b, { number }, function(single)
    return arithmetic.unary(b, op, single[1])
  end)
end

-- A float32 is compared with other floats in its own precision.
local function must_be_exact(b, number, other)
  local whole = values.whole(other)
  local is_short = whole and values.is_short(whole.value)
  return values.hidden_integer(number) and (is_double(b, number) or whole and not is_short)
end

---As arithmetic.compare, for numbers.
function mixed.compare(b, op, left, right)
  local function with_right(first)
    local result = arithmetic.compare(b, op, first, right)
    if not must_be_exact(b, right, first) then
      return result
    end
    local exact = arithmetic.compare(b, op, first, right.whole.value)
    return arithmetic.select(b, right.whole.when, exact, result)
  end
  if not must_be_exact(b, left, right) then
    return with_right(left)
  end
  return arithmetic.select(b, left.whole.when, with_right(left.whole.value), with_right(left))
end

---math.min or math.max of two numbers, which keeps the kind of the one that it gives.
---@param op "min"|"max"
function mixed.extreme(b, op, best, other)
  local result = arithmetic.apply(b, op, { best, other })
  if result.type ~= "integer" and (values.whole(best) or values.whole(other)) then
    local low, high = op == "min" and other or best, op == "min" and best or other
    local chosen = mixed.select(b, mixed.compare(b, "lt", low, high), other, best)
    result.whole = values.whole(chosen)
  end
  return result
end

return mixed
