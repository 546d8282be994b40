-- Reads this process's place in a job from its launcher's variables.
local call = require "cudalua.ops.arguments"

---The inner launcher comes first, where one starts another. Slurm's size is that of a step, which
---only `srun` sets: a batch script is one process, however many tasks it has been given.
---@type table<string, string>[]
local LAUNCHERS = {
  {
    size = "WORLD_SIZE",
    rank = "RANK",
    here = "LOCAL_RANK",
    neighbours = "LOCAL_WORLD_SIZE",
    job = "TORCHELASTIC_RUN_ID",
  },
  {
    size = "OMPI_COMM_WORLD_SIZE",
    rank = "OMPI_COMM_WORLD_RANK",
    here = "OMPI_COMM_WORLD_LOCAL_RANK",
    neighbours = "OMPI_COMM_WORLD_LOCAL_SIZE",
    job = "PMIX_NAMESPACE",
  },
  {
    size = "PMI_SIZE",
    rank = "PMI_RANK",
    here = "MPI_LOCALRANKID",
    neighbours = "MPI_LOCALNRANKS",
    needs = "MPI_LOCALNRANKS",
  },
  {
    size = "SLURM_STEP_NUM_TASKS",
    rank = "SLURM_PROCID",
    here = "SLURM_LOCALID",
    machines = "SLURM_STEP_NUM_NODES",
    job = "SLURM_JOB_ID SLURM_STEP_ID",
  },
}

local FIRST_PORT, PORTS = 20000, 12000 -- below those that Linux gives to outgoing connections

---@param name string?
---@param low integer
---@param high integer
---@return integer?
local function read_integer(name, low, high)
  local text = name and os.getenv(name)
  local value = text and text:find "^%d+$" and math.tointeger(tonumber(text))
  if text and not (value and value >= low and value <= high) then
    call.fail("cuda.world", "%s needs an integer from %d to %d, got %q", name, low, high, text)
  end
  return value or nil
end

---A port that all the ranks of a job on one machine work out alike. A launcher that gives its jobs
---no name is the parent of those ranks.
---@param launcher table<string, string>
---@return integer
local function port_of_job(launcher)
  local identity, hash = (launcher.job or ""):gsub("%S+", os.getenv), 0
  if identity == (launcher.job or "") then
    local status <close> = assert(io.open "/proc/self/status")
    identity = status:read("a"):match "PPid:%s*(%d+)"
  end
  for at = 1, #identity do
    hash = (hash * 257 + identity:byte(at)) % 2147483647
  end
  return FIRST_PORT + hash % PORTS
end

---`torchrun` listens on MASTER_PORT itself, so the ranks meet on the next port.
---@param launcher table<string, string>
---@param size integer
---@return string
local function find_address(launcher, size)
  local host, port = os.getenv "MASTER_ADDR", read_integer("MASTER_PORT", 1, 65534)
  if os.getenv "NCCL_COMM_ID" then
    return os.getenv "NCCL_COMM_ID" --[[@as string]]
  elseif host and port then
    return (host:find "^[%x:]*:[%x:]*$" and "[%s]:%d" or "%s:%d"):format(host, port + 1)
  elseif
    read_integer(launcher.neighbours, 1, size) ~= size
    and read_integer(launcher.machines, 1, size) ~= 1
  then
    call.fail(
      "cuda.world",
      "its %d ranks may be on several machines, and have nowhere to meet; give "
        .. "every rank MASTER_ADDR=<the host of rank 0> and MASTER_PORT=29500, as with "
        .. "`mpirun -x`, or NCCL_COMM_ID=<that host>:29501",
      size
    )
  end
  return "127.0.0.1:" .. port_of_job(launcher)
end

---@return { rank: integer, size: integer, here: integer?, address: string? }
return function()
  for _, launcher in ipairs(LAUNCHERS) do
    if os.getenv(launcher.size) and os.getenv(launcher.needs or launcher.size) then
      local size = read_integer(launcher.size, 1, 1 << 30) --[[@as integer]]
      local rank = read_integer(launcher.rank, 0, size - 1)
        or size == 1 and 0
        or call.fail("cuda.world", "%s is set, so it needs %s too", launcher.size, launcher.rank)
      local here = read_integer(launcher.here, 0, size - 1) or rank
      return {
        rank = rank,
        size = size,
        here = here,
        address = size > 1 and find_address(launcher, size) or nil,
      }
    end
  end
  return { rank = 0, size = 1 }
end
