-- Stage 4, optimisation: lets a path skip a test whose outcome it has just decided.
--
-- In `local t = hit(ray); if t then ...`, the path on which `hit` returns nil goes straight to what
-- follows the `if`. NVRTC would turn the test into selections, which every thread then executes.

local Builder = require "cudalua.translate.infer.builder"
local blocks = require "cudalua.translate.optimise.blocks"
local values = require "cudalua.translate.infer.values"

local function is_under(block, top)
  while block.order > top.order do
    block = block.dominator
  end
  return block == top
end

-- For each block, those in which its phis are used.
local function find_users(order)
  local homes, users = {}, {}
  for _, block in ipairs(order) do
    users[block] = {}
    for _, phi in ipairs(block.phis) do
      homes[phi] = block
    end
  end
  for _, block in ipairs(order) do
    local used = { block.condition }
    for _, node in ipairs(block.statements) do
      values.append(used, node)
    end
    for _, phi in ipairs(blocks.following_phis(block)) do
      used[#used + 1] = phi[block.edge]
    end
    for _, node in ipairs(used) do
      if homes[node] then
        users[homes[node]][block] = true
      end
    end
  end
  return users
end

-- True if the block only tests one of its phis, and they are of no use where that is false.
local function can_be_skipped(block, users)
  for _, predecessor in ipairs(block.predecessors) do
    if predecessor.order >= block.order then
      return false
    end
  end
  local test = block.condition
  if not (test and test.op == "phi" and #block.statements == 0 and test.block == block) then
    return false
  end
  for user in pairs(users) do
    if user ~= block and not is_under(user, block.successors[1]) then
      return false
    end
  end
  return true
end

-- Moves the contents of an arm to a block of their own, to which other paths may lead too.
local function open_up(arm)
  local join = Builder.new_block()
  blocks.merge_into(join, arm)
  arm.statements, arm.condition = {}, nil
  Builder.link(arm, join)
  return join
end

local function skip(block)
  local test, join, is_sure = block.condition, nil, true
  for edge = #block.predecessors, 1, -1 do
    if test[edge].value == false and #block.predecessors > 1 then
      local from = table.remove(block.predecessors, edge)
      for _, phi in ipairs(block.phis) do
        table.remove(phi, edge)
      end
      join, from.successors = join or open_up(block.successors[2]), {}
      Builder.link(from, join)
    else
      is_sure = is_sure and test[edge].value == true
    end
  end
  if join and is_sure then
    block.condition, block.successors[2] = nil, nil
    table.remove(join.predecessors, 1)
  end
  return join ~= nil
end

---True if the graph has changed; its phis and its order are then out of date.
---@param order cudalua.translate.Block[]
---@return boolean
return function(order)
  local users, changed = find_users(order), false
  local found = values.filter(order, function(block)
    return can_be_skipped(block, users[block])
  end)
  for _, block in ipairs(found) do
    changed = skip(block) or changed
  end
  return changed
end
