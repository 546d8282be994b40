local ranks = require "spec.distributed.ranks"
local support = require "spec.support"

describe("a random walk over the API with hostile arguments", function()
  local steps = support.on_gpu() and 600 or 2000
  for seed = 1, 3 do
    it("ends with a working library and nothing lost, from seed " .. seed, function()
      local script = support.quote(support.root .. "/spec/faults/walk/run.lua")
      local result = support.shell(("$LUA %s %d %d"):format(script, seed, steps), {
        env = ranks.environment { CUDALUA_EMULATOR_DEVICES = seed % 2 + 1 },
        cwd = support.folder(),
        timeout = 900,
      })
      assert(result.ok, result.err)
      local succeeded = result.out:match " steps, (%d+) succeeded, 0 problems"
      assert.is_true(tonumber(succeeded) > steps / 5)
    end)
  end
end)
