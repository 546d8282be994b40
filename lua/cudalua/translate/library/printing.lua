-- Stage 3, types: print, as a printf that formats values as Lua 5.4 does.

local literals = require "cudalua.translate.emit.literals"
local values = require "cudalua.translate.infer.values"

local MAX_VALUES = 15 -- CUDA's printf takes 32 arguments, and a float needs two
local MAX_OPTIONAL = 4

local function operand(operands, scalar)
  operands[#operands + 1] = scalar
  return "$" .. #operands
end

-- A value's part of the format, and the C++ of the arguments for that part.
local function piece(value, operands)
  if value.kind == "string" then
    return literals.escape((value.value:gsub("%%", "%%%%"))), ""
  elseif value.kind == "nil" then
    return "nil", ""
  elseif value.kind ~= "scalar" then
    values.cannot("print", value)
  elseif value.type == "boolean" then
    return "%s", (', %s ? "true" : "false"'):format(operand(operands, value))
  elseif value.type == "integer" then
    return "%lld", ", (long long)" .. operand(operands, value)
  end
  local number, again = operand(operands, value), operand(operands, value)
  return "%.14g%s", (", %s, lua_float_suffix(%s)"):format(number, again)
end

-- Each print is a single printf, so that the lines of two threads do not mix. A value that may be
-- nil therefore needs one printf for each case.
local function call(arguments, operands, choices)
  local formats, code = {}, {}
  for i, value in ipairs(arguments) do
    if value.kind == "either" then
      if choices == MAX_OPTIONAL then
        values.refuse("print in a kernel takes at most %d values that may be nil", MAX_OPTIONAL)
      end
      local with, without = values.copy(arguments), values.copy(arguments)
      with[i], without[i] = value.value, value.other
      local yes, no = call(with, operands, choices + 1), call(without, operands, choices + 1)
      return ("(%s ? %s : %s)"):format(operand(operands, value.present), yes, no)
    end
  end
  for i, value in ipairs(arguments) do
    formats[i], code[i] = piece(value, operands)
  end
  return ('printf("%s\\n"%s)'):format(table.concat(formats, "\\t"), table.concat(code))
end

---@param b cudalua.translate.Builder
---@param arguments cudalua.translate.Value[]
return function(b, arguments)
  if #arguments > MAX_VALUES then
    values.refuse("print in a kernel takes at most %d values", MAX_VALUES)
  end
  local operands = {}
  local code = call(arguments, operands, 0)
  b:effect(nil, code, table.unpack(operands))
end
