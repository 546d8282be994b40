-- Stage 4, optimisation: moves checks out of `for` loops, so that the compiler can unroll them.
--
-- If a loop has no side effect and no early exit, failing before it looks the same as failing in
-- one of its iterations. A subscript that is linear in the loop's index is in range in every
-- iteration if it is in the first and the last.

local blocks = require "cudalua.translate.optimise.blocks"
local intervals = require "cudalua.translate.optimise.intervals"
local ranges = require "cudalua.translate.optimise.ranges"
local values = require "cudalua.translate.infer.values"

local MAX_DEPTH = 6

---@class cudalua.translate.Loop
---@field before cudalua.translate.Block the block that enters it
---@field index table
---@field ends table[] the first and the last index
---@field varying table<table, true> what is computed inside it
local Loop = {}
Loop.__index = Loop

local function blocks_of(header, latch)
  local list, seen = { latch }, { [latch] = true }
  for _, block in ipairs(list) do
    for _, predecessor in ipairs(block ~= header and block.predecessors or {}) do
      list[#list + 1], seen[predecessor] = not seen[predecessor] and predecessor or nil, true
    end
  end
  return list, seen
end

-- What the loop computes, or nil if it has an effect or may end other than by its `test`.
local function computed_in(header, latch, test)
  local list, inside = blocks_of(header, latch)
  for _, block in ipairs(list) do
    for _, successor in ipairs(block.successors) do
      if block ~= test and not inside[successor] then
        return nil
      end
    end
  end
  local varying = {}
  for _, node in ipairs(blocks.nodes(list)) do
    if node.effect then
      return nil
    end
    varying[node] = true
  end
  return varying
end

local function find_loop(header)
  local before, latch = table.unpack(header.predecessors)
  local test = #header.predecessors == 2 and latch.predecessors[1]
  local condition = test and #latch.predecessors == 1 and test.condition or {}
  local index, step, limit = table.unpack(condition)
  if condition.op ~= "continues" or math.abs(step.value or 0) ~= 1 or index.op ~= "phi" then
    return nil
  end
  local varying = index[2].op == "advance" and computed_in(header, latch, test)
  if varying and varying[index] and not varying[limit] and before.order < header.order then
    local loop = { before = before, index = index, ends = { index[1], limit }, varying = varying }
    return setmetatable(loop, Loop), test
  end
end

function Loop:add(node)
  node.kind = "scalar"
  table.insert(self.before.statements, node)
  return node
end

function Loop:is_fixed(node)
  for _, operand in ipairs(node) do
    if self.varying[operand] then
      return false
    end
  end
  return not node.reads
end

-- The range of `node` if it is linear in the loop's index and cannot wrap around; otherwise nil.
-- Facts from inside the loop are not used, because they do not hold before it.
function Loop:linear_range(node, depth)
  if node == self.index then
    local a, b = ranges.of(self.ends[1])
    local c, d = ranges.of(self.ends[2])
    return math.min(a, c), math.max(b, d)
  elseif not self.varying[node] then
    return ranges.of(node)
  end
  local is_linear = node.op == "add" or node.op == "sub" or node.op == "mul"
  if is_linear and depth < MAX_DEPTH and self.varying[node[1]] ~= self.varying[node[2]] then
    local a, b = self:linear_range(node[1], depth + 1)
    local c, d = self:linear_range(node[2], depth + 1)
    if a and c then
      return intervals[node.op](node, a, b, c, d)
    end
  end
end

-- The value of `node` when the index is `place`, and whether `node` contains a multiplication and
-- so may skip values from one iteration to the next.
function Loop:at(node, place)
  if node == self.index or not self.varying[node] then
    return node == self.index and place or node, false
  end
  local left, left_leaps = self:at(node[1], place)
  local right, right_leaps = self:at(node[2], place)
  local copy = self:add { op = node.op, type = "integer", left, right }
  return copy, left_leaps or right_leaps or node.op == "mul"
end

function Loop:check_ends(check)
  local index, extent = table.unpack(check[1])
  for i, place in ipairs(self.ends) do
    local value, leaps = self:at(index, place)
    local copy = values.copy(check)
    copy[1], copy[2] = self:add { op = "within", type = "boolean", value, extent }, value
    if i == 2 and not leaps then
      -- The message shows the first index that the loop would have found wrong.
      local past = self:add { op = "add", type = "integer", extent, values.ONE }
      local lowered = self:add { op = "min", type = "integer", value, past }
      copy[2] = self:add { op = "max", type = "integer", lowered, values.ZERO }
    end
    copy.facts = nil
    self:add(copy)
  end
end

-- Moves the node before the loop if that is possible, and then returns true.
function Loop:lift(node)
  local tests_bounds = node.op == "check" and node[1].op == "within"
  if self:is_fixed(node) then
    -- Its range may rely on a check that stays inside the loop, so it is computed again.
    if node.type == "integer" and intervals[node.op] then
      node.facts = {}
      ranges.update(node)
    end
    self.varying[self:add(node)] = nil
    return true
  elseif tests_bounds and not self.varying[node[1][2]] and self:linear_range(node[1][1], 0) then
    self:check_ends(node)
    return true
  end
end

local function has_checks(list)
  for _, node in ipairs(blocks.nodes(list)) do
    if node.op == "check" then
      return true
    end
  end
end

---True if anything has moved; facts and ranges are then out of date.
---@param order cudalua.translate.Block[]
---@return boolean
return function(order)
  local moved = false
  for _, header in ipairs(order) do
    local loop, block = find_loop(header)
    local every_turn = {} -- the blocks that run in every iteration
    while block and block ~= header.dominator do
      table.insert(every_turn, 1, block)
      block = block.dominator
    end
    for _, each in ipairs(loop and has_checks(every_turn) and every_turn or {}) do
      moved = true
      each.statements = values.filter(each.statements, function(node)
        return not assert(loop):lift(node)
      end)
    end
  end
  return moved
end
