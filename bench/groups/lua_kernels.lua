-- Kernels in Lua beside the same algorithms in CUDA C and Numba, and cuda.map beside CuPy.
local bench = require "bench.harness"
local cuda = require "cudalua"

local REPEATS = 5
local uniform = cuda.random.uniform

local SAXPY = [=[
extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}]=]

bench.row("Lua kernel: launch with 3 arguments", function()
  local n, repeats = 256, 4000
  local x, y = cuda.ones(n), cuda.ones(n)
  local saxpy = cuda.kernel(function(a, from, to)
    local i = cuda.index()
    to[i] = a * from[i] + to[i]
  end)
  local ptx = cuda.compile(SAXPY).ptx
  return {
    ours = function()
      saxpy(2, x, y)
      cuda.synchronize()
      local start = bench.clock()
      for _ = 1, repeats do
        saxpy(2, x, y)
      end
      cuda.synchronize()
      return (bench.clock() - start) / repeats
    end,
    bare = require("bench.bare_launch").saxpy(ptx, x.address, y.address, n, repeats),
    targets = { { "bare", at_most = 1.15 } },
    rounds = 51,
  }
end)

-- Each gives the Lua kernel's arguments, the further ones that its twin in CUDA C takes, the
-- launch of both, and the arguments of its Python side.
local EXAMPLES = {}

function EXAMPLES.mandelbrot()
  local n = 4096
  local counts, view = cuda.empty({ n, n }, "int32"), { -2.1, 1.2, 1.5 / n, 256 }
  return { counts, table.unpack(view) }, { n, n }, {}, { n, table.unpack(view) }
end

function EXAMPLES.heat()
  local n = 16384
  return { cuda.zeros { n, n }, uniform { n, n }, 0.2 }, { n, n }, {}, { n }
end

function EXAMPLES.matmul()
  local n = 2048
  local c, a, b = cuda.empty { n, n }, uniform { n, n }, uniform { n, n }
  return { c, a, b }, { n, n, n }, { extent = c, block = { 16, 16 } }, {
    n,
  }
end

function EXAMPLES.warp_sum()
  local n, blocks = 1 << 28, 8 * cuda.device().multiprocessors
  return { cuda.zeros(1), uniform(n) }, { n }, { grid = blocks, block = 256 }, { n, blocks }
end

function EXAMPLES.nbody()
  local n = 1 << 16
  local Body =
    cuda.struct { { "x", "float" }, { "y", "float" }, { "z", "float" }, { "mass", "float" } }
  return { cuda.empty(n, "float3"), uniform(4 * n):reinterpret(Body) }, { n }, {}, { n }
end

function EXAMPLES.pi()
  local n, darts = 1 << 20, 500
  return { cuda.empty(n, "int32"), darts }, { n }, {}, { n, darts }
end

local function contestant(kernel, arguments)
  return bench.wall(REPEATS, function()
    kernel(table.unpack(arguments))
  end)
end

local function example_row(name, bounds)
  local quiet = setmetatable({ print = function() end }, { __index = _G })
  local fn = assert(loadfile(("examples/lua_%s.lua"):format(name), "t", quiet))()
  local arguments, sizes, launch, for_python = EXAMPLES[name]()
  local philox = require "cudalua.translate.emit.helpers" "ops::philox"
  local headers = { ["philox.cuh"] = table.concat(philox, "\n") }
  local twin = cuda.load("bench/peers/lua_kernels.cu", { headers = headers }):kernel(name)
  local for_twin = table.move(sizes, 1, #sizes, #arguments + 1, { table.unpack(arguments) })
  return {
    ours = contestant(cuda.kernel(fn, { bounds = bounds }):with(launch), arguments),
    bare = contestant(twin:with(launch), for_twin),
    others = { Numba = bench.peer(name, REPEATS, table.unpack(for_python)) },
    targets = { { "bare", at_most = bounds and 1.3 or 1.05 }, { "Numba", at_most = 1.0 } },
  }
end

for _, name in ipairs { "mandelbrot", "heat", "matmul", "warp_sum", "nbody", "pi" } do
  for _, bounds in ipairs { false, true } do
    bench.row(("Lua kernel: %s, bounds %s"):format(name, bounds and "on" or "off"), function()
      return example_row(name, bounds)
    end)
  end
end

local N = 1 << 28

bench.row("cuda.map of 2*a + b*c - 1, 2^28", function()
  local a, b, c = uniform(N), uniform(N), uniform(N)
  local function formula(x, y, z)
    return 2 * x + y * z - 1
  end
  return {
    ours = bench.wall(10, function()
      cuda.map(formula, a, b, c):free()
    end),
    cupy = bench.peer("fused", 10, N),
    targets = { { "cupy", at_most = 0.85 }, { share = 0.95 } },
    bytes = 4 * a.nbytes,
  }
end)

local function squared_difference(x, y)
  return (x - y) ^ 2
end

bench.row("cuda.mapreduce of (a-b)^2, 2^28", function()
  local a, b = uniform(N), uniform(N)
  return {
    ours = bench.wall(10, function()
      cuda.mapreduce(squared_difference, "sum", a, b)
    end),
    cupy = bench.peer("squared_distance", 10, N),
    targets = { { "cupy", at_most = 0.2 } },
    bytes = 2 * a.nbytes,
  }
end)

bench.row("cuda.mapreduce of (a-b)^2, 2^28: memory beyond its operands", function()
  local a, b = uniform(N), uniform(N)
  local function held()
    return cuda.memory().used + cuda.memory().cached
  end
  local before = held()
  cuda.mapreduce(squared_difference, "sum", a, b)
  return { value = (held() - before) / 2 ^ 20, unit = "MiB", at_most = 4 }
end)

-- A chunk that gives the seconds of a kernel's first call. Each `%d` makes another kernel.
local FIRST_CALL = [[
local cuda, clock = require "cudalua", require("cudalua.core").clock
local x, y = cuda.ones(1 << 16), cuda.ones(1 << 16)
cuda.synchronize()
local start = clock()
local saxpy = cuda.kernel(function(a, x, y)
  local i = cuda.index()
  y[i] = a * x[i] + y[i] + %d
end)
saxpy(2, x, y)
cuda.synchronize()
return clock() - start]]

local function new_first_call()
  return FIRST_CALL:format(math.random(1 << 24))
end

bench.row("Lua kernel: first call of a later kernel, cache cold", function()
  return {
    ours = function()
      return assert(load(new_first_call()))()
    end,
    others = { Numba = bench.peer("first_call", false) },
    targets = { { "Numba" } },
  }
end)

bench.row("Lua kernel: first call in a process, cache cold", function()
  local path = os.getenv "BENCH_FOLDER" .. "/first_call.lua"
  return {
    ours = function()
      assert(assert(io.open(path, "w")):write(new_first_call())):close()
      local pipe <close> = assert(io.popen(("lua5.4 -e 'print(dofile %q)'"):format(path)))
      return assert(tonumber(pipe:read "l"))
    end,
    others = { Numba = bench.peer("first_call", true) },
    targets = { { "Numba", at_most = 0.25 } },
    rounds = 1,
  }
end)
