-- `allreduce` beside bare NCCL from C, in the same two processes. With one GPU they share it, over
-- loopback. On the emulator there is one rank.
local bench = require "bench.harness"
local cuda = require "cudalua"

local size = bench.size(2, 1)
local results

---@param case integer
---@return number[]
local function figures(case)
  if not results then
    local script = package.searchpath("bench.allreduce_rank", package.path)
    local sharing = #cuda.devices() < size
        and "NCCL_HOSTID=$r NCCL_NET=Socket NCCL_SOCKET_IFNAME=lo"
      or ""
    local command = "for r in $(seq 0 %d); do RANK=$r WORLD_SIZE=%d LOCAL_WORLD_SIZE=%d %s "
      .. "lua5.4 '%s' & done 2>&1; wait"
    local pipe <close> = assert(io.popen(command:format(size - 1, size, size, sharing, script)))
    local output = pipe:read "a"
    results = { output = output }
    for line in output:gmatch "figures([^\n]*)" do
      results[#results + 1] = {}
      for word in line:gmatch "%S+" do
        table.insert(results[#results], tonumber(word))
      end
    end
  end
  return results[case] or error(results.output, 0)
end

for case, title in ipairs { "4 KiB", "64 MiB" } do
  local function check()
    bench.expect(figures(case)[2], size * (size + 1) / 2)
  end
  local function rounds(at)
    return function()
      at = at + 2
      return figures(case)[at]
    end
  end
  bench.row("allreduce of " .. title .. ", 2 ranks", function()
    return {
      ours = rounds(1),
      bare = rounds(2),
      rounds = 7,
      targets = { { "bare", at_most = 1.05 } },
      check = check,
    }
  end)
  bench.row("allreduce of " .. title .. ": device memory", function()
    return { value = figures(case)[1], unit = "bytes", at_most = 0, check = check }
  end)
end
