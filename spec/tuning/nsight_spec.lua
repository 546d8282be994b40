-- Holds the counts to figures recorded from Nsight Compute; see record.lua.
local cases = require "spec.tuning.cases"
local cuda = require "cudalua"
local support = require "spec.support"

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
