-- What the rows that time launches share: a small kernel, its bare launch, and its check.
local bench = require "bench.harness"
local cuda = require "cudalua"

local saxpy = {}

saxpy.source = [=[
extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}]=]

---Times `saxpy(2, x, y, y.size)` through the driver alone: see bare_launch.c.
---@param x cudalua.Array
---@param y cudalua.Array
---@param repeats integer
---@param launches? integer Times the replay of a graph of this many launches instead.
---@return fun(): number contestant
---@return function launch_once
---@return function synchronize
function saxpy.bare(x, y, repeats, launches)
  if not bench.on_gpu then
    return bench.absent, bench.absent, bench.absent
  end
  local bare, ptx = require "bench.bare_launch", cuda.compile(saxpy.source).ptx
  local contestant, once = bare.saxpy(ptx, x.address, y.address, y.size, repeats, launches)
  return contestant, once, bare.synchronize
end

---Checks that one turn of a contestant adds `sum` to the elements of `y`.
---@param contestant function
---@param y cudalua.Array
---@param sum number
function saxpy.expect(contestant, y, sum)
  if contestant == bench.absent then
    return
  end
  y:assign(1)
  cuda.synchronize() -- the bare launches have a stream of their own
  contestant()
  bench.expect_elements(y, function()
    return 1 + sum
  end)
end

return saxpy
