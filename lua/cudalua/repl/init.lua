-- The prompt: it reads an entry, runs it and shows its values.
local Session = require "cudalua.repl.session"
local colour = require "cudalua.repl.colour"
local core = require "cudalua.core"
local cuda = require "cudalua"
local input = require "cudalua.repl.input"
local inspect = require "cudalua.repl.inspect"
local terminal = require "cudalua.terminal"
local trace = require "cudalua.repl.trace"

local repl = {}

local stdout, stderr = io.stdout, io.stderr

---Whether a pasted line, such as `.. "text"`, makes sense only as part of the entry before it.
---@param line string?
---@return boolean
local function continues(line)
  return line ~= nil
    and not load(line)
    and not load("return " .. line)
    and load("return x " .. line) ~= nil
end

---Reads lines until they make an entry: a complete expression or chunk of statements.
---@param session cudalua.repl.Session
---@return function|false|nil chunk False for an invalid or cancelled entry; nil at end of input.
---@return string? message
local function read_entry(session)
  local entry, message
  while true do
    local line = input.read(entry and ">> " or "> ")
    if not line then
      stdout:write(input.interactive and "\n" or "")
      if line == nil and not entry then
        return nil
      end
      return false, line == nil and message or nil
    end
    entry = entry and entry .. "\n" .. line or line
    local chunk, incomplete
    chunk, message, incomplete = session:compile(entry)
    if not (incomplete or continues(input.pasted[1])) then
      input.remember(entry)
      return chunk or false, message
    end
  end
end

---@param session cudalua.repl.Session
---@param values table
local function show(session, values)
  if values.n == 0 then
    return
  elseif rawequal(values[1], cuda.help) then
    return cuda.help()
  end
  session:define("_", values[1])
  local texts, separator = {}, "\t"
  for i = 1, values.n do
    texts[i] = inspect(values[i], core.terminal_size() or 100, colour(1))
    separator = texts[i]:find "\n" and "\n" or separator
  end
  stdout:write(table.concat(texts, separator), "\n")
end

---@return boolean ok False if the input was not a terminal and an entry failed.
function repl.run()
  local session, failed = Session.new(), false
  input.open(function(line)
    return require "cudalua.repl.complete"(session, line)
  end)
  _G.help = cuda.help
  if (os.getenv "CUDALUA_CHECK" or "") == "" then
    cuda.configure { checked = true }
  end
  if input.interactive then
    terminal.catch_interrupts()
    local mode = cuda.configure().checked and "checked" or "not checked"
    local greeting = "%s on %s; kernels are %s. Try help(); Ctrl-D quits.\n"
    stdout:write(greeting:format(cuda, _VERSION, mode))
  end
  while true do
    local chunk, message = read_entry(session)
    if chunk == nil then
      return input.interactive or not failed
    end
    if chunk then
      local function run()
        show(session, table.pack(chunk()))
      end
      message = select(2, terminal.call_interruptibly(trace, run))
    end
    if message then
      stdout:flush()
      stderr:write(colour(2)("error", message), "\n")
      input.pasted, failed = {}, true
    end
  end
end

return repl
