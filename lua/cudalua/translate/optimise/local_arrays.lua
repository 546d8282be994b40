-- Stage 4, optimisation: refuses the uses of cuda.local_array that show only once every path is
-- known.

local blocks = require "cudalua.translate.optimise.blocks"
local core = require "cudalua.core"
local values = require "cudalua.translate.infer.values"

-- The `clear` of a local array that `pointer` may point into, if `is_wanted` holds for it.
local function find_origin(pointer, made, is_wanted, seen)
  if made[pointer] then
    return is_wanted(made[pointer]) and made[pointer]
  end
  for _, operand in ipairs(pointer) do
    if operand.type == "pointer" and not seen[operand] then
      seen[operand] = true
      local found = find_origin(operand, made, is_wanted, seen)
      if found then
        return found
      end
    end
  end
end

local function refuse(made, message)
  if made then
    core.raise(values.located("cuda.local_array", made.place, message))
  end
end

---@param order cudalua.translate.Block[]
return function(order)
  local made = {}
  for _, block in ipairs(order) do
    for _, node in ipairs(block.statements) do
      if node.op == "clear" then
        made[node[1]] = { place = node.place, order = block.order }
      end
    end
  end
  for _, block in ipairs(next(made) and order or {}) do
    for _, node in ipairs(blocks.nodes { block }) do
      -- Each call has one piece of memory, which its next turn in a loop clears.
      local function matters(array)
        return node.op ~= "phi" or array.order >= block.order
      end
      if node.op == "phi" and node.type == "pointer" then
        refuse(
          find_origin(node, made, matters, {}),
          "this array is kept for a later turn of the loop that makes it; "
            .. "make it before the loop, and copy its elements"
        )
      elseif node.op == "save" then
        refuse(
          find_origin(node[2], made, matters, {}),
          "this array is used after a recursive call, which makes it again; use a table"
        )
      elseif node.op:find "^atomic" then
        refuse(
          find_origin(node[1], made, matters, {}),
          "only one thread has this array, so use an assignment in place of cuda.atomic"
        )
      end
    end
  end
end
