local ranks = require "spec.distributed.ranks"
local support = require "spec.support"

local with_ranks = ranks.available and describe or pending

local function place(variables)
  local env = {}
  for name, value in variables:gmatch "(%S+)=(%S+)" do
    env[name] = value
  end
  local source =
    'local p = require "cudalua.distributed.launchers"() print(p.rank, p.size, p.here, p.address)'
  local result = support.run(source, { env = env })
  return result.out .. result.err
end

-- The variables, and after `>` the rank, the size, the local rank and the address, or an error.
local PLACES = [[
  SLURM_NTASKS=8 SLURM_PROCID=0 SLURM_LOCALID=0 > 0 1 nil nil
  RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 MASTER_ADDR=first MASTER_PORT=29500 > 5 8 1 first:29501
  RANK=1 WORLD_SIZE=2 MASTER_ADDR=::1 MASTER_PORT=80 > 1 2 1 [::1]:81
  RANK=1 WORLD_SIZE=2 MASTER_ADDR=a MASTER_PORT=80 NCCL_COMM_ID=b:7 > 1 2 1 b:7
  OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_RANK=1
    OMPI_COMM_WORLD_LOCAL_SIZE=2 SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 > 1 2 1 127.0.0.1:
  PMI_RANK=2 PMI_SIZE=3 MPI_LOCALRANKID=2 MPI_LOCALNRANKS=3 > 2 3 2 127.0.0.1:
  SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4 SLURM_LOCALID=3 SLURM_STEP_NUM_NODES=1 > 3 4 3 127.0.0.1:
  SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4 SLURM_STEP_NUM_NODES=2 > give every rank MASTER_ADDR=
  RANK=2 WORLD_SIZE=2 > RANK needs an integer from 0 to 1, got "2"
  WORLD_SIZE=2 > it needs RANK too
]]

describe("a rank's place", function()
  for variables, expected in PLACES:gmatch "%s*([^>]*) > ([^\n]*)" do
    it("follows from " .. variables, function()
      support.contains(place(variables):gsub("\t", " "), expected)
    end)
  end

  it("has a port for each job", function()
    local step = "SLURM_PROCID=%d SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=1 "
      .. "SLURM_JOB_ID=77 SLURM_STEP_ID=%d"
    local function port(rank, id)
      return place(step:format(rank, id)):match ":(%d+)"
    end
    assert.equal(port(0, 1), port(1, 1))
    assert.are_not.equal(port(0, 1), port(0, 2))
  end)

  it("cannot be one of several on the emulator", function()
    local env = { RANK = 0, WORLD_SIZE = 2, LOCAL_WORLD_SIZE = 2, CUDALUA_BACKEND = "emulator" }
    support.contains(support.run("cuda.world()", { env = env }).err, "several ranks need GPUs")
  end)
end)

with_ranks("ranks meet", function()
  local SUM = [[
    local w = cuda.world { timeout = 120 }
    print("total", w:allreduce(cuda.full(2, w.rank + 1))[2], os.getenv "NCCL_COMM_ID")]]

  for name, command in pairs {
    mpirun = "mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -n 2",
    torchrun = "torchrun --master-addr 127.0.0.1 --master-port 19876 "
      .. "--nproc-per-node 2 --no-python",
  } do
    local if_installed = support.shell("command -v " .. name).ok and it or pending
    if_installed("under " .. name, function()
      local script =
        support.write(support.folder() .. "/sum.lua", "local cuda = require 'cudalua' " .. SUM)
      local rank = support.quote(ranks.SHARING .. "exec $LUA " .. script)
      local result = support.shell(command .. " sh -c " .. rank, { env = ranks.environment() })
      assert.equal(2, select(2, result.out:gsub("total\t3.0\tnil", "")), result.out .. result.err)
    end)
  end

  it("by an id that they pass around themselves", function()
    ranks.all_succeed(ranks.run(
      2,
      [[
      local w = cuda.world { timeout = 120 }
      local id = w:broadcast(cuda.frombytes(cuda.communicator_id(), "uint8")):tobytes()
      local swapped <close> = cuda.communicator { id = id, rank = 1 - w.rank, size = 2, timeout = 120 }
      assert(swapped:allgather(cuda.full(1, w.rank))[1] == 1 and w:allreduce(1) == 2)]],
      {
        variables = "SLURM_PROCID=@ SLURM_STEP_NUM_TASKS=# SLURM_LOCALID=@ SLURM_STEP_NUM_NODES=1",
      }
    ))
  end)
end)

with_ranks("an example", function()
  for name in ("heat training pi"):gmatch "%S+" do
    it("checks itself on three ranks: " .. name, function()
      ranks.all_succeed(ranks.run_file(3, "examples/ranks_" .. name .. ".lua"))
    end)
  end
end)
