-- Stage 3, types: Lua's own libraries inside a kernel. Each handler takes the builder and the
-- arguments, and returns the results.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local indexing = require "cudalua.translate.infer.indexing"
local values = require "cudalua.translate.infer.values"

local constant, refuse = values.constant, values.refuse

local standard = { base = {}, table = {} }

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
