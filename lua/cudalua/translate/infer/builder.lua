-- Stage 3, types: builds the typed form, a graph of blocks of scalar operations in SSA form.

local operations = require "cudalua.translate.operations"
local values = require "cudalua.translate.infer.values"

---@class cudalua.translate.Block
---@field phis table[] each has one operand for each predecessor
---@field statements table[]
---@field predecessors cudalua.translate.Block[]
---@field successors cudalua.translate.Block[] none at the end; two after a `condition`
---@field condition table?
---@field serial integer greater for a block that was made later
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
---@field frame cudalua.translate.Frame? the call that is being translated
---@field memory table what that call keeps from pass to pass
---@field pc integer its instruction
---@field top integer the first slot above its registers
---@field call fun(b, fn: table, arguments: table[], site: table?): table[] calls any value
---@field tests_tags boolean? it has compared a choice among strings
---@field inputs cudalua.translate.Inputs
---@field options table `bounds`, `wide`, `flat`, `is_map` and `precision`
---@field traits table what the launch must know: `rank`, `cooperates`, `thread_axes`, `block_axes`
---@field generator table[]? the parameters of math.random, if it is used
---@field shared_bytes integer
---@field indices table[] what cuda.index gives for x, y and z
---@field subscripts { input: cudalua.translate.Input, axis: integer, index: table }[] of arrays
---@field unstable table? where a loop changed its header's types, so that another pass is needed
---@field diverges boolean? no number of passes would be enough
---@field refusal table? the first thing that could not be translated
---@field steps integer
---@field moves number roughly, the cost of its stores to tables at variable indices
---@field switches cudalua.translate.Input[] the booleans from outside that it branches on
---@field defined_at table the place of the function
---@field returned_at table? the place of the last `return`
---@field lead cudalua.translate.Input? a kernel's first array argument
---@field arguments table[]? the operands of the function given to cuda.map
---@field result any the dtype that such a function gives, or a list of them
---@field needs_kernel boolean? map.lua cannot give it to the array library
---@field widest string? the widest dtype that the operator of a scan gives
local Builder = {}
Builder.__index = Builder

---A local table's contents. They are copied on each write, because states share them.
---@class cudalua.translate.Contents
---@field fields table<string|integer, cudalua.translate.Value>
---@field keys (string|integer)[] in a fixed order, so that the same code is generated every time
---@field length integer how many of the keys 1, 2, ... it has, though their values may be nil
---@field metatable cudalua.translate.Value?
---@field frozen boolean? it may be the same table as another frozen one; see join.lua
---@field stored string? the name of an array that has been given a copy of it

local blocks_made = 0

function Builder.new_block()
  blocks_made = blocks_made + 1
  return { phis = {}, statements = {}, predecessors = {}, successors = {}, serial = blocks_made }
end

---@return cudalua.translate.Builder
function Builder.new(inputs, options, memory, call)
  local entry = Builder.new_block()
  return setmetatable({
    entry = entry,
    block = entry,
    state = { slots = {}, heap = {} },
    place = {},
    inputs = inputs,
    memory = memory,
    call = call,
    options = options,
    traits = { rank = 0, thread_axes = 0, block_axes = 0 },
    shared_bytes = 0,
    indices = {},
    subscripts = {},
    steps = 0,
    moves = 0,
    pc = 0,
    top = 1,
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

---Runs `yes()` and then `no()`, each in a block and a state of its own. `yes` must end its path.
---Without `no`, the translation goes on where the condition is false.
function Builder:branch(condition, yes, no)
  local arm = condition.value and yes or no
  if values.is_constant(condition) then
    return arm and arm()
  end
  local from, state, place = assert(self.block), self.state, self.place
  from.condition, from.place = condition, place
  self.switches[#self.switches + 1] = (condition.op == "not" and condition[1] or condition).input
  self.block, self.state = Builder.new_block(), Builder.copy_state(state)
  Builder.link(from, self.block)
  yes()
  self.block, self.state, self.place = Builder.new_block(), state, place
  Builder.link(from, self.block)
  return no and no()
end

function Builder.copy_state(state)
  return { slots = values.copy(state.slots), heap = values.copy(state.heap) }
end

local function remembered(memory, key)
  local found = memory[key] or {}
  memory[key] = found
  return found
end

---A table that is the same in every pass, for the next use of `key` at this instruction.
function Builder:site(key, pc)
  local uses = remembered(remembered(self.memory, pc or self.pc), key)
  uses.count, uses.pass = uses.pass == self.entry.serial and uses.count + 1 or 1, self.entry.serial
  return remembered(uses, uses.count)
end

---Sets the `length` of contents whose keys have changed, and gives them.
function Builder.measure(contents)
  while contents.fields[contents.length + 1] do
    contents.length = contents.length + 1
  end
  return contents
end

---Makes a local table.
function Builder:new_table(fields, metatable)
  local reference, keys = { kind = "table" }, {}
  for key in pairs(fields) do
    keys[#keys + 1] = key
  end
  table.sort(keys, values.is_before)
  self.state.heap[reference] =
    Builder.measure { fields = fields, keys = keys, length = 0, metatable = metatable }
  return reference
end

---@return cudalua.translate.Contents
function Builder:contents(reference)
  return self.state.heap[reference]
end

local TABLES = { path = "tables" }

---Whether tables that paths choose among must each stay one, and not be merged field by field.
---@return table? refusal the one that led to that
function Builder:keeps_tables_apart()
  return self.inputs:decided(TABLES, "apart")
end

---Refuses to use a frozen table, though first it tries again with tables kept apart.
---@param use string completes "so it cannot be"
function Builder:refuse_frozen(use)
  local message = "this table may or may not be the one in another variable or another call, so it "
    .. "cannot be "
    .. use
  if not self:keeps_tables_apart() then
    self.inputs:decide(TABLES, "apart", { message = message, place = self.place })
  end
  values.refuse("%s", message)
end

---Gives a table's contents, as a copy that may be changed.
function Builder:edit(reference)
  local old = self.state.heap[reference]
  if old.frozen then
    self:refuse_frozen "changed; make a new table, and assign or return that"
  end
  local fields = values.copy(old.fields)
  local new = { fields = fields, keys = old.keys, length = old.length, metatable = old.metatable }
  self.state.heap[reference] = new
  return new
end

function Builder:write_field(reference, key, value)
  local stored = self:contents(reference).stored
  if stored then
    self.traits.late_write = { array = stored, place = self.place }
  end
  local contents = self:edit(reference)
  if not contents.fields[key] then
    contents.keys = table.move(contents.keys, 1, #contents.keys, 1, { [#contents.keys + 1] = key })
  end
  contents.fields[key] = value
  Builder.measure(contents)
end

return Builder
