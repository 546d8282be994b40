-- Stage 3, types: the fields of tables themselves, without their metatables.
--
-- A table made by the kernel lives in registers, so an index that is not a constant chooses among
-- its elements. The same goes for a short captured list of numbers. A long one is copied to the
-- device, and so is any list of tables.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local core = require "cudalua.core"
local dispatch = require "cudalua.translate.infer.dispatch"
local metatables = require "cudalua.translate.infer.metatables"
local records = require "cudalua.translate.infer.records"
local structure = require "cudalua.translate.infer.structure"
local values = require "cudalua.translate.infer.values"

local constant, refuse = values.constant, values.refuse

local MAX_CHOICES = 256
local MAX_CAPTURED_CHOICES = 64
local ROOM = 32

local tables = {}

tables.GROWING = "a table that grows needs its room known before the kernel runs; fill it first, "
  .. "as with `for i = 1, 64 do t[i] = nil end`, or past 256 elements use cuda.local_array"

---The table that a constructor makes.
function tables.new(b)
  local origin, fields = { path = ("table %d %d"):format(b.frame.proto.line, b.pc) }, {}
  local has_room = b.inputs:decided(origin, "room")
  for key = 0, has_room and ROOM or -1 do
    fields[key] = values.NIL
  end
  local reference = b:new_table(fields)
  reference.origin, reference.has_room = origin, has_room
  return reference
end

---For a table that grows without a known bound: restarts the translation with room kept in it for
---elements that are nil at first. It then grows no further, and an index past that is an error.
function tables.make_room(b, reference)
  if reference.origin and not reference.has_room then
    b.inputs:decide(reference.origin, "room")
  end
  refuse("%s", tables.GROWING)
end

---The Lua value of a key that is a string or a constant integer.
function tables.constant_key(key)
  if key.kind == "string" then
    return key.value
  end
  return values.is_constant(key) and values.is_number(key) and math.tointeger(key.value) or nil
end

---If the captured table is a list of more than `least` numbers, restarts the translation with that
---table copied to the device as an array.
function tables.upload(b, host, least)
  local sample = host.input.sample
  local class, size = core.translated.classify(sample, true), 1
  for _ = 1, class.ndim do
    size, sample = size * rawlen(sample), rawget(sample, 1)
  end
  if class.kind == "list" and size > least and not b.inputs:decided(host.input, "table") then
    b.inputs:decide(host.input, "uploaded")
    refuse("'%s' is an array from now on", host.name)
  end
end

local function within(b, index, low, length)
  index = low == 1 and index or arithmetic.binary(b, "add", index, constant(1 - low))
  return b:op("within", "boolean", index, length)
end

-- `when` says whether the access happens at all.
local function check_if(b, when, condition, ...)
  local holds = when.value and condition
    or b:op("or", "boolean", arithmetic.negate(b, when), condition)
  b:check(holds, ...)
end

local function integer_key(b, key)
  local number = arithmetic.number(b, key, "index a table with")
  return arithmetic.integer(b, number, "index {f1} of a table is not an integer")
end

-- A constant index past the list's present end is expected to give nil.
local function element(b, list, key, when, may_miss)
  local index, length = integer_key(b, key), records.length(b, list)
  local is_inside, sample = within(b, index, 1, length), list.host.input.sample
  may_miss = may_miss or values.is_constant(index) and rawget(sample, index.value) == nil
  if b.options.bounds and not may_miss then
    local message = "index {1} is out of range for '%s', which has {2} elements"
    check_if(b, when, is_inside, message:format(list.host.name), index, length)
  end
  if may_miss or not when.value then
    index = arithmetic.select(b, is_inside, index, values.ONE)
  end
  local found = records.element(b, list, index)
  return may_miss and dispatch.select(b, is_inside, found, values.NIL) or found
end

local function field(b, object, key)
  if object.kind == "host" then
    if type(key) == "number" and not object.input.has_elements then
      object.input.has_elements = true
      if b.inputs:is_uploaded(object.input.sample) then
        tables.upload(b, object, 0)
      end
    end
    return b.inputs:field(b, object, key)
  elseif object.kind == "record" then
    return records.field(b, object, key)
  end
  return b:contents(object).fields[key] or { kind = "nil", name = tostring(key) }
end

-- The array for a captured list of tables. Elements that were read before it was known to be one
-- would tie the translation to this list's contents, so then the translation starts again.
local function list_of(b, host)
  local list = records.of(b, host)
  if list and host.input.has_elements then
    b.inputs:decide(host.input, "packed")
  end
  return list
end

---The number of a table's last element, if none is nil.
function tables.capacity(b, object)
  if object.kind == "table" then
    return constant(b:contents(object).length)
  elseif object.kind == "record" then
    return records.property(b, object, "length")
  end
  local list = list_of(b, object)
  return list and records.length(b, list) or b.inputs:length(b, object)
end

function tables.length(b, object)
  if object.kind ~= "table" then
    return tables.capacity(b, object)
  end
  local contents, length = b:contents(object), values.ZERO
  for i = 1, contents.length do
    length = arithmetic.select(b, choices.is_present(b, contents.fields[i]), constant(i), length)
  end
  return length
end

local function span(keys, low, high)
  for _, key in ipairs(keys) do
    if math.type(key) == "integer" then
      low, high = math.min(low, key), math.max(high, key)
    end
  end
  return low, high
end

-- The least and the greatest key that a variable may choose. Those of a table from outside include
-- keys such as 0, unless they lie far from its list.
---@return integer, integer
local function key_range(b, object)
  if object.kind == "record" then
    local longest = records.longest(b, object)
    return 1, longest <= MAX_CHOICES and longest or records.unpack(b, object.class.column.list)
  elseif object.kind == "host" then
    tables.upload(b, object, MAX_CAPTURED_CHOICES)
    local length = b.inputs:length(b, object).value
    local low, high = span(b.inputs.stray_keys(object.input.sample), 1, length)
    if high * 1.0 - low < MAX_CHOICES then
      return low, high
    end
    return 1, length
  end
  return span(b:contents(object).keys, 1, 0)
end

-- A case for each key from `low` to `high`, whose value is that key.
local function key_cases(b, index, low, high)
  local cases = {}
  if high * 1.0 - low >= MAX_CHOICES then
    local message = "a table that is indexed by a variable can have %d elements, not %.0f; "
      .. "use an array"
    refuse(message, MAX_CHOICES, high * 1.0 - low + 1)
  end
  for key = low, high do
    cases[#cases + 1] = { when = arithmetic.compare(b, "eq", index, constant(key)), value = key }
  end
  return cases
end

local function check_index(b, when, index, low, high, note)
  local count = high - low + 1
  local range = low == 1 and ("of %d elements"):format(count) or ("from %d to %d"):format(low, high)
  local message = ("index {1} is out of range for a table %s%s"):format(range, note)
  if b.options.bounds or count == 0 then
    check_if(b, when, within(b, index, low, constant(count)), message, index)
  end
end

-- Constant keys alone do not make a list go to the device.
local function may_be_row(b, host, fixed)
  local is_packed = host.records or b.inputs:decided(host.input, "packed")
  return not fixed or is_packed and type(fixed) == "number" and fixed > 0
end

---True if the kernel knows every integer key that gives a value, so that any other gives nil.
function tables.has_known_keys(b, object)
  if object.kind ~= "host" then
    return object.kind == "table"
  end
  local keys = not metatables.event(b, object, "__index") and b.inputs:strays(b, object)
  if not keys or type(keys[1]) ~= "number" then
    return keys and true
  end
  local low, high = span(keys, 1, rawlen(object.input.sample))
  return high * 1.0 - low < MAX_CHOICES and not list_of(b, object)
end

---`rawget(object, key)`, where `when` holds. A variable index that is out of range is an error,
---unless `may_miss` is true.
function tables.get(b, object, key, when, may_miss)
  local fixed = tables.constant_key(key)
  local list = object.kind == "host" and may_be_row(b, object, fixed) and list_of(b, object)
  if list then
    return element(b, list, key, when, may_miss)
  elseif fixed then
    return field(b, object, fixed)
  end
  local index, low, high = integer_key(b, key), key_range(b, object)
  local cases = key_cases(b, index, low, high)
  for _, case in ipairs(cases) do
    case.value = field(b, object, case.value)
  end
  if may_miss then
    local is_inside = within(b, index, low, constant(#cases))
    cases[#cases + 1] = { when = arithmetic.negate(b, is_inside), value = values.NIL }
  else
    check_index(b, when, index, low, high, "")
  end
  return dispatch.pick(b, cases)
end

-- The greatest value of an integer that is made of constants by sums and selections; else infinity.
---@return number
local function greatest(node)
  local op = node.op
  if op == "constant" then
    return node.value
  elseif op ~= "add" and op ~= "select" and (op ~= "phi" or node.site.hint or #node < 2) then
    return math.huge
  elseif not node.greatest then
    node.greatest = math.huge -- for a phi that leads back to itself
    local most = greatest(node[#node])
    for i = op == "select" and 2 or 1, #node - 1 do
      most = op == "add" and most + greatest(node[i]) or math.max(most, greatest(node[i]))
    end
    node.greatest = most
  end
  return node.greatest
end

local function holds_table(b, value)
  return value.kind ~= "scalar" and next(structure.reach({ value }, b.state.heap, {})) ~= nil
end

-- A table is stored by branches, so that their join merges it with each old one, field by field.
local function set_one_of(b, object, cases, value)
  if not holds_table(b, value) then
    for _, case in ipairs(cases) do
      local old = field(b, object, case.value)
      b.moves = b.moves + math.max(1, #choices.cases(old) - 1) ^ 2
      b:write_field(object, case.value, dispatch.select(b, case.when, value, old))
    end
    return
  end
  b.moves = b.moves + 16 * #cases
  value = dispatch.branch(b, value, function(each)
    return { each }
  end)[1]
  for _, case in ipairs(cases) do
    case.value = constant(case.value)
  end
  dispatch.branch(b, choices.new(cases), function(key)
    b:write_field(object, key.value, value)
  end)
end

-- A constructor often has `self.__index = self`, which changes nothing after its first call.
local function set_in_host(b, host, key, value)
  if key.value == "__index" and value.kind == "host" then
    return b.inputs:raw_field(b, host, "__index") == value
      or refuse(
        "a kernel cannot set the __index of '%s'; set it once, outside the kernel",
        host.name
      )
  end
  tables.upload(b, host, 0)
  refuse(
    "a kernel cannot assign to a global, or to a field of a table outside it; use a local, "
      .. "or write the result to an array"
  )
end

---`rawset(object, key, value)`.
function tables.set(b, object, key, value)
  if object.kind == "record" then
    records.unpack(b, object.class.column.list)
  elseif object.kind == "host" then
    return set_in_host(b, object, key, value)
  elseif tables.constant_key(key) then
    return b:write_field(object, tables.constant_key(key), value)
  end
  local index, low, high = integer_key(b, key), key_range(b, object)
  high = not object.has_room and greatest(index) == high + 1 and high + 1 or high
  if high < low then
    tables.make_room(b, object)
  end
  index.reaches = math.min(high, index.reaches or high)
  check_index(b, values.TRUE, index, low, high, "; " .. tables.GROWING)
  set_one_of(b, object, key_cases(b, index, low, high), value)
end

return tables
