-- Stage 3, types: Lua's operators on any values, with their metamethods.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local dispatch = require "cudalua.translate.infer.dispatch"
local metatables = require "cudalua.translate.infer.metatables"
local mixed = require "cudalua.translate.infer.mixed"
local records = require "cudalua.translate.infer.records"
local texts = require "cudalua.translate.infer.texts"
local values = require "cudalua.translate.infer.values"

local constant, is_number = values.constant, values.is_number

local operators = {}

local function handler_of(b, event, left, right)
  return metatables.event(b, left, event) or metatables.event(b, right, event)
end

-- If every case of the operands but nil has one Lua function as its metamethod, gives that function
-- and the condition under which Lua finds it. So it need not be inlined once for each case.
local function sole_handler(b, event, operands)
  local found, holders = nil, {}
  for _, operand in ipairs(operands) do
    for _, case in ipairs(choices.cases(operand)) do
      local handler = metatables.event(b, case.value, event)
      local is_plain = not handler and operand.kind == "choice" and case.value.kind ~= "nil"
      if is_plain or handler and (handler.kind ~= "function" or handler ~= (found or handler)) then
        return nil
      end
      found, holders[#holders + 1] = handler or found, handler and case
    end
  end
  return found, choices.any(b, holders)
end

-- Gives `special(handler, left, right)` where there is a metamethod, and else `usual(left, right)`.
local function with_event(b, event, left, right, usual, special)
  if not handler_of(b, event, left, right) then
    return usual(left, right)
  end
  local sole, is_found = sole_handler(b, event, { left, right })
  if sole and event ~= "__eq" then
    b:check(is_found, ("attempt to apply %s to nil"):format(event))
    return special(b, sole, left, right)
  end
  return dispatch.branch_both(b, left, right, function(first, second)
    local handler = handler_of(b, event, first, second)
    return { handler and special(b, handler, first, second) or usual(first, second) }
  end)[1]
end

function operators.binary(b, op, left, right)
  if is_number(left) and is_number(right) then
    return mixed.binary(b, op, left, right)
  end
  return with_event(b, "__" .. op, left, right, function(first, second)
    return mixed.binary(b, op, arithmetic.operand(b, op, first), arithmetic.operand(b, op, second))
  end, metatables.call)
end

function operators.unary(b, op, value)
  if op == "not" then
    return arithmetic.negate(b, arithmetic.truth(b, value))
  end
  return with_event(b, op == "neg" and "__unm" or "__bnot", value, value, function(operand)
    return mixed.unary(b, op, arithmetic.operand(b, op, operand))
  end, metatables.call)
end

function operators.concat(b, left, right)
  return with_event(b, "__concat", left, right, function(first, second)
    return texts.concat(b, first, second)
  end, metatables.call)
end

local function identity(b, value)
  return value.kind == "record" and records.property(b, value, "identity")
    or b.inputs:identity(b, value)
end

-- What a value is, as far as two of them could be the same one.
local FAMILIES = { host = "outside", record = "outside", text = "string", dtype = "foreign" }

local function family(value)
  if value.kind == "view" then
    return value.pointer.input and not value.pointer.input.upload and "view" or "outside"
  end
  return value.kind == "scalar" and value.type == "boolean" and "boolean"
    or FAMILIES[value.kind]
    or value.kind
end

-- For two values of one family and one kind. Nil where it cannot be told.
local SAMENESS = {}

function SAMENESS.scalar(b, left, right)
  if values.is_complex(left) ~= values.is_complex(right) then
    values.refuse "in Lua a complex number never equals a real one; compare them with cuda.eq(z, x)"
  elseif values.is_complex(left) then
    return b:op("eq", "boolean", table.unpack((arithmetic.unify(b, { left, right }))))
  end
  return (is_number(left) and mixed or arithmetic).compare(b, "eq", left, right)
end

function SAMENESS.table(b, left, right)
  if left ~= right and b:contents(left).frozen and b:contents(right).frozen then
    b:refuse_frozen "compared; compare indices or fields"
  end
  return constant(left == right)
end

function SAMENESS.host(b, left, right)
  return left == right and values.TRUE or b.inputs:same(b, left.input, right.input)
end

SAMENESS["function"] = function(b, left, right)
  if left.input and right.input then
    return SAMENESS.host(b, left, right)
  end
  local is_known = left == right or left.proto ~= right.proto
  return is_known and constant(left == right) or nil
end

for kind, key in pairs { ["nil"] = "value", string = "value", builtin = "name", dtype = "dtype" } do
  SAMENESS[kind] = function(_, left, right)
    return constant(left[key] == right[key])
  end
end

function SAMENESS.foreign(_, left, right)
  return constant(rawequal(left.sample, right.sample))
end

---`rawequal(left, right)`.
function operators.same(b, left, right)
  if left.kind == "choice" or right.kind == "choice" then
    local choice, other = left, right
    if left.kind ~= "choice" then
      choice, other = right, left
    end
    b.tests_tags = b.tests_tags or other.kind == "string"
    return choices.any(b, choice, function(case)
      local same = operators.same(b, case.value, choices.given(other, case.when))
      return arithmetic.both(b, case.when, same)
    end)
  elseif family(left) ~= family(right) then
    return values.FALSE
  elseif
    left.kind ~= "view"
    and right.kind ~= "view"
    and (left.kind == "record" or right.kind == "record")
  then
    return b:op("eq", "boolean", identity(b, left), identity(b, right))
  end
  local compare = left.kind == right.kind and SAMENESS[left.kind]
  return compare and compare(b, left, right)
    or values.refuse(
      "a kernel cannot tell whether %s and %s are the same one; compare indices or fields",
      values.describe(left),
      values.describe(right)
    )
end

local function call_for_truth(b, handler, left, right)
  return arithmetic.truth(b, metatables.call(b, handler, left, right))
end

local function is_object(value)
  return values.IS_TABLE[value.kind] or value.kind == "view"
end

-- Lua calls __eq only for two tables that are not the same one. That of a builtin class needs no
-- such test, as its values have no identity.
local function equal_by_event(b, handler, left, right)
  if not (is_object(left) and is_object(right)) then
    return operators.same(b, left, right)
  end
  local same = handler.kind == "builtin" and values.FALSE or operators.same(b, left, right)
  local answer = dispatch.select(b, same, values.NIL, handler)
  return dispatch.branch(b, answer, function(each)
    return { each.kind == "nil" and values.TRUE or call_for_truth(b, each, left, right) }
  end)[1]
end

local function order(b, op, left, right)
  if choices.may(left, is_number) or choices.may(right, is_number) then
    left, right = arithmetic.number(b, left, "compare"), arithmetic.number(b, right, "compare")
    return mixed.compare(b, op, left, right)
  end
  return dispatch.branch_both(b, left, right, function(first, second)
    if first.kind ~= "string" or second.kind ~= "string" then
      values.cannot("compare", first.kind == "string" and second or first)
    end
    return { constant(first.value < second.value or op == "le" and first.value == second.value) }
  end)[1]
end

---@param op "eq"|"lt"|"le"
function operators.compare(b, op, left, right)
  if is_number(left) and is_number(right) then
    return mixed.compare(b, op, left, right)
  elseif op ~= "eq" then
    return with_event(b, "__" .. op, left, right, function(first, second)
      return order(b, op, first, second)
    end, call_for_truth)
  elseif not (choices.may(left, is_object) and choices.may(right, is_object)) then
    return operators.same(b, left, right)
  end
  return with_event(b, "__eq", left, right, function(first, second)
    return operators.same(b, first, second)
  end, equal_by_event)
end

return operators
