local cuda = require "cudalua"
local support = require "spec.support"

local on_gpu = support.on_gpu() and it or pending
local on_emulator = support.on_gpu() and pending or it

local FIRST_LINE = debug.getinfo(1).currentline + 2
local module = cuda.compile [=[
__global__ void scale(float *x, const float *by, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    x[i] = x[i] * by[0] + 1;
}
template <class T> __global__ void visit(T *out, const T *in, const int *places) {
  __shared__ T tile[512];
  for (int i = threadIdx.x; i < 512; i += 32) tile[i] = in[i];
  __syncthreads();
  int at = places[threadIdx.x];
  if (at >= 0) tile[at] = in[at];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x];
}
__device__ int calls;
__global__ void count_calls(float **rows) {
  atomicAdd(&calls, 1);
  rows[0][threadIdx.x] += 1;
}
__global__ void unguarded(int *a) { a[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
__global__ void wild(float *x, const int *at) { x[0] = 5; x[at[0]] = 1; }
__global__ void reverse(int *a) {
  __shared__ int tile[64];
  tile[threadIdx.x] = a[threadIdx.x];
  a[threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void total(float *o, const float *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0) *o = 0;
  atomicAdd(o, x[i]);
}
__global__ void shift(float *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n - 1) x[i] = x[i + 1];
}]=]

local scale = module:kernel "scale"

local function line_with(report, text)
  for _, line in ipairs(report.lines) do
    if line.text:find(text, 1, true) then
      return line
    end
  end
  error("no line has " .. text)
end

describe("k:analyze", function()
  it("counts a warp once where its lanes have met again after a branch", function()
    local kernel = cuda.kernel [=[
    __global__ void rejoin(float *out, const float *in) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      float x = 0;
      for (int turn = 0; turn < 5; turn++) {
        if (i % 3 == turn) x += in[i * 8 + turn];
        out[turn * 4096 + i] = x;
      }
    }]=]
    local launch = kernel:with { grid = 16, block = 256 }
    local totals = launch:analyze(cuda.zeros(5 * 4096), cuda.ones(8 * 4096)).totals
    assert.same({ requests = 5 * 128, sectors = 5 * 512, ideal = 5 * 512 }, totals.global_store)
    assert.same({ 3 * 128, 4096 }, { totals.global_load.requests, totals.global_load.sectors })
  end)

  it("counts each line, as a calculation gives it", function()
    local report = scale:analyze(cuda.ones(1000), cuda.ones(1), 1000)
    local work, guard = line_with(report, "x[i] ="), line_with(report, "if (i < n)")
    assert.same({ "spec/tuning/analyze_spec.lua", FIRST_LINE + 3 }, { work.file, work.line })
    assert.same({ requests = 64, sectors = 125 + 32, ideal = 125 + 32 }, work.global_load)
    assert.same({ requests = 32, sectors = 125, ideal = 125 }, work.global_store)
    assert.same({ count = 32, divergent = 1 }, guard.branches)
    assert.same(work.global_load, report.totals.global_load)
    assert.equal(2000, report.totals.flops.float32)
    assert.same({ {}, {} }, { report.findings, report.hazards })
    support.contains(tostring(report), "x[i] = x[i] * by[0] + 1;", "3.91/3.91", "no findings")
    support.contains(tostring(report.totals), "sectors = 157")
  end)

  for size, type in pairs { [1] = "char", [4] = "float", [8] = "double", [16] = "float4" } do
    it(("follows the rules for random addresses of %d bytes"):format(size), function()
      local random, kernel = support.random(size), module:kernel("visit<" .. type .. ">")
      local dtype = ({ char = "int8", double = "float64" })[type] or type
      local out, input = cuda.zeros(32, dtype), cuda.zeros(512, dtype)
      for _ = 1, 12 do
        local range, step, idle = random(1, 32), random(1, 16), random() ^ 3
        local places = support.list(32, function()
          return random() < idle and -1 or (random(range) - 1) * step
        end)
        local unit = math.max(size, 4)
        local together = 128 // unit
        local sectors, bytes, words, depths, deepest = {}, {}, {}, {}, {}
        local lanes = 0
        for lane, at in ipairs(places) do
          local group, word = (lane - 1) // together, at * size // unit
          if at >= 0 then
            sectors[at * size // 32], bytes[at], lanes = 1, size, lanes + 1
            if not words[word .. " " .. group] then
              local bank = word % together .. " " .. group
              words[word .. " " .. group], depths[bank] = true, (depths[bank] or 0) + 1
              deepest[group] = math.max(deepest[group] or 0, depths[bank])
            end
          end
        end
        local function sum(set)
          local total = 0
          for _, value in pairs(set) do
            total = total + value
          end
          return total
        end
        local report = kernel:with({ grid = 1, block = 32 }):analyze(out, input, places)
        local line, requests = line_with(report, "tile[at]"), next(bytes) and 1 or 0
        assert.same(
          { requests = requests, sectors = sum(sectors), ideal = (sum(bytes) + 31) // 32 },
          line.global_load
        )
        assert.same({
          requests = requests,
          wavefronts = sum(deepest),
          ideal = math.min(sum(deepest), (lanes * unit + 127) // 128),
        }, line.shared_store)
      end
    end)
  end

  it("leaves arrays, views, tables and waiting results as they were", function()
    local x, list = cuda.array { { 1, 2 }, { 3, 4 } }, { 1, 2, 3 }
    local waiting = x + 1
    scale:analyze(x, { 2 }, 4)
    scale:analyze(x:slice({}, 2), { 2 }, 2)
    assert.equal(6, scale:analyze(list, { 2 }, 3).totals.flops.float32)
    assert.same(
      { { { 1, 2 }, { 3, 4 } }, { { 2, 3 }, { 4, 5 } }, { 1, 2, 3 } },
      { x:totable(), waiting:totable(), list }
    )
  end)

  it("leaves variables, and arrays behind pointers, as they were", function()
    local row, calls = cuda.array { 5, 6 }, module:global "calls"
    calls[1] = 7
    local kernel = module:kernel("count_calls"):with { grid = 1, block = 2 }
    assert.equal(2, kernel:analyze(cuda.array({ row.address }, "uint64")).totals.atomics)
    assert.same({ 7, { 5, 6 } }, { calls[1], row:totable() })
  end)

  it("leaves a Lua kernel's upvalues and the random numbers as they were", function()
    local target = cuda.zeros(64)
    local draw = cuda.kernel(function()
      target[cuda.index()] = math.random()
    end, { extent = 64 })
    cuda.random.seed(1)
    draw()
    local first = target:totable()
    target:assign(0)
    cuda.random.seed(1)
    assert.equal(8, draw:analyze().totals.global_store.sectors)
    assert.equal(0, target:sum())
    draw()
    assert.same(first, target:totable())
  end)

  it("counts a kernel whose guard the launch adds, and an empty launch", function()
    local report = module:kernel("unguarded"):analyze(cuda.zeros(70001, "int32"))
    assert.equal(70001 // 8 + 1, report.totals.global_store.sectors)
    report = scale:analyze(cuda.zeros(0), { 1 }, 0)
    assert.same({ {}, {} }, { report.lines, report.findings })
    support.contains(tostring(report), "no findings")
  end)

  it("makes a fault an error that harms nothing", function()
    local x = cuda.array { 1, 2 }
    support.fails(function()
      module:kernel("wild"):with({ grid = 1, block = 1 }):analyze(x, { 1 << 28 })
    end, "wild wrote x[268435456]")
    assert.same({ 1, 2 }, x:totable())
  end)

  it("checks its arguments as a call does, at the caller's line", function()
    support.fails(function()
      scale:analyze(cuda.ones(3))
    end, "analyze_spec.lua:", "scale: needs 3 arguments, got 1")
    support.fails(function()
      cuda.graph(function()
        scale:analyze(cuda.ones(3), { 1 }, 3)
      end)
    end, "analysing or tuning")
  end)

  it("frees what it makes", function()
    local x = cuda.eval(cuda.ones(4096))
    collectgarbage()
    collectgarbage "stop"
    local before = cuda.memory().used
    scale:analyze(x, { 2 }, 4096)
    collectgarbage "restart"
    assert.is_true(cuda.memory().used <= before)
  end)

  it("counts prebuilt PTX, and code compiled for debugging", function()
    local source = 'extern "C" __global__ void one(float *x) { x[2 * threadIdx.x] = 1; }'
    local ptx = cuda.compile(source).ptx:gsub("\t%.loc\t[^\n]*", ""):gsub("\t%.file\t[^\n]*", "")
    local bare =
      cuda.load(support.write(support.folder() .. "/one.ptx", ptx)):kernel("one", "float *x")
    for _, kernel in ipairs { bare, cuda.kernel(source, { flags = "-G" }) } do
      local report = kernel:with({ grid = 1, block = 32 }):analyze(cuda.zeros(64))
      assert.same({ requests = 1, sectors = 8, ideal = 4 }, report.totals.global_store)
      support.contains(tostring(report), "8/4")
      assert.equal(
        1,
        line_with(report, kernel == bare and "st.global" or "x[2").global_store.requests
      )
    end
  end)

  it("says which lines have accesses that it does not count", function()
    local line = debug.getinfo(1).currentline + 5
    local special = cuda
      .kernel([=[
      __constant__ float weights[32];
      __global__ void special(float *x, cudaTextureObject_t t) {
        float weight = weights[threadIdx.x];
        float texel = tex1D<float>(t, threadIdx.x);
        x[threadIdx.x] = weight * texel;
      }]=])
      :with { grid = 1, block = 32 }
    local report = tostring(special:analyze(cuda.zeros(32), cuda.texture(cuda.ones(32))))
    support.contains(report, "left out", ("of line %d, line %d\n"):format(line, line + 1))
    assert.is_nil(tostring(scale:analyze(cuda.ones(64), { 2 }, 64)):find "left out")
  end)

  on_gpu("times a launch, and says what bounds it", function()
    local n = 1 << 26
    local report = scale:analyze(cuda.ones(n), { 2 }, n)
    support.near(8 * n, report.bandwidth * report.seconds, 1e-3)
    support.near(report.bandwidth / cuda.device().peak_bandwidth, report.bandwidth_share)
    support.near(2 * n / report.seconds / cuda.device().peak_flops, report.flops_share)
    assert.is_true(report.bandwidth_share > report.flops_share and report.bandwidth_share < 1)
    assert.equal(report.bandwidth_share >= 0.5 and "memory" or "neither", report.bound)
    support.contains(tostring(report), "of peak bandwidth")
  end)

  on_emulator("reports races with both lines", function()
    local total = module:kernel("total"):with { grid = 4, block = 64 }
    local hazards = total:analyze(cuda.zeros(1), cuda.ones(256)).hazards
    support.contains(
      hazards[1],
      "race",
      "line " .. FIRST_LINE + 28,
      "line " .. FIRST_LINE + 29,
      "`o[0]`"
    )
    support.contains(
      module:kernel("shift"):analyze(cuda.ones(99), 99).hazards[1],
      "in a race with line"
    )
    local reverse = module:kernel("reverse"):with { grid = 1, block = 64 }
    local report = reverse:analyze(cuda.zeros(64, "int32"))
    support.contains(report.hazards[1], "`tile[", "in a race", "put a barrier between them")
    support.contains(report.hazards[2], "which nothing has written")
    support.contains(tostring(report), "hazard: " .. report.hazards[1])
  end)

  on_emulator("gives the threads of a hazard as many axes as the launch has", function()
    local shift = module:kernel("shift"):with { grid = 1, block = { 4, 2 }, bounds = false }
    support.contains(shift:analyze(cuda.ones(99), 99).hazards[1], "thread (0, 0) of block 0")
  end)

  on_emulator("reports a read of what nothing wrote, every time", function()
    local x = cuda.empty(64)
    x:slice({ 1, 60 }):assign(1)
    for _ = 1, 2 do
      local hazards = scale:analyze(x, { 2 }, 64).hazards
      assert.equal(1, #hazards)
      support.contains(hazards[1], "reads `x[60]`", "nothing has written (4 times)", "cuda.zeros")
    end
  end)
end)

describe("cuda.benchmark", function()
  it("warms up, repeats and prints", function()
    local calls, x = 0, cuda.ones(64)
    local timing = cuda.benchmark(function(step)
      calls = calls + step
      scale(x, x, 0)
    end, 1)
    assert.is_true(timing.runs >= 5 and calls > timing.runs)
    assert.is_true(0 <= timing.min and timing.min <= timing.median and timing.median <= timing.max)
    support.contains(tostring(timing), ("in %d runs"):format(timing.runs))
    support.fails(function()
      cuda.benchmark(3)
    end, "cuda.benchmark: needs a function")
  end)
end)

describe("machine code", function()
  local has_assembler = support.on_gpu() or cuda.info().nvjitlink.path
  local with_assembler = has_assembler and it or pending
  with_assembler("is an ELF file that loads again", function()
    assert.equal("\127ELF", module.cubin:sub(1, 4))
    local again = cuda.load(support.write(support.folder() .. "/again.cubin", module.cubin))
    assert.equal(module.cubin, again.cubin)
    support.contains(table.concat(again:kernels(), " "), "scale")
  end)

  local with_listing = has_assembler and support.shell("command -v nvdisasm").ok and it or pending
  with_listing("is listed for one kernel", function()
    local listing = support.contains(scale:sass(), "FFMA", "STG", "line " .. FIRST_LINE + 3)
    assert.is_nil(listing:find "ATOM" or listing:find "RED")
  end)

  local without_listing = has_assembler and not pcall(scale.sass, scale) and it or pending
  without_listing("names the disassembler where that is missing", function()
    support.fails(function()
      scale:sass()
    end, "nvdisasm", "conda install")
  end)
end)
