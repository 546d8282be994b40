-- Kernels in Lua beside the same algorithms in CUDA C and Numba, and cuda.map beside CuPy.
local bench = require "bench.harness"
local cuda = require "cudalua"
local pattern = require "bench.pattern"
local saxpy = require "bench.saxpy"

local REPEATS = 5
local uniform, at = cuda.random.uniform, pattern.at

bench.row("Lua kernel: launch with 3 arguments", function()
  local n, repeats = 256, bench.size(4000, 10)
  local x, y = cuda.ones(n), cuda.ones(n)
  local kernel = cuda.kernel(function(a, from, to)
    local i = cuda.index()
    to[i] = a * from[i] + to[i]
  end)
  local function ours()
    kernel(2, x, y)
    cuda.synchronize()
    local start = bench.clock()
    for _ = 1, repeats do
      kernel(2, x, y)
    end
    cuda.synchronize()
    return (bench.clock() - start) / repeats
  end
  return {
    ours = ours,
    bare = saxpy.bare(x, y, repeats),
    targets = { { "bare", at_most = 1.12 } },
    rounds = 51,
    check = function()
      saxpy.expect(ours, y, 2 * (repeats + 1))
    end,
  }
end)

---@class bench.Example
---@field arguments any[] The Lua kernel's. The first is its output.
---@field sizes integer[] The further arguments of the same kernel in CUDA C.
---@field launch? table The launch settings of both.
---@field precision? string The Lua kernel's, where it would otherwise get a warning.
---@field python any[] The arguments of the function in peers/lua_kernels.py.
---@field inputs? cudalua.Array[] What to fill with the pattern before the run that is checked.
---@field check function Checks the output of that run.

---@type table<string, fun(): bench.Example>
local EXAMPLES = {}

function EXAMPLES.mandelbrot()
  local n = bench.size(4096, 32)
  local counts, left, top, step, limit = cuda.empty({ n, n }, "int32"), -2.1, 1.2, 1.5 / n, 256
  local function escape_time(i)
    local cx, cy, x, y, count = left + (i % n + 1) * step, top - 2 * (i // n + 1) * step, 0, 0, 0
    while count < limit and x * x + y * y <= 4 do
      x, y, count = x * x - y * y + cx, 2 * x * y + cy, count + 1
    end
    return count
  end
  return {
    arguments = { counts, left, top, step, limit },
    sizes = { n, n },
    precision = "float64",
    python = { n, left, top, step, limit },
    check = function()
      bench.expect_elements(counts, escape_time)
    end,
  }
end

function EXAMPLES.heat()
  local n, rate = bench.size(16384, 32), 0.2
  local new, old = cuda.zeros { n, n }, uniform { n, n }
  local function stencil(i)
    local row, column = i // n, i % n
    if row == 0 or row == n - 1 or column == 0 or column == n - 1 then
      return 0
    end
    return at(i) + rate * (at(i - n) + at(i + n) + at(i - 1) + at(i + 1) - 4 * at(i))
  end
  return {
    arguments = { new, old, rate },
    sizes = { n, n },
    python = { n },
    inputs = { old },
    check = function()
      bench.expect_elements(new, stencil, 1e-6)
    end,
  }
end

function EXAMPLES.matmul()
  local n = bench.size(2048, 32)
  local c, a, b = cuda.empty { n, n }, uniform { n, n }, uniform { n, n }
  return {
    arguments = { c, a, b },
    sizes = { n, n, n },
    launch = { extent = c, block = { 16, 16 } },
    python = { n },
    inputs = { a, b },
    check = function()
      bench.expect_elements(c, function(i)
        return pattern.product(n, i)
      end, 1e-4)
    end,
  }
end

function EXAMPLES.warp_sum()
  local n, blocks = bench.size(1 << 28, 5000), bench.size(8 * cuda.device().multiprocessors, 2)
  local total, x = cuda.zeros(1), uniform(n)
  return {
    arguments = { total, x },
    sizes = { n },
    launch = { grid = blocks, block = 256 },
    python = { n, blocks },
    inputs = { x },
    check = function() -- each warp's atomic addition rounds the total to float32
      bench.expect(total[1], pattern.sum(n, at), 5e-4)
    end,
  }
end

function EXAMPLES.nbody()
  local n = bench.size(1 << 16, 64)
  local Body =
    cuda.struct { { "x", "float" }, { "y", "float" }, { "z", "float" }, { "mass", "float" } }
  local pulls, numbers = cuda.empty(n, "float3"), uniform(4 * n)
  local function pull(i)
    local body, axis = i // 3, i % 3
    return pattern.sum(n, function(other)
      local function gap(along)
        return at(4 * other + along) - at(4 * body + along)
      end
      return gap(axis) * at(4 * other + 3) / (gap(0) ^ 2 + gap(1) ^ 2 + gap(2) ^ 2 + 0.01) ^ 1.5
    end)
  end
  return {
    arguments = { pulls, numbers:reinterpret(Body) },
    sizes = { n },
    python = { n },
    inputs = { numbers },
    check = function() -- divided by n, because rounding errors grow with n even where pulls cancel
      local means = pulls:reinterpret("float32"):totable()
      for i, sum in ipairs(means) do
        means[i] = sum / n
      end
      bench.expect_elements(means, function(i)
        return pull(i) / n
      end, 2e-3)
    end,
  }
end

function EXAMPLES.pi()
  local n, darts = bench.size(1 << 20, 64), 500
  local hits = cuda.empty(n, "int32")
  return {
    arguments = { hits, darts },
    sizes = { n },
    python = { n, darts },
    check = function()
      local inside, deviation = 0, math.sqrt(math.pi * (4 - math.pi) / (n * darts))
      for _, count in ipairs(hits:totable()) do
        inside = inside + count
      end
      bench.expect(4 * inside / (n * darts), math.pi, 6 * deviation / math.pi)
    end,
  }
end

local function example_row(name, bounds)
  local quiet = setmetatable({ print = function() end }, { __index = _G })
  local fn = assert(loadfile(("examples/lua_%s.lua"):format(name), "t", quiet))()
  local example = EXAMPLES[name]()
  local arguments, sizes = example.arguments, example.sizes
  local philox = require "cudalua.translate.emit.helpers" "ops::philox"
  local headers = { ["philox.cuh"] = table.concat(philox, "\n") }
  local function launcher(kernel, list)
    kernel = kernel:with(example.launch or {})
    return function()
      kernel(table.unpack(list))
    end
  end
  local in_lua =
    launcher(cuda.kernel(fn, { bounds = bounds, precision = example.precision }), arguments)
  local in_c = launcher(
    cuda.load("bench/peers/lua_kernels.cu", { headers = headers }):kernel(name),
    table.move(sizes, 1, #sizes, #arguments + 1, { table.unpack(arguments) })
  )
  return {
    ours = bench.wall(REPEATS, in_lua),
    bare = bench.wall(REPEATS, in_c),
    others = { Numba = bench.peer(name, REPEATS, table.unpack(example.python)) },
    targets = { { "bare", at_most = bounds and 1.3 or 1.05 }, { "Numba", at_most = 1.0 } },
    check = function()
      pattern.fill(table.unpack(example.inputs or {}))
      for _, launch in ipairs { in_lua, in_c } do
        arguments[1]:reinterpret("int32"):assign(0)
        launch()
        example.check()
      end
    end,
  }
end

for _, name in ipairs { "mandelbrot", "heat", "matmul", "warp_sum", "nbody", "pi" } do
  for _, bounds in ipairs { false, true } do
    bench.row(("Lua kernel: %s, bounds %s"):format(name, bounds and "on" or "off"), function()
      return example_row(name, bounds)
    end)
  end
end

local N = bench.size(1 << 28, 1 << 12)

bench.row("cuda.map of 2*a + b*c - 1, 2^28", function()
  local a, b, c = uniform(N), uniform(N), uniform(N)
  local function formula(x, y, z)
    return 2 * x + y * z - 1
  end
  return {
    ours = bench.wall(10, function()
      cuda.eval(cuda.map(formula, a, b, c)):free()
    end),
    cupy = bench.peer("fused", 10, N),
    targets = { { "cupy", at_most = 0.85 }, { share = 0.95 } },
    bytes = 4 * a.nbytes,
    check = function()
      pattern.fill(a, b, c)
      bench.expect_elements(cuda.map(formula, a, b, c), function(i)
        return formula(at(i), at(i + 1), at(i + 2))
      end, 1e-6)
    end,
  }
end)

local function squared_difference(x, y)
  return (x - y) ^ 2
end

local function distance_check(a, b)
  return function()
    pattern.fill(a, b)
    local expected = pattern.sum(N, function(i)
      return squared_difference(at(i), at(i + 1))
    end)
    bench.expect(cuda.mapreduce(squared_difference, "sum", a, b), expected, 1e-5)
  end
end

local function distance_row(title, at_most, make_rival)
  bench.row(title, function()
    local a, b = uniform(N), uniform(N)
    return {
      ours = bench.wall(10, function()
        cuda.mapreduce(squared_difference, "sum", a, b)
      end),
      cupy = make_rival(),
      targets = { { "cupy", at_most = at_most } },
      bytes = 2 * a.nbytes,
      check = distance_check(a, b),
    }
  end)
end

-- Here CuPy runs three kernels, and makes two temporary arrays.
distance_row("cuda.mapreduce of (a-b)^2, 2^28", 0.2, function()
  return bench.peer("squared_distance", 10, N)
end)

-- The fused rival sums rows first, so it gets the row length that suits it best.
distance_row("cuda.mapreduce of (a-b)^2, 2^28, beside a fused rival", 1.0, function()
  local best, best_time = nil, math.huge
  for power = 12, 18, 2 do
    local rival = bench.peer("fused_squared_distance", 10, N, 1 << power)
    local time = math.min(rival(), (rival()))
    if time < best_time then
      best, best_time = rival, time
    end
  end
  return best
end)

bench.row("cuda.mapreduce of (a-b)^2, 2^28: memory beyond its operands", function()
  local a, b = uniform(N), uniform(N)
  local function held()
    return cuda.memory().used + cuda.memory().cached
  end
  local before = held()
  cuda.mapreduce(squared_difference, "sum", a, b)
  return {
    value = (held() - before) / 2 ^ 20,
    unit = "MiB",
    at_most = 4,
    check = distance_check(a, b),
  }
end)

-- Each thread keeps its share of the row in registers, as PyTorch's kernel does.
local softmax = cuda.kernel(function(out, x, each)
  local from, to = x[cuda.blockIdx.x + 1], out[cuda.blockIdx.x + 1]
  local own, most, total = cuda.local_array(each), -math.huge, 0
  local function column(k)
    return (k - 1) * cuda.blockDim.x + cuda.threadIdx.x + 1
  end
  for k = 1, each do
    own[k] = column(k) <= #from and from[column(k)] or -math.huge
    most = math.max(most, own[k])
  end
  most = cuda.block.max(most)
  for k = 1, each do
    own[k] = math.exp(own[k] - most)
    total = total + own[k]
  end
  local scale = 1 / cuda.block.sum(total)
  for k = 1, each do
    if column(k) <= #to then
      to[column(k)] = own[k] * scale
    end
  end
end)

bench.row("Lua kernel: softmax with cuda.block, 32768 x 2048", function()
  local rows, columns = bench.size(32768, 4), 2048
  local x, out = uniform { rows, columns }, cuda.empty { rows, columns }
  local kernel = softmax:with { grid = rows, block = 128 }
  return {
    ours = bench.wall(10, function()
      kernel(out, x, columns // 128)
    end),
    torch = bench.peer("softmax", 10, rows, columns),
    targets = { { "torch", at_most = 1.1 } },
    bytes = 2 * x.nbytes,
    check = function()
      pattern.fill(x)
      kernel(out, x, columns // 128)
      bench.expect_elements(out, function(i)
        return math.exp(at(i))
          / pattern.sum(columns, function(j)
            return math.exp(at(i - i % columns + j))
          end)
      end, 1e-5)
    end,
  }
end)

bench.row("cuda.scan with a Lua function, 2^28", function()
  local a = uniform(N)
  local function add(x, y)
    return x + y
  end
  return {
    ours = bench.wall(10, function()
      cuda.scan(add, a):free()
    end),
    others = {
      cumsum = bench.wall(10, function()
        a:cumsum():free()
      end),
    },
    targets = { { "cumsum", at_most = 1.1 } },
    bytes = 2 * a.nbytes,
    check = function()
      pattern.fill(a)
      bench.expect_elements(cuda.scan(add, a), function(i)
        return pattern.sum(i + 1, at)
      end, 1e-5)
    end,
  }
end)

-- A chunk that gives the seconds of a kernel's first call, and an element of the result. Each
-- number in place of `%d` makes a kernel that is not in the cache.
local FIRST_CALL = [=[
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
return clock() - start, y[#y]]=]

local addend, result

local function new_first_call()
  addend, result = math.random(1 << 23), nil
  return FIRST_CALL:format(addend)
end

local function check_first_call()
  bench.expect(result, 2 * 1 + 1 + addend)
end

bench.row("Lua kernel: first call of a later kernel, cache cold", function()
  return {
    ours = function()
      local seconds
      seconds, result = assert(load(new_first_call()))()
      return seconds
    end,
    others = { Numba = bench.peer("first_call", false) },
    targets = { { "Numba" } },
    check = check_first_call,
  }
end)

bench.row("Lua kernel: first call in a process, cache cold", function()
  local path = os.getenv "BENCH_FOLDER" .. "/first_call.lua"
  return {
    ours = function()
      bench.write(path, new_first_call())
      local pipe <close> = assert(io.popen(("lua5.4 -e 'print(dofile %q)'"):format(path)))
      local seconds
      seconds, result = pipe:read("n", "n")
      return assert(seconds, "the process printed no time")
    end,
    others = { Numba = bench.peer("first_call", true) },
    targets = { { "Numba", at_most = 0.25 } },
    rounds = 1,
    check = check_first_call,
  }
end)
