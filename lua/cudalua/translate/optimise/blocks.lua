-- Stage 4, optimisation: merges the blocks and removes the needless phis that stage 3 leaves.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local graph = require "cudalua.translate.graph"
local values = require "cudalua.translate.infer.values"

local blocks = {}

-- A phi with fewer operands than its block has predecessors was abandoned during a merge, and is
-- dropped. The operands of the others are converted to the phi's type.
local function complete_phis(b, block)
  block.phis = values.filter(block.phis, function(phi)
    return #phi == #block.predecessors
  end)
  for _, phi in ipairs(block.phis) do
    phi.type = arithmetic.carried(b, phi.type)
    for edge, predecessor in ipairs(block.predecessors) do
      b.block, b.place = predecessor, predecessor.place
      phi[edge] = arithmetic.convert(b, phi[edge], phi.type)
    end
  end
end

local function only_operand(phi)
  local only
  for _, operand in ipairs(phi) do
    if operand ~= phi then
      if only and not values.same(only, operand) then
        return nil
      end
      only = operand
    end
  end
  return only
end

local function drop_needless_phis(block)
  local seen, before = {}, #block.phis
  block.phis = values.filter(block.phis, function(phi)
    local key = values.operands_key(phi)
    local other = only_operand(phi) or seen[key]
    seen[key] = other or phi
    return not other or values.replace(phi, other)
  end)
  return #block.phis < before
end

---Moves the statements and the successors of `following` to the end of `block`.
function blocks.merge_into(block, following)
  values.append(block.statements, following.statements)
  block.condition, block.place = following.condition, following.place
  block.successors, following.successors = following.successors, {}
  for _, successor in ipairs(block.successors) do
    for edge, predecessor in ipairs(successor.predecessors) do
      successor.predecessors[edge] = predecessor == following and block or predecessor
    end
  end
end

---Converts the operands of each phi to its type, and drops phis that have only one distinct operand
---or that duplicate another.
---@param b cudalua.translate.Builder
function blocks.settle_phis(b)
  local order = graph.order(b.entry)
  for _, block in ipairs(order) do
    complete_phis(b, block)
  end
  repeat
    local dropped = false
    for _, block in ipairs(order) do
      dropped = drop_needless_phis(block) or dropped
    end
  until not dropped
end

---Merges chains of blocks, and gives the blocks in order, each with its `dominator` and `children`
---in the dominator tree. A block that leads to phis has one successor, and its `edge` is the
---position of its operand in those phis.
---@param entry cudalua.translate.Block
---@return cudalua.translate.Block[]
function blocks.arrange(entry)
  for _, block in ipairs(graph.order(entry)) do
    while #block.successors == 1 and #block.successors[1].predecessors == 1 do
      blocks.merge_into(block, block.successors[1])
    end
  end
  local order = graph.order(entry)
  graph.find_dominators(order)
  for _, block in ipairs(order) do
    block.children = {}
    table.insert(block.dominator and block.dominator.children or {}, block)
    for edge, predecessor in ipairs(block.predecessors) do
      predecessor.edge = edge
    end
  end
  return order
end

---The phis and the statements of all the blocks, in order.
---@param list cudalua.translate.Block[]
---@return table[]
function blocks.nodes(list)
  local nodes = {}
  for _, block in ipairs(list) do
    values.append(values.append(nodes, block.phis), block.statements)
  end
  return nodes
end

---The phis that get a value when `block` ends.
---@param block cudalua.translate.Block
---@return table[]
function blocks.following_phis(block)
  return #block.successors == 1 and block.successors[1].phis or {}
end

return blocks
