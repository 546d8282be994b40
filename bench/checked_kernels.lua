-- The kernels that checked mode is measured on. As a script, it prints the seconds that each takes
-- unchecked, so that it can be run under compute-sanitizer.
local core = require "cudalua.core"
local cuda = require "cudalua"

local source = [=[
__global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void matmul(const float *a, const float *b, float *c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}]=]

local on_gpu = cuda.backend() == "gpu"

-- Each gives a kernel's arguments.
local arguments = {
  saxpy = function()
    local n = on_gpu and 1 << 26 or 1 << 12
    return 2, cuda.random.uniform(n), cuda.random.uniform(n), n
  end,
  matmul = function()
    local n = on_gpu and 2048 or 32
    return cuda.random.uniform { n, n }, cuda.random.uniform { n, n }, cuda.empty { n, n }, n
  end,
}

---@param name "saxpy"|"matmul"
---@return function unchecked, function checked, any ... the arguments
local function launchers(name)
  local kernel = cuda.kernel(source, name, { checked = false })
  local checked = kernel:with { checked = true }
  local a, b, c, d = arguments[name]()
  return function()
    kernel(a, b, c, d)
  end,
    function()
      checked(a, b, c, d)
    end,
    a,
    b,
    c,
    d
end

if ... == "bench.checked_kernels" then
  return launchers
end

for name in pairs(arguments) do
  local launch, seconds = launchers(name), nil
  for _ = 1, 2 do
    cuda.synchronize()
    local start = core.clock()
    launch()
    cuda.synchronize()
    seconds = core.clock() - start
  end
  print(name, seconds)
end
