-- Stage 4, optimisation. It uses what is known about Lua's semantics, and keeps the generated code
-- short. General optimisation is left to NVRTC.

local blocks = require "cudalua.translate.optimise.blocks"
local check_local_arrays = require "cudalua.translate.optimise.local_arrays"
local hoist_checks = require "cudalua.translate.optimise.hoisting"
local join_conditions = require "cudalua.translate.optimise.conditions"
local number = require "cudalua.translate.optimise.numbering"
local ranges = require "cudalua.translate.optimise.ranges"
local skip_tests = require "cudalua.translate.optimise.threading"
local values = require "cudalua.translate.infer.values"

-- A `for` selects its test by the sign of its step. Where the ranges prove that the step is
-- positive, the selection is removed.
local function settle_choices(order)
  for _, node in ipairs(blocks.nodes(order)) do
    if node.op == "select" and node.type == "boolean" and ranges.proves(node[1]) then
      node.op, node[1], node[2], node[3] = "convert", node[2], nil, nil
    end
  end
end

local function find_needed(order)
  local needed, waiting = {}, {}
  local function need(node)
    if node and not needed[node] then
      needed[node], waiting[#waiting + 1] = true, node
    end
  end
  for _, block in ipairs(order) do
    need(block.condition)
    for _, node in ipairs(block.statements) do
      local acts = node.effect and node.op ~= "save"
      need((acts or node.op == "check" and not ranges.proves(node[1])) and node)
    end
  end
  while #waiting > 0 do
    local node = table.remove(waiting)
    need(node.saved)
    for _, operand in ipairs(node) do
      need(operand)
    end
  end
  return needed
end

local function simplify(order)
  number(order[1])
  ranges.analyse(order)
  settle_choices(order)
  local needed = find_needed(order)
  local function is_needed(node)
    return needed[node]
  end
  for _, block in ipairs(order) do
    block.phis = values.filter(block.phis, is_needed)
    block.statements = values.filter(block.statements, is_needed)
  end
end

---@param b cudalua.translate.Builder
---@return cudalua.translate.Block[] order
return function(b)
  blocks.settle_phis(b)
  local order = blocks.arrange(b.entry)
  simplify(order)
  check_local_arrays(order)
  if skip_tests(order) then
    blocks.settle_phis(b)
    order = blocks.arrange(b.entry)
    simplify(order)
  end
  if hoist_checks(order) then
    simplify(order)
  end
  join_conditions(order)
  return blocks.arrange(b.entry)
end
