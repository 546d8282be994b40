-- Graphs, and copies overlapped with compute.
local bench = require "bench.harness"
local cuda = require "cudalua"
local saxpy = require "bench.saxpy"

bench.row("graph of 100 small kernels", function()
  local n, launches, repeats = 256, 100, bench.size(200, 1)
  local kernel, x, y = cuda.kernel(saxpy.source), cuda.ones(n), cuda.ones(n)
  local graph = cuda.graph(function()
    for _ = 1, launches do
      kernel(2, x, y, n)
    end
  end)
  local ours, bare = bench.wall(repeats, graph), saxpy.bare(x, y, repeats, launches)
  return {
    ours = ours,
    bare = bare,
    targets = { { "bare", at_most = 1.05 } },
    rounds = 9,
    check = function()
      saxpy.expect(ours, y, 2 * launches * (repeats + 1))
      saxpy.expect(bare, y, 2 * launches * (repeats + 1))
    end,
  }
end)

bench.row("copies overlapped with compute (examples/overlap.lua)", function()
  local quiet = setmetatable({ print = function() end }, { __index = _G })
  local serial, overlapped, output, turns = assert(loadfile("examples/overlap.lua", "t", quiet))()
  return {
    ours = bench.wall(5, overlapped),
    others = { serial = bench.wall(5, serial) },
    targets = { { "serial", faster = 1.5 } },
    check = function()
      output:assign(-1)
      overlapped()
      bench.expect_elements(output, function(i)
        return i / (#output - 1) * (2 - 2 ^ (1 - turns))
      end, 1e-5)
    end,
  }
end)
