-- Stage 3, types: what an input is in a kernel, judged by the sample that it is translated for.

local builtins = require "cudalua.translate.library.builtins"
local bytecode = require "cudalua.translate.frontend.bytecode"
local core = require "cudalua.core"
local dtypes = require "cudalua.translate.infer.dtypes"
local values = require "cudalua.translate.infer.values"

local samples = {}

local function parameter(input, role, type_name, name, low, high)
  local node = { kind = "scalar", op = "parameter", type = type_name, input = input, role = role }
  node.name, node.low, node.high = name, low, high
  return node
end

samples.parameter = parameter

local function view_of(input, class, dtype)
  local view = { kind = "view", name = input.name, extents = {}, strides = {} }
  view.dtype, view.wide, view.in_bytes = dtype, class.wide, class.in_bytes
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
  local fn = values.map(proto.upvalues, function(upvalue, position)
    return { kind = "upvalue", owner = input, position = position, name = upvalue.name }
  end)
  fn.kind, fn.proto, fn.input, fn.name = "function", proto, input, input.name
  return fn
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

---The value for an input, from its sample.
---@param inputs cudalua.translate.Inputs
---@param input cudalua.translate.Input
function samples.value(inputs, input)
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
    return view_of(input, class, inputs:dtype(class.dtype))
  elseif kind == "list" then
    local widens = class.dtype.name == "int64" and inputs:decided(input, "holds_floats")
    if widens and class.wide then
      local message = "'%s' is given a float, which leaves no room for its large integers; keep "
        .. "them in a list of their own"
      values.refuse(message, input.name)
    end
    input.upload, class.wide = widens and "float64" or class.dtype.name, false
    if input.upload == "float64" and not inputs:decided(dtypes.BOXED, "has_atomics") then
      input.upload = "uint64"
      return view_of(input, class, dtypes.BOXED)
    end
    return view_of(input, class, dtypes.SCALARS[input.upload])
  elseif kind == "table" then
    return { kind = "host", input = input, name = input.name }
  elseif kind == "complex" then
    return { kind = "complex", input = input, name = input.name }
  elseif kind == "function" then
    return lua_function(input)
  elseif kind == "texture" then
    local handle = parameter(input, "memory", "integer", input.name)
    return {
      kind = "texture",
      handle = handle,
      ndim = class.ndim,
      dtype = inputs:dtype(class.dtype),
      name = input.name,
    }
  elseif sample == nil then
    return { kind = "nil", name = input.name }
  elseif type(sample) == "string" then
    return values.constant(sample)
  end
  return { kind = "foreign", noun = core.describe(sample), sample = sample, name = input.name }
end

return samples
