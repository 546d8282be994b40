local cuda = require "cudalua"
local support = require "spec.support"
local fails, list = support.fails, support.list

local m = cuda.compile [=[
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define Z (blockIdx.z * blockDim.z + threadIdx.z)
__global__ void single(int a, int b, int *c) { *c = a + b; }
__global__ void tally(int *count) { atomicAdd(count, 1); }
__global__ void by_block(int *x) { x[blockIdx.x] = blockIdx.x; }
__global__ void by_thread(int *x) { x[threadIdx.x] = threadIdx.x; }
__global__ void guarded(int *x, int n) { int i = X; if (i < n) x[i] += 1; }
__global__ void unguarded(const int *a, const int *b, int *c) { int i = X; c[i] = a[i] + b[i]; }
__global__ void guarded_add(const int *a, int *c, int n) { int i = X; if (i < n) c[i] = a[i]; }
__global__ void no_array(int n) { if (X == sqrtf(n)) printf("never\n"); }
__global__ void plane(int *x, int rows, int columns) {
  int column = X, row = Y;
  if (row < rows && column < columns) x[row * columns + column] += 1;
}
__global__ void bare_plane(int *x) { x[Y * gridDim.x * blockDim.x + X] += 1; }
__global__ void rows_apart(int *x, int *y) { x[Y * gridDim.x * blockDim.x + X] = y[X]; }
__global__ void row_per_block(int *x, int columns) {
  int column = X;
  if (column < columns) x[blockIdx.y * columns + column] += 1;
}
__global__ void volume(int *x, int planes, int rows, int columns) {
  int column = X, row = Y, plane = Z;
  if (plane < planes && row < rows && column < columns) x[(plane * rows + row) * columns + column] += 1;
}
__global__ void __launch_bounds__(96) narrow(int *x, int n) { int i = X; if (i < n) x[i] += 1; }
__global__ void __launch_bounds__(64) narrow_plane(int *x, int rows, int columns) {
  int column = X, row = Y;
  if (row < rows && column < columns) x[row * columns + column] += 1;
}
__global__ void warp_per_row(const int *x, int *sums) {
  int v = x[X];
  for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
  if (threadIdx.x % 32 == 0) sums[X / 32] = v;
}
__global__ void block_sum(const int *x, int *sum) {
  __shared__ int all[64];
  all[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) for (int i = 0; i < 64; i++) *sum += all[i];
}
__global__ void roomy(int *out) {
  __shared__ int fixed[4096];
  extern __shared__ int dynamic[];
  fixed[4095 - threadIdx.x] = 1 + threadIdx.x;
  dynamic[12287 - threadIdx.x] = 10;
  __syncthreads();
  out[threadIdx.x] = fixed[4094 + threadIdx.x] + dynamic[12286 + threadIdx.x];
}
]=]

local k = setmetatable({}, {
  __index = function(_, name)
    return m:kernel(name)
  end,
})

local function ints(shape)
  return cuda.zeros(shape, "int32")
end

local function assert_launch(grid, block, config)
  assert.same({ grid, block, 0, true }, { config.grid, config.block, config.shared, config.proved })
end

local function assert_each_once(a)
  assert.is_true(a:tobytes() == string.pack("i4", 1):rep(a.size))
end

describe("the automatic launch", function()
  it("runs one thread of a kernel that reads no index", function()
    local c = { 0 }
    k.single(2, 7, c)
    assert.same({ 9 }, c)
    assert_launch({ 1, 1, 1 }, { 1, 1, 1 }, k.single:config(2, 7, ints(100)))
  end)

  it("runs n blocks of one thread for blockIdx alone", function()
    local x = { 9, 9, 9 }
    k.by_block(x)
    assert.same({ 0, 1, 2 }, x)
    assert_launch({ 5000, 1, 1 }, { 1, 1, 1 }, k.by_block:config(ints(5000)))
  end)

  it("runs one block for threadIdx alone, up to the limit", function()
    assert_launch({ 1, 1, 1 }, { 1000, 1, 1 }, k.by_thread:config(ints(1000)))
    fails(function()
      k.by_thread(ints(1025))
    end, "by_thread", "1025 threads", "limit of 1024")
  end)

  it("covers what the guard admits with blocks of 256, or of `block`", function()
    assert_launch({ 4, 1, 1 }, { 256, 1, 1 }, k.guarded:config(ints(1000), 1000))
    assert_launch(
      { 8, 1, 1 },
      { 128, 1, 1 },
      k.guarded:with({ block = 128 }):config(ints { 10, 100 }, 1000)
    )
    assert.same({ 1, 1, 1 }, k.guarded_add:config(ints(3), ints(1000), 3).grid)
  end)

  it("puts columns on x and rows on y, and leaves channels out", function()
    assert_launch({ 7, 2, 1 }, { 16, 16, 1 }, k.plane:config(ints { 20, 100 }, 20, 100))
    assert_launch({ 7, 2, 1 }, { 16, 16, 1 }, k.plane:config(ints { 20, 100, 3 }, 20, 100))
    assert_launch({ 4, 2, 3 }, { 8, 8, 4 }, k.volume:config(ints { 9, 10, 30 }, 9, 10, 30))
  end)

  it("reaches each element once, whatever the shape", function()
    local random = support.random(2)
    local guarded, narrow, plane, narrow_plane = k.guarded, k.narrow, k.plane, k.narrow_plane
    for _ = 1, 25 do
      local p, r, c = random(6), random(40), random(70)
      for _, case in ipairs {
        { guarded, { r, c }, r * c },
        { narrow, { r * c }, r * c },
        { plane, { r, c }, r, c },
        { narrow_plane, { r, c }, r, c },
        { k.bare_plane, { r, c } },
        { k.row_per_block, { r, c }, c },
        { k.volume, { p, r, c }, p, r, c },
      } do
        local x = ints(case[2])
        case[1](x, table.unpack(case, 3))
        assert_each_once(x)
      end
    end
  end)

  it("gives a kernel with no guard exactly n threads", function()
    for _, n in ipairs { 1, 255, 257, 1000, 1024, 1031 } do
      local a, c = list(n, math.abs), ints(n)
      local launch = k.unguarded:config(a, a, c)
      assert.equal(n, launch.grid[1] * launch.block[1])
      k.unguarded(a, a, c)
      assert.equal(2 * n, c[n])
    end
  end)

  it("stops the spare threads of a given block in a kernel with no guard", function()
    local a, whole = cuda.ones(100, "int32"), ints(128)
    k.unguarded:with { block = 64 }(a, a, whole:slice { 1, 100 })
    assert.same({ 200, 2, 0 }, { whole:sum(), whole[100], whole[101] })
    assert.same({ 2, 1, 1 }, k.unguarded:with({ block = 50 }):config(a, a, a).grid)
  end)

  it("refuses unequal arguments for a kernel with no guard", function()
    fails(function()
      k.unguarded({ 1, 2 }, { 1, 2 }, {})
    end, "unequal sizes", "with{ extent = n }")
    local c = { 0, 0, 0 }
    k.unguarded:with { extent = 2 }({ 1, 2 }, { 3, 4 }, c)
    assert.same({ 4, 6, 0 }, c)
  end)

  it("refuses an empty table as a place for results", function()
    fails(function()
      k.guarded_add({ 1 }, {}, 1)
    end, "argument 2", "empty table")
    fails(function()
      k.single(2, 7, {})
    end, "argument 3", "empty table")
  end)

  it("launches nothing for an empty array or an extent of zero", function()
    local count = ints(1)
    k.guarded(ints(0), 0)
    k.by_thread(ints(0))
    local warnings = support.warnings(function()
      k.guarded(ints(0), 5)
      k.guarded({}, 5)
      k.plane(ints { 0, 4 }, 3, 4)
    end)
    assert.equal(3, #warnings)
    support.contains(warnings[1], "its arrays are empty, though its guard admits threads")
    k.tally:with { extent = 0 }(count)
    k.tally:with { grid = 0, block = 4 }(count)
    assert.equal(0, count[1])
  end)

  it("keeps grid y within its limit by reshaping the block", function()
    local x = ints { 300000, 2 }
    k.plane(x, 300000, 2)
    assert_each_once(x)
    local launch = k.plane:with({ extent = { 30000000, 2 } }):config(x, 0, 0)
    assert.is_true(launch.grid[2] <= 65535 and launch.grid[2] * launch.block[2] >= 30000000)
    assert.is_true(launch.grid[1] * launch.block[1] >= 2)
    fails(function()
      k.plane:with({ extent = { 1 << 27, 2 } })(x, 0, 0)
    end, "grid y", "65535")
  end)

  it("fits a kernel whose registers or launch bounds allow few threads", function()
    assert.same({ 96, 1, 1 }, k.narrow:config(ints(1000), 1000).block)
    fails(function()
      k.narrow:with { block = 128 }(ints(1000), 1000)
    end, "128 threads", "limit of 96")
  end)

  it("does not guess for threads that cooperate", function()
    local x, sums = cuda.ones(64, "int32"), ints(2)
    fails(function()
      k.warp_per_row(x, sums)
    end, "cooperate", "with{ grid = blocks, block = 256 }")
    fails(function()
      k.warp_per_row:with { block = 32 }(x, sums)
    end, "extent = 64")
    fails(function()
      k.block_sum(x, sums)
    end, "with{ block = 256 }")
    fails(function()
      k.roomy:with { block = 2 }(sums)
    end, "shared = bytes")
    k.warp_per_row:with { block = 32, extent = x }(x, sums)
    assert.same({ 32, 32 }, sums:totable())
    k.block_sum:with { block = 64 }(x, sums)
    assert.equal(96, sums[1])
  end)

  it("asks for an extent where neither the code nor an argument gives one", function()
    fails(function()
      k.no_array(5)
    end, "no array argument", "with{ extent = n }")
    fails(function()
      k.rows_apart(ints(6), ints(6))
    end, "2-D", "with{ extent = {rows, columns} }")
    local x = ints(6)
    k.plane:with { extent = { 2, 3 } }(x, 2, 3)
    assert_each_once(x)
  end)
end)

describe("k:with", function()
  it("leaves the kernel unchanged, and builds on earlier settings", function()
    local guarded, x = k.guarded, ints(1000)
    local small = guarded:with { block = 32 }
    assert_launch({ 3, 1, 1 }, { 32, 1, 1 }, small:with({ grid = 3 }):config(x, 0))
    assert.same({ 2, 1, 1 }, small:with({ grid = 3 }):with({ extent = 33 }):config(x, 0).grid)
    assert.same({ 256, 1, 1 }, guarded:config(x, 0).block)
    assert.equal(guarded.module, small.module)
    assert.equal("guarded", small.name)
  end)

  it("runs as many threads of an index-free kernel as it is told to", function()
    local ways = { { extent = 1001 }, { grid = 7, block = { 11, 13 } }, { grid = 1001 } }
    for _, settings in ipairs(ways) do
      local count = { 0 }
      k.tally:with(settings)(count)
      assert.same({ 1001 }, count)
    end
  end)

  it("opts in to more than 48 KiB of shared memory", function()
    local out = { 0, 0 }
    k.roomy:with { block = 2, shared = 48 * 1024 }(out)
    assert.same({ 12, 11 }, out)
  end)

  it("names the limit that a launch breaks", function()
    local x = ints(1)
    for _, case in ipairs {
      { { block = 2048 }, "block x is 2048", "1024" },
      { { block = { 64, 32 } }, "2048 threads", "limit of 1024" },
      { { block = { 1, 1, 65 } }, "block z is 65", "64" },
      { { grid = { 1, 70000 } }, "grid y is 70000", "65535" },
      { { grid = 1 << 31 }, "grid x", "2147483647" },
      { { block = 0 }, "block needs an integer of 1 or more, got 0" },
      { { block = 2.5 }, "block needs an integer", "2.5" },
      { { shared = 1 << 20 }, "1048576 dynamic", "limit" },
      { { shared = -1 }, "shared needs an integer of 0 or more" },
      { { grid = { 1, 1, 1, 1 } }, "1 to 3 numbers" },
      { { block = { x = 4 } }, "1 to 3 numbers" },
      { { extent = { 1 << 40, 1 << 40 } }, "over the limit" },
      { { grid = 1, extent = 1 }, "not both" },
      { { blocks = 4 }, 'unknown option "blocks"; did you mean "block"?' },
      { { 256 }, "options have names" },
      { { timeout = 0 }, "positive number of seconds" },
      { { timeout = 1, checked = false }, "timeout needs checked" },
      { { checked = 1 }, "true or false" },
      { { stream = 1 }, "needs a stream" },
    } do
      fails(function()
        k.guarded:with(case[1])(x, 1)
      end, table.unpack(case, 2))
    end
    fails(function()
      k.guarded:with()
    end, "table of settings")
    fails(function()
      k.guarded.with {}
    end, "with a colon")
    assert.equal(0, x[1])
  end)

  it("does not guess a block for a grid where the kernel may have no guard", function()
    local a = ints(4)
    fails(function()
      k.unguarded:with { grid = 4 }(a, a, a)
    end, "block = threads")
    assert_launch({ 2, 1, 1 }, { 256, 1, 1 }, k.guarded:with({ grid = 2 }):config(a, 4))
  end)
end)
