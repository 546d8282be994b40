-- One rank of the group `distributed`. For each size, rank 0 prints the bytes of device memory that
-- cudalua took, an element of the result, and each round's seconds: ours, and then bare NCCL's.
local clock = require("cudalua.core").clock
local cuda = require "cudalua"

local w = cuda.world { timeout = 60 }
local bare = w.size > 1 and require "bench.bare_nccl"
if bare then
  local id = w:broadcast(cuda.frombytes(cuda.communicator_id(), "uint8")):tobytes()
  bare.open(cuda.info().nccl.path, id, w.rank, w.size)
end

local function time(fn, repeats)
  w:barrier()
  local start = clock()
  fn(repeats)
  return (clock() - start) / repeats
end

for _, case in ipairs { { 1 << 10, 40 }, { bare and 1 << 24 or 1 << 12, 2 } } do
  local count, repeats = table.unpack(case)
  local a, out = cuda.eval(cuda.full(count, w.rank + 1), cuda.zeros(count))
  local function ours(times)
    for _ = 1, times do
      w:allreduce(a, { out = out })
    end
    cuda.synchronize()
  end
  local function theirs(times)
    return bare and bare.allreduce(a.address, out.address, count, times)
  end
  collectgarbage()
  cuda.trim()
  local before = cuda.memory()
  ours(1)
  local after = cuda.memory()
  local figures = { after.used + after.cached - before.used - before.cached, out[count] }
  theirs(1)
  for _ = 1, 8 do
    figures[#figures + 1] = time(ours, repeats)
    figures[#figures + 1] = time(theirs, repeats)
  end
  if w.rank == 0 then
    print("figures", table.unpack(figures))
  end
end
