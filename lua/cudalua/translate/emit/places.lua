-- Stage 5, text: the writers of subscripts, fields, loads and stores.

local syntax = require "cudalua.translate.emit.syntax"
local values = require "cudalua.translate.infer.values"

local PRIMARY, UNARY, PRODUCT, SUM, _, LOOSE = table.unpack(syntax.levels)
local INT, LONG, WRITERS = "int", "long long", syntax.WRITERS
local at_most, c_type, cast, infix = syntax.at_most, syntax.c_type, syntax.cast, syntax.infix
local result, value, working_type = syntax.result, syntax.value, syntax.working_type

local function shifted(unit, node, shift, type_name)
  if values.is_constant(node) then
    return value(unit, values.constant(node.value + shift), type_name == LONG and LONG or nil)
  elseif shift == 0 then
    return value(unit, node, type_name)
  end
  return infix(unit, node, "+", values.constant(shift), SUM, type_name)
end

function WRITERS.offset(unit, node)
  local base, index, stride = table.unpack(node)
  local type_name = c_type(node)
  local shift = -1
  if
    index.op == "add"
    and index.inline
    and values.is_constant(index[2])
    and math.abs(index[2].value * 1.0) < 1024
    and working_type(index, 1) == INT
  then
    index, shift = index[1], index[2].value - 1
  end
  local text, level = shifted(unit, index, shift, type_name)
  if stride.value ~= 1 then
    text, level =
      ("%s * %s"):format(at_most(PRODUCT, text, level), at_most(UNARY, value(unit, stride))),
      PRODUCT
  end
  if base.value == 0 then
    return text, level
  end
  return ("%s + %s"):format(at_most(SUM, value(unit, base)), at_most(PRODUCT, text, level)), SUM
end

-- What a pointer points to.
local function target(unit, node)
  if node.op == "member" then
    return ("%s.%s"):format(target(unit, node[1]), node.field.c)
  elseif node.op == "address" and node[1].op == "member" and #node[1].field.shape == 0 then
    return target(unit, node[1])
  elseif node.op == "address" then
    return ("%s[%s]"):format(at_most(PRIMARY, value(unit, node[1])), (value(unit, node[2])))
  end
  return ("(*%s)"):format(at_most(UNARY, value(unit, node)))
end

function WRITERS.address(unit, node)
  return "&" .. target(unit, node), UNARY
end

function WRITERS.member(unit, node)
  if #node.field.shape > 0 then
    return target(unit, node), PRIMARY
  end
  return WRITERS.address(unit, node)
end

function WRITERS.byte_address(unit, node)
  return cast(c_type(node), infix(unit, node[1], "+", node[2], SUM))
end

function WRITERS.load(unit, node)
  if node.dtype.is_half then
    return ("ops::widen(%s)"):format(target(unit, node[1])), PRIMARY
  end
  return result(node, node.dtype.c, target(unit, node[1]), PRIMARY)
end

function WRITERS.store(unit, node)
  local form = node[1].pointee.is_half and "ops::narrow(%s, %s)" or "%s = %s"
  return form:format(target(unit, node[1]), (value(unit, node[2]))), LOOSE
end
