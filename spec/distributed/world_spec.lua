local checks = require "spec.distributed.calls"
local cuda = require "cudalua"
local ranks = require "spec.distributed.ranks"
local support = require "spec.support"

local with_ranks = ranks.available and describe or pending

describe("one rank", function()
  local w = cuda.world()

  for name, check in pairs(checks) do
    it("passes the checks of " .. name, check)
  end

  it("is the same object each time, and prints", function()
    assert.same({ 0, 1, true }, { w.rank, w.size, w == cuda.world() })
    support.contains(tostring(w), "rank 0 of 1")
    assert.same({ 1, 10 }, { w:share(10) })
  end)

  it("can be made from an id", function()
    local own = cuda.communicator { id = cuda.communicator_id(), rank = 0, size = 1 }
    assert.equal(3, own:allreduce(3))
    own:free()
    support.fails(function()
      own:barrier()
    end, "has been freed")
  end)

  it("refuses bad calls, at the caller's line", function()
    local a = cuda.ones(3)
    for text, wrong in pairs {
      ['op needs "sum"'] = function()
        w:allreduce(a, "add")
      end,
      ["needs an array"] = function()
        w:allgather { 1 }
      end,
      ["out has shape {2}"] = function()
        w:allreduce(a, { out = cuda.ones(2) })
      end,
      ["the rank"] = function()
        w:send(a, 1)
      end,
      ["only in a w:group"] = function()
        w:send(a, 0)
      end,
      ["have no max"] = function()
        w:allreduce(a:astype "complex64", "max")
      end,
      ["give the option out"] = function()
        w:group(w.allreduce, w, a)
      end,
      ["cannot be in a group"] = function()
        w:group(w.barrier, w)
      end,
      ["write w:allreduce"] = function()
        w.allreduce(a)
      end,
      ["allreduce"] = function()
        return w.all_reduce
      end,
      ["cannot be set"] = function()
        w.rank = 1
      end,
      ["timeout needs"] = function()
        cuda.world { timeout = 0 }
      end,
      ["id needs the 128 bytes"] = function()
        cuda.communicator { rank = 0, size = 2 }
      end,
      ["sends itself float32 {3}, but receives float32 {2}"] = function()
        w:group(function()
          w:send(a, 0)
          w:receive(cuda.ones(2), 0)
        end)
      end,
    } do
      support.fails(wrong, "world_spec.lua:", text)
    end
    assert.equal(3, w:allreduce(a):sum())
  end)
end)

with_ranks("several ranks", function()
  local SCRIPT = [[
    local checks, names = require "spec.distributed.calls", {}
    for name in pairs(checks) do names[#names + 1] = name end
    table.sort(names)
    for _, name in ipairs(names) do checks[name]() end
    print(cuda.world():share(10))]]

  it("pass every check, as three", function()
    local outputs = ranks.all_succeed(ranks.run(3, SCRIPT))
    for rank, share in ipairs { "1\t4\n", "5\t7\n", "8\t10\n" } do
      support.contains(outputs[rank], share)
    end
  end)

  it("pass every check, as two in checked mode", function()
    ranks.all_succeed(ranks.run(2, SCRIPT, { env = { CUDALUA_CHECK = 1 } }))
  end)
end)
