-- Stage 3, types: everything that a kernel takes from outside, and the parameters that carry it.
--
-- An input is a path from the function or an argument, through upvalues and table fields. Every
-- call follows each path again, and reuses this translation only if each value has the same class
-- as the `sample` that was translated. See src/bindings/specialize/specialization.h.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local builtins = require "cudalua.translate.library.builtins"
local core = require "cudalua.core"
local dtypes = require "cudalua.translate.infer.dtypes"
local samples = require "cudalua.translate.infer.samples"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

---@class cudalua.translate.Input
---@field position integer in the list of inputs
---@field path string identifies it across restarts of the translation
---@field name string
---@field sample any
---@field parent integer? the position of the function or table that it is read from
---@field source string as InputSource in specialization.h
---@field index integer? of the function, the argument or the upvalue; or an input to compare with
---@field records cudalua.translate.Records?
---@field key any
---@field inspection "usual"|"lists"|"elements"
---@field pinned boolean? the translation holds for this value only
---@field upload string? the dtype in which this table is copied to the device
---@field written boolean?
---@field has_elements boolean? it is a table, and some of its elements are inputs
---@field watched boolean? so no list that the kernel writes to may have it in it

---@class cudalua.translate.Inputs
---@field list cudalua.translate.Input[]
---@field decisions table<string, table> by path: what earlier attempts found out
---@field outdated boolean? a decision has changed, so translation must start again
---@field private known table<string, cudalua.translate.Value>
---@field private objects table<table|function, table> the first input that gave each of them
---@field recursive table<table, true> the functions that are known to call themselves
---@field replaced table<string, true> the kinds of element that those functions overwrite
---@field dtypes cudalua.translate.Dtype[] the structs and vectors in use
local Inputs = {}
Inputs.__index = Inputs

local parameter = samples.parameter

local MAX_INPUTS, MAX_UNROLLED = 1000, 256

function Inputs.new(decisions)
  local inputs = { list = {}, decisions = decisions, known = {}, dtypes = {} }
  inputs.objects, inputs.recursive, inputs.replaced = {}, {}, {}
  return setmetatable(inputs, Inputs)
end

---Changes how an input is treated, and marks this attempt as outdated.
---@param input { path: string }
---@param decision string
function Inputs:decide(input, decision, detail)
  self.decisions[input.path] = self.decisions[input.path] or {}
  self.decisions[input.path][decision] = detail or true
  self.outdated = true
end

function Inputs:decided(input, decision)
  local decisions = self.decisions[input.path]
  return decisions and decisions[decision]
end

---A parameter that the launch itself supplies.
---@param role "error_buffer"|"messages"|"limit"|"seed"|"sequence"|"replay"
function Inputs:supplied(role, name, high, axis)
  if not self.known[name] then
    self.known[name] = parameter(nil, role, "integer", name, 0, high)
    self.known[name].axis = axis
  end
  return self.known[name]
end

---A float32 parameter for the same number, so that the host rounds it once instead of every thread.
function Inputs.as_float32(_, number)
  number.narrowed = number.narrowed or parameter(number.input, "float32", "float32", number.name)
  return number.narrowed
end

function Inputs:dtype(description)
  return dtypes.intern(self.dtypes, description)
end

function Inputs:register(input, sample)
  if #self.list == MAX_INPUTS then
    values.refuse("a kernel can read %d values from outside; put them in an array", MAX_INPUTS)
  end
  input.sample, input.position = sample, #self.list + 1
  self.list[input.position] = input
end

---The keys of a table of the host's that are not from 1 to its length.
function Inputs.stray_keys(sample)
  local keys = {}
  for key in next, sample do
    local is_listed = math.type(key) == "integer" and key >= 1 and key <= rawlen(sample)
    if not is_listed then
      keys[#keys + 1] = key
    end
  end
  return keys
end

-- Each gives an input's value. `origin` is the function or the table that it is read from, or else
-- the value itself.
-- stylua: ignore
local FETCHERS = {
  upvalue = function(input, origin) return core.translated.upvalue(origin, input.index) end,
  field = function(input, origin) return origin[input.key] end,
  raw_field = function(input, origin) return rawget(origin, input.key) end,
  metatable = function(_, origin) return core.translated.metatable(origin) end,
  identity = function(_, origin) return core.translated.identity(origin) end,
  strays = function(_, origin) return #Inputs.stray_keys(origin) end,
  sameness = function(input, origin) return rawequal(origin, input.other) end,
}

function FETCHERS.length(input, origin)
  local length = #origin
  return math.type(length) == "integer" and length
    or values.refuse("the length of '%s' is no integer", input.name)
end

function Inputs:inspection(input)
  local sample = input.sample
  local has_length = type(sample) == "table"
    and rawget(core.translated.metatable(sample) or {}, "__len")
  local is_list = input.source == "argument" or self:decided(input, "uploaded")
  return is_list and not has_length and not self:decided(input, "table") and "lists" or "usual"
end

-- A table or a function has one value, by however many paths it is reached. Every call then checks
-- that those paths still lead to one object.
function Inputs:value_of(b, input)
  local value = samples.value(self, input)
  if value.kind ~= "host" and value.kind ~= "function" or self:decided(input, "uploaded") then
    return value
  end
  local first = self.objects[input.sample] or value
  self.objects[input.sample] = first
  if first ~= value and not value.library then
    self:same(b, input, first.input)
  end
  return first
end

-- The value of an input. An array with no axes counts as its one element, which is loaded each time
-- that the input is read.
function Inputs:read(b, input, origin)
  local known = self.known[input.path]
  if not known then
    local fetch = FETCHERS[input.source]
    if fetch then
      origin = fetch(input, origin)
    end
    self:register(input, origin)
    input.pinned = input.source == "length"
      or input.source == "strays"
      or input.source == "sameness"
      or self:decided(input, "pinned")
    input.inspection = self:inspection(input)
    known = { input = input, value = self:value_of(b, input) }
    self.known[input.path] = known
  end
  if known.value.kind == "complex" then
    local re, im = self:field(b, known.value, "re"), self:field(b, known.value, "im")
    return arithmetic.complex(b, re, im), known.input
  end
  return known.value.kind == "view" and views.load(b, known.value) or known.value, known.input
end

-- The value of an input that is read from the input `owner`. `step` tells it from the others.
function Inputs:read_from(b, owner, step, input)
  input.path, input.parent, input.name =
    owner.path .. step, owner.position, input.name or owner.name
  return (self:read(b, input, owner.sample))
end

---@param index integer 0 for the function, 1 for the combiner of a reduction
function Inputs:root(b, index, fn)
  local input = { path = "@" .. index, source = "function", index = index, name = "the function" }
  return (self:read(b, input, fn))
end

---@return cudalua.translate.Value, cudalua.translate.Input
function Inputs:argument(b, position, name, sample)
  local input = { path = "#" .. position, source = "argument", index = position, name = name }
  return self:read(b, input, sample)
end

---An operand of cuda.map: the array library passes it, and only its type is checked here.
function Inputs:operand(position, sample)
  self:register(
    { source = "argument", index = position, name = "", inspection = "elements" },
    sample
  )
end

---The value for any table or function of the host's.
function Inputs:constant(b, object, name)
  local input = { path = ("=%p"):format(object), source = "constant", key = object, name = name }
  return (self:read(b, input, object))
end

function Inputs:upvalue(b, upvalue)
  local position = upvalue.position
  local input =
    { source = "upvalue", index = position, name = upvalue.name or ("upvalue" .. position) }
  return self:read_from(b, upvalue.owner, "^" .. position, input)
end

---@param key string|integer
function Inputs:field(b, host, key)
  local owner = host.input
  local fixed = host.library and builtins.member(host.library, key, owner.sample)
  if fixed then
    return fixed
  end
  local is_global = owner.name == "_ENV" or rawequal(owner.sample, _G)
  local name = type(key) == "number" and ("%s[%d]"):format(owner.name, key)
    or is_global and key
    or owner.name .. "." .. key
  local input = { source = "field", key = key, name = name }
  return self:read_from(b, owner, ("[%q]"):format(key), input)
end

function Inputs:raw_field(b, host, key)
  local input = { source = "raw_field", key = key, name = tostring(key) }
  return self:read_from(b, host.input, (".%q"):format(key), input)
end

---Its stray keys, or nil if one is neither a string nor an integer. Every call checks that the
---table has as many, and has each of them.
---@return (string|integer)[]?
function Inputs:strays(b, host)
  local keys = Inputs.stray_keys(host.input.sample)
  for _, key in ipairs(keys) do
    if type(key) ~= "string" and math.type(key) ~= "integer" then
      return nil
    end
  end
  self:read_from(b, host.input, ":strays", { source = "strays" })
  table.sort(keys, values.is_before)
  for _, key in ipairs(keys) do
    self:raw_field(b, host, key)
  end
  return keys
end

function Inputs:length(b, host)
  return self:read_from(b, host.input, "#", { source = "length" })
end

function Inputs:metatable(b, host)
  local name = "the metatable of " .. host.name
  return self:read_from(b, host.input, ":metatable", { source = "metatable", name = name })
end

---An integer that tells a table from all others.
function Inputs:identity(b, host)
  return self:read_from(b, host.input, ":identity", { source = "identity" })
end

---Whether two inputs are one object, as a constant.
function Inputs:same(b, first, second)
  if first.position < second.position then
    first, second = second, first
  end
  local input = { source = "sameness", index = second.position, other = second.sample }
  return self:read_from(b, first, "==" .. second.path, input)
end

---Gives a list of records the input and the parameters for its array.
---@param list cudalua.translate.Records
function Inputs:add_records(list)
  local owner = list.host.input
  local input = { source = "records", parent = owner.position, name = owner.name, records = list }
  input.inspection = "usual"
  self:register(input, nil)
  list.pointer = parameter(input, "memory", "pointer", input.name)
  list.pointer.pointee = { c = ("Lua%d_record"):format(input.position) }
  list.extent = parameter(input, "extent", "integer", input.name .. "_rows", 1, values.SMALL)
  list.extent.axis = 1
  return list
end

---True if another path leads to this table, and it is copied to the device from there.
function Inputs:is_uploaded(sample)
  for _, input in ipairs(self.list) do
    if input.upload and rawequal(input.sample, sample) then
      return true
    end
  end
end

---Notes that the kernel writes to an input.
function Inputs:write(input)
  input.written = true
  for _, other in ipairs(input.upload and self.list or {}) do
    other.watched = other.has_elements
  end
end

---If the view is a list of numbers that was copied to the device, restarts the translation with it
---read as a table, which may have other fields and a metatable.
---@param needs_metatable boolean? only if it has one
---@param event string? and only if that has this field
function Inputs:keep_as_table(view, needs_metatable, event)
  local input = view.pointer.input
  local sample = input and input.upload and input.sample
  for _ = 2, sample and view.axis or 0 do
    sample = rawget(sample, 1)
  end
  local metatable = sample and core.translated.metatable(sample)
  if sample and (not needs_metatable or metatable and (not event or rawget(metatable, event))) then
    self:decide(input, "table")
    values.refuse("'%s' is a table from now on", input.name)
  end
end

-- Adds to `seen` the inputs that a value is computed from. True if they are all numbers from
-- outside, so that making them constants makes the value a constant.
function Inputs:pin(value, seen)
  if value.op == "parameter" then
    seen[#seen + 1] = value.input
    return value.role == "value" or value.role == "float32" or value.input and value.input.records
  elseif value.kind ~= "scalar" or value.effect or value.reads or value.op == "phi" then
    return false
  end
  for _, operand in ipairs(value) do
    if not seen[operand] and not self:pin(operand, seen) then
      return false
    end
    seen[operand] = true
  end
  return #value > 0 or values.is_constant(value)
end

---If the value comes from numbers outside the kernel alone, makes them constants and gives true.
---The kernel is then compiled for each value that they take.
---@param loop string? the path of the loop that is unrolled for this
function Inputs:fix(value, loop)
  local sources = {}
  if not self:pin(value, sources) then
    return false
  end
  for _, input in ipairs(loop and sources or {}) do
    if input.records and rawlen(input.records.host.input.sample) > MAX_UNROLLED then
      return false
    end
  end
  for _, input in ipairs(sources) do
    self:decide(
      input.records and input.records.host.input or input,
      input.records and "unpacked" or "pinned",
      input.records and loop
    )
  end
  return true
end

---Makes arrays again of the lists of records that were unpacked only for this loop.
function Inputs:repack(loop)
  for _, decisions in pairs(self.decisions) do
    decisions.unpacked = decisions.unpacked ~= loop and decisions.unpacked or nil
  end
end

---The Lua value of something that must be known when the kernel is compiled.
function Inputs:known_value(value, what)
  if values.is_constant(value) then
    return value.value
  end
  self:fix(value)
  values.refuse(
    "%s must be known before the kernel runs; use a literal, an argument or a captured number",
    what
  )
end

return Inputs
