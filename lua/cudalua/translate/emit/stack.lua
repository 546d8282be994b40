-- Stage 5, text: the stack of a recursion, as an array for each number that a call saves.
--
-- Calls at different places share those arrays, since no two of them are at one depth together.

local blocks = require "cudalua.translate.optimise.blocks"
local core = require "cudalua.core"
local syntax = require "cudalua.translate.emit.syntax"
local values = require "cudalua.translate.infer.values"

local PRIMARY, LOOSE = syntax.levels[1], syntax.levels[6]

local LARGEST_STACK = 480 * 1024 -- CUDA gives a thread 512 KiB in all
local BYTES = { bool = 1, int = 4, float = 4, ["ops::Complex<double>"] = 16 }

local function slot(unit, save, depth)
  return ("%s[%s]"):format(save.array, (syntax.value(unit, depth)))
end

function syntax.WRITERS.save(unit, node)
  return ("%s = %s"):format(slot(unit, node, node[1]), (syntax.value(unit, node[2]))), LOOSE
end

function syntax.WRITERS.restore(unit, node)
  return syntax.result(node, syntax.c_type(node.saved[2]), slot(unit, node.saved, node[1]), PRIMARY)
end

local function refuse(unit, node, format, ...)
  core.raise(values.located(unit.title, node.place, format:format(...)))
end

local LOST = "an element in a variable is used after this call, which may replace it; copy the "
  .. "fields that are needed before the call, or index the array again"
local TOO_DEEP = "%d nested calls need more stack than a thread has; use a smaller `depth`"

---Gives each `save` its array, and adds the stack's declarations to `code`.
---@param order cudalua.translate.Block[]
return function(unit, order, code)
  local arrays, used, size, has_depth = {}, {}, 0, false
  for _, node in ipairs(blocks.nodes(order)) do
    if node.op == "lost" then
      refuse(unit, node, LOST)
    elseif node.op == "push" then
      code[#code + 1] = not has_depth and { text = "int lua_depth = 0;" } or nil
      used, has_depth = {}, true
    elseif node.op == "save" then
      local type_name = syntax.c_type(node[2])
      used[type_name] = (used[type_name] or 0) + 1
      local key = type_name .. used[type_name]
      if not arrays[key] then
        size = size + (BYTES[type_name] or 8) * node[1].high
        arrays[key] = unit.scope:claim("saved_" .. (node[2].name or "t"))
        code[#code + 1] = { text = ("%s %s[%d];"):format(type_name, arrays[key], node[1].high) }
      end
      if size > LARGEST_STACK then
        refuse(unit, node, TOO_DEEP, node[1].high)
      end
      node.array = arrays[key]
    end
  end
end
