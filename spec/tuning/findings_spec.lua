local cases = require "spec.tuning.cases"
local cuda = require "cudalua"
local support = require "spec.support"

local out, input = cuda.zeros(65536), cuda.ones(65536)

-- Whether a small launch has too few blocks depends on the device.
local function findings_of(report)
  local kept = {}
  for _, finding in ipairs(report.findings) do
    kept[#kept + 1] = not finding:find "too few blocks" and finding or nil
  end
  return kept
end

describe("the findings of analyze", function()
  for _, case in ipairs(cases) do
    it(("for %s are %s"):format(case.name, case.findings[1] and "its faults" or "none"), function()
      local findings = findings_of(case.kernel:analyze(out, input))
      assert.equal(#case.findings, #findings, table.concat(findings, "\n"))
      for i, part in ipairs(case.findings) do
        support.contains(findings[i], part)
        assert.matches("^line %d+ .*; ", findings[i])
      end
    end)
  end

  local module = cuda.compile [=[
  __global__ void sum(float *out, const float *in, int n) {
    float total = 0;
    int first = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = first; i < n; i += gridDim.x * blockDim.x) total += in[i];
    out[first] = total;
  }
  __global__ void hoard(float *out, const float *in) {
    extern __shared__ float own[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    own[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = own[threadIdx.x ^ 1];
  }
  __global__ void histogram(int *bins, const float *in) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&bins[(i + (int)in[i]) % 32], 1);
  }
  __global__ void both(float *out, const float *in) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[32 * i] = in[4 * i];
  }
  __global__ void __launch_bounds__(1024, 2) crowded(float *out, const float *in, int n) {
    float kept[48];
    for (int k = 0; k < 48; k++) kept[k] = in[k * 1024 + threadIdx.x];
    for (int turn = 0; turn < n; turn++)
      for (int k = 0; k < 48; k++) kept[k] = kept[k] * kept[(k + 7) % 48];
    for (int k = 0; k < 48; k++) out[k * 1024 + threadIdx.x] = kept[k];
  }]=]

  local function analyze(name, settings, ...)
    return module:kernel(name):with(settings):analyze(...)
  end

  it("tell too few blocks from a launch that is merely small", function()
    local report = analyze("sum", { grid = 1, block = 256 }, out, input, 65536)
    local multiprocessors = cuda.device().multiprocessors
    support.contains(report.findings[1], ("too few blocks: 1 for %d multi"):format(multiprocessors))
    assert.same({}, analyze("sum", { grid = 1, block = 256 }, out, input, 256).findings)
  end)

  it("leave out a halo, merged accesses and the wait at a grid's barrier", function()
    if not support.has_headers("cooperative_groups.h", "cuda/std/type_traits") then
      return pending "needs the toolkit's headers"
    end
    local good = cuda.compile [=[
    #include <cooperative_groups.h>
    __global__ void halo(float *out, const float *in) {
      __shared__ float tile[96];
      for (int k = threadIdx.x; k < 96; k += 64) tile[k] = in[(blockIdx.x * 64 + k + 1) % 1024];
      __syncthreads();
      out[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x] + tile[threadIdx.x + 32];
    }
    __global__ void merged(float *out, const float *in) {
      __shared__ float tile[512];
      int t = threadIdx.x;
      for (int k = t; k < 512; k += 128) tile[k] = k;
      __syncthreads();
      out[blockIdx.x * 128 + t] = tile[4 * t] + tile[4 * t + 1] + tile[4 * t + 2] + tile[4 * t + 3];
    }
    __global__ void barrier(float *out, const float *in) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      out[i] = in[i];
      cooperative_groups::this_grid().sync();
      out[512 + i] = out[511 - i];
    }]=]
    for name, settings in pairs {
      halo = { grid = 16, block = 64 },
      merged = { grid = 16, block = 128 },
      barrier = { grid = 4, block = 128, cooperative = true },
    } do
      assert.same({}, findings_of(good:kernel(name):with(settings):analyze(out, cuda.ones(1024))))
    end
  end)

  it("do not blame a kernel in Lua for its guard, nor name the translation's lines", function()
    local rows = cuda.kernel(function(a, n)
      local i, j = cuda.index()
      a[i][j] = i % n
    end)
    local report = rows:analyze(cuda.zeros { 2000, 3 }, 7)
    assert.same({}, findings_of(report))
    for _, line in ipairs(report.lines) do
      support.contains(line.file, "findings_spec.lua")
    end
  end)

  it("give advice that fits the kernel, at the line to change", function()
    local bad = cuda.compile [=[
    #define I (blockIdx.x * blockDim.x + threadIdx.x)
    __global__ void rows(float *out, const float *in) { out[I] = in[I * 40 + I * I % 31]; }
    __global__ void pieces(float *out, const float *in) { out[I] = in[I / 4 * 64 + I % 4]; }
    __global__ void bins(float *out, const float *in) {
      __shared__ int bin;
      if (threadIdx.x == 0) bin = 0;
      __syncthreads();
      out[I] = atomicAdd(&bin, (int)in[I]);
    }
    __global__ void parity(float *out, const float *in) {
      float x = in[I] * I;
      if (threadIdx.x % 2)
        x = sinf(x) * expf(x);
      else
        x = logf(x) + cosf(x);
      out[I] = x;
    }]=]
    for name, advice in pairs {
      rows = "give each row to a warp",
      pieces = "let neighbouring lanes take 32 neighbouring bytes",
      bins = "in each thread or with the warp's shuffles",
      parity = ("line %d diverges"):format(debug.getinfo(1).currentline - 10),
    } do
      local report = bad:kernel(name):with({ grid = 4, block = 256 }):analyze(out, input)
      support.contains(findings_of(report)[1], advice)
    end
  end)

  it("name what limits a low occupancy", function()
    local report = analyze("hoard", { grid = 512, block = 64, shared = 40000 }, out, input)
    support.contains(report.findings[1], "low occupancy", "40000 bytes of shared memory")
    assert.is_true(report.occupancy < 0.25)
    report = analyze("hoard", { grid = 512, block = 16, shared = 64 }, out, input)
    support.contains(report.findings[1], "low occupancy", "a block fills only 16 of")
  end)

  it("see atomics that contend across warps", function()
    local report = analyze("histogram", { grid = 256, block = 256 }, cuda.zeros(32, "int32"), input)
    support.contains(report.findings[1], "contended atomics on `bins`: 2048 for each of its 32")
  end)

  it("put the worst first", function()
    local findings = analyze("both", { grid = 4, block = 256 }, out, input).findings
    support.contains(findings[1], "writes `out` with a stride of 128 bytes")
    support.contains(findings[2], "reads `in` with a stride of 16 bytes")
  end)

  local on_gpu = support.on_gpu() and it or pending
  on_gpu("see registers that the assembler spills", function()
    local report = analyze("crowded", { grid = 1, block = 1024 }, out, input, 2)
    support.contains(table.concat(report.findings), "bytes of registers to local memory")
  end)

  it("speak of Lua for a kernel in Lua", function()
    local line = debug.getinfo(1).currentline + 3
    local turn = cuda.kernel(function(to, from)
      local i, j = cuda.index()
      to[i][j] = from[j][i]
    end)
    local a, b = cuda.zeros { 64, 64 }, cuda.ones { 64, 64 }
    support.contains(
      turn:analyze(a, b).findings[1],
      ("line %d reads `from` with a stride of 256 bytes"):format(line),
      "`cuda.index()`"
    )
    support.contains(turn:analyze(a:transpose(), b:transpose():copy()).findings[1], "line " .. line)
    support.contains(turn:analyze(a, a).findings[1], "reads `from`")
    local double = cuda.kernel(function(x)
      local i = cuda.index()
      x[i] = 2 * x[i]
    end)
    support.contains(double:analyze(a:slice({}, 1)).findings[1], "pass a `:copy()`")
    assert.same({}, double:analyze(input).findings)
  end)
end)
