-- Reads standard input: through a line editor if there is one, or else from a terminal or a pipe.
local core = require "cudalua.core"
local history = require "cudalua.repl.history"
local terminal = require "cudalua.terminal"

local EINTR = 4

-- `pasted` holds the lines that were pasted together with an earlier one, and are not yet read.
local input = { interactive = core.terminal_size(0) ~= nil, pasted = {} }

local edit_line, remember_line, complete, last_entry

---@param completer fun(line: string): string[]
function input.open(completer)
  complete = completer
  if input.interactive and core.terminal_size(1) then
    -- Editors take the text's encoding from the locale.
    os.setlocale("", "ctype")
    edit_line, remember_line = terminal.open_editor()
  end
  for _, entry in ipairs(edit_line and history.load() or {}) do
    remember_line(entry)
  end
end

---@param prompt string
---@return string|false|nil
local function read_text(prompt)
  io.stdout:flush()
  if edit_line then
    return edit_line(prompt, complete)
  end
  io.stderr:write(input.interactive and prompt or "")
  local line, _, code = io.stdin:read "l"
  return code ~= EINTR and line
end

---@param prompt string
---@return string|false|nil line False after Ctrl-C, and nil at end of input.
function input.read(prompt)
  if #input.pasted == 0 then
    local text = read_text(prompt)
    if not text then
      return text
    end
    for line in (text:gsub("\r\n?", "\n"):gsub("\n$", "") .. "\n"):gmatch "(.-)\n" do
      table.insert(input.pasted, line)
    end
  end
  return table.remove(input.pasted, 1)
end

---Adds an entry to the history, unless it is blank or repeats the last one.
---@param entry string
function input.remember(entry)
  if remember_line and entry:find "%S" and entry ~= last_entry then
    last_entry = entry
    remember_line(entry)
    history.add(entry)
  end
end

return input
