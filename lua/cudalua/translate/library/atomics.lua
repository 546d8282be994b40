-- Stage 3, types: cuda.atomic.*(array, index..., value), which gives the element's old value.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local indexing = require "cudalua.translate.infer.indexing"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local refuse = values.refuse

-- The types that CUDA's own functions take. Most of them treat 64-bit integers as unsigned.
local C_TYPES = {
  int32 = "int",
  uint32 = "unsigned",
  int64 = "unsigned long long",
  uint64 = "unsigned long long",
  float32 = "float",
  float64 = "double",
}

---`floats` is the function for floats; without one, the operation is for integers only.
local OPERATIONS = {
  add = { integers = "atomicAdd", floats = "atomicAdd" },
  sub = { integers = "atomicAdd", floats = "atomicAdd", negates = true },
  min = { integers = "atomicMin", floats = "lua_atomic_extreme<-1>", ordered = true },
  max = { integers = "atomicMax", floats = "lua_atomic_extreme<1>", ordered = true },
  band = { integers = "atomicAnd" },
  bor = { integers = "atomicOr" },
  bxor = { integers = "atomicXor" },
  exchange = { integers = "atomicExch", floats = "lua_atomic_exchange" },
  cas = { integers = "atomicCAS", floats = "lua_atomic_cas", operands = 2 },
}

local function find_element(b, name, arguments, operands)
  local element = arguments[1] or values.NIL
  if element.kind == "host" then
    indexing.upload(b, element, 0)
  end
  if element.kind ~= "view" then
    refuse(
      "cuda.atomic.%s needs an array and then the index, as in (a, i, value); got %s",
      name,
      values.describe(element)
    )
  end
  for i = 2, #arguments - operands do
    element = views.part(b, element, arguments[i])
  end
  if not views.is_scalar(element) then
    refuse(
      "cuda.atomic.%s needs an index for each axis of '%s', then %s",
      name,
      element.name,
      operands == 1 and "the value" or "the expected and the new value"
    )
  end
  return element
end

local function code_for(name, operation, dtype)
  local c_type = operation.ordered and dtype.name == "int64" and "long long" or C_TYPES[dtype.name]
  local c_function = dtype.type == "integer" and operation.integers or operation.floats
  if not (c_type and c_function) then
    refuse(
      "cuda.atomic.%s does not work on %s; use an array of 32-bit or 64-bit %s",
      name,
      dtype.name,
      operation.floats and "numbers" or "integers"
    )
  end
  if dtype.type ~= "integer" then
    return c_function .. (operation.operands and "($1, $2, $3)" or "($1, $2)")
  end
  local code = operation.operands and "%s%s((@ *)$1, (@)$2, (@)$3)" or "%s%s((@ *)$1, (@)$2)"
  return (code:format(dtype.name == "int32" and "" or "(long long)", c_function):gsub("@", c_type))
end

local atomics = {}

for name, operation in pairs(OPERATIONS) do
  atomics[name] = function(b, arguments)
    local count = operation.operands or 1
    local element = find_element(b, name, arguments, count)
    local code, operands = code_for(name, operation, element.dtype), {}
    for i = 1, count do
      operands[i] = views.fit_element(b, element, arguments[#arguments - count + i])
    end
    if operation.negates then
      operands[1] = arithmetic.unary(b, "neg", operands[1])
    end
    local node = b:effect(nil, code, views.address(b, element), table.unpack(operands))
    node.writes = true
    return views.typed(node, element.dtype)
  end
end

return atomics
