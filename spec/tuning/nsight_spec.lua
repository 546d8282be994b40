-- Holds the counts to figures recorded from Nsight Compute; see record.lua.
local cases = require "spec.tuning.cases"
local cuda = require "cudalua"
local support = require "spec.support"

-- Ours less theirs. docs/tuning.md explains each.
local DIFFERENCES = {
  guarded = { divergent = 1 },
  stencil = { divergent = 128 },
  reduce_modulo = { divergent = 768 },
  reduce_strided = { divergent = 96 },
  reduce = { divergent = 96 },
  tiled_matmul = { shared_loads = 6144, wavefronts = 4096, ideal_wavefronts = 4096 },
  matmul = { ideal_sectors = -8192 },
  warp_sum = { divergent = 128, float32 = 3968, ideal_sectors = -128 },
  one_counter = { ideal_sectors = -128 },
  ldmatrix = { shared_loads = 16 },
}

local function recorded()
  local columns, rows = nil, {}
  for line in support.read("spec/tuning/fixtures/nsight.txt"):gmatch "\n([^\n]+)" do
    local words, row = {}, {}
    for word in line:gmatch "%S+" do
      words[#words + 1] = word
    end
    columns = columns or words
    for i = 2, #words do
      row[columns[i]] = tonumber(words[i])
    end
    rows[words[1]] = row
  end
  return rows
end

describe("the counts of analyze", function()
  local rows, out, input = recorded(), cuda.zeros(65536), cuda.ones(65536)

  for _, case in ipairs(cases) do
    it("are Nsight Compute's for " .. case.name, function()
      local totals, theirs = case.kernel:analyze(out, input).totals, rows[case.name]
      theirs.float32 = theirs.fadd + theirs.fmul + 2 * theirs.ffma
      theirs.float64 = theirs.dadd + theirs.dmul + 2 * theirs.dfma
      local differences = {}
      for name, count in pairs {
        load_requests = totals.global_load.requests,
        load_sectors = totals.global_load.sectors,
        store_requests = totals.global_store.requests,
        store_sectors = totals.global_store.sectors,
        ideal_sectors = totals.global_load.ideal + totals.global_store.ideal,
        shared_loads = totals.shared_load.requests,
        shared_stores = totals.shared_store.requests,
        wavefronts = totals.shared_load.wavefronts + totals.shared_store.wavefronts,
        ideal_wavefronts = totals.shared_load.ideal + totals.shared_store.ideal,
        divergent = totals.branches.divergent,
        float32 = totals.flops.float32,
        float64 = totals.flops.float64,
      } do
        differences[name] = count ~= theirs[name] and count - theirs[name] or nil
      end
      assert.same(DIFFERENCES[case.name] or {}, differences)
    end)
  end
end)

describe("wide accesses to shared memory", function()
  local wide = cuda.kernel(
    [=[
  __global__ void wide(float *out, const int *places) {
    __shared__ __align__(16) float tile[4096];
    for (int i = threadIdx.x; i < 4096; i += 32) tile[i] = i;
    __syncthreads();
    int at = places[threadIdx.x];
    float2 two = {};
    float4 four = {};
    if (at >= 0) two = ((float2 *)tile)[at];
    if (at >= 0) four = ((float4 *)tile)[at];
    __syncthreads();
    if (at >= 0) ((float2 *)tile)[at] = two;
    __syncthreads();
    if (at >= 0) ((float4 *)tile)[at] = four;
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x];
  }]=],
    { grid = 1, block = 32 }
  )

  it("take the wavefronts that Nsight Compute counts", function()
    local tried, out = 0, cuda.zeros(32)
    for figures, pattern in
      support.read("spec/tuning/fixtures/nsight_wide.txt"):gmatch "\n(%d%S+ %S+ %S+ %S+) ([^\n]+)"
    do
      local place, counted = load("local l = ... return " .. pattern), {}
      local places = support.list(32, function(lane)
        return place(lane - 1) or -1
      end)
      for _, line in ipairs(wide:analyze(out, places).lines) do
        local sum = line.shared_load.requests > 0 and line.shared_load or line.shared_store
        counted[#counted + 1] = line.text:find "at >= 0" and sum.wavefronts .. "/" .. sum.ideal
          or nil
      end
      assert.equal(figures, table.concat(counted, " "), pattern)
      tried = tried + 1
    end
    assert.equal(40, tried)
  end)
end)
