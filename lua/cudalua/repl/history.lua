-- The prompt's history, in ~/.cudalua_history with one entry to a line. If that file cannot be
-- opened, nothing is saved.
local terminal = require "cudalua.terminal"

local KEPT = 1000

local history = {}

local path = os.getenv "HOME" and os.getenv "HOME" .. "/.cudalua_history"

---@param mode string
---@return file*?
local function open(mode)
  if path then
    terminal.create_private_file(path)
    return (io.open(path, mode))
  end
end

---@return string[] entries The oldest first.
function history.load()
  local lines = {}
  do
    local file <close> = open "r"
    for line in (file and file:read "a" or ""):gmatch "[^\n]+" do
      lines[#lines + 1] = line
    end
  end
  local entries = table.move(lines, math.max(1, #lines - KEPT + 1), #lines, 1, {})
  local file <close> = #lines > 2 * KEPT and open "w" or nil
  if file then
    file:write(table.concat(entries, "\n"), "\n")
  end
  for i, entry in ipairs(entries) do
    entries[i] = entry:gsub("\\([n\\])", { n = "\n", ["\\"] = "\\" })
  end
  return entries
end

---Appends to the file at once, so that neither a crash nor a second prompt loses entries.
---@param entry string
function history.add(entry)
  local file <close> = open "a"
  if file then
    file:write(entry:gsub("[\n\\]", { ["\n"] = "\\n", ["\\"] = "\\\\" }) .. "\n")
  end
end

return history
