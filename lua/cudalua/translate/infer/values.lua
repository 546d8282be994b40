-- Stage 3, types: what a Lua value is while a function is being translated.
--
-- Only scalars exist on the device. Every other kind is structure that translation takes apart:
--
--   scalar    one operation of the typed form; its operands are its list part
--   nil       `name` says where it came from
--   string    a constant `value`
--   either    a value that may be absent; see either.lua
--   table     made by the kernel; the state's heap holds its contents
--   host      a table outside the kernel, read at every call
--   choice    the `index`th of several tables
--   view      an array, or one struct in it: a pointer, an offset, extents and strides
--   function  a prototype and its upvalues
--   upvalue   an upvalue of a function outside the kernel
--   builtin   a function or table that the translator knows by `name`
--   texture, dtype, foreign
--   conflict  different things on different paths: an error only if it is used

---@alias cudalua.translate.Value table

---A float computed from Lua numbers alone has the type "number": a double that is converted to the
---precision of any array element that it is combined with.
---@alias cudalua.translate.Type "boolean"|"integer"|"number"|"float32"|"float64"|"pointer"

local values = {}

local RANKS = { integer = 1, number = 2, float32 = 3, float64 = 4 }

---Arguments, extents and thread counts up to this use 32 bits. The sum of two still fits.
values.SMALL = (1 << 30) - 1

values.INT_LOW, values.INT_HIGH = -0x80000000, 0x7fffffff

values.NIL = { kind = "nil" }

---Stops the translation of this path, because it cannot run on a GPU.
---@param format string
---@return any # it never returns, but may end an `or`
function values.refuse(format, ...)
  error({ refusal = format:format(...) }, 0)
end

---A function that refuses with this message whenever it is called.
function values.refusing(message)
  return function()
    values.refuse("%s", message)
  end
end

---@param value any nil, a boolean, a number or a string
---@param type_name cudalua.translate.Type?
---@return cudalua.translate.Value
function values.constant(value, type_name)
  if value == nil then
    return values.NIL
  elseif type(value) == "string" then
    return { kind = "string", value = value }
  end
  local own_type = math.type(value) == "integer" and "integer" or type(value)
  return { kind = "scalar", op = "constant", type = type_name or own_type, value = value }
end

values.TRUE, values.FALSE = values.constant(true), values.constant(false)
values.ZERO, values.ONE = values.constant(0), values.constant(1)

function values.is_constant(value)
  return value.op == "constant"
end

function values.is_number(value)
  return value.kind == "scalar" and RANKS[value.type] ~= nil
end

---True for the same operation, or for constants of equal type and value (0.0 and -0.0 differ).
function values.same(a, b)
  if a == b then
    return true
  elseif a.op ~= "constant" or b.op ~= "constant" or a.type ~= b.type or a.value ~= b.value then
    return false
  end
  return a.value ~= 0 or 1 / a.value == 1 / b.value
end

---The type that holds both, or nil.
function values.join(a, b)
  if a == b then
    return a
  end
  return RANKS[a] and RANKS[b] and (RANKS[a] > RANKS[b] and a or b)
end

---The type in which the numbers of a list are computed together.
function values.common_type(numbers, at_least)
  local common = at_least or "integer"
  for _, number in ipairs(numbers) do
    common = values.join(common, number.type)
  end
  return common
end

---`list` with each item put through `change(item, position)`.
function values.map(list, change)
  local changed = {}
  for i, item in ipairs(list) do
    changed[i] = change(item, i)
  end
  return changed
end

---The items of `list` for which `keep(item)` holds.
function values.filter(list, keep)
  local kept = {}
  for _, item in ipairs(list) do
    kept[#kept + 1] = keep(item) and item or nil
  end
  return kept
end

---Adds the items to the end of `list`, and gives `list`.
function values.append(list, items)
  return table.move(items, 1, #items, #list + 1, list)
end

---Makes `other` stand for `node` from now on.
function values.replace(node, other)
  node.replacement = other
  other.name = other.name or other.block and node.name
end

function values.resolve(node)
  while node.replacement do
    node = node.replacement
  end
  return node
end

---Applies any replacements to a node's operands, and gives a string that identifies those operands.
function values.operands_key(node)
  local keys = {}
  for i = 1, #node do
    local operand = values.resolve(node[i])
    local is_constant = operand.op == "constant"
    node[i] = operand
    keys[i] = is_constant and ("%s %q"):format(operand.type, operand.value)
      or ("%p"):format(operand)
  end
  return table.concat(keys, ",")
end

---For messages: "1 value", "2 values".
function values.counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---Puts the title and the source position before a message. Stripped code has no position.
---@param title string
---@param place { source: string?, line: integer? }
---@param message string
---@return string
function values.located(title, place, message)
  local where = place.line and ("%s:%d: "):format(place.source, place.line) or ""
  return ("%s: %s%s"):format(title, where, message)
end

function values.copy(original)
  local copy = {}
  for key, value in pairs(original) do
    copy[key] = value
  end
  return copy
end

local NOUNS = {
  ["nil"] = "nil",
  string = "a string",
  table = "a table",
  host = "a table",
  choice = "a table",
  ["function"] = "a function",
  texture = "a texture",
  dtype = "a dtype",
}

---For messages: "a number", "nil ('x')".
function values.describe(value)
  local kind = value.kind
  if kind == "scalar" then
    return value.type == "boolean" and "a boolean" or "a number"
  elseif kind == "either" then
    return ("%s or %s"):format(values.describe(value.value), values.describe(value.other))
  elseif kind == "view" then
    return #value.extents > 0 and ("an array ('%s')"):format(value.name) or "a " .. value.dtype.name
  elseif kind == "builtin" then
    return value.name
  end
  local noun = value.noun or NOUNS[kind]
  return value.name and ("%s ('%s')"):format(noun, value.name) or noun
end

---The value of a variable that two paths give values with no common type.
function values.conflict(a, b)
  local first, second = values.describe(a), values.describe(b)
  second = first == second and "a different one" or second
  local noun = ("a value that is %s on one path and %s on another"):format(first, second)
  return { kind = "conflict", noun = noun }
end

local WAYS_OUT = {
  conflict = "; a kernel's variable keeps one type, so use a separate variable in each branch",
  string = "; strings cannot run on a GPU, so use numbers, or an array of bytes",
  view = "; a kernel works on elements, so index it down to a number",
  scalar = "",
}

---Refuses to do `action` ("index") to a value.
function values.cannot(action, value)
  local way_out = WAYS_OUT[value.kind] or "; check its name and what is passed for it"
  values.refuse("attempt to %s %s%s", action, values.describe(value), way_out)
end

---True if two views differ only in numbers that can be chosen on the device.
function values.views_agree(a, b)
  return a.dtype == b.dtype and #a.extents == #b.extents and a.in_bytes == b.in_bytes
end

---A view like `views[1]`, whose every scalar is `combine(that scalar of each view)`.
function values.combine_views(views, combine)
  local function part(key, axis)
    return combine(values.map(views, function(view)
      return axis and view[key][axis] or view[key]
    end))
  end
  local combined = values.copy(views[1])
  combined.pointer, combined.offset = part "pointer", part "offset"
  combined.extents, combined.strides = {}, {}
  for axis in ipairs(views[1].extents) do
    combined.extents[axis], combined.strides[axis] = part("extents", axis), part("strides", axis)
  end
  for _, view in ipairs(views) do
    combined.wide = combined.wide or view.wide
  end
  return combined
end

return values
