-- Stage 3, types: print, as a printf that formats values as Lua 5.4 does.

local values = require "cudalua.translate.infer.values"

local MAX_VALUES = 15 -- CUDA's printf takes 32 arguments, and a float needs two
local MAX_OPTIONAL = 4

local function operand(operands, scalar)
  operands[#operands + 1] = scalar
  return #operands
end

local function item(value, operands)
  if value.kind == "string" or value.kind == "nil" then
    return value.value or "nil"
  end
  return value.kind == "scalar" and operand(operands, value) or values.cannot("print", value)
end

-- Each print is a single printf, so that the lines of two threads do not mix. A value that may be
-- nil therefore needs one printf for each case.
local function call(arguments, operands, choices)
  for i, value in ipairs(arguments) do
    if value.kind == "either" then
      if choices == MAX_OPTIONAL then
        values.refuse("print in a kernel takes at most %d values that may be nil", MAX_OPTIONAL)
      end
      local with, without = values.copy(arguments), values.copy(arguments)
      with[i], without[i] = value.value, value.other
      local yes, no = call(with, operands, choices + 1), call(without, operands, choices + 1)
      return { when = operand(operands, value.present), yes, no }
    end
  end
  return values.map(arguments, function(value)
    return item(value, operands)
  end)
end

---@param b cudalua.translate.Builder
---@param arguments cudalua.translate.Value[]
return function(b, arguments)
  if #arguments > MAX_VALUES then
    values.refuse("print in a kernel takes at most %d values", MAX_VALUES)
  end
  local node = { op = "print" }
  node.line = call(arguments, node, 0)
  b:add(node)
end
