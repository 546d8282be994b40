-- CUDA's vectors, such as float3, outside kernels: their constructors and their arithmetic.
-- src/bindings/array/lvector.h says what one is, and translate/library/vector.lua has the same
-- rules for kernels.

local casts = require "cudalua.translate.intrinsics"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local functions = require "cudalua.ops.functions"
local operations = require "cudalua.translate.operations"

local ops = core.ops

---@class cudalua.VectorType
---@field name string
---@field element cudalua.Scalar
---@field lanes integer

local vectors = { constructors = {} }

---@type table<string, cudalua.VectorType>
vectors.TYPES = {}
for stem in
  ("float double char uchar short ushort int uint longlong ulonglong half bfloat16"):gmatch "[^ ]+"
do
  for lanes = 1, 4 do
    local layout = core.translated.layout(stem .. lanes)
    vectors.TYPES[stem .. lanes] = layout
      and { name = layout.name, element = dtypes[layout.fields[1].dtype.name], lanes = lanes }
  end
end

local STEMS = { float32 = "float", float64 = "double", int64 = "longlong" }

---The type in which an operation is computed, or nil and what is wrong. As with arrays, the vectors
---decide the precision, and a number can only turn integers into floats. Integers have 64 bits.
---@param name string A key of ops/functions.lua, or "dot", "norm" or "cross".
---@param types cudalua.VectorType[] Of the operands that are vectors.
---@param has_float boolean Whether another operand is a float.
---@param precision? string
---@return cudalua.VectorType?, string?
function vectors.common_type(name, types, has_float, precision)
  local rule = functions[name] and functions[name].rule or name == "norm" and "float" or "same"
  local lanes, widest = name == "cross" and 3 or types[1].lanes, 0
  for _, type in ipairs(types) do
    if type.lanes ~= lanes then
      return nil, ("needs vectors of %d components, got a %s"):format(lanes, type.name)
    end
    local is_float = type.element.kind == "float"
    -- Integer arithmetic gives 64 bits, which should not turn a float vector into a double one.
    widest, has_float = math.max(widest, is_float and type.element.size or 0), has_float or is_float
  end
  local is_bitwise = rule == "bits" or rule == "shift"
  if is_bitwise and has_float then
    return nil, "needs integers, got floats"
  elseif not (is_bitwise or rule == "same" or rule == "float") or name == "complex" then
    return nil, "is not defined for vectors; call it on their components"
  end
  local float = precision or widest == 8 and "float64" or "float32"
  return vectors.TYPES[STEMS[(has_float or rule == "float") and float or "int64"] .. lanes]
end

local function fail(name, format, ...)
  core.raise(("%s: " .. format):format(name, ...))
end

-- An element of an array is downloaded at once, not one component at a time.
local function as_list(value)
  return type(value) == "userdata" and ops.vector_dtype(value) and value:totable() or value
end

local function new(name, vector_type, components)
  local list, cast = {}, casts[vector_type.element.name]
  for i = 1, vector_type.lanes do
    if type(components[i]) ~= "number" then
      fail(name, "component %d needs a number, got %s", i, core.describe(components[i]))
    end
    list[i] = cast(components[i])
  end
  return ops.vector(vector_type.name, list)
end

-- A number stands for every component.
local function spread(value)
  return type(value) == "number" and { value, value, value, value } or as_list(value)
end

for name, vector_type in pairs(vectors.TYPES) do
  local function_name = "cuda." .. name
  vectors.constructors[name] = function(...)
    local given = table.pack(...)
    local list = given.n == 1 and spread(...)
    local components = type(list) == "table" and list or given
    local count = components.n or type(...) == "number" and vector_type.lanes or #components
    if count ~= vector_type.lanes then
      fail(function_name, "needs %d numbers, or one for all, got %d", vector_type.lanes, count)
    end
    return new(function_name, vector_type, components)
  end
end

local function dot(a, b)
  local sum = a[1] * b[1]
  for i = 2, #a do
    sum = sum + a[i] * b[i]
  end
  return sum
end

-- Each takes the common type and the operands, converted to it.
local WHOLE = {}

function WHOLE.dot(vector_type, a, b)
  return casts[vector_type.element.name](dot(a, b))
end

function WHOLE.norm(vector_type, a)
  return casts[vector_type.element.name](math.sqrt(dot(a, a)))
end

function WHOLE.cross(vector_type, a, b)
  local x, y, z = a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1]
  return new("cross", vector_type, { x, y, z })
end

local function by_component(name, vector_type, x, y, z)
  local results, compute = {}, assert(operations[name == "unm" and "neg" or name].fold)
  for i = 1, vector_type.lanes do
    if (name == "idiv" or name == "mod") and math.type(y[i]) == "integer" and y[i] == 0 then
      fail(name, "attempt to divide an integer by zero")
    end
    results[i] = compute(table.unpack({ x[i], y and y[i], z and z[i] }, 1, functions[name].arity))
  end
  return new(name, vector_type, results)
end

local function equal(a, b)
  local same = ops.vector_dtype(a) ~= nil and ops.vector_dtype(b) ~= nil and #a == #b
  for i = 1, #a do
    same = same and a[i] == b[i]
  end
  return same
end

-- Only as many digits as tell a float from its neighbours.
local function show(a)
  local parts, element = {}, vectors.TYPES[a.dtype].element
  for i, x in ipairs(a) do
    parts[i] = tostring(x)
    for digits = 17, math.type(x) == "float" and 1 or 18, -1 do
      local text = ("%." .. digits .. "g"):format(x)
      local is_enough = tonumber(text) and casts[element.name](tonumber(text)) == x
      parts[i] = is_enough and #text <= #parts[i] and text or parts[i]
    end
  end
  return ("%s(%s)"):format(a.dtype, table.concat(parts, ", "))
end

---Computes an operator, an elementwise function, "dot", "norm" or "cross", of which at least one
---operand is a vector.
---@param name string
---@return any
function vectors.apply(name, ...)
  if
    name == "tostring"
    or name == "eq" and type(...) == "table" and type((select(2, ...))) == "table"
  then
    return (name == "eq" and equal or show)(...)
  end
  local given, types, has_float = table.pack(...), {}, false
  local arity = functions[name] and functions[name].arity or name == "norm" and 1 or 2
  if given.n > arity and name ~= "unm" and name ~= "bnot" then -- Lua passes their operand twice
    fail(name, "takes no options for a vector, got %s", core.describe(given[arity + 1]))
  end
  for i = 1, arity do
    types[#types + 1] = vectors.TYPES[ops.vector_dtype(given[i])]
    has_float = has_float or math.type(given[i]) == "float"
    if not ops.vector_dtype(given[i]) and (WHOLE[name] or type(given[i]) ~= "number") then
      local wanted = WHOLE[name] and "" or " or a number"
      fail(
        name,
        "argument %d needs a vector, such as cuda.float3(x, y, z)%s, got %s",
        i,
        wanted,
        core.describe(given[i])
      )
    end
  end
  local vector_type, problem = vectors.common_type(name, types, has_float)
  if not vector_type then
    return fail(name, "%s", problem)
  end
  for i = 1, arity do
    given[i] = new(name, vector_type, spread(given[i]))
  end
  if WHOLE[name] then
    return WHOLE[name](vector_type, table.unpack(given, 1, arity))
  end
  return by_component(name, vector_type, table.unpack(given, 1, arity))
end

return vectors
