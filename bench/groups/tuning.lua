-- `analyze` beside Nsight Compute, and `tune` beside a loop over the candidates.
local bench = require "bench.harness"
local cuda = require "cudalua"
local jobs = require "bench.tuning_kernels"
local pattern = require "bench.pattern"

local script = package.searchpath("bench.tuning_kernels", package.path)

-- The counts for each line that `analyze` gives too.
local NSIGHT = "ncu --clock-control none -k regex:'^(transpose|product)' --metrics "
  .. "memory_l2_theoretical_sectors_global,memory_l2_theoretical_sectors_global_ideal,"
  .. "memory_l1_wavefronts_shared,memory_l1_wavefronts_shared_ideal,inst_executed,"
  .. "thread_inst_executed_true,smsp__branch_targets_threads_divergent,gpu__time_duration.sum"

---The seconds that a job takes within a new process, whose start is not counted.
---@param prefix string
---@param job string
---@return number
local function run(prefix, job)
  local pipe <close> = assert(io.popen(("%s lua5.4 '%s' %s 2>&1"):format(prefix, script, job)))
  local output = pipe:read "a"
  return tonumber(output:match "seconds\t(%S+)" or error(output, 0)) --[[@as number]]
end

local function analysis_rows(name, check)
  local title = ("analyze a %s of %d²"):format(name, name == "transpose" and 4096 or 1024)
  bench.row(title, function()
    local call, profiled = table.pack(jobs.call(name)), nil
    local report
    return {
      ours = bench.wall(1, function()
        report = call[1].analyze(table.unpack(call))
      end),
      others = {
        ["Nsight Compute"] = bench.on_gpu and function()
          profiled = profiled or run(NSIGHT, "launch " .. name)
          return profiled
        end or bench.absent,
      },
      targets = { { "Nsight Compute", at_most = 0.1 } },
      check = function()
        check(report.totals, jobs.sides[name])
      end,
    }
  end)
end

analysis_rows("transpose", function(totals, n)
  bench.expect(totals.global_store.sectors, n * n // 8)
end)

analysis_rows("product", function(totals, n)
  bench.expect(totals.flops.float32, 2 * n ^ 3)
end)

-- It comes from the driver's own figure, so that it includes the checked and the counted code.
bench.row("analyze both: memory beyond the copies", function()
  local most, report = 0, nil
  for _, name in ipairs { "transpose", "product" } do
    local call = table.pack(jobs.call(name))
    call[1](table.unpack(call, 2))
    cuda.synchronize()
    cuda.trim()
    local before = cuda.memory().free
    report = call[1].analyze(table.unpack(call))
    most = math.max(most, before - cuda.memory().free - call[call.n - 1].nbytes)
  end
  return {
    value = most / 2 ^ 20,
    unit = "MiB",
    at_most = 64,
    check = function()
      bench.expect(report.totals.global_store.ideal, jobs.sides.product ^ 2 / 8)
    end,
  }
end)

local cache = os.getenv "BENCH_FOLDER" .. "/tuning-cache"

---Tunes in this process, with whatever the last cold run has left in the cache.
local function tuned()
  local kernel, a, b, c, n = jobs.call "tiled"
  local old = cuda.configure().cache
  cuda.configure { cache = cache }
  local best = kernel:tune({ choices = jobs.choices, launch = jobs.launch }, a, b, c, n)
  return best,
    function()
      cuda.configure { cache = old }
      pattern.fill(a, b)
      best(a, b, c, n)
      bench.expect_elements(c, function(i)
        return pattern.product(n, i)
      end, 1e-4)
    end,
    a,
    b,
    c,
    n
end

local WARM = ("CUDALUA_CACHE='%s' CUDA_CACHE_DISABLE=1"):format(cache)

bench.row("tune 48 tiled products, cache cold", function()
  return {
    rounds = 1,
    ours = function()
      return run(("rm -rf '%s'; %s"):format(cache, WARM), "tune tiled")
    end,
    others = {
      ["a plain loop"] = function()
        return run("CUDALUA_CACHE=off CUDA_CACHE_DISABLE=1", "loop tiled")
      end,
    },
    targets = { { "a plain loop", at_most = 0.35 } },
    check = function()
      select(2, tuned())()
    end,
  }
end)

bench.row("tune: its pick", function()
  local best, check, a, b, c, n = tuned()
  local fastest, least = nil, math.huge
  jobs.each_choice(function(choice)
    local kernel = jobs.tiled(choice)
    local seconds = bench.wall(10, function()
      kernel(a, b, c, n)
    end)()
    if seconds < least then
      fastest, least = kernel, seconds
    end
  end)
  return {
    ours = bench.wall(20, function()
      best(a, b, c, n)
    end),
    others = {
      ["the best"] = bench.wall(20, function()
        fastest(a, b, c, n)
      end),
    },
    targets = { { "the best", at_most = 1.02 } },
    check = check,
  }
end)

bench.row("tune again, in a new process", function()
  local _, check = tuned()
  local times = {}
  for i = 1, 3 do
    times[i] = 1000 * run(WARM, "tune tiled")
  end
  return { value = bench.median(times), unit = "ms", at_most = 10, check = check }
end)
