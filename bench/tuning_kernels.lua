-- The kernels of the group `tuning`. As a script, it does one job and prints its seconds.
local clock = require("cudalua.core").clock
local cuda = require "cudalua"

local on_gpu = cuda.backend() == "gpu"

local PLAIN = [=[
__global__ void transpose(const float *in, float *out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) out[y * n + x] = in[x * n + y];
}
__global__ void product(const float *a, const float *b, float *c, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}]=]

local TILED = [=[
__global__ void tiled(const float *a, const float *b, float *c, int n) {
  const int ACROSS = WIDTH / COLUMNS, DOWN = HEIGHT / ROWS;
  __shared__ float left[DEPTH][HEIGHT + 1], right[DEPTH][WIDTH];
  int thread = threadIdx.y * ACROSS + threadIdx.x, top = blockIdx.y * HEIGHT, side = blockIdx.x * WIDTH;
  float sums[ROWS][COLUMNS] = {};
  for (int first = 0; first < n; first += DEPTH) {
    for (int i = thread; i < HEIGHT * DEPTH; i += ACROSS * DOWN)
      left[i % DEPTH][i / DEPTH] = a[(top + i / DEPTH) * n + first + i % DEPTH];
    for (int i = thread; i < WIDTH * DEPTH; i += ACROSS * DOWN)
      right[i / WIDTH][i % WIDTH] = b[(first + i / WIDTH) * n + side + i % WIDTH];
    __syncthreads();
    for (int k = 0; k < DEPTH; k++)
      for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
          sums[y][x] += left[k][threadIdx.y + y * DOWN] * right[k][threadIdx.x + x * ACROSS];
    __syncthreads();
  }
  for (int y = 0; y < ROWS; y++)
    for (int x = 0; x < COLUMNS; x++)
      c[(top + threadIdx.y + y * DOWN) * n + side + threadIdx.x + x * ACROSS] = sums[y][x];
}]=]

local jobs = {
  sides = {
    transpose = on_gpu and 4096 or 64,
    product = on_gpu and 1024 or 32,
    tiled = on_gpu and 2048 or 64,
  },
}

jobs.choices = on_gpu
    and {
      HEIGHT = { 32, 64 },
      WIDTH = { 32, 64 },
      DEPTH = { 8, 16, 32 },
      ROWS = { 4, 8 },
      COLUMNS = { 2, 4 },
    }
  or { HEIGHT = { 32, 64 }, WIDTH = { 32 }, DEPTH = { 8 }, ROWS = { 4 }, COLUMNS = { 2 } }

---@param choice table
---@return cudalua.LaunchSettings
function jobs.launch(choice)
  local n = jobs.sides.tiled
  return {
    block = { choice.WIDTH // choice.COLUMNS, choice.HEIGHT // choice.ROWS },
    grid = { n // choice.WIDTH, n // choice.HEIGHT },
  }
end

---@param choice table
---@return cudalua.Kernel
function jobs.tiled(choice)
  return cuda.kernel(TILED, { defines = choice }):with(jobs.launch(choice))
end

---A kernel, and then its arguments.
---@param name "transpose"|"product"|"tiled"
function jobs.call(name)
  local n = jobs.sides[name]
  local a, b, c = cuda.random.uniform { n, n }, cuda.random.uniform { n, n }, cuda.zeros { n, n }
  if name == "transpose" then
    return cuda.kernel(PLAIN, name), a, c, n
  end
  local first = { HEIGHT = 32, WIDTH = 32, DEPTH = 8, ROWS = 4, COLUMNS = 2 }
  return name == "tiled" and jobs.tiled(first) or cuda.kernel(PLAIN, name), a, b, c, n
end

---Calls `fn` with every choice.
---@param fn fun(choice: table)
function jobs.each_choice(fn, choice, name)
  local values
  name, values = next(jobs.choices, name)
  choice = choice or {}
  for _, value in ipairs(values or {}) do
    choice[name] = value
    jobs.each_choice(fn, choice, name)
  end
  return name or fn(choice)
end

local scripts = {}

function scripts.launch(kernel, ...)
  kernel(...)
end

function scripts.tune(kernel, ...)
  local _, report = kernel:tune({ choices = jobs.choices, launch = jobs.launch }, ...)
  assert(not report[#report].rejected, report[#report].rejected)
end

-- What a user would write: it verifies nothing.
function scripts.loop(_, a, b, c, n)
  jobs.each_choice(function(choice)
    local kernel = jobs.tiled(choice)
    kernel(a, b, c, n)
    cuda.time(function()
      for _ = 1, 5 do
        kernel(a, b, c, n)
      end
    end)
  end)
end

if scripts[...] then
  local job, name = ...
  local call = table.pack(jobs.call(name))
  scripts.launch(table.unpack(call)) -- under a profiler, this starts it too
  cuda.synchronize()
  local start = clock()
  scripts[job](table.unpack(call))
  cuda.synchronize()
  print("seconds", clock() - start)
end

return jobs
