-- cuda.world, cuda.communicator and cuda.communicator_id.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local find_place = require "cudalua.distributed.launchers"
local option = require "cudalua.ops.option"
local wrap = require("cudalua.distributed.world").wrap

local USUAL_TIMEOUT = 300
local ID_BYTES = 128
local UNREACHED = ": this rank cannot connect to the next, so if it gives up, the others may get a "
  .. "wrong result; meet at an address of rank 0 on a network where all ranks reach each other"

local distributed = {}

---@param name string
---@param options table
---@return number?
local function read_timeout(name, options)
  local timeout = options.timeout
  if timeout ~= nil and not (type(timeout) == "number" and timeout > 0) then
    call.fail(name, "timeout needs a positive number of seconds, got %s", core.describe(timeout))
  end
  return timeout
end

---The ranks learn where to tell each other that one has given up.
---@param ports string this rank's
local function arm(name, handle, size, ports)
  local own <close> = core.frombytes(ports, { dtype = "uint8" })
  local all <close> = call.scratch(own, "uint8", { size * #ports })
  core.nccl.exchange(handle, name, "allgather", own, all, 0)
  if not core.nccl.arm(handle, name, all:tobytes()) then
    core.warn(name, name .. UNREACHED)
  end
end

---@return cudalua.distributed.World
local function open(name, rank, size, timeout, id, address)
  local handle, ports
  if size > 1 then
    handle, ports = core.nccl.open(name, rank, size, timeout or USUAL_TIMEOUT, id, address)
    arm(name, handle, size, ports)
  end
  return { rank = rank, size = size, device = core.device().id, handle = handle }
end

local world, communicator

function distributed.world(...)
  local name = "cuda.world"
  local timeout = read_timeout(name, option.named(name, { "timeout" }, 0, ...))
  if world and not world.is_freed then
    core.device(world.device):use()
    if timeout and world.handle then
      core.nccl.set_timeout(world.handle, timeout)
    end
    return communicator
  end
  local place = find_place()
  if place.here then
    core.device(place.here % #core.devices()):use()
  end
  local opened = open(name, place.rank, place.size, timeout, nil, place.address)
  communicator, world = wrap(opened), opened
  return communicator
end

function distributed.communicator(...)
  local name = "cuda.communicator"
  local options = option.named(name, { "id", "rank", "size", "timeout" }, 0, ...)
  local size = core.ops.integer(name, "size", options.size, 1, 1 << 30)
  local rank, id = core.ops.integer(name, "rank", options.rank, 0, size - 1), options.id
  if (size > 1 or id ~= nil) and not (type(id) == "string" and #id == ID_BYTES) then
    call.fail(
      name,
      "id needs the %d bytes from one rank's cuda.communicator_id(), got %s",
      ID_BYTES,
      core.describe(id)
    )
  elseif size > 1 and id == ("\0"):rep(ID_BYTES) then
    core.nccl.id() -- it says what the rank that made the id lacked, if this one does too
    call.fail(name, "the id was made where NCCL cannot run, and serves only one rank")
  end
  return wrap(open(name, rank, size, read_timeout(name, options), id))
end

-- Without NCCL there can still be a communicator of one rank.
function distributed.communicator_id(...)
  option.named("cuda.communicator_id", {}, 0, ...)
  return core.nccl.id(true) or ("\0"):rep(ID_BYTES)
end

return distributed
