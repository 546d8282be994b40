-- Copies overlapped with compute. The data goes through in chunks, spread over streams, so that one
-- chunk goes up and another comes down while a third is worked on.
local cuda = require "cudalua"

local on_gpu = cuda.backend() == "gpu"
local n, turns, chunks = on_gpu and 1 << 25 or 1 << 14, on_gpu and 2500 or 8, 32

-- Each turn halves the distance to twice the input.
local settle = cuda.kernel [=[
__global__ void settle(float *x, int turns, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float limit = x[i], value = 0;
  for (int turn = 0; turn < turns; turn++) value = 0.5f * value + limit;
  x[i] = value;
}]=]

-- Only copies to and from pinned memory run while the host goes on.
local input = cuda.linspace(0, 1, n):copy { memory = "pinned" }
local output = cuda.empty(n, { memory = "pinned" })
local work = cuda.empty(n)

local function process(range)
  local part = work:slice(range)
  part:assign(input:slice(range))
  settle(part, turns, part.size)
  output:slice(range):assign(part)
end

local function serial()
  process { 1, n }
end

-- Streams wait for each other only where they touch the same elements, and these never do.
local streams = { cuda.stream(), cuda.stream(), cuda.stream(), cuda.stream() }
local function overlapped()
  local size = n // chunks
  for chunk = 1, chunks do
    streams[chunk % #streams + 1]:run(process, { (chunk - 1) * size + 1, chunk * size })
  end
end

local function measure(run)
  run()
  output:assign(0)
  local seconds = cuda.time(run)
  for i = 1, n, n // 64 - 1 do
    assert(math.abs(output[i] - input[i] * (2 - 2 ^ (1 - turns))) < 1e-5)
  end
  return seconds
end

local slow, fast = measure(serial), measure(overlapped)
print(("serial      %.3f ms"):format(slow * 1e3))
print(("overlapped  %.3f ms, %.2f times as fast"):format(fast * 1e3, slow / fast))
if not on_gpu then
  print "The emulator's times say nothing of a GPU's."
end

return serial, overlapped, output, turns -- for bench/groups/streams.lua
