-- Stage 3, types: strings that are made as the kernel runs, for print and error.
--
-- A text's `class` is a format as string.format takes, and its list part holds a scalar for each
-- conversion. There `%s` is a number as tostring gives it, and `%b` is a boolean.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local dispatch = require "cudalua.translate.infer.dispatch"
local metatables = require "cudalua.translate.infer.metatables"
local values = require "cudalua.translate.infer.values"

local constant, refuse = values.constant, values.refuse

local MAX_CASES = 256

local texts = {}

local function is_string(value)
  return value.kind == "string" or value.kind == "text"
end

local function format_of(text)
  return text.class or (text.value:gsub("%%", "%%%%"))
end

---Splits a format into plain strings and conversions, each `{ flags, letter }`.
---@return any[]
function texts.split(format)
  local pieces, at = {}, 1
  while at <= #format do
    local flags, letter, after = format:match("^%%([-+ #0-9.]*)(.?)()", at)
    local plain = not flags and format:match("^[^%%]+", at)
    pieces[#pieces + 1] = plain or flags == "" and letter == "%" and "%" or { flags, letter }
    at = after or at + #plain
  end
  return pieces
end

---The pieces of a string or a text. Each conversion has its scalar as `value`.
function texts.pieces(text)
  local pieces, used = texts.split(format_of(text)), 0
  for _, piece in ipairs(pieces) do
    if type(piece) == "table" then
      used = used + 1
      piece.value = text[used]
    end
  end
  return pieces
end

---Joins two strings or texts, or choices among them.
function texts.join(b, left, right)
  local joined = dispatch.map(b, left, function(first, when)
    return dispatch.map(b, choices.given(right, when), function(second)
      if first.value and second.value then
        return constant(first.value .. second.value)
      end
      local text = { kind = "text", class = format_of(first) .. format_of(second) }
      return values.append(values.append(text, first), second)
    end)
  end)
  if #choices.cases(joined) > MAX_CASES then
    refuse(
      "this string has over %d forms, by what is nil or which tag is in it; split it",
      MAX_CASES
    )
  end
  return joined
end

local function plain_text(value, action)
  if is_string(value) then
    return value
  elseif value.kind == "nil" or values.is_constant(value) then
    return constant(tostring(value.value))
  elseif value.kind ~= "scalar" then
    values.cannot(action, value)
  end
  return { kind = "text", class = value.type == "boolean" and "%b" or "%s", value }
end

---`tostring(value)`.
---@param action string completes "attempt to ... a table"
function texts.of(b, value, action)
  if not metatables.event(b, value, "__tostring") then
    return dispatch.map(b, value, function(each)
      return plain_text(each, action)
    end)
  end
  return dispatch.branch(b, value, function(each)
    local handler = metatables.event(b, each, "__tostring")
    local text = handler and metatables.call(b, handler, each)
    return { text and texts.of(b, text, action) or plain_text(each, action) }
  end)[1]
end

local function can_be_joined(value)
  return is_string(value) or values.is_number(value)
end

---`left .. right`.
function texts.concat(b, left, right)
  local both = values.map({ left, right }, function(operand)
    operand = choices.take(b, operand, "concatenate", can_be_joined)
    if not choices.may(operand, can_be_joined) then
      values.cannot("concatenate", operand)
    end
    return texts.of(b, operand, "concatenate")
  end)
  return texts.join(b, both[1], both[2])
end

-- `%10s`, which printf can do only for what it converts in one piece.
local function padded(flags, text)
  if text.value then
    return constant(("%" .. flags .. "s"):format(text.value))
  end
  local is_integer = text.class == "%s" and text[1].type == "integer" and not flags:find "%."
  local letter = is_integer and "d"
    or text.class == "%b" and "b"
    or refuse(
      "in a kernel, %%%ss cannot take a float or a text with numbers; use %%%sg",
      flags,
      flags
    )
  return { kind = "text", class = "%" .. flags .. letter, text[1] }
end

local function convert(b, flags, letter, value)
  local conversion = "%" .. flags .. letter
  if not (letter:find "[diuxXoceEfgGs]" and pcall(string.format, conversion, 0)) then
    refuse("string.format in a kernel has no conversion '%s'; use %%d, %%g, %%f or %%s", conversion)
  elseif letter == "s" then
    return dispatch.map(b, texts.of(b, value, "format"), function(text)
      return flags == "" and text or padded(flags, text)
    end)
  end
  local number = arithmetic.number(b, value, ("format '%s' with"):format(conversion))
  if letter:find "[eEfgG]" then
    number = arithmetic.convert(b, number, "float64")
  else
    number = arithmetic.integer(b, number, "string.format: {f1} has no integer representation")
  end
  return values.is_constant(number) and constant(conversion:format(number.value))
    or { kind = "text", class = conversion, number }
end

---`string.format(format, ...)`.
---@param format string
---@param arguments cudalua.translate.Value[] the first of them is the format
function texts.format(b, format, arguments)
  local text, used = constant "", 1
  for _, piece in ipairs(texts.split(format)) do
    if type(piece) == "table" then
      used = used + 1
      local value = arguments[used] or refuse("bad argument #%d to 'format' (no value)", used)
      text = texts.join(b, text, convert(b, piece[1], piece[2], value))
    else
      text = texts.join(b, text, constant(piece))
    end
  end
  return text
end

return texts
