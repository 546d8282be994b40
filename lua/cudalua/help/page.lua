-- Help as text for a terminal.
local annotations = require "cudalua.help.annotations"
local colour = require "cudalua.repl.colour"
local core = require "cudalua.core"

local page = {}

local WIDEST, LABEL_WIDTH = 100, 28

---Fills lines with the words of `text`, after `label` on the first and `indent` spaces on the rest.
---@param text string
---@param indent integer
---@param label? string
---@return string
local function wrap(text, indent, label)
  local width, margin = math.min(core.terminal_size() or WIDEST, WIDEST), (" "):rep(indent - 1)
  local lines = { label and label .. margin:sub(#label + 1) or margin }
  if #lines[1] > #margin and text ~= "" then
    lines[2] = margin
  end
  for word in text:gmatch "%S+" do
    if #lines[#lines] + #word >= width and #lines[#lines] > #margin then
      table.insert(lines, margin)
    end
    lines[#lines] = lines[#lines] .. " " .. word
  end
  return (table.concat(lines, "\n"):gsub(" +$", ""))
end

---Wraps the paragraphs of a description. Fenced code is indented, and keeps its line breaks.
---@param text string
---@return string
local function prose(text)
  local parts = {}
  for words, code in (text .. "```\n```"):gmatch "(.-)```%w*\n(.-)```" do
    for paragraph in (words .. "\n\n"):gmatch "%s*(%S.-)\n\n" do
      table.insert(parts, wrap(paragraph, 2))
    end
    parts[#parts + 1] = code ~= "" and ("\n" .. code:sub(1, -2)):gsub("\n", "\n    "):sub(2) or nil
  end
  return table.concat(parts, "\n\n")
end

---@param rows string[][] Each a label and its text.
---@return string
local function columns(rows)
  local widest, lines = 0, {}
  for _, row in ipairs(rows) do
    widest = #row[1] <= LABEL_WIDTH and math.max(widest, #row[1]) or widest
  end
  for i, row in ipairs(rows) do
    lines[i] = wrap(row[2], math.max(widest, 4) + 4, "  " .. row[1])
  end
  return table.concat(lines, "\n")
end

---@param label string
---@param value cudalua.help.Value|cudalua.help.Entry
---@return string[]
local function typed_row(label, value)
  return { label, value.type .. (value.text ~= "" and ". " .. value.text or "") }
end

---@param entries cudalua.help.Entry[]
---@return string
function page.list(entries)
  local rows = {}
  for i, entry in ipairs(entries) do
    local text = (entry.same_as or entry).text
    rows[i] = { annotations.usage(entry), text:match "^(.-%.)%s+%u" or text }
  end
  return columns(rows)
end

---A call's parameters and results, each with the fields or the choices of its type.
---@param entry cudalua.help.Entry
---@return string[][]
local function value_rows(entry)
  local rows, explained, entries = {}, {}, annotations.read().entries
  local function add(label, value)
    table.insert(rows, typed_row(label, value))
    for name in value.type:gmatch "%u%w+" do
      local named = not explained[name] and entries[name] or {}
      explained[name] = true
      rows[#rows + 1] = named.type and not named.members and typed_row("  " .. name, named) or nil
      while annotations.is_record(named) do
        for _, field in ipairs(named.members) do
          table.insert(rows, typed_row("  ." .. field.name, field))
        end
        named = entries[named.type] or {}
      end
    end
  end
  for _, parameter in ipairs(annotations.parameters(entry)) do
    add(parameter.name, parameter)
  end
  for _, result in ipairs((entry.same_as or entry).results) do
    add("-> " .. (result.name or ""), result)
  end
  return rows
end

---@param entry cudalua.help.Entry
---@return string
function page.entry(entry)
  local title = annotations.usage(entry)
    .. (entry.method and "\n" .. annotations.usage(entry.method) or "")
    .. (entry.type and ": " .. entry.type or "")
  local parts = { colour(1)("heading", title) .. "\n" .. prose((entry.same_as or entry).text) }
  local rows = entry.parameters and value_rows(entry) or {}
  for _, overload in ipairs((entry.same_as or entry).overloads) do
    table.insert(rows, { entry.parameters and "or" or "called as", overload })
  end
  parts[#parts + 1] = #rows > 0 and columns(rows) or nil
  parts[#parts + 1] = entry.members and page.list(entry.members)
  return table.concat(parts, "\n\n")
end

---@return string
function page.index()
  local parts = { 'help(cuda.zeros), help(a), help(a.sum) or help "word" says more.' }
  for _, topic in ipairs(annotations.read().topics) do
    local names = {}
    for _, entry in ipairs(topic.entries) do
      local is_object = entry.members and not annotations.is_record(entry)
      names[#names + 1] = entry.path:match "^cuda%.([%w_]+)$"
        or is_object and entry.path:match "^%u%w+$"
        or nil
    end
    parts[#parts + 1] = #names > 0
        and colour(1)("heading", topic.title) .. "\n" .. wrap(table.concat(names, " "), 2)
      or nil
  end
  return table.concat(parts, "\n")
end

return page
