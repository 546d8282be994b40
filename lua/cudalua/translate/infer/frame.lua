-- Stage 3, types: one inlined call. Its registers are slots of the builder's state, so that they
-- are merged wherever paths meet, inside the functions that it calls too.
--
-- From `base` on, the slots hold the function, its extra arguments, then its registers. A register
-- that closures share holds a cell: a local table with one field.

local Join = require "cudalua.translate.infer.join"
local values = require "cudalua.translate.infer.values"

---@class cudalua.translate.Frame
---@field b cudalua.translate.Builder
---@field proto cudalua.translate.Prototype|{ flow: cudalua.translate.Flow, scopes: table? }
---@field identity any
---@field caller cudalua.translate.Frame?
---@field wanted integer? how many results the caller takes
---@field base integer
---@field first integer the slot of register 0
---@field memory table what this call keeps from pass to pass
---@field joins cudalua.translate.Join[] indexed by the `order` of a basic block
---@field waiting integer no join before this one is waiting to be entered
---@field exit cudalua.translate.Join
---@field result_count integer
---@field pending table[]? the results that the next instruction takes
local Frame = {}
Frame.__index = Frame

local MAX_RESULTS = 255

local function remembered(memory, key)
  memory[key] = memory[key] or {}
  return memory[key]
end

function Frame.new(b, fn, arguments, site)
  local proto, caller = fn.proto, site.caller
  local frame = { b = b, proto = proto, identity = fn.identity or proto, caller = caller }
  frame.wanted, frame.memory = site.wanted, site.memory or remembered(caller.memory, site.pc)
  frame.joins, frame.waiting, frame.exit, frame.result_count = {}, 1, Join.new {}, 0
  frame.base = caller and caller.first + caller.proto.registers or 1
  local extra = proto.vararg and math.max(0, #arguments - proto.parameters) or 0
  frame.first = frame.base + 1 + extra
  setmetatable(frame, Frame)
  b.state.slots[frame.base] = fn
  table.move(arguments, #arguments - extra + 1, #arguments, frame.base + 1, b.state.slots)
  for i = 1, proto.parameters do
    frame:set(i - 1, arguments[i] or values.NIL)
  end
  if proto.vararg_table then
    local fields = frame:varargs()
    fields.n = values.constant(#fields)
    frame:set(proto.parameters, b:new_table(fields, #fields))
  end
  return frame
end

function Frame:place(instruction)
  local line, last = instruction.line, self.b.place
  return last.line == line and last.source == self.proto.source and last
    or { source = self.proto.source, line = line }
end

local function content(b, cell)
  return b:contents(cell).fields.value
end

function Frame:get(register)
  local value = self.b.state.slots[self.first + register]
  return value and self.proto.flow.captured[register] and content(self.b, value) or value
end

function Frame:set(register, value)
  local b, slot = self.b, self.first + register
  if not self.proto.flow.captured[register] then
    b.state.slots[slot] = value
  elseif b.state.slots[slot] then
    b:write_field(b.state.slots[slot], "value", value)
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
  return self.b.state.slots[self.base].upvalues[position]
end

function Frame:get_upvalue(position)
  local upvalue = self:upvalue(position)
  if upvalue.kind == "conflict" then
    return upvalue
  end
  return upvalue.kind == "table" and content(self.b, upvalue)
    or self.b.inputs:upvalue(self.b, upvalue)
end

function Frame:set_upvalue(position, value)
  local upvalue = self:upvalue(position)
  if upvalue.kind ~= "table" then
    local name = upvalue.name and ("'%s'"):format(upvalue.name) or "a variable"
    values.refuse(
      "a kernel cannot assign to %s, which is outside it; write the result to an array",
      name
    )
  end
  self.b:write_field(upvalue, "value", value)
end

function Frame:closure(child)
  local proto = self.proto.children[child]
  local upvalues = values.map(proto.upvalues, function(upvalue)
    if not upvalue.in_stack then
      return self:upvalue(upvalue.index + 1)
    elseif not self:get(upvalue.index) then
      self:set(upvalue.index, values.NIL)
    end
    return self.b.state.slots[self.first + upvalue.index]
  end)
  return { kind = "function", proto = proto, upvalues = upvalues }
end

function Frame:varargs()
  return table.move(self.b.state.slots, self.base + 1, self.first - 1, 1, {})
end

function Frame:operands(instruction)
  local operands = values.map(instruction, function(operand)
    if type(operand) == "number" then
      return assert(self:get(operand))
    end
    return operand.upvalue and self:get_upvalue(operand.upvalue)
      or values.constant(operand.constant)
  end)
  return values.append(operands, instruction.open and self.pending or {})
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
  elseif value.kind == "either" then
    name_value(b, value.value, name, 0)
    name_value(b, value.present, "has_" .. name, 0)
  elseif value.kind == "view" then
    value.name = value.pointer.op == "shared" and not value.pointer.name and name or value.name
    name_value(b, value.pointer, name, 0)
    name_value(b, value.offset, name, 0)
  elseif value.kind == "table" and depth > 0 then
    -- One value may be in several fields, and its name must not depend on the order of `pairs`.
    local fields, keys = b:contents(value).fields, {}
    for key in pairs(fields) do
      keys[#keys + 1] = tostring(key)
    end
    table.sort(keys)
    for _, key in ipairs(keys) do
      name_value(b, fields[key] or fields[tonumber(key)], name .. "_" .. key, depth - 1)
    end
  end
end

-- For each instruction, the locals in scope, without Lua's internal ones such as "(for state)".
local function find_scopes(proto)
  local scopes = {}
  for pc in ipairs(proto.code) do
    scopes[pc] = {}
  end
  for _, variable in ipairs(proto.locals) do
    for pc = variable.first, variable.name:find "^%(" and 0 or variable.last do
      table.insert(scopes[pc], variable)
    end
  end
  return scopes
end

---Names values after the local variables that hold them, for use in the generated code.
function Frame:name_locals(pc, at_join)
  local previous = self.proto.code[pc - 1]
  self.proto.scopes = self.proto.scopes or find_scopes(self.proto)
  for _, variable in ipairs(self.proto.scopes[pc]) do
    local is_new = at_join or variable.first == pc or previous.target == variable.register
    local value = is_new and self:get(variable.register)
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
  local join = self.joins[stretch.order] or Join.new(remembered(self.memory, stretch))
  self.joins[stretch.order], self.waiting = join, math.min(self.waiting, stretch.order)
  join:arrive(self.b)
end

---Enters the first basic block that a path has reached and that is not yet translated.
function Frame:enter_next()
  local order = self.proto.flow.order
  for i = self.waiting, #order do
    local join = self.joins[i]
    if join and not join.entered then
      self.waiting = i + 1
      join:enter(self.b)
      return order[i]
    end
  end
end

---Returns from the call. The results replace the frame's slots, and a path with fewer results than
---another is padded with nil.
function Frame:leave(results)
  local slots, count = self.b.state.slots, math.min(self.wanted or MAX_RESULTS, #results)
  for slot = self.base, self.first + self.proto.registers - 1 do
    slots[slot] = nil
  end
  for i = self.result_count + 1, self.exit.state and count or 0 do
    self.exit.state.slots[self.base + i - 1] = values.NIL
  end
  self.result_count = math.max(self.result_count, count)
  for i = 1, self.result_count do
    slots[self.base + i - 1] = results[i] or values.NIL
  end
  self.exit:arrive(self.b)
end

---Continues in the caller, and gives the call's results; nil if no path returns.
function Frame:results()
  if not self.exit.state then
    self.b.block = nil
    return nil
  end
  self.exit:enter(self.b)
  local slots, results = self.b.state.slots, {}
  for i = 1, self.result_count do
    results[i], slots[self.base + i - 1] = slots[self.base + i - 1], nil
  end
  return results
end

return Frame
