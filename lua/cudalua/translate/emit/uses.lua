-- Stage 5, text: decides which operations get a variable, and which are written inline.

local blocks = require "cudalua.translate.optimise.blocks"
local layout = require "cudalua.translate.emit.layout"

local MAX_DEPTH = 12

-- Address computations are written inline at every use, so that they read as ordinary subscripts.
local PLACES = { offset = true, address = true, byte_address = true, member = true }

local function count(found, node, user, block)
  if PLACES[node.op] then
    for _, operand in ipairs(node) do
      count(found, operand, user, block)
    end
  elseif node.op == "parameter" or node.op == "shared" then
    found.outside[#found.outside + 1] = not found.outside[node] and node or nil
    found.outside[node] = true
  elseif found.home[node] then
    found.count[node] = (found.count[node] or 0) + 1
    found.user[node] = found.home[node] == block and user
    node.escapes = node.escapes or not layout.sees(block, found.home[node])
  end
end

local function count_in(found, block)
  for _, node in ipairs(block.statements) do
    for _, operand in ipairs(PLACES[node.op] and {} or node) do
      count(found, operand, node, block)
    end
  end
  for _, phi in ipairs(blocks.following_phis(block)) do
    count(found, phi[block.edge], phi, block)
  end
  if block.condition then
    count(found, block.condition, block, block)
  end
end

-- A load may move down to its use only if no effect lies between them.
local function choose_in(found, block)
  local effects, effects_after, depth = 0, {}, {}
  for i = #block.statements, 1, -1 do
    local node = block.statements[i]
    local user = found.count[node] == 1 and found.user[node]
    node.is_used = found.count[node] ~= nil
    effects = effects + (node.effect and 1 or 0)
    node.inline = PLACES[node.op]
      or user
        and not node.effect
        and (not node.name or user.op == "phi")
        and (not node.reads or (effects_after[user] or 0) == effects)
        and (depth[user] or 0) < MAX_DEPTH
    effects_after[node] = node.inline and (effects_after[user] or 0) or effects
    depth[node] = node.inline and (depth[user] or 0) + 1 or 0
  end
end

---Sets each node's `inline`, `is_used` and `escapes` (it is used outside its own braces).
---@param order cudalua.translate.Block[]
---@return table[] outside the parameters and shared arrays in use
return function(order)
  local found = { home = {}, count = {}, user = {}, outside = {} }
  for _, block in ipairs(order) do
    for _, node in ipairs(block.statements) do
      found.home[node] = block
    end
  end
  for _, block in ipairs(order) do
    count_in(found, block)
  end
  for _, block in ipairs(order) do
    choose_in(found, block)
  end
  return found.outside
end
