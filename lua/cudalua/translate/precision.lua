-- The option `precision`, and the warning for a kernel that should probably have it.

local blocks = require "cudalua.translate.optimise.blocks"
local core = require "cudalua.core"
local graph = require "cudalua.translate.graph"
local operations = require "cudalua.translate.operations"

-- Rough costs, in additions. A few float64 operations are hidden by a thread's loads.
local CHEAP = { add = 1, sub = 1, mul = 1, min = 1, max = 1, floor = 1, ceil = 1, trunc = 1 }
local FUNCTION_COST, LOOP_FACTOR, MUCH = 8, 8, 32

local precision = {}

---Raises unless `value` is nil or a precision.
---@param what string
function precision.check(what, value)
  if value ~= nil and value ~= "float32" and value ~= "float64" then
    core.raise(
      ('%s: precision needs "float32" or "float64", got %s'):format(what, core.describe(value))
    )
  end
end

-- Only the type "number" counts: a "float64" comes from an array or a cast, and so was asked for.
local function cost(node, block)
  local operation = operations[node.op] or {}
  local own = CHEAP[node.op] or (operation.fold or node.op == "random_normal") and FUNCTION_COST
  own = node.type == "number" and node.op ~= "neg" and own or 0
  return block.loop and own * LOOP_FACTOR or own
end

---Where most of its float64 arithmetic is, if a function does much that its results cannot hold.
---@param b cudalua.translate.Builder whose body has been written
---@return table? place
function precision.needless_doubles(b)
  local total, most, place, stores = 0, 0, nil, false
  for _, block in ipairs(graph.order(b.entry)) do
    for _, node in ipairs(blocks.nodes { block }) do
      local own = cost(node, block)
      if node.writes and node[1].pointee.size > 4 then
        return nil
      elseif own > most then
        most, place = own, node.place
      end
      total, stores = total + own, stores or node.writes
    end
  end
  return stores and total >= MUCH and place or nil
end

---@param name string the kernel's
---@param place table? from needless_doubles
function precision.warn(name, place)
  if place then
    local message = "%s stores only float32 or narrower, but does much float64 arithmetic%s, which "
      .. 'many GPUs run far more slowly; give it precision = "float32", or "float64" to keep that'
    local where = place.line and (" (as at %s:%d)"):format(place.source, place.line) or ""
    core.warn(name, message:format(name, where))
  end
end

return precision
