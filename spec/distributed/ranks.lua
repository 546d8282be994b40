-- Runs a script as the ranks of a job: on the stand-in for NCCL, or on a GPU that they share.
local assert = require "luassert"
local cuda = require "cudalua"
local support = require "spec.support"

local ranks = {}

local on_gpu = support.on_gpu()
ranks.available = not on_gpu or cuda.info().nccl.path ~= nil

-- NCCL refuses two ranks on one GPU unless it takes them for two machines, or, from 2.30, is told
-- to allow it. They then write to each other's memory, as GPUs of one machine do.
ranks.SHARING = os.getenv "NCCL_MULTI_RANK_GPU_ENABLE" == "1" and ""
  or "export NCCL_HOSTID=rank$RANK$OMPI_COMM_WORLD_RANK$SLURM_PROCID$PMI_RANK; "

-- The variables of every rank.
function ranks.environment(overrides)
  local env =
    { NCCL_NET = "Socket", NCCL_SOCKET_IFNAME = "lo", NCCL_RAS_ENABLE = 0, NCCL_MAX_NCHANNELS = 2 }
  if not on_gpu then
    local folder = support.mock_home("nccl", "2")
    env.CUDALUA_TEST_NCCL, env.CUDA_HOME = folder, folder
    env.LUA_INIT = 'require("spec.hooks").emulate_nccl(true)'
  end
  for name, value in pairs(overrides or {}) do
    env[name] = value
  end
  return support.environment(env)
end

local TORCHRUN = "RANK=@ LOCAL_RANK=@ WORLD_SIZE=# LOCAL_WORLD_SIZE=#"

-- Gives each rank's output, from rank 0, with its exit status on a last line. `options.started`
-- is how many are started; `options.variables` has @ for the rank and # for the size.
function ranks.run_file(size, path, options)
  options = options or {}
  local folder, lines, outputs = support.folder(), {}, {}
  for rank = 0, (options.started or size) - 1 do
    local variables = (options.variables or TORCHRUN):gsub("[@#]", { ["@"] = rank, ["#"] = size })
    lines[#lines + 1] = ("(export %s; %s $LUA %s; echo status $?) >%s/%d 2>&1 &"):format(
      variables,
      ranks.SHARING,
      support.quote(path),
      folder,
      rank
    )
  end
  local env = ranks.environment(options.env)
  env.TORCHELASTIC_RUN_ID, env.PMIX_NAMESPACE, env.SLURM_JOB_ID = folder, folder, folder
  support.shell(table.concat(lines, "\n") .. "\nwait", { env = env, timeout = 240 })
  for rank = 0, #lines - 1 do
    outputs[rank + 1] = support.read(folder .. "/" .. rank)
  end
  return outputs
end

function ranks.run(size, source, options)
  local prelude = 'local cuda = require "cudalua"; io.stdout:setvbuf "no"; '
  return ranks.run_file(
    size,
    support.write(support.folder() .. "/script.lua", prelude .. source),
    options
  )
end

function ranks.all_succeed(outputs)
  for rank, output in ipairs(outputs) do
    assert(output:find "status 0\n$", ("rank %d:\n%s"):format(rank - 1, output))
  end
  return outputs
end

return ranks
