-- Tab completion. It never calls the user's functions or metamethods.
local annotations = require "cudalua.help.annotations"
local core = require "cudalua.core"
local cuda = require "cudalua"

local keywords = [[and break do else elseif end false for function goto if in local nil not or
  repeat return then true until while]]

---The tables that hold a value's fields: the value, if it is a table, and its `__index` chain.
---@param value any
---@return table[]
local function tables_behind(value)
  local tables, seen = {}, {}
  while value ~= nil and not seen[value] and value == value do
    seen[value] = true
    tables[#tables + 1] = type(value) == "table" and value or nil
    value = rawget(debug.getmetatable(value) or {}, "__index")
  end
  return tables
end

---@param value any
---@param key any
---@return any
local function field_of(value, key)
  if rawequal(value, cuda) or core.class_of(value) and type(key) == "string" then
    return value[key]
  end
  for _, source in ipairs(tables_behind(value)) do
    if rawget(source, key) ~= nil then
      return rawget(source, key)
    end
  end
end

---The value of a path such as `a.b[2].c` at the end of `text`.
---@param session cudalua.repl.Session
---@param text string
---@return any
local function value_at_end(session, text)
  local before, index = text:match "^(.*)%[(%d+)%]$"
  if before then
    return field_of(value_at_end(session, before), tonumber(index))
  end
  local head, name = text:match "^(.*)%f[%w_]([%w_]+)$"
  if head and head:find "%f[.]%.$" then
    return field_of(value_at_end(session, head:sub(1, -2)), name)
  end
  return name and session:lookup(name)
end

---For each field of a value, whether it is a method.
---@param value any
---@return table<any, boolean>
local function fields_of(value)
  local fields, class = {}, annotations.class_of(value)
  for _, member in ipairs(class and class.members or {}) do
    fields[member.name] = member.parameters ~= nil
  end
  for _, source in ipairs(tables_behind(value)) do
    for key, field in next, source do
      fields[key] = type(field) == "function"
    end
  end
  return fields
end

---@param session cudalua.repl.Session
---@param head string The line before the word.
---@return table<any, any> words The keys are the words.
local function candidates(session, head)
  local words = {}
  if head:find "%f[.:][.:]$" then
    local value, method = value_at_end(session, head:sub(1, -2)), head:sub(-1) == ":"
    for name, is_method in pairs(fields_of(value)) do
      words[name] = is_method == method or not method and type(value) == "table" or nil
    end
    return words
  end
  for keyword in keywords:gmatch "%S+" do
    words[keyword] = true
  end
  for _, names in ipairs { _G, session.variables } do
    for name in next, names do
      words[name] = true
    end
  end
  return words
end

---@param session cudalua.repl.Session
---@param line string
---@return string[] words The completions of the line's last word, sorted.
return function(session, line)
  local head, start = line:match "^(.-)([%w_]*)$"
  local words = {}
  for word in pairs(candidates(session, head)) do
    if type(word) == "string" and word:find "^[%a_][%w_]*$" and word:sub(1, #start) == start then
      words[#words + 1] = word
    end
  end
  table.sort(words)
  return words
end
