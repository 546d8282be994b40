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

---Collectives are compared with every rank, and sends and receives with their peers.
---@param world cudalua.distributed.World
---@param name string
---@param calls cudalua.distributed.Call[]
local function agree(world, name, calls)
  local common, peers, batch, checks = {}, {}, Batch.new(world), {}
  for _, each in ipairs(calls) do
    if each.peer == nil then
      common[#common + 1] = each.describe()
    elseif each.peer ~= world.rank then
      peers[each.peer] = peers[each.peer] or { send = {}, receive = {} }
      table.insert(peers[each.peer][each.kind], each.describe())
      table.insert(peers[each.peer], each.kind .. " of " .. each.describe())
    end
  end
  if common[1] then
    local text = table.concat(common, " and ")
    local own = note(world, text, text, text)
    local all = call.scratch(own, "uint8", { world.size, own.size })
    batch:add("allgather", own, all, 0)
    for rank = 0, world.size - 1 do
      checks[#checks + 1] = { own, rank, all[rank + 1] }
    end
  end
  for rank, peer in pairs(peers) do
    local own =
      note(world, table.concat(peer.send), table.concat(peer.receive), table.concat(peer, " and "))
    local theirs = call.scratch(own, "uint8", own.shape)
    batch:add("send", own, false, rank)
    batch:add("receive", false, theirs, rank)
    checks[#checks + 1] = { own, rank, theirs }
  end
  batch:start(name)
  for _, check in ipairs(checks) do
    compare(world, name, check[1]:tobytes(), check[2], check[3]:tobytes())
  end
end

return call.scoped(agree)
