-- Stage 3, types: everything that a kernel takes from outside, and the parameters that carry it.
--
-- An input is a path from the function or an argument, through upvalues and table fields. Every
-- call follows each path again, and reuses this translation only if each value has the same class
-- as the `sample` that was translated. See src/bindings/specialize/specialization.h.

local builtins = require "cudalua.translate.library.builtins"
local bytecode = require "cudalua.translate.frontend.bytecode"
local core = require "cudalua.core"
local dtypes = require "cudalua.translate.infer.dtypes"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

---@class cudalua.translate.Input
---@field position integer in the list of inputs
---@field path string identifies it across restarts of the translation
---@field name string
---@field sample any
---@field parent integer? the position of the function or table that it is read from
---@field source "function"|"argument"|"upvalue"|"field"|"length"
---@field index integer? of the function, the argument or the upvalue
---@field key any
---@field inspection "usual"|"lists"|"elements"
---@field pinned boolean? the translation holds for this value only
---@field upload string? the dtype in which this table is copied to the device
---@field written boolean?

---@class cudalua.translate.Inputs
---@field list cudalua.translate.Input[]
---@field decisions table<string, table> by path: what earlier attempts found out
---@field outdated boolean? a decision has changed, so translation must start again
---@field private known table<string, cudalua.translate.Value>
---@field dtypes cudalua.translate.Dtype[] the structs and vectors in use
local Inputs = {}
Inputs.__index = Inputs

local MAX_INPUTS = 1000

function Inputs.new(decisions)
  return setmetatable({ list = {}, decisions = decisions, known = {}, dtypes = {} }, Inputs)
end

---Changes how an input is treated, and marks this attempt as outdated.
---@param decision "pinned"|"uploaded"|"holds_floats"
function Inputs:decide(input, decision)
  self.decisions[input.path] = self.decisions[input.path] or {}
  self.decisions[input.path][decision] = true
  self.outdated = true
end

function Inputs:decided(input, decision)
  return (self.decisions[input.path] or {})[decision]
end

local function parameter(input, role, type_name, name, low, high)
  local node = { kind = "scalar", op = "parameter", type = type_name, input = input, role = role }
  node.name, node.low, node.high = name, low, high
  return node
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

function Inputs:view(input, class)
  local view = { kind = "view", name = input.name, extents = {}, strides = {} }
  view.dtype, view.wide, view.in_bytes = self:dtype(class.dtype), class.wide, class.in_bytes
  view.pointer, view.offset = parameter(input, "memory", "pointer", input.name), values.ZERO
  view.pointer.pointee = class.in_bytes and dtypes.BYTE or view.dtype
  local longest = class.wide and math.maxinteger or values.SMALL
  local farthest = class.wide and math.maxinteger or 0x7fffffff
  for axis = 1, class.ndim do
    local suffix = class.ndim > 1 and axis or ""
    local extent =
      parameter(input, "extent", "integer", input.name .. "_size" .. suffix, 0, longest)
    local stride =
      parameter(input, "stride", "integer", input.name .. "_stride" .. suffix, -farthest, farthest)
    extent.axis, stride.axis = axis, axis
    view.extents[axis], view.strides[axis] = extent, stride
  end
  for back = 0, class.dense_axes - 1 do
    view.strides[class.ndim - back] = back == 0 and values.ONE or view.extents[class.ndim]
  end
  return view
end

local function lua_function(input)
  local proto = bytecode.read(input.sample)
  local upvalues = values.map(proto.upvalues, function(upvalue, position)
    return { kind = "upvalue", owner = input, position = position, name = upvalue.name }
  end)
  return {
    kind = "function",
    proto = proto,
    upvalues = upvalues,
    identity = input.sample,
    name = input.name,
  }
end

local function scalar(input, class)
  if input.pinned then
    return values.constant(input.sample)
  elseif class.kind == "integer" then
    local high = class.wide and math.maxinteger or values.SMALL
    local low = class.wide and math.mininteger or -high
    return parameter(input, "value", "integer", input.name, low, high)
  end
  return parameter(input, "value", class.kind == "float" and "number" or "boolean", input.name)
end

function Inputs:interpret(input)
  local sample = input.sample
  local builtin = builtins.find(sample)
  if builtin then
    input.pinned = true
    return builtin.library
        and { kind = "host", input = input, name = input.name, library = builtin.name }
      or builtin
  end
  local class = core.translated.classify(sample, input.inspection == "lists")
  local kind = class.kind
  if kind == "integer" or kind == "float" or kind == "boolean" then
    return scalar(input, class)
  elseif kind == "array" then
    return self:view(input, class)
  elseif kind == "list" then
    local widens = class.dtype.name == "int64" and self:decided(input, "holds_floats")
    input.upload = widens and "float64" or class.dtype.name
    class.dtype = core.translated.layout(input.upload)
    return self:view(input, class)
  elseif kind == "table" then
    return { kind = "host", input = input, name = input.name }
  elseif kind == "function" then
    return lua_function(input)
  elseif kind == "texture" then
    local handle = parameter(input, "memory", "integer", input.name)
    return {
      kind = "texture",
      handle = handle,
      ndim = class.ndim,
      dtype = self:dtype(class.dtype),
      name = input.name,
    }
  elseif sample == nil then
    return { kind = "nil", name = input.name }
  elseif type(sample) == "string" then
    return values.constant(sample)
  end
  return { kind = "foreign", noun = core.describe(sample), sample = sample, name = input.name }
end

function Inputs:register(input, sample)
  if #self.list == MAX_INPUTS then
    values.refuse("a kernel can read %d values from outside; put them in an array", MAX_INPUTS)
  end
  input.sample, input.position = sample, #self.list + 1
  self.list[input.position] = input
end

-- `origin` is the function or the table that the input is read from, or else the value itself.
local function fetch(input, origin)
  if input.source == "upvalue" then
    return core.translated.upvalue(origin, input.index)
  elseif input.source == "field" then
    return origin[input.key]
  elseif input.source ~= "length" then
    return origin
  end
  local length = #origin
  return math.type(length) == "integer" and length
    or values.refuse("the length of '%s' is no integer", input.name)
end

-- The value of an input. An array with no axes counts as its one element, which is loaded each time
-- that the input is read.
function Inputs:read(b, input, origin)
  local known = self.known[input.path]
  if not known then
    self:register(input, fetch(input, origin))
    input.pinned = input.source == "length" or self:decided(input, "pinned")
    input.inspection = (input.source == "argument" or self:decided(input, "uploaded")) and "lists"
      or "usual"
    known = { input = input, value = self:interpret(input) }
    self.known[input.path] = known
  end
  return known.value.kind == "view" and views.load(b, known.value) or known.value, known.input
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

function Inputs:upvalue(b, upvalue)
  local owner, position = upvalue.owner, upvalue.position
  local input =
    { path = owner.path .. "^" .. position, source = "upvalue", parent = owner.position }
  input.index, input.name = position, upvalue.name or ("upvalue" .. position)
  return (self:read(b, input, owner.sample))
end

---@param key string|integer
function Inputs:field(b, host, key)
  local owner = host.input
  local fixed = host.library and builtins.member(host.library, key, owner.sample)
  if fixed then
    return fixed
  end
  local input = {
    path = ("%s[%q]"):format(owner.path, key),
    source = "field",
    parent = owner.position,
    key = key,
  }
  local is_global = owner.name == "_ENV" or rawequal(owner.sample, _G)
  input.name = type(key) == "number" and ("%s[%d]"):format(owner.name, key)
    or is_global and key
    or owner.name .. "." .. key
  return (self:read(b, input, owner.sample))
end

function Inputs:length(b, host)
  local owner = host.input
  local input =
    { path = owner.path .. "#", source = "length", parent = owner.position, name = owner.name }
  return (self:read(b, input, owner.sample))
end

-- Adds to `seen` the inputs that a value is computed from. True if they are all numbers from
-- outside, so that making them constants makes the value a constant.
function Inputs:pin(value, seen)
  if value.op == "parameter" then
    seen[#seen + 1] = value.input
    return value.role == "value" or value.role == "float32"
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

---The Lua value of something that must be known when the kernel is compiled. Captured numbers that
---it comes from become constants, and the kernel is compiled for each value that they take.
function Inputs:known_value(value, what)
  if values.is_constant(value) then
    return value.value
  end
  local sources = {}
  if self:pin(value, sources) then
    for _, input in ipairs(sources) do
      self:decide(input, "pinned")
    end
  end
  values.refuse(
    "%s must be known before the kernel runs; use a literal, an argument or a captured number",
    what
  )
end

return Inputs
