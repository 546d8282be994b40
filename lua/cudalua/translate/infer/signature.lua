-- Stage 3, types: a string that tells calls apart by the structure of their values.
--
-- It only chooses between inlining a call and making it a recursion, and either is right.

local choices = require "cudalua.translate.infer.choices"
local core = require "cudalua.core"
local values = require "cudalua.translate.infer.values"

local function sorted(list)
  table.sort(list)
  return table.concat(list, ",")
end

local function is_function(value)
  return value.kind == "function"
end

-- The outline of a table from outside that holds only numbers, such as a vector; otherwise nil.
local function flat_outline(sample)
  local fields = {}
  for key, field in next, sample do
    if type(field) ~= "number" then
      return nil
    end
    fields[#fields + 1] = ("%s=number"):format(key)
  end
  return ("%p{%s}"):format(core.translated.metatable(sample), sorted(fields))
end

local OUTLINES = {}

-- A string that tells values of different structure apart.
local function outline(b, value, seen)
  if seen[value] then
    return "again"
  end
  seen[value] = true
  local text = OUTLINES[value.kind] and OUTLINES[value.kind](b, value, seen)
  seen[value] = nil
  return text or ("%s %s"):format(value.kind, value.value or ("%p"):format(value.class or value))
end

function OUTLINES.scalar(_, scalar)
  return scalar.type == "boolean" and "boolean" or "number"
end

OUTLINES["nil"] = function()
  return "nil"
end

function OUTLINES.view(_, view)
  return ("%p %d"):format(view.dtype, #view.extents)
end

function OUTLINES.host(_, host)
  return flat_outline(host.input.sample)
end

function OUTLINES.record(_, record)
  return flat_outline(record.class.samples[1])
end

function OUTLINES.choice(b, choice, seen)
  local distinct = {}
  for _, case in ipairs(choice) do
    local text = outline(b, case.value, seen)
    distinct[#distinct + 1], distinct[text] = not distinct[text] and text or nil, true
  end
  return sorted(distinct)
end

function OUTLINES.table(b, reference, seen)
  local contents = b:contents(reference)
  local fields = values.map(contents.keys, function(key)
    return ("%s=%s"):format(key, outline(b, contents.fields[key], seen))
  end)
  local metatable = contents.metatable
  return ("%p{%s}"):format(metatable and metatable.input and metatable.input.sample, sorted(fields))
end

-- Of a closure's variables only the functions count, as the others are the same in each call.
OUTLINES["function"] = function(b, fn, seen)
  local held = values.map(fn, function(cell)
    local value = cell.kind == "table" and b:contents(cell).fields.value
    return value and choices.may(value, is_function) and outline(b, value, seen) or ""
  end)
  return ("%p(%s)"):format(fn.class or fn, table.concat(held, ","))
end

---@param b cudalua.translate.Builder
---@param list cudalua.translate.Value[]
---@return string
return function(b, list)
  local outlines = values.map(list, function(value)
    return outline(b, value, {})
  end)
  return table.concat(outlines, ";")
end
