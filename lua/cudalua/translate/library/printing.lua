-- Stage 3, types: print, error and assert, which are all that a text can be given to.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local dispatch = require "cudalua.translate.infer.dispatch"
local mixed = require "cudalua.translate.infer.mixed"
local texts = require "cudalua.translate.infer.texts"
local values = require "cudalua.translate.infer.values"

local constant, refuse = values.constant, values.refuse

local MAX_PRINTED = 15 -- CUDA's printf takes 32 arguments, and a float needs two
local MAX_REPORTED = 4 -- ERROR_BUFFER_VALUES

local printing = {}

-- A float under `%s` has a second operand, which says that it stands for an integer.
local function print_text(b, text)
  local node = { op = "print", line = texts.pieces(text) }
  if #text > MAX_PRINTED then
    refuse("print in a kernel takes at most %d values; use several calls", MAX_PRINTED)
  end
  for _, number in ipairs(text) do
    local whole = mixed.is_mixed(number) and number.whole
    if whole and not values.is_short(whole.value) then
      local as_double = arithmetic.convert(b, whole.value, "float64")
      number = arithmetic.select(b, whole.when, as_double, number)
    end
    node[#node + 1] = number
    node[#node + 1] = whole and whole.when or values.FALSE
  end
  b:add(node)
end

-- Each print is a single printf, so that the lines of two threads do not mix.
function printing.print(b, arguments)
  local line = constant ""
  for i, value in ipairs(arguments) do
    line = texts.join(
      b,
      i > 1 and texts.join(b, line, constant "\t") or line,
      texts.of(b, value, "print")
    )
  end
  dispatch.branch(b, line, function(text)
    print_text(b, text)
  end)
end

-- The host can show only integers and floats, so a text with anything else becomes a choice.
local function for_host(b, text)
  local result = constant ""
  for _, piece in ipairs(texts.pieces(text)) do
    local value = piece.value
    local part
    if not value then
      part = constant(piece)
    elseif piece[2] == "b" then
      local form = "%" .. piece[1] .. "s"
      part = dispatch.select(b, value, constant(form:format "true"), constant(form:format "false"))
    else
      part = { kind = "text", class = "%" .. piece[1] .. piece[2], value }
      if piece[2] == "s" and mixed.is_mixed(value) then
        part = dispatch.select(
          b,
          value.whole.when,
          { kind = "text", class = "%d", value.whole.value },
          part
        )
      end
    end
    result = texts.join(b, result, part)
  end
  return result
end

-- See device_errors.h for the placeholders.
local function check(b, condition, text)
  if #text > MAX_REPORTED then
    refuse("a message in a kernel can hold %d numbers; print the others before it", MAX_REPORTED)
  end
  local used = 0
  local parts = values.map(texts.pieces(text), function(piece)
    if not piece.value then
      return (piece:gsub("{", "{{"))
    end
    used = used + 1
    local is_integer = piece.value.type == "integer"
    local letter = is_integer and piece[2] == "s" and "d" or piece[2]
    return ("{%s%d%%%s%s}"):format(is_integer and "" or "f", used, piece[1], letter)
  end)
  b:check(condition, table.concat(parts), table.unpack(text))
end

local function fail(b, message, default)
  local function with_default(value)
    return value.kind == "nil" and constant(default) or value
  end
  local text = texts.of(b, dispatch.map(b, message or values.NIL, with_default), "fail with")
  text = dispatch.map(b, text, function(each)
    return for_host(b, each)
  end)
  for i, case in ipairs(choices.cases(text)) do
    check(
      b,
      i < #choices.cases(text) and arithmetic.negate(b, case.when) or values.FALSE,
      case.value
    )
  end
  b.block = nil
end

function printing.error(b, arguments)
  fail(b, arguments[1], "error")
end

function printing.assert(b, arguments)
  local first, message = arguments[1] or values.NIL, arguments[2] or constant "assertion failed!"
  local holds = arithmetic.truth(b, first)
  if message.kind == "string" and holds.value ~= false then
    check(b, holds, message)
  else
    b:branch(arithmetic.negate(b, holds), function()
      fail(b, message, "assertion failed!")
    end)
  end
  return choices.without_nil(first), table.unpack(arguments, 2)
end

return printing
