-- The cost of a call, and of getting to the first one.
local bare = require "bench.bare_launch"
local bench = require "bench.harness"
local cuda = require "cudalua"

local source = [=[
extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}]=]

---@param path string
---@param text string
local function write(path, text)
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
end

---A contestant that gives the seconds until `command` prints its result.
---@param command string
local function until_result(command)
  return function()
    local start = bench.clock()
    local pipe <close> = assert(io.popen("exec " .. command))
    assert(tonumber(pipe:read "l") == 7, command .. " gave a wrong result")
    return bench.clock() - start
  end
end

-- This comes first, while no other process of the run holds the GPU.
bench.row("process start to first result, cache warm", function()
  local base, capability = os.getenv "BENCH_FOLDER" .. "/first", cuda.device().capability
  write(base .. ".cu", source)
  assert(
    os.execute(
      ("nvcc -cubin -arch=sm_%d%d -o %s.cubin %s.cu"):format(
        capability[1],
        capability[2],
        base,
        base
      )
    )
  )
  write(
    base .. ".lua",
    ([[
local cuda = require "cudalua"
local saxpy = cuda.kernel %q
local x, y = cuda.array { 1, 2, 3 }, cuda.ones(3)
saxpy(2, x, y, x.size)
io.write(y[3], "\n"):flush()]]):format(source)
  )
  return {
    ours = until_result(("lua5.4 %s.lua"):format(base)),
    bare = until_result(("%s/bench/first_result %s.cubin"):format(bench.build, base)),
    targets = { { "bare", at_most = 1.15 } },
    rounds = 7,
  }
end)

local baseline = os.getenv "BENCH_BASELINE"
if baseline then
  bench.row("first compile and launch, cache cold, beside BENCH_BASELINE", function()
    local path = os.getenv "BENCH_FOLDER" .. "/compile.lua"
    write(
      path,
      ([[
local cuda, clock = require "cudalua", require("cudalua.core").clock
local x, y = cuda.array { 1, 2, 3 }, cuda.array { 1, 1, 1 }
local start = clock()
cuda.kernel(%q)(2, x, y, x.size)
assert(y[3] == 7)
print(clock() - start)]]):format(source)
    )
    local function with(checkout)
      local paths = ("LUA_PATH='@/lua/?.lua;@/lua/?/init.lua' LUA_CPATH='@/build/?.so'"):gsub(
        "@",
        { ["@"] = checkout }
      )
      return function()
        local pipe <close> = assert(
          io.popen(("%s CUDALUA_CACHE=off CUDA_CACHE_DISABLE=1 lua5.4 %s"):format(paths, path))
        )
        return assert(tonumber(pipe:read "l"))
      end
    end
    return {
      ours = with ".",
      others = { baseline = with(baseline) },
      targets = { { "baseline", at_most = 1.05 } },
      rounds = 11,
    }
  end)
end

local launch, n = "launch with 4 checked arguments, automatic grid", 256
local saxpy, x, y

---A contestant that gives the seconds for one launch.
---@param repeats integer
---@param call function
---@param synchronize function
local function loop(repeats, call, synchronize)
  return function()
    call(2, x, y, n)
    synchronize()
    local start = bench.clock()
    for _ = 1, repeats do
      call(2, x, y, n)
    end
    synchronize()
    return (bench.clock() - start) / repeats
  end
end

-- A shared host's speed wanders within tens of milliseconds, so a difference of one percent shows
-- only in many short rounds. Those cannot be shared with another process.
bench.row(launch, function()
  local repeats = 1000
  saxpy, x, y = cuda.kernel(source), cuda.ones(n), cuda.ones(n)
  local bare_loop, bare_call = bare.saxpy(saxpy.module.ptx, x.address, y.address, n, repeats)
  return {
    ours = loop(repeats, saxpy, cuda.synchronize),
    bare = bare_loop,
    others = { ["bare from Lua"] = loop(repeats, bare_call, bare.synchronize) },
    targets = { { "bare", at_most = 1.06 }, { "bare from Lua" } },
    rounds = 501,
  }
end)

-- Both sizes take one block, so the bare loop's work is the same.
for _, other in ipairs { { "other arrays and numbers", n }, { "other sizes", n - 1 } } do
  bench.row(("%s, %s in turn"):format(launch, other[1]), function()
    local repeats, m = 1000, other[2]
    saxpy, x, y = cuda.kernel(source), cuda.ones(n), cuda.ones(n)
    local u, v = cuda.ones(m), cuda.ones(m)
    return {
      ours = function()
        cuda.synchronize()
        local start = bench.clock()
        for i = 1, repeats // 2 do
          saxpy(i, x, y, n)
          saxpy(-i, u, v, m)
        end
        cuda.synchronize()
        return (bench.clock() - start) / repeats
      end,
      bare = bare.saxpy(saxpy.module.ptx, x.address, y.address, n, repeats),
      targets = { { "bare", at_most = m ~= n and 1.12 or nil } },
      rounds = 201,
    }
  end)
end

bench.row(launch .. ", beside CuPy", function()
  local repeats = 4000
  saxpy, x, y = cuda.kernel(source), cuda.ones(n), cuda.ones(n)
  return {
    ours = loop(repeats, saxpy, cuda.synchronize),
    bare = bare.saxpy(saxpy.module.ptx, x.address, y.address, n, repeats),
    cupy = bench.peer("launch", repeats, n),
    others = { ["CuPy from plain numbers"] = bench.peer("launch_from_numbers", repeats, n) },
    targets = { { "cupy", at_most = 0.6 }, { "CuPy from plain numbers" } },
    rounds = 31,
  }
end)

bench.row("a kernel with no guard on 10000019 elements, beside 10000128", function()
  local increment = cuda.kernel [=[
__global__ void increment(float *a) { a[blockIdx.x * blockDim.x + threadIdx.x] += 1; }]=]
  local function on(size)
    local a = cuda.zeros(size)
    return bench.wall(200, function()
      increment(a)
    end)
  end
  return {
    ours = on(10000019),
    others = { ["a round size"] = on(10000128) },
    targets = { { "a round size", at_most = 1.1 } },
    rounds = 15,
  }
end)

-- Each thread of the first adds to the counter for every hit, and of the second only once.
for _, case in ipairs {
  { "an atomic for each hit", "if (hit) atomicAdd(hits, 1);", "" },
  { "an atomic for each thread", "own += hit;", "atomicAdd(hits, own);" },
} do
  bench.row("a grid-stride kernel with one counter, 2^28 turns: " .. case[1], function()
    local count = cuda.kernel(([=[
__global__ void count(int *hits, int n) {
  int own = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float x = i * 2654435761u * 0x1p-32f, y = i * 2246822519u * 0x1p-32f;
    bool hit = x * x + y * y < 0.01f;
    %s
  }
  %s
}]=]):format(case[2], case[3]))
    local hits = cuda.zeros(1, "int32")
    local function with(settings)
      local kernel = count:with(settings)
      return bench.wall(5, function()
        kernel(hits, 1 << 28)
      end)
    end
    local best, best_time = nil, math.huge
    for _, block in ipairs { 128, 256, 512, 1024 } do
      for shift = 0, 8 do
        local explicit = with { block = block, grid = cuda.device().multiprocessors << shift }
        local time = math.min(explicit(), explicit())
        if time < best_time then
          best, best_time = explicit, time
        end
      end
    end
    return {
      ours = with {},
      others = { ["the best explicit launch"] = best },
      targets = { { "the best explicit launch", at_most = 1.1 } },
      rounds = 9,
    }
  end)
end
