-- Kernels for tensor cores, on either backend. recorded_spec.lua checks each instruction's bits.
local core = require "cudalua.core"
local cuda = require "cudalua"
local modes = require "spec.checked.modes"
local support = require "spec.support"

local N = 32

local function lacks_tensor_cores()
  return cuda.device().capability[1] < 8
end

-- Whole numbers so small that every format holds their products and sums.
local function matrix(seed)
  local random = support.random(seed)
  return support.list(N * N, function()
    return random(-4, 4)
  end)
end

local a, b, c = matrix(1), matrix(2), matrix(3)
local expected = support.list(N * N, function(i)
  local row, column, sum = (i - 1) // N, (i - 1) % N, 0
  for k = 0, N - 1 do
    sum = sum + a[row * N + k + 1] * b[k * N + column + 1]
  end
  return 2 * sum + c[i]
end)

local module
local function multiply(name, checked)
  module = module or cuda.load "spec/emulator/fixtures/tensor_cores.cu"
  local dtype, out = name == "with_mma" and "float16" or "float32", cuda.array(c, "float32")
  local kernel = module:kernel(name):with { grid = 1, block = 128, checked = checked }
  kernel(cuda.array(a, dtype), cuda.array(b, dtype), out)
  return out:totable()
end

modes.each("a product on tensor cores", function(guarded)
  for name in ("wmma_square wmma_wide wmma_tall wmma_tf32 with_mma"):gmatch "%S+" do
    it("is right with " .. name .. ", checked or not", function()
      if lacks_tensor_cores() or not support.has_headers("crt/mma.h", "cuda_bf16.h") then
        return pending "needs capability 8.0 and the toolkit's headers"
      end
      assert.same(expected, multiply(name, false))
      assert.same(expected, multiply(name, true))
      if not guarded then
        assert.same(
          {},
          core.find_hazards(function()
            multiply(name, false)
          end)
        )
      end
    end)
  end
end)

describe("the emulator's tensor cores", function()
  local SOURCE = [=[
#define T threadIdx.x
#define ROW(i) "r"((unsigned)__cvta_generic_to_shared(rows + (i)))
#define LOAD(i) asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(a[T]) : ROW(i))
#define TRANSPOSE asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(a[T]))
__shared__ int4 rows[64];
__global__ void past_the_end(int *a) { LOAD(T + 57); }
__global__ void no_barrier(int *a) { rows[T].x = T + 1; LOAD(T ^ 32); }
__global__ void never_filled(int *a) { LOAD(T); }
__global__ void half_a_warp(int *a) { if (T < 16) TRANSPOSE; }
__global__ void late_lane(int *a) {
  if (T == 0) while (!*(volatile int *)(a + 63)) {}
  if (T == 63) a[63] = 1;
  if (T < 32) { a[T] = T; TRANSPOSE; } }
__global__ void stored(int *a) {
  if (T < 32) asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" :: ROW(T), "r"(T) : "memory");
  __syncthreads();
  a[T] = ((int *)rows)[T % 32]; }
__global__ void tile_past_the_end(int *a) {
  asm volatile("wmma.store.d.sync.aligned.row.m16n16k16.f32 [%0], {%1,%1,%1,%1,%1,%1,%1,%1}, 16;" :: "l"(a), "f"(1.0f)); }
__global__ void odd_stride(int *a) {
  asm volatile("wmma.store.d.sync.aligned.row.m16n16k16.f32 [%0], {%1,%1,%1,%1,%1,%1,%1,%1}, 2;" :: "l"(a), "f"(1.0f)); }
__global__ void warpgroup(int *a) { asm volatile("wgmma.fence.sync.aligned;"); }
]=]
  local kernels

  local function on_emulator(title, body)
    it(title, function()
      if support.on_gpu() then
        return pending "is about the emulator"
      end
      kernels = kernels or cuda.compile(SOURCE)
      body()
    end)
  end

  local function run(name)
    local array = cuda.zeros(64, "int32")
    kernels:kernel(name):with { grid = 1, block = 64 }(array)
    return array:totable()
  end

  for name, text in pairs {
    past_the_end = "read rows[64], past its 64 elements",
    no_barrier = "has a race on shared memory",
    half_a_warp = "ran movmatrix in 16 threads of a warp, but all 32 must",
    tile_past_the_end = "wrote a[64], past its 64 elements",
    odd_stride = "misaligned",
    warpgroup = "needs a GPU: the emulator lacks the instruction `wgmma.fence",
  } do
    on_emulator("refuse " .. name, function()
      support.fails(function()
        run(name)
      end, text)
    end)
  end

  on_emulator("have stmatrix, which is newer than the rest", function()
    assert.same(
      support.list(64, function(i)
        return (i - 1) % 32
      end),
      run "stored"
    )
  end)

  on_emulator("wait for a lane that comes late", function()
    -- Lane 0 gets the first element of lanes 0 and 4, which start rows 0 and 1.
    assert.equal(4 << 16, run("late_lane")[1])
  end)

  on_emulator("show their reads to the search for hazards", function()
    local hazard = core.find_hazards(function()
      run "never_filled"
    end)[1]
    assert.same({ "unwritten", "rows", 16 }, { hazard.kind, hazard.name, hazard.count })
  end)
end)
