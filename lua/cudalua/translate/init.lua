-- Kernels in Lua. A function goes through five stages, each of which can be read alone:
--
--   1. frontend/                        what string.dump gives, as a few kinds of instruction
--   2. flow.lua, graph.lua              basic blocks, and the registers that each needs
--   3. infer/, library/                 a run on abstract values, which writes typed operations
--   4. optimise/                        integer ranges, and removal of needless checks and work
--   5. emit/                            CUDA C++
--
-- kernel.lua, map.lua and scan.lua drive the stages, and cache.lua keeps what they make.
-- operations.lua names the typed operations.

local map = require "cudalua.translate.map"

return {
  kernel = require "cudalua.translate.kernel",
  map = map.map,
  mapreduce = map.mapreduce,
  scan = function(...)
    return require "cudalua.translate.scan"(...)
  end,
  intrinsics = require "cudalua.translate.intrinsics",
}
