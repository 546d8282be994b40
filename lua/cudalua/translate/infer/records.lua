-- Stage 3, types: a list of tables from outside the kernel, which goes to the device as one array
-- with a row for each table. src/bindings/specialize/records.c packs it at every call.
--
-- A column is a path from the list's elements, such as `.material.kind`. Its cases are the sorts of
-- value that the rows had there: nil, a boolean, an integer, a float, each string, each function,
-- and tables by their metatable. The translation holds for any list that has no other cases. A row
-- has a member for each way in which the kernel reads a column.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local core = require "cudalua.core"
local values = require "cudalua.translate.infer.values"

---@class cudalua.translate.Records
---@field host cudalua.translate.Value the list itself
---@field pointer table the parameter for the array
---@field extent table the parameter for its rows, of which the last is a spare one
---@field columns cudalua.translate.Column[] each after its parent
---@field members table[] those in use; emit/records.lua adds them

---@class cudalua.translate.Column
---@field list cudalua.translate.Records
---@field position integer
---@field name string
---@field parent integer? the position of the column whose tables hold it
---@field parent_case integer? the number of their case
---@field key (string|integer)?
---@field numbers table<any, integer> the number of each case, by its sort
---@field cases table[]
---@field members table<string, table> by role

local MAX_CASES, MAX_COLUMNS = 256, 1000

-- The sorts of value that are no string, function or metatable: SORT_* in records.c.
local NIL, BOOLEAN, INTEGER, WIDE, FLOAT, TABLE = 1, 2, 3, 4, 5, 6

local TYPES = { float32 = "float32", float64 = "number", boolean = "boolean" }

local records = {}

---Restarts the translation with the list's tables read one by one, as any others are.
---@param list cudalua.translate.Records
function records.unpack(b, list)
  b.inputs:decide(list.host.input, "unpacked")
  values.refuse("'%s' is no array from now on", list.host.name)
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

local function add_sample(b, column, sample)
  local sort = sort_of(sample) or records.unpack(b, column.list)
  column.is_wide = column.is_wide or sort == WIDE
  sort = sort == WIDE and INTEGER or sort
  if not column.numbers[sort] then
    local number = #column.cases + 1
    if number > MAX_CASES then
      values.refuse(
        "'%s' has more than %d different strings, functions or metatables; share them among the "
          .. "tables, and keep what differs in fields",
        column.name,
        MAX_CASES
      )
    end
    local case = { sort = sort, number = number, column = column, samples = {}, columns = {} }
    case.metatable = type(sort) == "table" and sort or nil
    column.numbers[sort], column.cases[number] = number, case
  end
  if type(sample) == "table" then
    table.insert(column.cases[column.numbers[sort]].samples, sample)
  end
end

local function new_column(b, column, count, sample_at)
  local columns = column.list.columns
  if #columns == MAX_COLUMNS then
    values.refuse("a kernel can read %d fields of the tables in a list", MAX_COLUMNS)
  end
  column.numbers, column.cases, column.members, column.position = {}, {}, {}, #columns + 1
  for i = 1, count do
    add_sample(b, column, sample_at(i))
  end
  column.numbers[WIDE] = column.is_wide and column.numbers[INTEGER] or nil
  columns[column.position] = column
  return column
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

local function value_of(b, case, row)
  local column, sort = case.column, case.sort
  if sort == NIL then
    return { kind = "nil", name = column.name }
  elseif sort == BOOLEAN then
    return load(b, column, row, "boolean")
  elseif sort == INTEGER or sort == FLOAT then
    local role = sort == FLOAT and "float64" or column.is_wide and "wide" or "integer"
    return load_number(b, column, row, role)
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
  local case = record.class
  case.columns[key] = case.columns[key]
    or new_column(
      b,
      {
        list = case.column.list,
        name = (type(key) == "number" and "%s[%d]" or "%s.%s"):format(record.name, key),
        parent = case.column.position,
        parent_case = case.number,
        key = key,
      },
      #case.samples,
      function(i)
        return rawget(case.samples[i], key)
      end
    )
  return read(b, case.columns[key], record[1])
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
      new_column(
        b,
        { list = list, name = host.name .. "[i]" },
        rawlen(host.input.sample),
        function(i)
          return rawget(host.input.sample, i)
        end
      )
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
