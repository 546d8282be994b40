-- Stage 4, optimisation: walks down the dominator tree, reuses what is already computed or checked,
-- and notes what the branches and checks on the way say about each integer.
--
-- `node.facts[i]` is what holds for operand i where the node stands: a linked list of
-- `{ at_most = other, gap = g }` (operand + g <= other) and `{ at_least = other, gap = g }`.

local blocks = require "cudalua.translate.optimise.blocks"
local values = require "cudalua.translate.infer.values"

local MAX_FACTS = 16

-- The state of the walk. Changes made with Walk:set are undone when it leaves the block.
local Walk = {}
Walk.__index = Walk

function Walk:set(map, key, value)
  self.changes[#self.changes + 1] = { map, key, map[key] }
  map[key] = value
end

-- Records a fact about `node`. After MAX_FACTS the older ones are forgotten, which keeps the time
-- linear in the function's length.
function Walk:note(node, fact)
  local older = self.facts[node]
  if node.op ~= "constant" then
    fact.next = older and older.count < MAX_FACTS and older or nil
    fact.count = fact.next and older.count + 1 or 1
    self:set(self.facts, node, fact)
  end
end

function Walk:order(low, high, gap)
  if low.type == "integer" and high.type == "integer" then
    self:note(low, { at_most = high, gap = gap })
    self:note(high, { at_least = low, gap = gap })
  end
end

function Walk:learn(condition, holds)
  local op, left, right = condition.op, condition[1], condition[2]
  self:set(self.truth, condition, holds)
  if op == "not" then
    self:learn(left, not holds)
  elseif op == "lt" or op == "le" then
    local strict = (op == "lt") == holds
    self:order(holds and left or right, holds and right or left, strict and 1 or 0)
  elseif holds and op == "and" then
    self:learn(left, true)
    self:learn(right, true)
  elseif holds and op == "eq" then
    self:order(left, right, 0)
    self:order(right, left, 0)
  elseif holds and op == "within" then
    self:order(values.ONE, left, 0)
    self:order(left, right, 0)
  end
end

function Walk:is_true(condition)
  return self.truth[condition] or condition.op == "not" and self.truth[condition[1]] == false
end

-- An operand may have a `premise`: a check that must be made before each use of it.
function Walk:use(node, i, statements)
  local operand = values.resolve(node[i])
  if operand.premise then
    self.premised[operand] = true
    self:visit(values.copy(operand.premise), statements)
  end
  node.facts = node.facts or {}
  node[i], node.facts[i] = operand, self.facts[operand]
end

local function key_of(node)
  local detail = node.detail or node.field and node.field.c or node.into and node.into.high
  local dtype = node.dtype and node.dtype.name
  local head = ("%s %s %s %s %s "):format(node.op, node.type, detail, dtype, node.far)
  return head .. values.operands_key(node)
end

function Walk:visit(node, statements)
  for i = 1, #node do
    self:use(node, i, statements)
  end
  if node.op == "check" then
    if self:is_true(node[1]) then
      return
    end
    self:learn(node[1], true)
  elseif not node.effect and not node.reads then
    local key = key_of(node)
    if self.computed[key] then
      values.replace(node, self.computed[key])
      return
    end
    self:set(self.computed, key, node)
  end
  statements[#statements + 1] = node
end

function Walk:descend(block)
  local kept, statements = #self.changes, {}
  local from = block.predecessors[1]
  if from and from.condition then
    self:learn(from.condition, from.successors[1] == block)
  end
  for _, node in ipairs(block.statements) do
    self:visit(node, statements)
  end
  for _, phi in ipairs(blocks.following_phis(block)) do
    self:use(phi, block.edge, statements)
  end
  block.statements = statements
  block.condition = block.condition and values.resolve(block.condition)
  for _, child in ipairs(block.children) do
    self:descend(child)
  end
  while #self.changes > kept do
    local map, key, old = table.unpack(table.remove(self.changes), 1, 3)
    map[key] = old
  end
end

---@param entry cudalua.translate.Block
return function(entry)
  local walk = { changes = {}, facts = {}, truth = {}, computed = {}, premised = {} }
  setmetatable(walk, Walk):descend(entry)
  for node in pairs(walk.premised) do
    node.premise = nil
  end
end
