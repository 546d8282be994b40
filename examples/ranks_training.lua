-- Data-parallel training: each rank has its own samples, and all take the same step along the
-- gradient of the whole set.
--   torchrun --no-python --nproc-per-node 4 cudalua ranks_training.lua
local cuda = require "cudalua"

local w = cuda.world()
local samples, features = math.max(cuda.backend() == "gpu" and 1 << 16 or 256, w.size), 8
local first, last = w:share(samples)

cuda.random.seed(w.rank)
local truth = w:broadcast(cuda.random.normal { features, 1 })
local weights = w:broadcast(cuda.random.normal { features, 1 })
local x = cuda.random.normal { last - first + 1, features }
local y = x:matmul(truth):tanh()

local gradient = cuda.empty { features, 1 }
local function step()
  local predicted = x:matmul(weights):tanh()
  x:transpose():matmul(predicted - y, { out = gradient })
  w:allreduce(gradient, { out = gradient })
  weights:sub(gradient * (2 / samples), { out = weights })
end

for _ = 1, 400 do
  cuda.scope(step)
end

local loss = w:allreduce(((x:matmul(weights):tanh() - y) ^ 2):sum(1))[1] / samples
assert(loss < 1e-4, "the loss is still " .. loss)
assert(
  w:allreduce(weights, "max"):eq(w:allreduce(weights, "min")):all(),
  "the ranks have drifted apart"
)
if w.rank == 0 then
  print(
    ("a loss of %.1e on %d samples, with the same weights on %d ranks"):format(
      loss,
      samples,
      w.size
    )
  )
end
