-- Monte Carlo on every rank at once. Each seed is a separate sequence of the generator, so ranks
-- with different seeds never repeat each other's darts.
--   srun -n 4 cudalua ranks_pi.lua
local cuda = require "cudalua"

local w = cuda.world()
local darts = math.max(cuda.backend() == "gpu" and 1 << 26 or 1 << 15, w.size)
local first, last = w:share(darts)

cuda.random.seed(2024 * w.size + w.rank)
local x, y =
  cuda.random.uniform(last - first + 1, "float64"), cuda.random.uniform(last - first + 1, "float64")
local pi = 4 * w:allreduce((x * x + y * y):lt(1):sum()) / darts

local deviation = math.sqrt(math.pi * (4 - math.pi) / darts)
assert(math.abs(pi - math.pi) < 5 * deviation, "the estimate is " .. pi)
assert(w:allgather(x:slice { 1, 1 }):unique().size == w.size, "two ranks drew the same numbers")
if w.rank == 0 then
  print(("pi is %.5f, give or take %.5f, from %d ranks"):format(pi, deviation, w.size))
end
