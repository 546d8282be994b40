-- Pretty-prints a value. Long strings and large or deep tables are cut short.

local MOST_ITEMS, MOST_DEPTH, MOST_VALUES, MOST_CHARACTERS = 100, 4, 500, 2000

local escapes = { ["\n"] = "\\n", ["\t"] = "\\t", ['"'] = '\\"', ["\\"] = "\\\\" }

---@param text string
---@return string
local function quote(text)
  local unsafe = utf8.len(text) and '[%c"\\]' or '[%c"\\\128-\255]'
  local cut = #text > MOST_CHARACTERS and (" ... (%d bytes)"):format(#text) or ""
  local shown = text:sub(1, MOST_CHARACTERS):gsub(unsafe, function(character)
    return escapes[character] or ("\\x%02X"):format(character:byte())
  end)
  return '"' .. shown .. '"' .. cut
end

---@param text string
---@return integer
local function width_of(text)
  local plain = text:gsub("\27%[%d+m", "")
  return utf8.len(plain) or #plain
end

---The table's keys other than 1 to `length`, sorted.
---@param value table
---@param length integer
---@return any[]
local function other_keys(value, length)
  local keys = {}
  for key in next, value do
    if math.type(key) ~= "integer" or key < 1 or key > length then
      keys[#keys + 1] = key
    end
  end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then
      return type(a) < type(b)
    elseif type(a) == "number" or type(a) == "string" then
      return a < b
    end
    return ("%p"):format(a) < ("%p"):format(b)
  end)
  return keys
end

---Puts the items in braces, on one line if they fit. Otherwise each gets its own line or, with
---`fill`, each line takes as many as fit.
---@param items string[]
---@param fill boolean
---@param room integer
---@return string
local function lay_out(items, fill, room)
  local line = table.concat(items, ", ")
  if not line:find "\n" and width_of(line) + 2 <= room then
    return "{" .. line .. "}"
  end
  local lines = {}
  for _, item in ipairs(items) do
    local joined = fill and #lines > 0 and lines[#lines] .. " " .. item .. ","
    if joined and width_of(joined) + 2 <= room then
      lines[#lines] = joined
    else
      lines[#lines + 1] = item:gsub("\n", "\n  ") .. ","
    end
  end
  return "{\n  " .. table.concat(lines, "\n  ") .. "\n}"
end

---@class cudalua.repl.Inspection
---@field paint cudalua.repl.Paint
---@field width integer
---@field open table<table, boolean> The tables that are being shown.
---@field values_left integer
local Inspection = {}
Inspection.__index = Inspection

---@param key any
---@return string
function Inspection:key(key)
  local is_name = type(key) == "string" and key:find "^[%a_][%w_]*$" and load("local " .. key)
  return is_name and key or "[" .. self:value(key, MOST_DEPTH) .. "]"
end

---@param value table
---@param depth integer
---@return string
function Inspection:table(value, depth)
  local length, items, fill = 0, {}, true
  while rawget(value, length + 1) ~= nil do
    length = length + 1
  end
  local keys = other_keys(value, length)
  self.open[value] = true
  for i = 1, length + #keys do
    if i > MOST_ITEMS or self.values_left <= 0 then
      items[i] = self.paint("faint", ("... %d more"):format(length + #keys - i + 1))
      break
    end
    local key = i <= length and i or keys[i - length]
    local item = rawget(value, key)
    items[i] = (i > length and self:key(key) .. " = " or "") .. self:value(item, depth + 1)
    fill = fill and i <= length and type(item) ~= "table" and type(item) ~= "userdata"
  end
  self.open[value] = nil
  return lay_out(items, fill, self.width - 2 * depth)
end

---@param value any
---@param depth integer
---@return string
function Inspection:value(value, depth)
  self.values_left = self.values_left - 1
  local metatable = debug.getmetatable(value)
  if type(value) == "string" then
    return self.paint("string", quote(value))
  elseif type(value) ~= "table" or metatable and rawget(metatable, "__tostring") then
    return self.paint(type(value), tostring(value))
  elseif self.open[value] or depth >= MOST_DEPTH then
    return self.paint("faint", self.open[value] and "<cycle>" or "{...}")
  end
  return self:table(value, depth)
end

---Text of several lines, such as a kernel's source, is shown as it is.
---@param value any
---@param width integer
---@param paint cudalua.repl.Paint
---@return string
return function(value, width, paint)
  local has_lines = type(value) == "string" and value:find "\n"
  if has_lines and utf8.len(value) and not value:find "[^%C\n\t]" then
    return (value:gsub("\n$", ""))
  end
  local inspection = { paint = paint, width = width, open = {}, values_left = MOST_VALUES }
  return setmetatable(inspection, Inspection):value(value, 0)
end
