-- Stage 3, types: Lua's own libraries inside a kernel. Each handler takes the builder and the
-- arguments, and returns the results.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local dispatch = require "cudalua.translate.infer.dispatch"
local indexing = require "cudalua.translate.infer.indexing"
local metatables = require "cudalua.translate.infer.metatables"
local operators = require "cudalua.translate.infer.operators"
local printing = require "cudalua.translate.library.printing"
local tables = require "cudalua.translate.infer.tables"
local texts = require "cudalua.translate.infer.texts"
local values = require "cudalua.translate.infer.values"

local constant, refuse = values.constant, values.refuse

local standard = { base = values.copy(printing), table = {}, string = {} }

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

-- What `type` gives for each kind of value, where that is not the kind itself.
local TYPE_NAMES = {
  text = "string",
  view = "userdata",
  texture = "userdata",
  dtype = "userdata",
  host = "table",
  record = "table",
  builtin = "function",
}

local function type_of(value)
  if value.kind == "scalar" then
    return value.type == "boolean" and "boolean"
      or values.is_complex(value) and "userdata"
      or "number"
  elseif value.kind == "foreign" then
    return type(value.sample)
  end
  -- An element of a struct array is a table on the host, and so is a list that was copied here.
  local is_table = value.kind == "view"
    and (#value.extents == 0 or (value.pointer.input or {}).upload)
  return (is_table or value.get) and "table" or TYPE_NAMES[value.kind] or value.kind
end

function standard.base.type(b, arguments)
  return dispatch.map(b, arguments[1] or values.NIL, function(value)
    return constant(type_of(value))
  end)
end

function standard.base.tostring(b, arguments)
  return texts.of(b, arguments[1] or values.NIL, "call tostring with")
end

function standard.string.format(b, arguments)
  return dispatch.branch(b, arguments[1] or values.NIL, function(format)
    if format.kind ~= "string" then
      values.cannot("take a format from", format)
    end
    return { texts.format(b, format.value, arguments) }
  end)[1]
end

-- Defines a function whose first argument is a table, by `run(b, table, other arguments...)`.
local function define_for_table(name, run)
  standard.base[name] = function(b, arguments)
    return dispatch.branch_both(
      b,
      arguments[1] or values.NIL,
      arguments[2] or values.NIL,
      function(object, second)
        if not values.IS_TABLE[object.kind] then
          values.cannot(("call %s with"):format(name), object)
        end
        return { run(b, object, second, arguments[3] or values.NIL) }
      end
    )[1]
  end
end

define_for_table("setmetatable", function(b, object, metatable)
  if object.kind ~= "table" then
    refuse "a kernel cannot change a table outside it; call setmetatable before the kernel"
  elseif metatables.event(b, object, "__metatable") then
    refuse "cannot change a protected metatable"
  elseif metatable.kind == "record" then
    refuse "a metatable cannot be an element of a list; set it outside the kernel, or use `if`"
  elseif not (values.IS_TABLE[metatable.kind] or metatable.get or metatable.kind == "nil") then
    values.cannot("set a metatable to", metatable)
  end
  b:edit(object).metatable = metatable.kind ~= "nil" and metatable or nil
  return object
end)

function standard.base.getmetatable(b, arguments)
  return dispatch.map(b, arguments[1] or values.NIL, function(value)
    return metatables.event(b, value, "__metatable") or metatables.of(b, value)
  end)
end

-- The host reads a table outside the kernel through its metatable.
local function own(b, object, event)
  if object.kind == "host" and metatables.event(b, object, event) then
    refuse(
      "a kernel cannot get past the %s of '%s'; do that outside the kernel",
      event,
      object.name
    )
  end
  return object
end

define_for_table("rawget", function(b, object, key)
  return object.kind == "host" and key.kind == "string" and b.inputs:raw_field(b, object, key.value)
    or tables.get(b, own(b, object, "__index"), key, values.TRUE)
end)

define_for_table("rawset", function(b, object, key, value)
  tables.set(b, object, key, value)
  return object
end)

define_for_table("rawlen", function(b, object)
  return tables.length(b, own(b, object, "__len"))
end)

function standard.base.rawequal(b, arguments)
  return operators.same(b, arguments[1] or values.NIL, arguments[2] or values.NIL)
end

local IPAIRS = { kind = "builtin", name = "the iterator of ipairs", is_ipairs = true }

function standard.base.ipairs(_, arguments)
  return IPAIRS, arguments[1] or values.NIL, values.ZERO
end

local BAD_SELECT = "bad argument #1 to 'select' (index out of range)"

function standard.base.select(b, arguments, site)
  local which = arguments[1] or values.NIL
  if which.kind == "string" and which.value == "#" then
    return constant(#arguments - 1)
  end
  local integer = standard.integers(b, arguments, "select", 1)[1]
  if site.wanted == 1 and not values.is_constant(integer) then
    local count, rest = #arguments - 1, b:new_table { table.unpack(arguments, 2) }
    local from_end = arithmetic.binary(b, "add", integer, constant(count + 1))
    local index =
      arithmetic.select(b, arithmetic.compare(b, "lt", integer, values.ZERO), from_end, integer)
    b:check(arithmetic.compare(b, "lt", values.ZERO, index), BAD_SELECT)
    return tables.get(b, rest, index, values.TRUE, true)
  end
  local position = b.inputs:known_value(integer, "the first argument of select")
  if position == 0 or position < 1 - #arguments then
    refuse(BAD_SELECT)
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

local function last_index(b, list)
  return arithmetic.number(b, indexing.length(b, list), "count with")
end

function standard.table.insert(b, arguments)
  if #arguments ~= 2 then
    refuse "table.insert in a kernel only appends; move the elements in a loop"
  end
  local index = arithmetic.binary(b, "add", last_index(b, arguments[1]), values.ONE)
  indexing.set(b, arguments[1], index, arguments[2])
end

function standard.table.remove(b, arguments)
  if #arguments ~= 1 then
    refuse "table.remove in a kernel only takes the last element; move the others in a loop"
  end
  local list = arguments[1]
  local last = last_index(b, list)
  local is_empty = arithmetic.compare(b, "eq", last, values.ZERO)
  return dispatch.branch(b, dispatch.select(b, is_empty, values.NIL, last), function(index)
    if index.kind == "nil" then
      return { index }
    end
    local removed = indexing.get(b, list, index)
    indexing.set(b, list, index, values.NIL)
    return { removed }
  end)[1]
end

standard.base.pairs = require "cudalua.translate.library.pairs"
standard.base.next =
  values.refusing "next cannot run on a GPU; use pairs, or ipairs over a list of the keys"

return standard
