-- Stage 3, types: cuda.atomic.*(array, index..., value), which gives the element's old value.

local dtypes = require "cudalua.translate.infer.dtypes"
local indexing = require "cudalua.translate.infer.indexing"
local operations = require "cudalua.translate.operations"
local values = require "cudalua.translate.infer.values"
local vector = require "cudalua.translate.library.vector"
local views = require "cudalua.translate.infer.views"

local refuse = values.refuse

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
  if element.dtype == dtypes.BOXED then
    b.inputs:decide(dtypes.BOXED, "has_atomics")
  end
  for i = 2, #arguments - operands do
    element = views.part(b, element, arguments[i])
  end
  if #element.extents > 0 or element.dtype.fields and not element.dtype.is_vector then
    refuse(
      "cuda.atomic.%s needs an index for each axis of '%s', then %s",
      name,
      element.name,
      operands == 1 and "the value" or "the expected and the new value"
    )
  end
  return element
end

local function check_dtype(name, op, dtype)
  local takes_floats = operations[op].c
  if dtype.part and op ~= "atomic_add" then
    refuse("cuda.atomic.%s does not work on complex numbers; only add and sub do", name)
  end
  if dtype.size < 4 or not (takes_floats or dtype.type == "integer") then
    refuse(
      "cuda.atomic.%s does not work on %s; use an array of 32-bit or 64-bit %s",
      name,
      dtype.name,
      takes_floats and "numbers" or "integers"
    )
  end
end

local atomics = {}

for name in ("add sub min max band bor bxor exchange cas"):gmatch "[^ ]+" do
  local op, count = "atomic_" .. (name == "sub" and "add" or name), name == "cas" and 2 or 1
  local function update(b, element, operands)
    check_dtype(name, op, element.dtype)
    operands = values.map(operands, function(operand)
      return views.fit_element(b, element, operand)
    end)
    if name == "sub" then
      operands[1] = b:op("neg", operands[1].type, operands[1])
    end
    local node = b:op(op, nil, views.address(b, element), table.unpack(operands))
    return views.typed(node, element.dtype)
  end
  atomics[name] = function(b, arguments)
    local element = find_element(b, name, arguments, count)
    local operands = { table.unpack(arguments, #arguments - count + 1) }
    if not element.dtype.is_vector then
      return update(b, element, operands)
    elseif count > 1 or (vector.widest(b, operands[1]) or {}).lanes ~= #element.dtype.fields then
      local or_vector = count == 1 and ", or a vector as the value" or ""
      refuse(
        "cuda.atomic.%s needs the index of a %s's component too%s",
        name,
        element.dtype.name,
        or_vector
      )
    end
    return vector.new(
      b,
      element.dtype.name,
      values.map(element.dtype.fields, function(_, lane)
        local key = values.constant(lane)
        return update(b, views.part(b, element, key), { indexing.get(b, operands[1], key) })
      end)
    )
  end
end

return atomics
