-- Stage 5, text: one operation as a C++ expression.

local operations = require "cudalua.translate.operations"
local ranges = require "cudalua.translate.optimise.ranges"
local syntax = require "cudalua.translate.emit.syntax"
local values = require "cudalua.translate.infer.values"
require "cudalua.translate.emit.places"
require "cudalua.translate.emit.printing"

local PRIMARY, UNARY, PRODUCT, SUM, RELATION, LOOSE = table.unpack(syntax.levels)
local INT, LONG, WRITERS = "int", "long long", syntax.WRITERS
local at_most, c_type, call, cast = syntax.at_most, syntax.c_type, syntax.call, syntax.cast
local infix, result, value = syntax.infix, syntax.result, syntax.value
local width, working_type = syntax.width, syntax.working_type

local expressions = { c_type = c_type, use = value }

local function may_wrap(node)
  return node.type == "integer" and not node.low
end

local DTYPES = { integer = "int64", number = "float64", complex = "complex128" }

local function library_call(unit, node)
  local dtype = DTYPES[node[1].type] or node[1].type
  return call(unit, unit:library_function(node.op, dtype), nil, table.unpack(node))
end

for op, form in pairs {
  add = { "+", SUM, wraps = true },
  sub = { "-", SUM, wraps = true },
  mul = { "*", PRODUCT, wraps = true },
  div = { "/", PRODUCT },
  band = { "&", LOOSE },
  bor = { "|", LOOSE },
  bxor = { "^", LOOSE },
  advance = { "+", SUM },
} do
  WRITERS[op] = function(unit, node)
    if form.wraps and may_wrap(node) then
      return call(unit, "lua_" .. op, nil, node[1], node[2])
    end
    local type_name = working_type(node, 1, 2)
    return result(node, type_name, infix(unit, node[1], form[1], node[2], form[2], type_name))
  end
end

-- C++ gives Lua's result for these unless an operand is negative or a shift is by the type's width
-- or more.
for op, symbol in pairs { idiv = "/", mod = "%", shl = "<<", shr = ">>" } do
  local is_shift = op == "shl" or op == "shr"
  WRITERS[op] = function(unit, node)
    if node.type ~= "integer" then
      return library_call(unit, node)
    end
    local type_name = working_type(node, 1)
    local least, most = ranges.operand(node, 2)
    local is_plain = ranges.operand(node, 1) >= 0 and least >= 0 and not may_wrap(node)
    if is_plain and (not is_shift or most < (type_name == INT and 32 or 64)) then
      local level = is_shift and LOOSE or PRODUCT
      return result(node, type_name, infix(unit, node[1], symbol, node[2], level, type_name))
    end
    type_name = is_shift and LONG or type_name
    local name = unit:library_function(op, type_name == INT and "int32" or "int64")
    return result(node, type_name, call(unit, name, type_name, node[1], node[2]))
  end
end

for op, symbol in pairs { neg = "-", bnot = "~" } do
  WRITERS[op] = function(unit, node)
    if may_wrap(node) then
      return call(unit, "lua_sub", nil, values.ZERO, node[1])
    end
    local type_name = working_type(node, 1)
    local operand = at_most(PRIMARY, value(unit, node[1], type_name))
    return result(node, type_name, symbol .. operand, UNARY)
  end
end

for _, op in ipairs { "min", "max", "abs", "turns" } do
  WRITERS[op] = function(unit, node)
    local type_name = working_type(node, 1)
    local name = op == "abs" and node.type ~= "integer" and "fabs" or "lua_" .. op
    return result(node, type_name, call(unit, name, type_name, table.unpack(node)))
  end
end

-- The float type in which an integer and a float compare exactly, if there is one.
local function exact_type(node)
  local integer = node[1].type == "integer" and 1 or 2
  local low, high = ranges.operand(node, integer)
  local float = c_type(node[3 - integer])
  local function within(bits)
    return low >= -1 << bits and high <= 1 << bits
  end
  return float == "float" and within(24) and float or within(53) and "double" or nil
end

local function relation(unit, node, symbol)
  local left, right = node[1], node[2]
  if (left.type == "integer") == (right.type == "integer") then
    return infix(unit, left, symbol, right, RELATION)
  elseif exact_type(node) then
    return infix(unit, left, symbol, right, RELATION, exact_type(node))
  elseif left.type == "integer" then
    return ("%s %s 0"):format(call(unit, "lua_order", nil, left, right), symbol), RELATION
  end
  return ("0 %s %s"):format(symbol, (call(unit, "lua_order", nil, right, left))), RELATION
end

local RELATIONS = { eq = { "==", "!=" }, lt = { "<", ">=" }, le = { "<=", ">" } }

for op, symbols in pairs(RELATIONS) do
  WRITERS[op] = function(unit, node)
    return relation(unit, node, symbols[1])
  end
end

local function negation(unit, node)
  if node.inline and node.op == "within" and ranges.operand(node, 1) >= 1 then
    return infix(unit, node[1], ">", node[2], RELATION)
  elseif node.inline and node.op == "continues" and math.abs(node[2].value or 0) == 1 then
    return infix(unit, node[1], node[2].value == 1 and ">=" or "<=", node[3], RELATION)
  elseif node.inline and node.op == "not" then
    return value(unit, node[1])
  elseif node.inline and RELATIONS[node.op] then
    if node.op == "eq" or node[1].type == "integer" and node[2].type == "integer" then
      return relation(unit, node, RELATIONS[node.op][2])
    end
  end
  return "!" .. at_most(UNARY, value(unit, node)), UNARY
end

WRITERS["not"] = function(unit, node)
  return negation(unit, node[1])
end

for op, symbol in pairs { ["and"] = " && ", ["or"] = " || " } do
  WRITERS[op] = function(unit, node)
    local parts = values.map(node, function(operand)
      return at_most(operand.op == op and LOOSE or RELATION, value(unit, operand))
    end)
    return table.concat(parts, symbol), LOOSE
  end
end

function WRITERS.select(unit, node)
  local function part(i, type_name)
    return at_most(RELATION, value(unit, node[i], type_name))
  end
  return ("%s ? %s : %s"):format(part(1), part(2, c_type(node)), part(3, c_type(node))), LOOSE
end

function WRITERS.convert(unit, node)
  return value(unit, node[1], c_type(node))
end

function WRITERS.wrap(unit, node)
  if node.dtype.size == 8 then
    return value(unit, node[1], LONG)
  end
  return result(node, node.dtype.c, cast(node.dtype.c, value(unit, node[1])))
end

function WRITERS.within(unit, node)
  if ranges.operand(node, 1) >= 1 then
    return infix(unit, node[1], "<=", node[2], RELATION)
  end
  return call(unit, "lua_within", working_type(node, 1), node[1], node[2])
end

function WRITERS.fits(unit, node)
  local low, high = values.constant(node.into.low), values.constant(node.into.high)
  return call(unit, "lua_between", nil, node[1], low, high)
end

function WRITERS.continues(unit, node)
  local index, step, limit = table.unpack(node)
  if step.value == 1 or step.value == -1 then
    return infix(unit, index, step.value == 1 and "<" or ">", limit, RELATION)
  end
  if working_type(node, 1, 2) == LONG then
    return call(unit, "lua_continues", nil, index, step, limit)
  end
  local low, high = ranges.operand(node, 1)
  local following = infix(unit, index, "+", step, SUM, width(low + step.value, high + step.value))
  local symbol = step.value < 0 and " >= " or " <= "
  return following .. symbol .. at_most(SUM, value(unit, limit)), RELATION
end

function WRITERS.count_down(unit, node)
  if may_wrap(node) then
    return call(unit, "lua_sub", nil, node[1], values.ONE)
  end
  return infix(unit, node[1], "-", values.ONE, SUM, c_type(node))
end

-- The operands are the texture and the coordinates, and `detail` is the channel.
function WRITERS.texel(unit, node)
  local vector = node.type ~= "integer" and "float4" or node.dtype.signed and "int4" or "uint4"
  local fetch = call(unit, ("tex%dD<%s>"):format(#node - 1, vector), nil, table.unpack(node))
  return cast(c_type(node), fetch .. "." .. node.detail, PRIMARY)
end

-- Writes a node by its operation's `c`.
local function fill_in(unit, node)
  local operation, dtype = operations[node.op], node.dtype or {}
  local form = assert(node.type == "integer" and operation.integer or operation.c)
  local fields = { type = node.type and c_type(node), dtype = dtype.c, detail = node.detail }
  fields.word = dtype.size == 8 and "unsigned long long" or dtype.c
  local text = form:gsub("()%$([a-z0-9]+)()", function(first, name, after)
    local around = form:sub(math.max(first - 2, 1), first - 1) .. form:sub(after, after)
    local is_argument = around:find "%([,)]$" or around:find "^, [,)]$"
    return fields[name]
      or at_most(is_argument and LOOSE or UNARY, value(unit, node[tonumber(name)]))
  end)
  local outside = form:gsub("%b()", "")
  return text, outside:find " " and LOOSE or form:find "^%(" and UNARY or PRIMARY
end

for op, operation in pairs(operations) do
  local write = operation.library and library_call
    or (operation.c or operation.integer) and fill_in
    or WRITERS[op]
  local function write_either(unit, node)
    return (values.is_complex(node[1]) and library_call or write)(unit, node)
  end
  WRITERS[op] = operation.takes_complex and write_either or write
end

---The expression that computes the node, even if the node also has a variable.
---@return string
function expressions.operation(unit, node)
  return (WRITERS[node.op](unit, node))
end

---@return string
function expressions.condition(unit, node, holds)
  return ((holds and value or negation)(unit, node))
end

---The negated condition, parenthesised as needed for an operand of `||`.
---@return string
function expressions.alternative(unit, node)
  return at_most(RELATION, negation(unit, node))
end

return expressions
