-- Stage 3, types: a list of tables from outside the kernel, which goes to the device as one array
-- with a row for each table. src/bindings/specialize/records.c packs it at every call.
--
-- A column is a path from the list's elements, such as `.material.kind`. Its cases are the sorts of
-- value that the rows had there: nil, a boolean, an integer, a float, each string, tables by their
-- metatable, and functions. Closures of one function are one case, whose upvalues are columns. The
-- translation holds for any list that has no other cases. A row has a member for each way in which
-- the kernel reads a column.

local bytecode = require "cudalua.translate.frontend.bytecode"
local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local core = require "cudalua.core"
local values = require "cudalua.translate.infer.values"

---@class cudalua.translate.Records
---@field host cudalua.translate.Value the list itself
---@field pointer table the parameter for the array
---@field extent table the parameter for its rows, of which the last is a spare one
---@field columns cudalua.translate.Column[] each after its parent
---@field members table[] those in use; emit/records.lua adds them, and sets the next
---@field row_size integer?

---@class cudalua.translate.Column
---@field list cudalua.translate.Records
---@field position integer
---@field name string
---@field parent integer? the position of the column whose tables hold it
---@field parent_case integer? the number of their case
---@field key (string|integer)? of a field or an upvalue
---@field is_shared boolean? all rows have one table here, which is its one sort
---@field numbers table<any, integer> the number of each case, by its sort
---@field cases table[]
---@field members table<string, table> by role

local MAX_CASES, MAX_COLUMNS = 256, 1000

-- The sorts of value that are no string, function or metatable: SORT_* in records.h.
local NIL, BOOLEAN, INTEGER, WIDE, FLOAT, TABLE = 1, 2, 3, 4, 5, 6

local TYPES = { float32 = "float32", float64 = "number", boolean = "boolean" }

local records = {}

---Restarts the translation with the list's tables read one by one, as any others are.
---@param list cudalua.translate.Records
---@return any # it never returns, but may end an `or`
function records.unpack(b, list)
  b.inputs:decide(list.host.input, "unpacked")
  return values.refuse("'%s' is no array from now on", list.host.name)
end

local function sort_of(sample)
  local kind = math.type(sample) or type(sample)
  if kind == "integer" then
    return sample >= -values.SMALL and sample <= values.SMALL and INTEGER or WIDE
  elseif kind == "table" then
    return core.translated.metatable(sample) or TABLE
  elseif kind == "string" or kind == "function" then
    return sample
  end
  return kind == "float" and FLOAT or kind == "boolean" and BOOLEAN or kind == "nil" and NIL or nil
end

-- The bytecode of each sample that is one of several closures of a function.
local function find_closures(samples)
  local first, several, codes = {}, {}, {}
  for i = 1, samples.n do
    local code = core.translated.code(samples[i])
    if code then
      first[code] = first[code] or samples[i]
      codes[i], several[code] = code, several[code] or first[code] ~= samples[i]
    end
  end
  for i, code in pairs(codes) do
    codes[i] = several[code] and code or nil
  end
  return codes
end

local function add_case(column, sort, is_closure)
  local number = #column.cases + 1
  if number > MAX_CASES then
    local message = "'%s' has more than %d different strings, functions or metatables; "
      .. "use a number for what tells the tables apart"
    values.refuse(message, column.name, MAX_CASES)
  end
  local case = { sort = sort, number = number, column = column, samples = {}, columns = {} }
  case.metatable, case.is_closure =
    not column.is_shared and type(sort) == "table" and sort, is_closure
  column.numbers[sort], column.cases[number] = number, case
end

local function new_column(b, column, samples)
  local columns, codes = column.list.columns, find_closures(samples)
  if #columns == MAX_COLUMNS then
    values.refuse("a kernel can read %d fields of the tables in a list", MAX_COLUMNS)
  end
  column.numbers, column.cases, column.members, column.position = {}, {}, {}, #columns + 1
  for i = 1, samples.n do
    local sample = samples[i]
    local sort = column.is_shared and sample
      or codes[i]
      or sort_of(sample)
      or records.unpack(b, column.list)
    column.is_wide, sort = column.is_wide or sort == WIDE, sort == WIDE and INTEGER or sort
    if not column.numbers[sort] then
      add_case(column, sort, codes[i] ~= nil)
    end
    if type(sample) == "table" or codes[i] then
      table.insert(column.cases[column.numbers[sort]].samples, sample)
    end
  end
  column.numbers[WIDE] = column.is_wide and column.numbers[INTEGER] or nil
  columns[column.position] = column
  return column
end

-- A table that all the closures have as an upvalue is a class or a library, and not a row's data.
local function is_one_table(samples)
  for i = 2, samples.n do
    if not rawequal(samples[i], samples[1]) then
      return false
    end
  end
  return type(samples[1]) == "table"
end

-- The column for a field of a case's tables, or for an upvalue of its closures.
local function inner_column(b, case, key, name)
  if not case.columns[key] then
    local fetch, samples =
      case.is_closure and core.translated.upvalue or rawget, { n = #case.samples }
    for i, sample in ipairs(case.samples) do
      samples[i] = fetch(sample, key)
    end
    local column = { list = case.column.list, name = name, key = key }
    column.parent, column.parent_case = case.column.position, case.number
    column.is_shared = case.is_closure and is_one_table(samples)
    case.columns[key] = new_column(b, column, samples)
  end
  return case.columns[key]
end

local function load(b, column, row, role)
  local list = column.list
  column.members[role] = column.members[role]
    or {
      list = list,
      column = column.position,
      role = role,
      path = column.name:sub(#list.host.name + 4),
    }
  local node = b:op("field", TYPES[role] or "integer", list.pointer, row)
  node.member, node.detail = column.members[role], role .. column.position
  if role == "case" or role == "length" or role == "integer" then
    node.low, node.high = role == "integer" and -values.SMALL or 0, values.SMALL
  end
  return node
end

-- The host converts a number to float32 once, instead of every thread.
local function load_number(b, column, row, role)
  local node = load(b, column, row, role)
  function node.as_float32(builder)
    return load(builder, column, row, "float32")
  end
  return node
end

local function closure(case, row)
  local proto, name = bytecode.read(case.samples[1]), case.column.name
  local fn = values.map(proto.upvalues, function(upvalue, position)
    return { kind = "upvalue", class = case, position = position, name = upvalue.name, row }
  end)
  fn.kind, fn.class, fn.proto, fn.name = "function", case, proto, name
  return fn
end

local function value_of(b, case, row)
  local column, sort = case.column, case.sort
  if sort == NIL then
    return { kind = "nil", name = column.name }
  elseif sort == BOOLEAN then
    return load(b, column, row, "boolean")
  elseif sort == INTEGER or sort == FLOAT then
    local role = sort == FLOAT and "float64" or column.is_wide and "wide" or "integer"
    return load_number(b, column, row, role)
  elseif case.is_closure then
    return closure(case, row)
  elseif sort == TABLE or case.metatable then
    return { kind = "record", class = case, name = column.name, row }
  end
  return type(sort) == "string" and values.constant(sort) or b.inputs:constant(b, sort, column.name)
end

local function read(b, column, row)
  if not column.cases[2] then
    return value_of(b, column.cases[1], row)
  end
  local number = load(b, column, row, "case")
  local cases = values.map(column.cases, function(case, i)
    local when = arithmetic.compare(b, "eq", number, values.constant(i))
    return { when = when, value = value_of(b, case, row) }
  end)
  local integer, float = cases[column.numbers[INTEGER]], cases[column.numbers[FLOAT]]
  if integer and float then
    float.value.whole = { when = integer.when, value = integer.value }
    float.when, integer.when = b:op("or", "boolean", integer.when, float.when), values.FALSE
  end
  return choices.new(cases)
end

---A field of a record, without its metatable's.
function records.field(b, record, key)
  local name = (type(key) == "number" and "%s[%d]" or "%s.%s"):format(record.name, key)
  return read(b, inner_column(b, record.class, key, name), record[1])
end

---The value of an upvalue of a closure in a record.
function records.upvalue(b, upvalue)
  local name = ("%s.%s"):format(upvalue.class.column.name, upvalue.name or upvalue.position)
  return read(b, inner_column(b, upvalue.class, upvalue.position, name), upvalue[1])
end

---A number about a record's table itself.
---@param role "length"|"identity"
function records.property(b, record, role)
  return load(b, record.class.column, record[1], role)
end

---The greatest length of the tables that a record stands for.
function records.longest(b, record)
  local longest = 0
  for _, sample in ipairs(record.class.samples) do
    longest = math.max(longest, rawlen(sample))
  end
  -- Reading the element after that makes a longer table need another translation.
  records.field(b, record, longest + 1)
  return longest
end

-- A table of numbers, however deeply nested, is better served by an array of numbers.
local function holds_records(b, host)
  local sample = host.input.sample
  local first = rawget(sample, 1)
  if type(first) ~= "table" or b.inputs:decided(host.input, "unpacked") then
    return false
  end
  local is_matrix = core.translated.classify(sample, true).kind == "list"
    and not core.translated.metatable(first)
    and not b.inputs:decided(host.input, "table")
  local metatable = b.inputs:metatable(b, host)
  local has_length = metatable.kind == "host" and b.inputs:raw_field(b, metatable, "__len")
  return not is_matrix and not (has_length and has_length.kind ~= "nil")
end

---The array for a table outside the kernel, if that is a list of tables.
---@return cudalua.translate.Records?
function records.of(b, host)
  if host.records == nil then
    host.records = false
    if holds_records(b, host) then
      local list = { host = host, columns = {}, members = {} }
      local samples = { n = rawlen(host.input.sample) }
      for i = 1, samples.n do
        samples[i] = rawget(host.input.sample, i)
      end
      new_column(b, { list = list, name = host.name .. "[i]" }, samples)
      host.records = b.inputs:add_records(list)
    end
  end
  return host.records or nil
end

---@param list cudalua.translate.Records
function records.length(b, list)
  return b:op("sub", "integer", list.extent, values.ONE)
end

---An element of the list. A placeholder has row 0, which even an empty list has, so any record can
---be read without a test.
---@param list cudalua.translate.Records
function records.element(b, list, index)
  return read(b, list.columns[1], b:op("sub", "integer", index, values.ONE))
end

return records
