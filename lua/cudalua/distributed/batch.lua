-- The exchanges that start together: those of one call, or of a group. NCCL takes only packed
-- arrays, so a batch also makes the copies that views need, before and after.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"

local is_contiguous = core.nccl.is_contiguous

---@class cudalua.distributed.Batch
---@field world cudalua.distributed.World
---@field words any[] four for each exchange, as `core.nccl.exchange` takes them
---@field afterwards function[]
---@field temporaries cudalua.Array[]
local Batch = {}
Batch.__index = Batch

---@param world cudalua.distributed.World
---@return cudalua.distributed.Batch
function Batch.new(world)
  return setmetatable({ world = world, words = {}, afterwards = {}, temporaries = {} }, Batch)
end

function Batch:__close()
  for _, array in ipairs(self.temporaries) do
    array:free()
  end
end

---Frees the array when the batch is closed.
---@param array cudalua.Array
---@return cudalua.Array
function Batch:temporary(array)
  self.temporaries[#self.temporaries + 1] = array
  return array
end

---@param step function runs once the exchanges are queued, before the steps that were given earlier
function Batch:after(step)
  self.afterwards[#self.afterwards + 1] = step
end

---The array, or a packed copy of it.
---@param array cudalua.Array
---@return cudalua.Array
function Batch:source(array)
  return is_contiguous(array) and array or self:temporary(call.copied(array))
end

---The array, or a packed one of `dtype` that is copied to it afterwards.
---@param array cudalua.Array
---@param dtype? cudalua.Dtype
---@param source? cudalua.Array which it must not overlap
---@return cudalua.Array
function Batch:target(array, dtype, source)
  dtype = dtype or array.dtype
  if dtype == array.dtype and is_contiguous(array, source) then
    return array
  end
  local packed = self:temporary(call.scratch(array, dtype, array.shape))
  self:after(function()
    core.ops.copy(array, packed)
  end)
  return packed
end

---Adds one of NCCL's calls, on packed arrays. With one rank, a collective is a copy.
---@param kind string
---@param from cudalua.Array|false
---@param to cudalua.Array|false
---@param detail string|integer
function Batch:add(kind, from, to, detail)
  local words = self.words
  if (from or to).size == 0 then
    return
  elseif self.world.size > 1 then
    local last = #words
    words[last + 1], words[last + 2], words[last + 3], words[last + 4] = kind, from, to, detail
  elseif from and to and not rawequal(from, to) then
    core.ops.copy(to, from:reshape(to.shape))
  end
end

---@param label string
function Batch:start(label)
  if self.words[1] then
    core.nccl.exchange(self.world.handle, label, table.unpack(self.words))
  end
  for i = #self.afterwards, 1, -1 do
    self.afterwards[i]()
  end
end

return Batch
