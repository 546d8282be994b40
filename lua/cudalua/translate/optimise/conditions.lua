-- Stage 4, optimisation: turns the jumps of Lua's `and` and `or` back into one condition.

local values = require "cudalua.translate.infer.values"

-- These can neither fail nor cost much, so they may run on a path that does not need them.
local HARMLESS = {}
for op in ("add sub mul convert eq lt le not and or"):gmatch "[^ ]+" do
  HARMLESS[op] = true
end

local function only_tests(block)
  for _, node in ipairs(block.statements) do
    if not HARMLESS[node.op] then
      return false
    end
  end
  return block.condition ~= nil
end

local function go_the_same_way(a, b)
  local target = a.successors[1]
  local only_jump = #a.statements + #b.statements == 0 and not a.condition
  if not (only_jump and target and b.successors[1] == target) then
    return false
  end
  for _, phi in ipairs(target.phis) do
    if not values.same(phi[a.edge], phi[b.edge]) then
      return false
    end
  end
  return true
end

local function remove_edge(from)
  local target = from.successors[1]
  table.remove(target.predecessors, from.edge)
  for _, phi in ipairs(target.phis) do
    table.remove(phi, from.edge)
  end
  for edge, predecessor in ipairs(target.predecessors) do
    predecessor.edge = edge
  end
end

-- Merges two branches into one condition. Arm `i` of `block` leads to `inner`, and arm `j` of
-- `inner` has the same target as the other arm of `block`.
local function absorb(block, i, inner, j)
  local statements = values.append(block.statements, inner.statements)
  local function add(op, ...)
    statements[#statements + 1] = { kind = "scalar", op = op, type = "boolean", ... }
    return statements[#statements]
  end
  local second = i == j and add("not", inner.condition) or inner.condition
  block.condition = add(i == 1 and "and" or "or", block.condition, second)
  remove_edge(inner.successors[j])
  block.successors[i] = inner.successors[3 - j]
  block.successors[i].predecessors = { block }
  return true
end

local function join_one(block)
  for i, inner in ipairs(block.condition and block.successors or {}) do
    for j, arm in ipairs(only_tests(inner) and inner.successors or {}) do
      if go_the_same_way(arm, block.successors[3 - i]) then
        return absorb(block, i, inner, j)
      end
    end
  end
end

---The graph needs ordering again afterwards.
---@param order cudalua.translate.Block[]
return function(order)
  for i = #order, 1, -1 do
    repeat
    until not join_one(order[i])
  end
end
