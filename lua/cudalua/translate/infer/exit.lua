-- Stage 3, types: a join whose paths each bring a list of results, as at the end of a call.
--
-- A path with fewer results than another is padded with nil. The list then has a field `count`, a
-- choice among the true numbers of results, each written as a string.

local Join = require "cudalua.translate.infer.join"
local values = require "cudalua.translate.infer.values"

---@class cudalua.translate.Exit
---@field join cudalua.translate.Join
---@field base integer the slot of the count; the results follow it
---@field wanted integer? how many results are used
---@field length integer the most that a path has brought
local Exit = {}
Exit.__index = Exit

function Exit.new(base, wanted)
  return setmetatable({ join = Join.new {}, base = base, wanted = wanted, length = 0 }, Exit)
end

function Exit:arrive(b, results)
  local slots, length = b.state.slots, math.min(self.wanted or #results, #results)
  for i = self.length + 1, self.join.state and length or 0 do
    self.join.state.slots[self.base + i] = values.NIL
  end
  self.length = math.max(self.length, length)
  slots[self.base] = self.wanted and values.NIL
    or results.count
    or values.constant(tostring(length))
  for i = 1, self.length do
    slots[self.base + i] = results[i] or values.NIL
  end
  self.join:arrive(b)
end

---Goes on after the join, or stops if no path has arrived.
function Exit:enter(b)
  if not self.join.state then
    b.block = nil
    values.stop()
  end
  self.join:enter(b, true)
end

---Takes the results out of the builder's state.
---@return cudalua.translate.Value[]
function Exit:take(b, length)
  local slots, count = b.state.slots, b.state.slots[self.base]
  local results = { count = count.kind == "choice" and count or nil }
  slots[self.base] = nil
  for i = 1, length or self.length do
    results[i], slots[self.base + i] = slots[self.base + i], nil
  end
  return results
end

return Exit
