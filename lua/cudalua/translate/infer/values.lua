-- Stage 3, types: what a Lua value is while a function is being translated.
--
-- Only scalars exist on the device. Every other kind is structure that translation takes apart:
--
--   scalar    one operation of the typed form; its operands are its list part
--   nil       `name` says where it came from
--   string    a constant `value`
--   text      a string with numbers in it; see texts.lua
--   table     made by the kernel; the state's heap holds its contents
--   host      a table outside the kernel, read at every call
--   record    a table in a list outside the kernel; see records.lua
--   view      an array, or one struct in it: a pointer, an offset, extents and strides
--   function  a prototype, with its upvalues as the list part
--   upvalue   an upvalue of a function outside the kernel
--   builtin   a function or table that the translator knows by `name`
--   texture, dtype, foreign
--   choice    one of several of the above, by the path taken; see choices.lua

---@alias cudalua.translate.Value table

---A float computed from Lua numbers alone has the type "number": a double that is converted to the
---precision of any array element that it is combined with.
---@alias cudalua.translate.Type "boolean"|"integer"|"number"|"float32"|"float64"|"pointer"
---|"complex"|"complex64"|"complex128"

local values = {}

local RANKS = { integer = 1, number = 2, float32 = 3, float64 = 4 }

---The type of a complex number's parts, and the complex type that has such parts.
values.PARTS = { complex = "number", complex64 = "float32", complex128 = "float64" }
values.COMPLEX = { number = "complex", float32 = "complex64", float64 = "complex128" }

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

---What values.stop raises.
values.STOPPED = {}

---Stops the translation of a path that has ended, as after a call that never returns.
---@return any
function values.stop()
  error(values.STOPPED, 0)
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

function values.is_complex(value)
  return values.PARTS[value.type] ~= nil
end

values.IS_TABLE = { table = true, host = true, record = true }

---When a number is an integer, and which one; nil if it never is. See mixed.lua.
---@return { when: table, value: table }?
function values.whole(number)
  return number.whole or number.type == "integer" and { when = values.TRUE, value = number } or nil
end

---True for a constant integer that every float type holds.
function values.is_short(integer)
  return integer.op == "constant" and integer.value >= -1 << 24 and integer.value <= 1 << 24
end

---As values.whole, but only for a float that may stand for an integer which it does not equal.
function values.hidden_integer(number)
  local whole = number.type ~= "integer" and number.whole
  return whole and not values.is_short(whole.value) and whole or nil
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
  elseif values.PARTS[a] or values.PARTS[b] then
    return values.COMPLEX[values.join(values.PARTS[a] or a, values.PARTS[b] or b)]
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

---The order of a table's keys: integers, then strings.
function values.is_before(a, b)
  return type(a) == type(b) and a < b or type(a) == "number" and type(b) == "string"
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
  record = "a table",
  text = "a string",
  ["function"] = "a function",
  texture = "a texture",
  dtype = "a dtype",
}

---For messages: "a number", "nil ('x')".
function values.describe(value)
  local kind = value.kind
  if kind == "scalar" then
    return value.type == "boolean" and "a boolean"
      or values.is_complex(value) and "a complex number"
      or "a number"
  elseif kind == "choice" then
    local first, last = values.describe(value[1].value), values.describe(value[#value].value)
    return first == last and first or ("%s or %s"):format(first, last)
  elseif kind == "view" then
    return #value.extents > 0 and ("an array ('%s')"):format(value.name) or "a " .. value.dtype.name
  elseif kind == "builtin" then
    return value.name
  end
  local noun = value.noun or NOUNS[kind]
  return value.name and ("%s ('%s')"):format(noun, value.name) or noun
end

local WAYS_OUT = {
  string = "; in a kernel a string can only be compared, used as a key, or printed",
  text = "; in a kernel a string that holds a number can only go to print, error or assert",
  view = "; a kernel works on elements, so index it down to a number",
  table = "; use its fields",
  scalar = "",
}

---Refuses to do `action` ("index") to a value. Lua fails there too, so on a path that may never run
---the refusal can become an error at run time.
---@return any
function values.cannot(action, value)
  local way_out = values.is_complex(value)
      and "; take its .re, .im or cuda.abs, or use cuda's elementwise functions"
    or WAYS_OUT[value.kind]
    or "; check its name and what is passed for it"
  local message = ("attempt to %s %s%s"):format(action, values.describe(value), way_out)
  error({ refusal = message, is_type_error = true }, 0)
end

return values
