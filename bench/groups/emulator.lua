-- The emulator beside plain Lua. It needs no GPU.
local bench = require "bench.harness"
local cuda = require "cudalua"

cuda.configure { backend = "emulator" }

bench.row("emulator: saxpy, 10^6", function()
  local saxpy = cuda.kernel [=[
__global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}]=]
  local n, a, x, y = bench.size(1000000, 1000), 2.5, {}, {}
  for i = 1, n do
    x[i], y[i] = i / n, 1.0
  end
  local function loop(xs, ys, factor)
    for i = 1, n do
      ys[i] = factor * xs[i] + ys[i]
    end
  end
  local device_x, device_y = cuda.array(x), cuda.array(y)
  return {
    ours = bench.wall(5, function()
      saxpy(a, device_x, device_y, n)
    end),
    others = {
      ["Lua loop"] = bench.wall(5, function()
        loop(x, y, a)
      end),
    },
    targets = { { "Lua loop", at_most = 1 } },
    check = function()
      device_y:assign(1)
      saxpy(a, device_x, device_y, n)
      bench.expect_elements(device_y, function(i)
        return a * x[i + 1] + 1
      end, 1e-6)
    end,
  }
end)
