-- Stage 3, types: complex numbers. Each is one scalar, and its functions are the array library's.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local functions = require "cudalua.ops.functions"
local metatables = require "cudalua.translate.infer.metatables"
local texts = require "cudalua.translate.infer.texts"
local values = require "cudalua.translate.infer.values"

local refuse = values.refuse

local complex = {}

---Applies `change` to each part of a complex number, or else to the value itself.
function complex.by_part(b, value, change)
  if not values.is_complex(value) then
    return change(value)
  end
  local re, im = arithmetic.parts(b, value)
  return arithmetic.complex(b, change(re), change(im))
end

---An entry of ops/functions.lua, of which at least one operand is complex.
function complex.apply(b, name, arguments)
  local entry = functions[name]
  if not entry.complex then
    refuse("%s is not defined for complex numbers; use .re, .im or cuda.abs", name)
  end
  local numbers = {}
  for i = 1, entry.arity do
    numbers[i] = arithmetic.any_number(b, arguments[i], "combine a complex number with")
  end
  if name == "real" or name == "imag" then
    return (select(name == "real" and 1 or 2, arithmetic.parts(b, numbers[1])))
  elseif name == "div" and values.is_number(numbers[2]) then
    return complex.by_part(b, numbers[1], function(part)
      return arithmetic.binary(b, "div", part, numbers[2])
    end)
  elseif name == "pow" and numbers[2].value == 2 then
    name, numbers[2] = "mul", numbers[1]
  end
  local operands, type_name = arithmetic.unify(b, numbers)
  local is_test = entry.rule == "test" or entry.rule == "compare"
  type_name = is_test and "boolean"
    or entry.gives == "real" and values.PARTS[type_name]
    or type_name
  return b:op(name == "unm" and "neg" or name, type_name, table.unpack(operands))
end

local function handler(name)
  local function call(b, arguments)
    return complex.apply(b, name, arguments)
  end
  return { kind = "builtin", name = "cuda." .. name, call = call }
end

local FIELDS = { re = "real", im = "imag" }

local function index(b, arguments)
  local key = arguments[2].value
  if FIELDS[key] then
    return complex.apply(b, FIELDS[key], arguments)
  end
  return functions[key] and functions[key].complex and functions[key].host and handler(key)
    or refuse("a complex number has the fields re and im, not '%s'", tostring(key))
end

local function show(b, arguments)
  return texts.format(b, "%.14g%+.14gi", { values.NIL, arithmetic.parts(b, arguments[1]) })
end

local EVENTS = {
  __index = { kind = "builtin", name = "__index", call = index },
  __tostring = { kind = "builtin", name = "__tostring", call = show },
}
for name in ("add sub mul div pow unm idiv mod lt le"):gmatch "[^ ]+" do
  EVENTS["__" .. name] = handler(name)
end

metatables.COMPLEX = {
  kind = "builtin",
  name = "the metatable of complex numbers",
  get = function(_, name)
    return EVENTS[name]
  end,
}

return complex
