-- Stage 3, types: a value that may be absent, such as the result of a search.
--
-- If `present` is true at run time, it is `value`: a number, a boolean, a table or a view. If not,
-- it is `other`, which is nil or a boolean, and `value` is a placeholder of the same structure.

local values = require "cudalua.translate.infer.values"

local either = {}

function either.new(present, value, other)
  return { kind = "either", present = present, value = value, other = other }
end

local function blank_scalar(scalar)
  if not scalar.block or scalar.op == "shared" then
    return scalar
  end
  local zero = values.constant(scalar.type ~= "boolean" and 0, scalar.type)
  zero.pointee = scalar.pointee
  return zero
end

-- A placeholder with the structure of `value`, which depends on nothing that a path computes.
-- The tables of `value` are in the heap `from`, and the new ones go in the heap `into`.
local function blank(value, from, into, made)
  if value.kind == "scalar" then
    return blank_scalar(value)
  elseif value.kind == "view" then
    return values.combine_views({ value }, function(scalars)
      return blank_scalar(scalars[1])
    end)
  elseif value.kind == "either" then
    local other = blank(value.other, from, into, made)
    return either.new(values.FALSE, blank(value.value, from, into, made), other)
  elseif value.kind ~= "table" then
    return (value.kind == "function" or value.kind == "choice") and values.NIL or value
  elseif not made[value] then
    local contents = { fields = {}, length = from[value].length }
    made[value] = { kind = "table" }
    into[made[value]] = contents
    for key, field in pairs(from[value].fields) do
      contents.fields[key] = blank(field, from, into, made)
    end
  end
  return made[value]
end

local function payload(value)
  return value.kind == "either" and value.value or value
end

-- Of two values that are merged, the one of higher rank becomes `value`, and the other `other`.
local function rank(value)
  local is_structure = value.kind == "table" or value.kind == "view"
  return (is_structure or values.is_number(value)) and 2 or value.type == "boolean" and 1 or 0
end

local function split(value, heap, partner, partner_heap)
  if rank(payload(value)) > 0 and rank(payload(value)) >= rank(payload(partner)) then
    return value.kind == "either" and value or either.new(values.TRUE, value)
  elseif rank(payload(partner)) > 0 and (value.kind == "nil" or value.type == "boolean") then
    return either.new(values.FALSE, blank(payload(partner), partner_heap, heap, {}), value)
  end
end

---Splits each of two values into the parts of an either, for merging; nil if that is not possible.
---Any placeholder tables are added to the heaps.
---@return table?, table? # each with `present`, `value` and `other`
function either.parts(a, a_heap, b, b_heap)
  local ours, theirs = split(a, a_heap, b, b_heap), split(b, b_heap, a, a_heap)
  local other = ours and theirs and (ours.other or theirs.other)
  if not (ours and theirs and other) then
    return nil
  end
  local stand_in = other.kind == "nil" and other or values.FALSE
  ours.other, theirs.other = ours.other or stand_in, theirs.other or stand_in
  return ours.other.kind == theirs.other.kind and ours or nil, theirs
end

---Unwraps an either, with a run-time check that it is present. Other values are returned unchanged.
---@param b cudalua.translate.Builder
---@param action string completes "attempt to ... nil"
function either.take(b, value, action)
  if value.kind == "either" then
    b:check(value.present, ("attempt to %s %s"):format(action, values.describe(value.other)))
  end
  return payload(value)
end

return either
