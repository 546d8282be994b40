-- Stage 3, types: Lua's own libraries inside a kernel. Each handler takes the builder and the
-- arguments, and returns the results.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local either = require "cudalua.translate.infer.either"
local indexing = require "cudalua.translate.infer.indexing"
local values = require "cudalua.translate.infer.values"

local constant, refuse = values.constant, values.refuse

local standard = { math = {}, base = {}, table = {} }

---The first `count` arguments as numbers.
function standard.numbers(b, arguments, name, count)
  local numbers = {}
  for i = 1, count do
    numbers[i] = arithmetic.number(b, arguments[i] or values.NIL, ("call %s with"):format(name))
  end
  return numbers
end

function standard.integers(b, arguments, name, count)
  return values.map(standard.numbers(b, arguments, name, count), function(number)
    return arithmetic.integer(b, number, name .. ": {f1} has no integer representation")
  end)
end

local function float_call(b, c_function, numbers)
  local floats, type_name = arithmetic.unify(b, numbers, "number")
  local code = c_function .. (#floats == 1 and "($1)" or "($1, $2)")
  return b:code(type_name, code, table.unpack(floats))
end

-- Defines math[name] by `compute(b, numbers...)`, for the first `count` arguments. Where that
-- number varies, `count` is a function of the arguments.
local function define(name, count, compute)
  standard.math[name] = function(b, arguments)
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
      local pair, type_name = arithmetic.unify(b, { best, number })
      best = b:add { op = name, type = type_name, pair[1], pair[2] }
    end
    return best
  end)
end

define("abs", 1, function(b, x)
  return b:add { op = "abs", type = x.type, x }
end)

define("atan", one_or_two, function(b, y, x)
  return float_call(b, "atan2", { y, x or values.ONE })
end)

define("pow", 2, function(b, x, y)
  return arithmetic.binary(b, "pow", x, y)
end)

define("log", one_or_two, function(b, x, base)
  local fixed = base and (base.value == 2 and "log2" or base.value == 10 and "log10")
  return float_call(b, fixed or base and "lua_log" or "log", { x, not fixed and base or nil })
end)

define("fmod", 2, function(b, x, y)
  if x.type ~= "integer" or y.type ~= "integer" then
    return float_call(b, "fmod", { x, y })
  end
  b:check(arithmetic.is_nonzero(b, y), "bad argument #2 to 'fmod' (zero)")
  return b:code("integer", "lua_remainder($1, $2)", x, y)
end)

define("modf", 1, function(b, x)
  if x.type == "integer" then
    return x, constant(0.0)
  end
  return arithmetic.round(b, x, "trunc"), b:code(x.type, "lua_fraction($1)", x)
end)

define("frexp", 1, function(b, x)
  local float = arithmetic.unify(b, { x }, "number")[1]
  local exponent = b:code("integer", "lua_exponent($1)", float)
  exponent.low, exponent.high = -1073, 1024
  return b:code(float.type, "ldexp($1, -$2)", float, exponent), exponent
end)

function standard.math.ldexp(b, arguments)
  local float = arithmetic.unify(b, standard.numbers(b, arguments, "math.ldexp", 1), "number")[1]
  local exponent = standard.integers(b, { arguments[2] }, "math.ldexp", 1)[1]
  return b:code(float.type, "ldexp($1, (int)$2)", float, exponent)
end

function standard.math.ult(b, arguments)
  local code = "(unsigned long long)$1 < (unsigned long long)$2"
  return b:code("boolean", code, table.unpack(standard.integers(b, arguments, "math.ult", 2)))
end

function standard.math.tointeger(b, arguments)
  local x = standard.numbers(b, arguments, "math.tointeger", 1)[1]
  x = x.rounded or x
  if x.type == "integer" then
    return x
  end
  local value = b:code("integer", "lua_clip($1)", x)
  return either.new(arithmetic.is_whole(b, x), value, values.NIL)
end

function standard.math.type(b, arguments)
  local x = standard.numbers(b, arguments, "math.type", 1)[1]
  return constant(x.type == "integer" and "integer" or "float")
end

-- Each thread has its own sequence. Stage 5 declares `lua_random` from the generator's parameters.
function standard.math.random(b, arguments)
  if #arguments > 2 then
    refuse "math.random takes at most two arguments"
  end
  local low, high = table.unpack(standard.integers(b, arguments, "math.random", #arguments))
  b.generator = values.map({ "seed", "sequence", "replay" }, function(role)
    local parameter = b.inputs:supplied(role, "random_" .. role, math.maxinteger)
    parameter.low = math.mininteger
    return parameter
  end)
  if not low then
    return b:effect("number", "lua_random_float(lua_random)")
  elseif not high and low.value == 0 then
    return b:effect("integer", "(long long)lua_random_bits(lua_random)")
  elseif not high then
    low, high = values.ONE, low
  end
  b:check(arithmetic.compare(b, "le", low, high), "bad argument to 'random' (interval is empty)")
  return b:add { op = "random", type = "integer", effect = true, low, high }
end

standard.math.randomseed =
  values.refusing "math.randomseed cannot run on a GPU; call cuda.random.seed before the kernel"

local function message_of(value, default)
  if value and value.kind ~= "string" and value.kind ~= "nil" then
    refuse(
      "a message in a kernel must be a fixed string, not %s; print values before it",
      values.describe(value)
    )
  end
  return value and value.value or default
end

function standard.base.assert(b, arguments)
  local first = arguments[1] or values.NIL
  b:check(arithmetic.truth(b, first), message_of(arguments[2], "assertion failed!"))
  if first.kind == "nil" or first.value == false then
    b.block = nil
  end
  return table.unpack(arguments)
end

function standard.base.error(b, arguments)
  b:check(values.FALSE, message_of(arguments[1], "error"))
  b.block = nil
end

standard.base.print = require "cudalua.translate.library.printing"

-- What `type` gives for each kind of value that has a fixed type, apart from scalars.
local TYPE_NAMES = {
  ["nil"] = "nil",
  string = "string",
  table = "table",
  ["function"] = "function",
  view = "userdata",
  texture = "userdata",
  host = "table",
  choice = "table",
  builtin = "function",
}

function standard.base.type(_, arguments)
  local value = arguments[1] or values.NIL
  if value.kind == "scalar" then
    return constant(value.type == "boolean" and "boolean" or "number")
  end
  return constant(TYPE_NAMES[value.kind] or values.cannot("take the type of", value))
end

local IPAIRS = { kind = "builtin", name = "the iterator of ipairs", is_ipairs = true }

function standard.base.ipairs(_, arguments)
  return IPAIRS, arguments[1] or values.NIL, values.ZERO
end

function standard.base.select(b, arguments)
  local which = arguments[1] or values.NIL
  if which.kind == "string" and which.value == "#" then
    return constant(#arguments - 1)
  end
  local integer = standard.integers(b, arguments, "select", 1)[1]
  local position = b.inputs:known_value(integer, "the first argument of select")
  if position == 0 or position < 1 - #arguments then
    refuse "bad argument #1 to 'select' (index out of range)"
  end
  return select(position, table.unpack(arguments, 2))
end

function standard.table.unpack(b, arguments)
  if #arguments ~= 1 then
    refuse "table.unpack in a kernel takes only the table"
  end
  local length = indexing.length(b, arguments[1])
  return table.unpack(indexing.first(b, arguments[1], length, "the length for table.unpack"))
end

local GROWING = values.refusing(indexing.GROWING)
standard.table.insert, standard.table.remove = GROWING, GROWING
standard.base.tostring =
  values.refusing "strings cannot run on a GPU; to show values, pass them to print"
standard.base.pairs =
  values.refusing "pairs cannot run on a GPU; use ipairs, a numeric `for`, or the fields by name"
standard.base.setmetatable =
  values.refusing "metatables cannot run on a GPU; call plain functions on the table"

return standard
