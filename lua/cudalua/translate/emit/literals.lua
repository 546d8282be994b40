-- Stage 5, text: constants as C++, whatever the host's locale.

local literals = {}

local function float(value, is_single)
  local cast = is_single and "(float)" or ""
  if value ~= value then
    return cast .. "lua_nan()"
  elseif math.abs(value) == math.huge then
    return (value < 0 and "-" or "") .. cast .. "lua_huge()"
  end
  local text
  for digits = 6, 17 do
    text = ("%." .. digits .. "g"):format(value):gsub("[^-+e0-9]+", ".")
    local read = tonumber(text) * 1.0
    if value == (is_single and string.unpack("f", string.pack("f", read)) or read) then
      break
    end
  end
  return text .. (text:find "[.e]" and "" or ".0") .. (is_single and "f" or "")
end

---@param value number|boolean
---@param c_type string
---@return string
function literals.of(value, c_type)
  if c_type == "float" or c_type == "double" then
    return float(value * 1.0, c_type == "float")
  elseif c_type:find "%*$" then
    return "nullptr"
  elseif value == math.mininteger then
    return "(-9223372036854775807LL - 1)"
  elseif value == -0x80000000 and c_type == "int" then
    return "(-2147483647 - 1)"
  end
  return tostring(value) .. (c_type == "long long" and "LL" or "")
end

---Escapes text for a C++ string literal.
---@param text string
---@return string
function literals.escape(text)
  return (
    text:gsub('[\0-\31"\\\127-\255]', function(byte)
      return ("\\%03o"):format(byte:byte())
    end)
  )
end

---A file name for `#line`. Awkward characters are replaced rather than escaped, because the name is
---copied into the PTX, where an escape is an error.
---@param name string
---@return string
function literals.file_name(name)
  return (name:gsub('["\\]', { ['"'] = "'", ["\\"] = "/" }):gsub("[\0-\31\127]", "?"))
end

return literals
