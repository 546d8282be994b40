-- What the emulator refuses, whether or not a call is checked.
local cuda = require "cudalua"
local support = require "spec.support"

cuda.configure { backend = "emulator" }

local SOURCE = [=[
#include <assert.h>
#define T threadIdx.x
__constant__ int table[4];
__device__ int (*callback)(int);
__device__ int *kept;
__noinline__ __device__ int descend(int *a, int n) { return a[0] ? 0 : a[descend(a, n + 1)]; }
__global__ void past_the_end(int *a) { a[T + 1] = 1; }
__global__ void before_the_start(int *a) { a[T] = a[(int)T - 1]; }
__global__ void past_shared(int *a) { __shared__ int tile[63]; tile[T] = T; __syncthreads(); a[T] = tile[1]; }
__global__ void wrapped_index(int *a) { __shared__ int s[64]; s[T] = 1; __syncthreads(); a[T] = s[T - 1]; }
__global__ void past_dynamic(int *a) { extern __shared__ int rest[]; rest[T] = T; }
__global__ void past_local(int *a) { volatile int own[4]; own[a[0] + T] = 1; }
__global__ void past_constant(int *a) { a[T] = table[T]; }
__global__ void into_constant(int *a) { int *p = table; asm("" : "+l"(p)); *p = 1; }
__global__ void misaligned(int *a) { *(int *)((char *)a + (T == 5 ? 2 : 0)) = 1; }
__global__ void null_pointer(int *a) { a[T] = *kept; }
__global__ void past_malloc(int *a) { kept = (int *)malloc(8); kept[T] = 1; }
__global__ void after_free(int *a) { volatile int *p = (int *)malloc(8); free((int *)p); *p = 1; }
__global__ void bad_free(int *a) { free(a); }
__global__ void null_call(int *a) { a[T] = callback(1); }
__global__ void endless_recursion(int *a) { a[1] = descend(a, 0); }
__global__ void failed_assert(int *a) { assert(T != 40); }
__global__ void trap(int *a) { if (T == 33) __trap(); }
__global__ void read_too_early(int *a) { __shared__ int s[64]; s[T] = T; a[T] = s[63 - T]; }
__global__ void read_from_a_lane(int *a) { __shared__ int s[64]; s[T] = T; a[T] = s[T ^ 1]; }
__global__ void written_too_early(int *a) {
  __shared__ int s[64]; s[T] = T; __syncthreads(); a[T] = s[63 - T]; if (T >= 32) s[T] = 0; }
__global__ void lost_update(int *a) { __shared__ int m; m = T; __syncthreads(); a[T] = m; }
__global__ void atomic_too_early(int *a) { __shared__ int n; if (T == 0) n = 0; if (T >= 32) a[T] = atomicAdd(&n, 1); }
__global__ void split_barrier(int *a) {
  if (T < 32) { a[T] = 1; __syncthreads(); a[T] += a[0]; }
  else { __syncthreads(); a[T] = 2; } }
__global__ void split_warp(int *a) {
  if (T < 16) { a[T] = 3; __syncthreads(); a[T] += a[1]; }
  else { __syncthreads(); a[T] = 4; } }
__global__ void uneven_loop(int *a) { for (int i = 0; i < T; i++) { a[T]++; __syncthreads(); } }
__global__ void in_step(int *a) {
  __shared__ volatile int s[96];
  for (int row = 0; row < 300; row++) {
    s[T] = 0;
    _Pragma("unroll 1") for (int i = 0; i <= T % 32; i++) s[T] += 1;
    for (int half = 16; half; half /= 2) if (T % 32 < half) s[T] += s[T + half];
    a[T] += s[T / 32 * 32];
  } }
__global__ void short_barrier(int *a) { asm volatile("bar.sync 1, 128;"); }
__global__ void stuck_shuffle(int *a) { if (T % 32 < 16) a[T] = __shfl_sync(~0u, T, 0); __syncthreads(); }
__global__ void in_a_cluster(int *a) {
  if (a[0]) asm volatile("barrier.cluster.arrive;"); }
__global__ void endless(int *a) { while (!*(volatile int *)a) {} }
__global__ void fresh(int *a) { __shared__ volatile int s[64]; volatile int own[64]; a[T] = T % 2 ? s[T] : own[T]; }
]=]

local module = cuda.load(support.write(support.folder() .. "/bad.cu", SOURCE))

local function launch(name, array, settings)
  settings = settings or {}
  settings.grid, settings.block, settings.shared, settings.bounds = 1, 64, 128, false
  module:kernel(name):with(settings)(array or cuda.zeros(64, "int32"))
end

-- "bad.cu:7", for the line that holds the text.
local function place(text)
  local _, breaks = SOURCE:sub(1, (SOURCE:find(text, 1, true))):gsub("\n", "")
  return "bad.cu:" .. breaks + 1
end

describe("the emulator", function()
  -- stylua: ignore
  local faults = {
    { "past_the_end", "wrote a[64], past its 64 elements", "thread 63" },
    { "before_the_start", "read a[-1], before its 64 elements", "thread 0" },
    { "past_shared", "wrote tile[63], past its 63 elements", "thread 63" },
    { "wrapped_index", "read s[", "its 64 elements", "thread 0" },
    { "past_dynamic", "wrote rest[32], past its 32 elements", "thread 32" },
    { "past_local", "wrote", "past its 4 elements", "thread 4" },
    { "past_constant", "read table[4], past its 4 elements", "thread 4" },
    { "into_constant", "wrote to constant memory" },
    { "misaligned", "misaligned", "thread 5" },
    { "null_pointer", "null pointer" },
    { "past_malloc", "wrote element 2 of an array, past its 2 elements", "thread 2" },
    { "after_free", "wrote" },
    { "bad_free", "not a live block from malloc" },
    { "null_call", "which is not a function" },
    { "endless_recursion", "overflowed its stack", at = "int descend" },
    { "failed_assert", "failed an assertion: threadIdx.x != 40", "thread 40" },
    { "trap", "executed a trap", "thread 33" },
    { "read_too_early", "race", "thread 32 wrote s[32], which thread 31 read" },
    { "read_from_a_lane", "race", "thread 0 read s[1], which thread 1 wrote", "__syncwarp()" },
    { "written_too_early", "race", "thread 0 read s[63], which thread 63 wrote", at = "s[T] = 0" },
    { "lost_update", "race", "thread 1 wrote m, which thread 0 wrote" },
    { "atomic_too_early", "race", "thread 32 wrote n, which thread 0 wrote" },
    { "split_warp", "can never complete", "thread 0", "thread 16", place "a[T] += a[1]",
      at = "a[T] = 4" },
    { "short_barrier", "can never complete", "64 threads wait at it, of the 128" },
    { "stuck_shuffle", "can never complete", "0xffffffff", "thread 16" },
  }
  for _, fault in ipairs(faults) do
    local name = fault[1]
    it("reports " .. name:gsub("_", " ") .. " at the next wait, with its line", function()
      launch(name)
      support.fails(cuda.synchronize, place(fault.at or name), table.unpack(fault))
      cuda.synchronize()
    end)
  end

  it("keeps a warp in step through loops on volatile memory", function()
    local sums = cuda.zeros(64, "int32")
    launch("in_step", sums)
    for _, sum in ipairs(sums:totable()) do
      assert.equal(300 * 32 * 33 // 2, sum)
    end
  end)

  it("runs whole warps that wait at different barriers, with a warning", function()
    local a = cuda.zeros(64, "int32")
    local warnings = support.warnings(function()
      launch("split_barrier", a)
      cuda.synchronize()
    end)
    assert.equal(1, #warnings)
    support.contains(warnings[1], place "a[T] += a[0]", place "a[T] = 2", "move the barrier")
    assert.equal(2, a[64])
  end)

  it("takes the copies of a barrier in an unrolled loop as one", function()
    local rounds = cuda.zeros(64, "int32")
    launch("uneven_loop", rounds)
    assert.equal(63, rounds[64])
  end)

  it("reports a grid barrier that a block has skipped", function()
    if not support.has_headers("cooperative_groups.h", "cuda/std/type_traits") then
      return pending "needs the toolkit's headers"
    end
    local kernel = cuda.kernel [[#include <cooperative_groups.h>
      __global__ void skip(int rounds) {
        for (int i = 0; i < (blockIdx.x == 1 ? rounds : 9); i++) cooperative_groups::this_grid().sync();
      }]]
    for blocks = 2, 5 do
      local skip = kernel:with { grid = blocks, block = 64, timeout = 120 }
      skip(9)
      support.fails(
        function()
          skip(8)
        end,
        "grid barrier that can never complete",
        ("%d of its %d blocks"):format(blocks - 1, blocks)
      )
    end
  end)

  it("reports a fault at once if the call is checked", function()
    support.fails(function()
      launch("read_too_early", nil, { checked = true })
    end, "race")
  end)

  it("names an instruction that it lacks, but only if a thread reaches it", function()
    launch "in_a_cluster"
    cuda.synchronize()
    launch("in_a_cluster", cuda.ones(64, "int32"))
    support.fails(
      cuda.synchronize,
      "needs a GPU",
      "barrier.cluster.arrive",
      place "barrier.cluster"
    )
  end)

  it("stops an endless kernel at its timeout, and keeps every array", function()
    local kept = cuda.array { 1, 2, 3 }
    support.fails(function()
      launch("endless", nil, { timeout = 0.05 })
    end, "timeout of 0.05 s", "thread")
    assert.same({ 1, 2, 3 }, kept:totable())
  end)

  -- The kernel's first line is long enough to leave the buffer, and the signal waits for it.
  it("stops an endless kernel at Ctrl-C", function()
    local folder = support.folder()
    support.write(
      folder .. "/endless.lua",
      [=[
      local cuda = require "cudalua"
      local endless = cuda.kernel [[__global__ void f(volatile int *a) {
        printf("running\n%65000d\n", 0);
        while (!*a) {}
      }]]
      endless(cuda.zeros(1, "int32"))
      print(pcall(cuda.synchronize))
      print(cuda.array({ 5 }, "int32")[1])]=]
    )
    local result = support.shell(
      [[sh -c 'echo $$ >pid; exec $LUA endless.lua' |
        { read line; kill -INT $(cat pid); tail -n +2; }]],
      { cwd = folder, env = support.environment() }
    )
    support.contains(result.out, "false", "interrupted", "\n5\n")
  end)

  it("gives shared and local memory that is not zero", function()
    local seen = cuda.zeros(64, "int32")
    launch("fresh", seen)
    for _, value in ipairs(seen:totable()) do
      assert.not_equal(0, value)
    end
  end)

  it("holds only the blocks that are in flight", function()
    local output = support.output [=[
      local function peak()
        local status <close> = assert(io.open "/proc/self/status")
        return tonumber(status:read("a"):match "VmHWM:%s*(%d+)")
      end
      local count = cuda.kernel [[__global__ void count(int *total) {
        __shared__ int tile[1024];
        tile[threadIdx.x] = 1;
        __syncthreads();
        atomicAdd(total, tile[63 - threadIdx.x]);
      }]]
      local total = cuda.zeros(1, "int32")
      count:with { grid = 1, block = 64, checked = true }(total)
      local before = peak()
      count:with { grid = 20000, block = 64, checked = true }(total)
      print(total[1], peak() - before)]=]
    local total, kibibytes = output:match "(%d+)%s+(%d+)"
    assert.equal(20001 * 64, tonumber(total))
    assert.is_true(tonumber(kibibytes) < 4096)
  end)
end)
