-- Stage 5, text: print, as a printf that formats values as Lua 5.4 does.

local literals = require "cudalua.translate.emit.literals"
local syntax = require "cudalua.translate.emit.syntax"

local PRIMARY, UNARY = table.unpack(syntax.levels)

-- A conversion of printf's, and its arguments.
local function convert(unit, flags, letter, scalar, is_whole)
  local function operand(node)
    return syntax.at_most(UNARY, syntax.value(unit, node))
  end
  local text = operand(scalar)
  if letter == "b" then
    return "%" .. flags .. "s", text .. ' ? "true" : "false"'
  elseif letter == "c" then
    return "%" .. flags .. "c", "(int)" .. text
  elseif scalar.type == "integer" then
    return "%" .. flags .. "ll" .. (letter == "s" and "d" or letter), "(long long)" .. text
  elseif letter ~= "s" then
    return "%" .. flags .. letter, text
  end
  local unless_whole = is_whole.value == false and "" or operand(is_whole) .. ' ? "" : '
  return "%.14g%s", ("%s, %slua_float_suffix(%s)"):format(text, unless_whole, text)
end

-- `line` lists plain strings and conversions, and each conversion has two operands.
function syntax.WRITERS.print(unit, node)
  local formats, arguments = {}, {}
  for i, piece in ipairs(node.line) do
    if type(piece) == "string" then
      formats[i] = literals.escape((piece:gsub("%%", "%%%%")))
    else
      local at = 2 * #arguments + 1
      formats[i], arguments[#arguments + 1] =
        convert(unit, piece[1], piece[2], node[at], node[at + 1])
    end
  end
  table.insert(arguments, 1, ('"%s\\n"'):format(table.concat(formats)))
  return ("printf(%s)"):format(table.concat(arguments, ", ")), PRIMARY
end
