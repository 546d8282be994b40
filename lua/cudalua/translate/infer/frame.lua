-- Stage 3, types: one inlined call. Its registers are slots of the builder's state, so that they
-- are merged wherever paths meet, inside the functions that it calls too.
--
-- From `base` on, the slots hold the way back (see recursion.lua), the function, its extra
-- arguments, then its registers. A register that closures share holds a cell: a local table with
-- one field.

local Exit = require "cudalua.translate.infer.exit"
local Join = require "cudalua.translate.infer.join"
local dispatch = require "cudalua.translate.infer.dispatch"
local records = require "cudalua.translate.infer.records"
local unrolling = require "cudalua.translate.infer.unrolling"
local values = require "cudalua.translate.infer.values"

---@class cudalua.translate.Site what a call's instruction says of it
---@field wanted integer? how many results are used
---@field is_tail boolean?

---@class cudalua.translate.Frame
---@field b cudalua.translate.Builder
---@field proto cudalua.translate.Prototype|{ flow: cudalua.translate.Flow, scopes: table? }
---@field identity any
---@field caller cudalua.translate.Frame?
---@field called_at integer the caller's instruction
---@field site cudalua.translate.Site
---@field depth integer
---@field base integer
---@field first integer the slot of register 0
---@field memory table what this call keeps from pass to pass
---@field joins cudalua.translate.Join[] indexed by the `order` of a basic block
---@field waiting integer no join before this one is waiting to be entered
---@field stretch cudalua.translate.Stretch the one that is being translated
---@field exit cudalua.translate.Exit
---@field pending table[]? the results that the next instruction takes
---@field unrolled table unrolling.lua sets this and the next two
---@field turns table
---@field counted table
---@field signature string? recursion.lua sets this and the rest
---@field is_called_again boolean?
---@field start cudalua.translate.Join?
---@field resumes table[]?
---@field older_tables table?
local Frame = {}
Frame.__index = Frame

function Frame.new(b, fn, arguments, site, signature)
  local proto, caller = fn.proto, b.frame
  local extra = proto.vararg and math.max(0, #arguments - proto.parameters) or 0
  local frame = setmetatable({
    b = b,
    proto = proto,
    identity = fn.class or fn,
    signature = signature,
    caller = caller,
    called_at = b.pc,
    site = site,
    depth = caller and caller.depth + 1 or 1,
    base = b.top,
    first = b.top + 2 + extra,
    memory = b:site(proto),
    joins = {},
    turns = {},
    counted = {},
    waiting = 1,
    exit = Exit.new(b.top + 1, not signature and site.wanted or nil),
  }, Frame)
  frame.unrolled = unrolling.find(frame)
  frame:bind(fn, arguments, values.ZERO)
  return frame
end

---Puts a call's values in the frame's slots.
function Frame:bind(fn, arguments, way_back)
  local proto, slots, extra = self.proto, self.b.state.slots, self.first - self.base - 2
  slots[self.base], slots[self.base + 1] = way_back, fn
  table.move(arguments, #arguments - extra + 1, #arguments, self.base + 2, slots)
  for i = 1, proto.parameters do
    self:set(i - 1, arguments[i] or values.NIL)
  end
  if proto.vararg_table then
    local fields = self:varargs()
    fields.n = values.constant(#fields)
    self:set(proto.parameters, self.b:new_table(fields))
  end
end

---A stripped function has the place of its caller.
function Frame:place(instruction)
  local line, last = instruction.line, self.b.place
  return (not line or last.line == line and last.source == self.proto.source) and last
    or { source = self.proto.source, line = line }
end

-- A cell may be a choice among cells, and a closure's may be an upvalue from outside the kernel.
local function read_cell(b, cell)
  if cell.kind == "choice" then
    return dispatch.map(b, cell, function(each)
      return read_cell(b, each)
    end)
  end
  return cell.kind == "table" and b:contents(cell).fields.value
    or cell.class and records.upvalue(b, cell)
    or b.inputs:upvalue(b, cell)
end

local function write_cell(b, cell, value)
  if cell.kind == "table" then
    return b:write_field(cell, "value", value)
  elseif cell.kind == "upvalue" then
    local name = cell.name and ("'%s'"):format(cell.name) or "a variable"
    local message =
      "a kernel cannot assign to %s, which is outside it; write the result to an array"
    values.refuse(message, name)
  end
  for _, case in ipairs(cell) do
    write_cell(b, case.value, dispatch.select(b, case.when, value, read_cell(b, case.value)))
  end
end

function Frame:get(register)
  local value = self.b.state.slots[self.first + register]
  return value and self.proto.flow.captured[register] and read_cell(self.b, value) or value
end

function Frame:set(register, value)
  local b, slot = self.b, self.first + register
  if not self.proto.flow.captured[register] then
    b.state.slots[slot] = value
  elseif b.state.slots[slot] then
    write_cell(b, b.state.slots[slot], value)
  else
    b.state.slots[slot] = b:new_table { value = value }
  end
end

function Frame:forget_from(register)
  for slot = self.first + register, self.first + self.proto.registers - 1 do
    self.b.state.slots[slot] = nil
  end
end

function Frame:upvalue(position)
  return self.b.state.slots[self.base + 1][position]
end

function Frame:set_upvalue(position, value)
  write_cell(self.b, self:upvalue(position), value)
end

function Frame:closure(child)
  local proto = self.proto.children[child]
  local closure = values.map(proto.upvalues, function(upvalue)
    if not upvalue.in_stack then
      return self:upvalue(upvalue.index + 1)
    elseif not self:get(upvalue.index) then
      self:set(upvalue.index, values.NIL)
    end
    return self.b.state.slots[self.first + upvalue.index]
  end)
  closure.kind, closure.proto, closure.class = "function", proto, proto
  return closure
end

function Frame:varargs()
  return table.move(self.b.state.slots, self.base + 2, self.first - 1, 1, {})
end

function Frame:operands(instruction)
  local operands = {}
  for i = 1, #instruction do
    local operand = instruction[i]
    operands[i] = type(operand) == "number" and assert(self:get(operand))
      or operand.upvalue and read_cell(self.b, self:upvalue(operand.upvalue))
      or values.constant(operand.constant)
  end
  return instruction.open and values.append(operands, assert(self.pending)) or operands
end

---Sets an instruction's results, or keeps them for the next instruction.
function Frame:give(instruction, results)
  self.pending = results
  for i = 1, instruction.count or 0 do
    self:set(instruction.target + i - 1, results[i] or values.NIL)
  end
end

local function name_value(b, value, name, depth)
  if value.kind == "scalar" then
    value.name = value.name or value.block and name
  elseif value.kind == "choice" then
    for _, case in ipairs(#value == 2 and value or {}) do
      name_value(b, case.value, name, depth)
      name_value(b, case.when, (case.value.kind == "nil" and "no_" or "has_") .. name, 0)
    end
  elseif value.kind == "view" then
    value.name = value.pointer.op == "shared" and not value.pointer.name and name or value.name
    name_value(b, value.pointer, name, 0)
    name_value(b, value.offset, name, 0)
  elseif value.kind == "record" then
    name_value(b, value[1], name, 0)
  elseif value.kind == "table" and depth > 0 then
    local contents = b:contents(value)
    for _, key in ipairs(contents.keys) do
      local field = contents.fields[key]
      if field.kind ~= "scalar" or field.block and not field.name then
        name_value(b, field, name .. "_" .. key, depth - 1)
      end
    end
  end
end

-- For each instruction, the locals in scope, without Lua's internal ones such as "(for state)".
-- Those that have just been set are also in the list's field `new`.
local function find_scopes(proto)
  local scopes = {}
  for pc in ipairs(proto.code) do
    scopes[pc] = { new = {} }
  end
  for _, variable in ipairs(proto.locals) do
    for pc = variable.first, variable.name:find "^%(" and 0 or variable.last do
      table.insert(scopes[pc], variable)
      if variable.first == pc or proto.code[pc - 1].target == variable.register then
        table.insert(scopes[pc].new, variable)
      end
    end
  end
  return scopes
end

---Names values after the local variables that hold them, for use in the generated code.
function Frame:name_locals(pc, at_join)
  self.proto.scopes = self.proto.scopes or find_scopes(self.proto)
  local scope = self.proto.scopes[pc]
  for _, variable in ipairs(at_join and scope or scope.new) do
    local value = self:get(variable.register)
    if value then
      name_value(self.b, value, variable.name, 2)
    end
  end
end

function Frame:jump(pc)
  local flow, slots = self.proto.flow, self.b.state.slots
  local stretch = flow.at[pc]
  for register = 0, self.proto.registers - 1 do
    if not stretch.live[register] and not flow.captured[register] then
      slots[self.first + register] = nil
    end
  end
  local join = self.joins[stretch.order]
  if not join then
    join = Join.new(stretch.entries > 1 and self.b:site("join", pc) or {})
    self.joins[stretch.order], self.waiting = join, math.min(self.waiting, stretch.order)
  elseif join.entered and self.unrolled[stretch] then
    join = unrolling.next_turn(self, stretch)
  end
  join:arrive(self.b)
  if join.grew then
    unrolling.request(self, stretch, join.grew)
  end
end

---Enters the first basic block that a path has reached and that is not yet translated.
function Frame:enter_next()
  local order = self.proto.flow.order
  while self.waiting <= #order do
    local join = self.joins[self.waiting]
    if join and not join.entered then
      self.stretch = order[self.waiting]
      join:enter(self.b, self.stretch.entries == 1)
      return self.stretch
    end
    self.waiting = unrolling.restart(self, self.waiting) or self.waiting + 1
  end
end

---Returns from the call. The results replace the frame's slots.
function Frame:leave(results)
  local slots = self.b.state.slots
  for slot = self.base + 1, self.first + self.proto.registers - 1 do
    slots[slot] = nil
  end
  self.exit:arrive(self.b, results)
end

return Frame
