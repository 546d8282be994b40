-- The pool, and the collector under a stream of dropped arrays.
local bench = require "bench.harness"
local core = require "cudalua.core"
local cuda = require "cudalua"

collectgarbage "generational"

bench.row("`cuda.empty` and `free`, pool warm", function()
  local n, repeats = 1024, 50000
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
    others = { ["an idle userdata"] = loop((require "bench.bare_userdata")) },
    targets = { { "cupy", at_most = 0.15 } },
    rounds = 15,
  }
end)

local fill = cuda.kernel [=[
__global__ void fill(float *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = i;
}]=]

local limit = 1 << 30

---The percentage of the time that the collections which allocations start take.
---@param bytes integer of one array
---@return number
local function churn(bytes)
  cuda.synchronize()
  local start, collecting = bench.clock(), core.collection_seconds()
  for _ = 1, 100 * limit // bytes do
    fill(cuda.empty(bytes // 4), bytes // 4)
  end
  cuda.synchronize()
  return 100 * (core.collection_seconds() - collecting) / (bench.clock() - start)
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
        worst = math.max(worst, churn(mebibytes << 20))
      end
      cuda.configure { memory_limit = false }
      collectgarbage "generational"
      assert(#heap == tables)
      return { value = worst, unit = "%", at_most = at_most }
    end
  )
end

fill(cuda.empty(1), 1)
churn_row("generational", 0, 5)
churn_row("incremental", 0, 8)
churn_row("generational", 1000000, 10)
churn_row("incremental", 1000000)
