-- Stage 5, text: C++ types, casts and parentheses, for the writers of operations.
--
-- An integer is an `int` where its range allows, and otherwise a `long long`. A writer takes the
-- unit, which has the variables' names, and a node. It returns an expression and its precedence.

local literals = require "cudalua.translate.emit.literals"
local ranges = require "cudalua.translate.optimise.ranges"
local values = require "cudalua.translate.infer.values"

local PRIMARY, UNARY, PRODUCT, SUM, RELATION, LOOSE = 1, 2, 3, 4, 5, 6
local INT, LONG = "int", "long long"
local C_TYPES = { boolean = "bool", number = "double", float32 = "float", float64 = "double" }
for name, part in pairs(values.PARTS) do
  C_TYPES[name] = ("ops::Complex<%s>"):format(C_TYPES[part])
end

local WRITERS = {}

local function width(low, high)
  return low >= values.INT_LOW and high <= values.INT_HIGH and INT or LONG
end

---@return string
local function c_type(node)
  if node.type == "pointer" then
    return node.pointee.c .. " *"
  end
  return C_TYPES[node.type] or width(ranges.of(node))
end

local function at_most(level, text, own_level)
  return own_level > level and "(" .. text .. ")" or text
end

local function cast(type_name, text, level)
  return ("(%s)%s"):format(type_name, at_most(UNARY, text, level)), UNARY
end

-- The node's value as `wanted`, or else as its own type.
local function value(unit, node, wanted)
  if node.op == "constant" then
    local text = literals.of(node.value, wanted or c_type(node))
    text = unit.hides_zeros and text:gsub("^(%-?)0%.0$", "%1lua_zero()") or text
    return text, text:find "^[-(]" and UNARY or PRIMARY
  end
  local text, level = unit.names[node], PRIMARY
  if not text then
    text, level = WRITERS[node.op](unit, node)
  end
  if wanted and wanted ~= c_type(node) then
    return cast(wanted, text, level)
  end
  return text, level
end

local function infix(unit, left, symbol, right, level, type_name)
  local is_chain = level == SUM or level == PRODUCT
  local inner = level == LOOSE and UNARY or level - 1
  -- C++ itself widens an int that meets a long long.
  local right_type = not (type_name == LONG and c_type(right) == INT) and type_name or nil
  local adds_constant = symbol == "+" and values.is_constant(right)
  if adds_constant and right.value < 0 and right.value > values.INT_LOW then
    symbol, right = "-", values.constant(-right.value, right.type)
  end
  local first = at_most(is_chain and level or inner, value(unit, left, type_name))
  return ("%s %s %s"):format(first, symbol, at_most(inner, value(unit, right, right_type))), level
end

local function call(unit, name, type_name, ...)
  local arguments = values.map({ ... }, function(operand)
    return (value(unit, operand, type_name))
  end)
  return ("%s(%s)"):format(name, table.concat(arguments, ", ")), PRIMARY
end

-- The C++ type to compute in: one that holds the result and the operands from `first` to `last`.
local function working_type(node, first, last)
  if node[first].type ~= "integer" then
    return c_type(node[first])
  end
  for i = first, last or #node do
    if width(ranges.operand(node, i)) == LONG then
      return LONG
    end
  end
  return node.type == "integer" and c_type(node) or INT
end

local function result(node, type_name, text, level)
  if type_name ~= c_type(node) then
    return cast(c_type(node), text, level)
  end
  return text, level
end

return {
  WRITERS = WRITERS,
  levels = { PRIMARY, UNARY, PRODUCT, SUM, RELATION, LOOSE },
  at_most = at_most,
  c_type = c_type,
  call = call,
  cast = cast,
  infix = infix,
  result = result,
  value = value,
  width = width,
  working_type = working_type,
}
