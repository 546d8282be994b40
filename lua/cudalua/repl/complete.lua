-- Tab completion. It never calls the user's functions or metamethods.
local annotations = require "cudalua.help.annotations"
local arguments = require "cudalua.repl.arguments"
local context_of = require "cudalua.repl.context"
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

---The parameters that the argument at the cursor can be, if it goes to one of the library's calls.
---@param session cudalua.repl.Session
---@param context cudalua.repl.Context
---@return cudalua.help.Value[]
local function parameters_at(session, context)
  local receiver, method = (context.callee or ""):match "^(.*):([%w_]+)$"
  local value = context.callee and value_at_end(session, receiver or context.callee)
  local entry = type(value) == "function" and annotations.entry_of(value) or nil
  local own = method and annotations.class_of(value)
  -- The receiver may be the result of a call, so any class with such a method will do.
  for _, class in pairs(method and annotations.classes() or {}) do
    local owner = value == nil and annotations.class_named(class.name) or own
    entry = entry or owner and annotations.read().entries[owner.path .. ":" .. method] or nil
  end
  if not (entry and entry.parameters) then
    return {}
  end
  return arguments.at(entry, context.position + (method and entry.same_as and 1 or 0))
end

---@param list any[]
---@param start string
---@return string[] words Those of the list that begin with `start`, sorted, and each once.
local function matching(list, start)
  local words, seen = {}, {}
  for _, word in ipairs(list) do
    if type(word) == "string" and word:find "^[%a_][%w_]*$" and word:sub(1, #start) == start then
      words[#words + 1], seen[word] = not seen[word] and word or nil, true
    end
  end
  table.sort(words)
  return words
end

---@param map table
---@return any[]
local function keys_of(map)
  local keys = {}
  for key in next, map do
    table.insert(keys, key)
  end
  return keys
end

---@param session cudalua.repl.Session
---@param context cudalua.repl.Context
---@return string[]? words Nil for a string with no fixed choices, which may well be a path.
local function complete_string(session, context)
  local values = parameters_at(session, context)
  if context.head:find "%f[%w_]dtype%s*[=~]?=%s*$" then
    values = { { name = "dtype", type = "string", text = "" } }
  elseif context.in_table then
    values = { arguments.fields(values)[context.key] }
  end
  local words
  for _, choices in ipairs(arguments.choices(values)) do
    words = words and words[1] and words or matching(choices, context.text)
  end
  return words
end

---@param session cudalua.repl.Session
---@param source string The entry, up to the cursor.
---@return string[]? words The completions of its last word, sorted. Nil if that is a path.
return function(session, source)
  local context = context_of(source)
  if context and context.text then
    return complete_string(session, context)
  elseif source:find '#%s*include%s*"[^"\n]*$' then
    return nil
  end
  local start = source:match "%f[%w_][%w_]*$" or ""
  if context and context.in_table and context.head:find("[{,]%s*" .. start .. "$") then
    local keys = matching(keys_of(arguments.fields(parameters_at(session, context))), start)
    if keys[1] then
      return keys
    end
  end
  return matching(keys_of(candidates(session, source:sub(1, -#start - 1))), start)
end
