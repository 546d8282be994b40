-- Stage 3, types: cuda.atomic.*(array, index..., value), which gives the element's old value.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local indexing = require "cudalua.translate.infer.indexing"
local operations = require "cudalua.translate.operations"
local values = require "cudalua.translate.infer.values"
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

local function check_dtype(name, op, dtype)
  local takes_floats = operations[op].c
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
  atomics[name] = function(b, arguments)
    local element = find_element(b, name, arguments, count)
    check_dtype(name, op, element.dtype)
    local operands = {}
    for i = 1, count do
      operands[i] = views.fit_element(b, element, arguments[#arguments - count + i])
    end
    if name == "sub" then
      operands[1] = arithmetic.unary(b, "neg", operands[1])
    end
    local node = b:op(op, nil, views.address(b, element), table.unpack(operands))
    return views.typed(node, element.dtype)
  end
end

return atomics
