-- Stage 3, types: builds the typed form, a graph of blocks of scalar operations in SSA form.

local operations = require "cudalua.translate.operations"
local values = require "cudalua.translate.infer.values"

---@class cudalua.translate.Block
---@field phis table[] each has one operand for each predecessor
---@field statements table[]
---@field predecessors cudalua.translate.Block[]
---@field successors cudalua.translate.Block[] none at the end; two after a `condition`
---@field condition table?
---@field place table? the source position of its last instruction
---@field order integer? optimise/blocks.lua sets this and the next three
---@field dominator cudalua.translate.Block?
---@field children cudalua.translate.Block[]?
---@field edge integer?
---@field entries integer? edges from outside its loop; emit/layout.lua sets this and the rest
---@field followers cudalua.translate.Block[]?
---@field after_loop cudalua.translate.Block?
---@field in_place boolean?

---One pass over a function.
---@class cudalua.translate.Builder
---@field entry cudalua.translate.Block
---@field block cudalua.translate.Block? where operations go; nil on a path that has ended
---@field state { slots: table, heap: table } the registers of every frame, and the local tables
---@field place { source: string?, line: integer? }
---@field inputs cudalua.translate.Inputs
---@field options table `bounds`, `wide`, `flat`, `is_map` and `precision`
---@field traits table what the launch must know: `rank`, `cooperates`, `thread_axes`, `block_axes`
---@field generator table[]? the parameters of math.random, if it is used
---@field shared_bytes integer
---@field indices table[] what cuda.index gives for x, y and z
---@field subscripts { input: cudalua.translate.Input, axis: integer, index: table }[] of arrays
---@field unstable table? where a loop changed its header's types, so that another pass is needed
---@field refusal table? the first thing that could not be translated
---@field steps integer
---@field writes integer how many single numbers it has stored
---@field switches cudalua.translate.Input[] the booleans from outside that it branches on
---@field returned_at table? the place of the last `return`
---@field lead cudalua.translate.Input? a kernel's first array argument
---@field arguments table[]? the operands of the function given to cuda.map
---@field result string? the dtype that such a function gives
local Builder = {}
Builder.__index = Builder

function Builder.new_block()
  return { phis = {}, statements = {}, predecessors = {}, successors = {} }
end

---@return cudalua.translate.Builder
function Builder.new(inputs, options)
  local entry = Builder.new_block()
  return setmetatable({
    entry = entry,
    block = entry,
    state = { slots = {}, heap = {} },
    place = {},
    inputs = inputs,
    options = options,
    traits = { rank = 0, thread_axes = 0, block_axes = 0 },
    shared_bytes = 0,
    indices = {},
    subscripts = {},
    steps = 0,
    writes = 0,
    switches = {},
  }, Builder)
end

---Appends a node, whose `op` is one of operations.lua. Besides `type` and operands it may have
---`low` and `high`, an integer's range, and `dtype`, which it was loaded from or cast to.
function Builder:add(node)
  local block = assert(self.block)
  local operation = operations[node.op] or node
  node.kind, node.place, node.block = "scalar", self.place, block
  node.effect, node.reads, node.writes = operation.effect, operation.reads, operation.writes
  block.statements[#block.statements + 1] = node
  return node
end

function Builder:op(op, type_name, ...)
  return self:add { op = op, type = type_name, ... }
end

---Reports `message` and ends the thread unless `condition` holds. In the message, {1} and {2} stand
---for integer values that follow it, and {f1} for a float.
function Builder:check(condition, message, ...)
  if condition.value ~= true then
    self:add { op = "check", message = message, condition, ... }
  end
end

function Builder.link(from, to)
  from.successors[#from.successors + 1] = to
  to.predecessors[#to.predecessors + 1] = from
end

---Runs `yes()` and `no()`, each in a block and a state of its own. Both must end their paths.
function Builder:branch(condition, yes, no)
  if values.is_constant(condition) then
    return (condition.value and yes or no)()
  end
  local from, state, place = assert(self.block), self.state, self.place
  from.condition, from.place = condition, place
  self.switches[#self.switches + 1] = (condition.op == "not" and condition[1] or condition).input
  for _, arm in ipairs { yes, no } do
    self.block, self.state, self.place = Builder.new_block(), Builder.copy_state(state), place
    Builder.link(from, self.block)
    arm()
  end
end

function Builder.copy_state(state)
  return { slots = values.copy(state.slots), heap = values.copy(state.heap) }
end

---Makes a local table. Its contents are copied on each write, because the states of different paths
---share them.
function Builder:new_table(fields, length)
  local reference = { kind = "table" }
  self.state.heap[reference] = { fields = fields, length = length or 0 }
  return reference
end

function Builder:contents(reference)
  return self.state.heap[reference]
end

function Builder:write_field(reference, key, value)
  local old = self.state.heap[reference]
  if old.frozen then
    values.refuse(
      "this table may or may not be the one in another variable, depending on the path taken, so "
        .. "it cannot be changed; copy the fields where the variable is assigned"
    )
  end
  local fields = values.copy(old.fields)
  fields[key] = value
  local length = key == old.length + 1 and key or old.length
  self.state.heap[reference] = { fields = fields, length = length }
end

return Builder
