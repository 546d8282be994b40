-- Stage 4, optimisation: finds a `low` and a `high` bound for each integer. With them the generated
-- code uses 32 bits where that gives the same result, and omits checks that cannot fail.

local blocks = require "cudalua.translate.optimise.blocks"
local intervals = require "cudalua.translate.optimise.intervals"
local values = require "cudalua.translate.infer.values"

local min, max = math.min, math.max
local LOWEST, HIGHEST = math.mininteger, math.maxinteger
local NARROWING_PASSES = 2
local PROOF_DEPTH = 4

local ranges = {}

---@return integer low, integer high
function ranges.of(node)
  if node.op == "constant" then
    return node.value, node.value
  end
  return node.low or LOWEST, node.high or HIGHEST
end

-- Facts that contradict each other belong to code that never runs, where any range will do.
local function refine(low, high, fact)
  while fact do
    if fact.at_most then
      local _, bound = ranges.of(fact.at_most)
      high = min(high, bound > low and bound - fact.gap or low)
    else
      local bound = ranges.of(fact.at_least)
      low = max(low, bound < high and bound + fact.gap or high)
    end
    fact = fact.next
  end
  return low, high
end

---The range of operand `i`, narrowed by the branches and checks that come before `node`.
---@return integer low, integer high
function ranges.operand(node, i)
  local low, high = ranges.of(node[i])
  return refine(low, high, node.facts[i])
end

-- The index of a `for` loop never passes its limit.
local function loop_fact(phi)
  for _, operand in ipairs(phi) do
    if operand.op == "advance" and operand[1] == phi then
      local least, most = ranges.of(operand[2])
      return least >= 0 and { at_most = operand[3], gap = 0 }
        or most <= 0 and { at_least = operand[3], gap = 0 }
        or nil
    end
  end
end

local function phi_range(phi)
  local low, high = HIGHEST, LOWEST
  for edge, operand in ipairs(phi) do
    if not operand.unranged then
      local least, most = ranges.operand(phi, edge)
      low, high = min(low, least), max(high, most)
    end
  end
  return refine(low, high, loop_fact(phi))
end

---Sets the range of an operation from those of its operands.
function ranges.update(node)
  local bounds = {}
  for i, operand in ipairs(node) do
    bounds[2 * i - 1], bounds[2 * i] = 0, 0
    if operand.type == "integer" then
      bounds[2 * i - 1], bounds[2 * i] = ranges.operand(node, i)
    end
  end
  node.low, node.high = intervals[node.op](node, table.unpack(bounds))
  node.unranged = nil
end

-- When a phi's range grows, it is widened to 0, the 32-bit limit or the 64-bit limit, so that the
-- analysis of a loop ends after a few passes.
local function widen(phi)
  local low, high = phi_range(phi)
  if phi.unranged then
    phi.low, phi.high, phi.unranged = low, high, nil
    return true
  end
  local grew = low < phi.low or high > phi.high
  if low < phi.low then
    phi.low = low >= 0 and 0 or low >= values.INT_LOW and values.INT_LOW or LOWEST
  end
  if high > phi.high then
    phi.high = high <= values.INT_HIGH and values.INT_HIGH or HIGHEST
  end
  return grew
end

---An operation is left without a range where it may wrap around.
---@param order cudalua.translate.Block[] after numbering
function ranges.analyse(order)
  local nodes = {}
  for _, node in ipairs(blocks.nodes(order)) do
    if node.type == "integer" and (node.op == "phi" or intervals[node.op]) then
      node.unranged, nodes[#nodes + 1] = true, node
    end
  end
  repeat
    local grew = false
    for _, node in ipairs(nodes) do
      grew = (node.op == "phi" and widen or ranges.update)(node) or grew
    end
  until not grew
  for _ = 1, NARROWING_PASSES do
    for _, node in ipairs(nodes) do
      if node.op == "phi" then
        node.low, node.high = phi_range(node)
      else
        ranges.update(node)
      end
    end
  end
end

-- Whether `node + margin <= bound` follows from the facts and from adding constants.
local function stays_under(node, fact, margin, bound, depth)
  if node == bound or depth == 0 then
    return node == bound and margin <= 0
  end
  local function via(other, facts, gap)
    return stays_under(other, facts, margin - gap, bound, depth - 1)
  end
  local op, step = node.op, node[2] and node[2].value
  local adds_constant = (op == "add" or op == "sub") and node.low and step
  if adds_constant and step > -values.SMALL and step < values.SMALL then
    if via(node[1], node.facts[1], op == "add" and -step or step) then
      return true
    end
  elseif op == "min" and (via(node[1], node.facts[1], 0) or via(node[2], node.facts[2], 0)) then
    return true
  end
  local limit = op == "phi" and loop_fact(node)
  if limit and limit.at_most and via(limit.at_most, nil, 0) then
    return true
  end
  while fact and not (fact.at_most and via(fact.at_most, nil, fact.gap)) do
    fact = fact.next
  end
  return fact ~= nil
end

local PROOFS = {}

function PROOFS.within(node)
  local low, high = ranges.operand(node, 1)
  return low >= 1
    and (
      high <= ranges.operand(node, 2)
      or stays_under(node[1], node.facts[1], 0, node[2], PROOF_DEPTH)
    )
end

function PROOFS.fits(node)
  local low, high = ranges.operand(node, 1)
  return low >= node.into.low and high <= node.into.high
end

PROOFS["not"] = function(node)
  local test = node[1]
  if test.op == "eq" and test[1].type == "integer" and test[2].type == "integer" then
    local a, b = ranges.operand(test, 1)
    local c, d = ranges.operand(test, 2)
    return b < c or d < a
  end
end

function PROOFS.le(node)
  if node[1].type == "integer" and node[2].type == "integer" then
    local most, least = select(2, ranges.operand(node, 1)), ranges.operand(node, 2)
    return most < least or node.op == "le" and most == least
  end
end

PROOFS.lt = PROOFS.le

---True if the condition cannot be false.
function ranges.proves(condition)
  return PROOFS[condition.op] and PROOFS[condition.op](condition)
end

return ranges
