-- Stage 3, types: Lua's math library inside a kernel.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local device = require "cudalua.translate.library.device"
local dispatch = require "cudalua.translate.infer.dispatch"
local mixed = require "cudalua.translate.infer.mixed"
local standard = require "cudalua.translate.library.standard"
local values = require "cudalua.translate.infer.values"

local constant, refuse = values.constant, values.refuse

local functions = {}

local function float_call(b, op, numbers)
  return arithmetic.apply(b, op, numbers, "number")
end

-- Defines math[name] by `compute(b, numbers...)`, for the first `count` arguments. Where that
-- number varies, `count` is a function of the arguments.
local function define(name, count, compute)
  functions[name] = function(b, arguments)
    local used = type(count) == "function" and count(arguments) or count
    local numbers = standard.numbers(b, arguments, "math." .. name, used)
    local folded = name ~= "modf" and name ~= "frexp" and arithmetic.fold(math[name], numbers)
    if folded then
      return folded
    end
    return compute(b, table.unpack(numbers))
  end
end

local function one_or_two(arguments)
  return arguments[2] and arguments[2].kind ~= "nil" and 2 or 1
end

for name in ("sqrt exp sin cos tan asin acos sinh cosh tanh log10"):gmatch "[^ ]+" do
  define(name, 1, function(b, x)
    return float_call(b, name, { x })
  end)
end

for name, factor in pairs { deg = 180 / math.pi, rad = math.pi / 180 } do
  define(name, 1, function(b, x)
    return arithmetic.binary(b, "mul", x, constant(factor))
  end)
end

for _, name in ipairs { "floor", "ceil" } do
  define(name, 1, function(b, x)
    return arithmetic.round(b, x, name)
  end)
end

for _, name in ipairs { "min", "max" } do
  define(name, function(arguments)
    return math.max(1, #arguments)
  end, function(b, best, ...)
    for _, number in ipairs { ... } do
      best = mixed.extreme(b, name, best, number)
    end
    return best
  end)
end

define("abs", 1, function(b, x)
  return mixed.apply(b, { x }, function(single)
    return arithmetic.fold(math.abs, single) or b:op("abs", single[1].type, single[1])
  end)
end)

define("atan", one_or_two, function(b, y, x)
  return float_call(b, "atan2", { y, x or values.ONE })
end)

define("pow", 2, function(b, x, y)
  return arithmetic.binary(b, "pow", x, y)
end)

define("log", one_or_two, function(b, x, base)
  local fixed = base and (base.value == 2 and "log2" or base.value == 10 and "log10")
  return float_call(b, fixed or base and "log_base" or "log", { x, not fixed and base or nil })
end)

define("fmod", 2, function(b, ...)
  return mixed.apply(b, { ... }, function(pair, when)
    local x, y = pair[1], mixed.divisor(b, when, pair[2])
    if x.type ~= "integer" or y.type ~= "integer" then
      return float_call(b, "fmod", { x, y })
    end
    b:check(arithmetic.is_nonzero(b, y), "bad argument #2 to 'fmod' (zero)")
    return b:op("fmod", "integer", x, y)
  end)
end)

define("modf", 1, function(b, x)
  if x.type == "integer" then
    return x, constant(0.0)
  end
  return arithmetic.round(b, x, "trunc"), float_call(b, "fraction", { x })
end)

define("frexp", 1, function(b, x)
  local float = arithmetic.unify(b, { x }, "number")[1]
  local exponent = b:op("exponent", "integer", float)
  exponent.low, exponent.high = -1073, 1024
  return b:op("ldexp", float.type, float, arithmetic.unary(b, "neg", exponent)), exponent
end)

function functions.ldexp(b, arguments)
  local float = arithmetic.unify(b, standard.numbers(b, arguments, "math.ldexp", 1), "number")[1]
  local exponent = standard.integers(b, { arguments[2] }, "math.ldexp", 1)[1]
  return b:op("ldexp", float.type, float, exponent)
end

function functions.ult(b, arguments)
  return b:op("ult", "boolean", table.unpack(standard.integers(b, arguments, "math.ult", 2)))
end

function functions.tointeger(b, arguments)
  local x = standard.numbers(b, arguments, "math.tointeger", 1)[1]
  if x.type == "integer" then
    local whole = assert(values.whole(x))
    return dispatch.select(b, whole.when, whole.value, values.NIL)
  end
  local value = arithmetic.unless_integer(b, x, b:op("clip", "integer", x))
  return dispatch.select(b, arithmetic.is_whole(b, x), value, values.NIL)
end

function functions.type(b, arguments)
  return dispatch.map(b, arguments[1] or values.NIL, function(x)
    local is_integer = (values.whole(x) or {}).when or values.FALSE
    return not values.is_number(x) and values.NIL
      or dispatch.select(b, is_integer, constant "integer", constant "float")
  end)
end

function functions.random(b, arguments)
  if #arguments > 2 then
    refuse "math.random takes at most two arguments"
  end
  local low, high = table.unpack(standard.integers(b, arguments, "math.random", #arguments))
  if not low then
    return device.draw(b, "random_float", arithmetic.precise(b, "number"))
  elseif not high and low.value == 0 then
    return device.draw(b, "random_bits", "integer")
  elseif not high then
    low, high = values.ONE, low
  end
  b:check(arithmetic.compare(b, "le", low, high), "bad argument to 'random' (interval is empty)")
  return device.draw(b, "random_integer", "integer", low, high)
end

functions.randomseed =
  values.refusing "math.randomseed cannot run on a GPU; call cuda.random.seed before the kernel"

return functions
