-- Specs that make operations fail throughout the workload. Each step gets a sample of the failures;
-- CUDALUA_TEST_FAILURES sets its size, and 0 stands for every one. Without that variable only a
-- share of the rows of functions.lua is taken, which CUDALUA_TEST_SEED chooses.
local functions = require "spec.faults.functions"
local support = require "spec.support"

local workload = "spec/faults/workload.lua"

local SHARES = 24
local failures = os.getenv "CUDALUA_TEST_FAILURES"
local seed = tonumber(os.getenv "CUDALUA_TEST_SEED") or 1

local function inject(step, kind, sample, cache)
  local program, folder =
    support.quote(support.build .. "/hosts/faults"), support.mock_home("nccl", "2")
  local result =
    support.shell(table.concat({ program, workload, step, kind, failures or sample }, " "), {
      env = support.environment {
        CUDALUA_TEST_FOLDER = folder,
        CUDALUA_TEST_NCCL = folder,
        CUDA_HOME = folder,
        CUDALUA_CACHE = cache,
      },
      timeout = 36000,
    })
  assert(result.ok, result.out .. result.err)
  return result.out
end

local function title(step, kind)
  return ("in %s (%s) is an error or harmless, and leaks nothing"):format(step, kind)
end

-- `kinds` maps the kinds of spec/hosts/faults.c to their usual sample sizes. The `cold_steps` run
-- with no kernel cache; without them, all the steps and the rows run with it.
return function(it, kinds, cold_steps)
  for kind, sample in pairs(kinds) do
    for _, step in ipairs(cold_steps or assert(loadfile(workload))()) do
      it(title(step, kind), function()
        local report = inject(step, kind, sample, cold_steps and "off")
        assert(report:find ": [1-9]%d* of %d+ operations failed in turn, 0 problems", report)
      end)
    end
    -- Some rows, such as those that convert a number, make no operation of a kind.
    for _, row in ipairs(cold_steps and {} or functions.share(seed, failures and 1 or SHARES)) do
      it(title(functions.step_name(row), kind), (not row.needs or row.needs()) and function()
        support.contains(inject(functions.step_name(row), kind, sample // 4), " 0 problems")
      end or nil)
    end
  end
end
