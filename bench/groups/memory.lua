-- The pool, and the collector under a stream of dropped arrays.
local bench = require "bench.harness"
local core = require "cudalua.core"
local cuda = require "cudalua"

collectgarbage "generational"

bench.row("`cuda.empty` and `free`, pool warm", function()
  local n, repeats = 1024, bench.size(50000, 10)
  local function loop(empty)
    return function()
      local start = bench.clock()
      for _ = 1, repeats do
        empty(n):free()
      end
      return (bench.clock() - start) / repeats
    end
  end
  return {
    ours = loop(cuda.empty),
    cupy = bench.peer("empty", repeats, n),
    others = {
      ["an idle userdata"] = bench.on_gpu and loop((require "bench.bare_userdata")) or nil,
    },
    targets = { { "cupy", at_most = 0.15 } },
    rounds = 15,
    check = function()
      local before = cuda.memory().used
      local array = cuda.empty(n)
      bench.expect(cuda.memory().used - before, 4 * n, 0, "the memory that an array takes")
      array:free()
      bench.expect(cuda.memory().used - before, 0, 0, "the memory that a freed array takes")
    end,
  }
end)

local fill = cuda.kernel [=[
__global__ void fill(float *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = i;
}]=]

local mebibyte = bench.size(1 << 20, 1 << 6)
local limit = 1024 * mebibyte

---The percentage of the time that goes on collections started by allocations.
---@param bytes integer of one array
---@return number
local function churn(bytes)
  cuda.synchronize()
  local start, collecting = bench.clock(), core.collection_seconds()
  for _ = 1, bench.size(100, 2) * limit // bytes do
    fill(cuda.empty(bytes // 4), bytes // 4)
  end
  cuda.synchronize()
  return 100 * (core.collection_seconds() - collecting) / (bench.clock() - start)
end

-- The limit has held, and a block from the pool still works.
local function check_churn()
  bench.expect(math.max(0, cuda.memory().peak - limit), 0, 0, "the peak above the limit")
  collectgarbage() -- the limit is off now, so the next array must not raise the peak
  local array = cuda.zeros(mebibyte)
  fill(array, mebibyte)
  bench.expect_elements(array, function(i)
    return i
  end)
end

---@param mode "generational"|"incremental"
---@param tables integer
---@param at_most number?
local function churn_row(mode, tables, at_most)
  local heap_name = tables > 0 and "10^6 tables" or "small heap"
  bench.row(
    ("time in collection, 100 GiB dropped under a 1 GiB limit: %s, %s"):format(mode, heap_name),
    function()
      local heap, worst = {}, 0
      for i = 1, tables do
        heap[i] = { i }
      end
      collectgarbage(mode)
      collectgarbage()
      collectgarbage()
      cuda.configure { memory_limit = limit }
      for _, mebibytes in ipairs(at_most and { 4, 64, 256 } or { 64 }) do
        worst = math.max(worst, churn(mebibytes * mebibyte))
      end
      cuda.configure { memory_limit = false }
      collectgarbage "generational"
      assert(#heap == tables)
      return { value = worst, unit = "%", at_most = at_most, check = check_churn }
    end
  )
end

fill(cuda.empty(1), 1)
churn_row("generational", 0, 5)
churn_row("incremental", 0, 8)
churn_row("generational", 1000000, 10)
churn_row("incremental", 1000000)
