-- In checked mode, ranks tell each other what they are about to do, and compare.
local Batch = require "cudalua.distributed.batch"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"

local TEXT_BYTES = 240
local NOTE = "i8i8c" .. TEXT_BYTES -- hashes of what it says and of what it expects, and its text

---@param text string
---@return integer
local function hash(text)
  local sum = #text
  for at = 1, #text do
    sum = (sum ~ text:byte(at)) * 0x100000001B3
  end
  return sum
end

---@param world cudalua.distributed.World
---@param says string
---@param expects string
---@param text string
---@return cudalua.Array
local function note(world, says, expects, text)
  local bytes = NOTE:pack(hash(says), hash(expects), text:sub(1, TEXT_BYTES))
  return core.frombytes(bytes, { dtype = "uint8", device = world.device })
end

---@param own string
---@param bytes string a note from `rank`
local function compare(world, name, own, rank, bytes)
  local says, expects, text = NOTE:unpack(own)
  local they_say, they_expect, their_text = NOTE:unpack(bytes)
  if says ~= they_expect or expects ~= they_say then
    local message = "rank %d calls %s, but rank %d calls %s"
    call.fail(name, message, world.rank, text:match "[^%z]*", rank, their_text:match "[^%z]*")
  end
end

---Every call is compared with each rank that takes part in it, pair by pair. So a send meets a note
---even from a rank that has called a collective.
---@param world cudalua.distributed.World
---@param name string
---@param calls cudalua.distributed.Call[]
local function agree(world, name, calls)
  local batch, checks = Batch.new(world), {}
  for rank = 0, world.size - 1 do
    local texts, by_kind = {}, { collective = "", send = "", receive = "" }
    for _, each in ipairs(rank ~= world.rank and calls or {}) do
      if (each.peer or rank) == rank then
        local kind, text = each.peer and each.kind or "collective", each.describe()
        by_kind[kind] = by_kind[kind] .. text
        texts[#texts + 1] = each.peer and kind .. " of " .. text or text
      end
    end
    if texts[1] then
      local common, text = by_kind.collective .. ";", table.concat(texts, " and ")
      local own = note(world, common .. by_kind.send, common .. by_kind.receive, text)
      local theirs = call.scratch(own, "uint8", own.shape)
      batch:add("send", own, false, rank)
      batch:add("receive", false, theirs, rank)
      checks[#checks + 1] = { own, rank, theirs }
    end
  end
  batch:start(name)
  for _, check in ipairs(checks) do
    compare(world, name, check[1]:tobytes(), check[2], check[3]:tobytes())
  end
end

return call.scoped(agree)
