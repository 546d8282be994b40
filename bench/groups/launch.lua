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
    targets = { { "bare", at_most = 1.05 }, { "bare from Lua" } },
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
      targets = { { "bare" } },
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
    targets = { { "cupy", at_most = 0.5 }, { "CuPy from plain numbers" } },
    rounds = 31,
  }
end)
