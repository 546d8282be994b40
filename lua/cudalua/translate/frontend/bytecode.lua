-- Stage 1, bytecode: reads what string.dump writes.

local core = require "cudalua.core"
local format = require "cudalua.translate.frontend.format"
local instructions = require "cudalua.translate.frontend.instructions"

---@class cudalua.translate.Prototype
---@field source string? the chunk's name as messages give it; nil if stripped
---@field line integer where it is defined
---@field parameters integer
---@field vararg boolean
---@field vararg_table boolean? the register after the parameters holds `...` as a table
---@field registers integer
---@field code cudalua.translate.Instruction[]
---@field upvalues { in_stack: boolean, index: integer, name: string? }[]
---@field children cudalua.translate.Prototype[]
---@field locals { name: string, register: integer, first: integer, last: integer }[]

local ABSOLUTE_LINE = -128
local NAME_LIMIT = 59

local Reader = {}
Reader.__index = Reader

function Reader:take(layout)
  local value, after = string.unpack(layout, self.dump, self.at)
  self.at = after
  return value
end

function Reader:size()
  local size = 0
  repeat
    local byte = self:take "B"
    size = size << 7 | byte & 0x7f
  until byte & 0x80 == format.last_size_byte
  return size
end

function Reader:list(read_item, ...)
  local list = {}
  for i = 1, self:size() do
    list[i] = read_item(self, ...)
  end
  return list
end

function Reader:align()
  self.at = self.at + (1 - self.at) % format.alignment
end

function Reader:word()
  self:align()
  return self:take "=I4"
end

-- The value is wrapped in a table, because a constant may be nil.
function Reader:constant()
  local tag = self:take "B"
  if tag == 3 or tag == 19 then
    return { constant = tag == 3 and format.integer(self) or self:take "=n" }
  elseif tag == 4 or tag == 20 then
    return { constant = format.string(self) }
  elseif tag == 0 then
    return {}
  end
  return { constant = tag == 17 }
end

function Reader:upvalue()
  local in_stack, index = self:take "B", self:take "B"
  self:take "B"
  return { in_stack = in_stack == 1, index = index }
end

function Reader:absolute_line()
  self:align()
  format.line_number(self)
  return format.line_number(self)
end

function Reader:lines(line)
  local steps, absolute = self:list(Reader.take, "b"), self:list(Reader.absolute_line)
  local lines, used = {}, 0
  for pc, step in ipairs(steps) do
    if step == ABSOLUTE_LINE then
      used = used + 1
      line = absolute[used]
    else
      line = line + step
    end
    lines[pc] = line
  end
  return lines
end

-- Locals come in order of declaration, and each takes the first register that no other holds.
function Reader:locals()
  local locals, active = {}, {}
  for i = 1, self:size() do
    local name, first, last = format.string(self), self:size() + 1, self:size()
    while #active > 0 and active[#active].last < first do
      active[#active] = nil
    end
    locals[i] = { name = name, register = #active, first = first, last = last }
    active[#active + 1] = locals[i]
  end
  return locals
end

-- Shortens a chunk's name as Lua's own error messages do.
local function short_source(source)
  local mark, rest = source:sub(1, 1), source:sub(2)
  if mark == "=" then
    return rest:sub(1, NAME_LIMIT)
  elseif mark == "@" then
    return #rest > NAME_LIMIT and "..." .. rest:sub(3 - NAME_LIMIT) or rest
  end
  local start = source:match("^[^\n]*"):sub(1, 45)
  return ('[string "%s%s"]'):format(start, start == source and #start < 45 and "" or "...")
end

function Reader:source()
  local source = format.string(self)
  return source and short_source(source)
end

function Reader:prototype(inherited_source)
  local proto = { source = format.source_comes_first and self:source() or inherited_source }
  proto.line = self:size()
  self:size()
  proto.parameters = self:take "B"
  proto.vararg = self:take "B" & 3 ~= 0 -- the next bit only says how Lua 5.5 loaded the function
  proto.vararg_table = proto.vararg and format.vararg_tables
  proto.registers = self:take "B"
  local words = self:list(Reader.word)
  local constants = self:list(Reader.constant)
  proto.upvalues = self:list(Reader.upvalue)
  proto.children = self:list(Reader.prototype, proto.source)
  if not format.source_comes_first then
    proto.source = self:source()
  end
  proto.code = instructions.decode(words, constants, self:lines(proto.line))
  proto.locals = self:locals()
  for i, name in ipairs(self:list(format.string)) do
    proto.upvalues[i].name = name
  end
  return proto
end

local bytecode = {}

-- By their bytecode, so that a translation that restarts need not read it again.
local prototypes = setmetatable({}, { __mode = "v" })

---@param fn function a Lua function
---@return cudalua.translate.Prototype
function bytecode.read(fn)
  local dump, header = core.translated.code(fn), format.header
  assert(dump:sub(1, #header) == header, "kernels in Lua need Lua 5.4 or 5.5 with 64-bit numbers")
  local proto = prototypes[dump]
    or setmetatable({ dump = dump, at = #header + 2, strings = {} }, Reader):prototype()
  prototypes[dump] = proto
  return proto
end

---@param proto cudalua.translate.Prototype
---@return string[]
function bytecode.parameter_names(proto)
  local names = {}
  for i = 1, proto.parameters do
    names[i] = proto.locals[i] and proto.locals[i].name or "argument" .. i
  end
  return names
end

return bytecode
