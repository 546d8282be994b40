-- Lines from an editor, from a bare terminal or from a pipe.
local core = require "cudalua.core"
local history = require "cudalua.repl.history"
local terminal = require "cudalua.terminal"

local EINTR = 4

---@class cudalua.repl.Input
---@field interactive boolean
---@field pasted string[] Lines that came together with an earlier one.
---@field complete fun(line: string): string[]
---@field edit_line? fun(prompt: string, complete: function): string|false|nil
---@field remember_line? fun(entry: string)
---@field last? string
local Input = {}
Input.__index = Input

---@param complete fun(line: string): string[]
---@return cudalua.repl.Input
function Input.open(complete)
  local self = { interactive = core.terminal_size(0) ~= nil, pasted = {}, complete = complete }
  if self.interactive and core.terminal_size(1) then
    -- Editors take the text's encoding from the locale.
    os.setlocale("", "ctype")
    self.edit_line, self.remember_line = terminal.open_editor()
  end
  for _, entry in ipairs(self.edit_line and history.load() or {}) do
    self.remember_line(entry)
  end
  return setmetatable(self, Input)
end

---@param prompt string
---@return string|false|nil
function Input:read_text(prompt)
  io.stdout:flush()
  if self.edit_line then
    return self.edit_line(prompt, self.complete)
  end
  io.stderr:write(self.interactive and prompt or "")
  local line, _, code = io.stdin:read "l"
  return code ~= EINTR and line
end

---@param prompt string
---@return string|false|nil line False after Ctrl-C, and nil at the end.
function Input:read(prompt)
  if #self.pasted == 0 then
    local text = self:read_text(prompt)
    if not text then
      return text
    end
    for line in (text:gsub("\r\n?", "\n"):gsub("\n$", "") .. "\n"):gmatch "(.-)\n" do
      table.insert(self.pasted, line)
    end
  end
  return table.remove(self.pasted, 1)
end

---@param entry string
function Input:remember(entry)
  if self.remember_line and entry:find "%S" and entry ~= self.last then
    self.last = entry
    self.remember_line(entry)
    history.add(entry)
  end
end

return Input
