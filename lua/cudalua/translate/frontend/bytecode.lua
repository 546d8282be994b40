-- Stage 1, bytecode: reads what string.dump writes, in the format that all of Lua 5.4 shares.

local core = require "cudalua.core"
local instructions = require "cudalua.translate.frontend.instructions"

---@class cudalua.translate.Prototype
---@field source string? the chunk's name as messages give it; nil if stripped
---@field line integer where it is defined
---@field parameters integer
---@field vararg boolean
---@field registers integer
---@field code cudalua.translate.Instruction[]
---@field upvalues { in_stack: boolean, index: integer, name: string? }[]
---@field children cudalua.translate.Prototype[]
---@field locals { name: string, register: integer, first: integer, last: integer }[]

local HEADER = "\27Lua\x54\0\x19\x93\r\n\x1a\n" .. string.pack("=BBBjn", 4, 8, 8, 0x5678, 370.5)
local ABSOLUTE_LINE = -128
local NAME_LIMIT = 59

local Reader = {}
Reader.__index = Reader

function Reader:take(format)
  local value, after = string.unpack(format, self.dump, self.at)
  self.at = after
  return value
end

function Reader:size()
  local size = 0
  repeat
    local byte = self:take "B"
    size = size << 7 | byte & 0x7f
  until byte >= 0x80
  return size
end

function Reader:string()
  local size = self:size()
  return size > 0 and self:take("c" .. size - 1) or nil
end

function Reader:list(read_item, ...)
  local list = {}
  for i = 1, self:size() do
    list[i] = read_item(self, ...)
  end
  return list
end

-- Boxed, because a constant may be nil.
function Reader:constant()
  local tag = self:take "B"
  if tag == 3 or tag == 19 then
    return { constant = self:take(tag == 3 and "=j" or "=n") }
  elseif tag == 4 or tag == 20 then
    return { constant = self:string() }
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
  self:size()
  return self:size()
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
    local name, first, last = self:string(), self:size() + 1, self:size()
    while #active > 0 and active[#active].last < first do
      active[#active] = nil
    end
    locals[i] = { name = name, register = #active, first = first, last = last }
    active[#active + 1] = locals[i]
  end
  return locals
end

-- As Lua's own messages shorten it.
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

function Reader:prototype(inherited_source)
  local source = self:string()
  local proto = { source = source and short_source(source) or inherited_source }
  proto.line = self:size()
  self:size()
  proto.parameters = self:take "B"
  proto.vararg = self:take "B" ~= 0
  proto.registers = self:take "B"
  local words = self:list(Reader.take, "=I4")
  local constants = self:list(Reader.constant)
  proto.upvalues = self:list(Reader.upvalue)
  proto.children = self:list(Reader.prototype, proto.source)
  proto.code = instructions.decode(words, constants, self:lines(proto.line))
  proto.locals = self:locals()
  for i, name in ipairs(self:list(Reader.string)) do
    proto.upvalues[i].name = name
  end
  return proto
end

local bytecode = {}

---@param fn function a Lua function
---@return cudalua.translate.Prototype
function bytecode.read(fn)
  local dump = core.translated.code(fn)
  assert(dump:sub(1, #HEADER) == HEADER, "kernels in Lua need Lua 5.4 with 64-bit numbers")
  return setmetatable({ dump = dump, at = #HEADER + 2 }, Reader):prototype()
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
