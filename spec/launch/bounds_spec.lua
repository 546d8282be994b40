local cuda = require "cudalua"
local support = require "spec.support"
local fails = support.fails

local m = cuda.compile(
  [=[
#define X (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = X;
  if (i < n) y[i] = a * x[i] + y[i];
}
__global__ void bare(float *y) { y[X] = 1; }
__global__ void before(float *y, int n) { int i = X; if (i < n) y[i - 1] = 1; }
__global__ void strided(float *y, int n) { for (int i = X; i < n; i += gridDim.x * blockDim.x) y[i] = 1; }
__global__ void plane(float *y, int rows, int columns) {
  int column = X, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && column < columns) y[row * columns + column] = 1;
}
__global__ void chosen(const int *wanted, float *y, int n) { int i = X; if (i < n && wanted[i]) y[i] = 1; }
__global__ void optional(float *y, float *copy, int n) {
  int i = X;
  if (i < n) { y[i] = 1; if (copy) copy[i] = 1; }
}
struct Span { float *data; int size; };
__global__ void span(Span s) { int i = X; if (i < s.size) s.data[i] = 1; }
]=],
  { checked = false }
)

describe("the bounds check before a launch", function()
  local saxpy = m:kernel "saxpy"

  it("names the argument, the index and the line, and nothing runs", function()
    local x, y = cuda.ones(1000), cuda.zeros(1000)
    for _, settings in ipairs { {}, { grid = 8, block = 256 }, { extent = 2000 } } do
      fails(
        function()
          saxpy:with(settings)(2, x, y, 2000)
        end,
        "argument 2 (const float *x) has 1000 elements",
        "read x[1999]",
        "bounds_spec.lua:10)",
        "not launched"
      )
    end
    assert.is_false(y:any())
  end)

  it("is made again when a repeated call changes a size", function()
    local x, y = cuda.ones(1000), cuda.zeros(1000)
    for _, k in ipairs { saxpy, saxpy:with { grid = 8, block = 256 } } do
      for _ = 1, 3 do
        k(1, x, y, 1000)
      end
      fails(function()
        k(1, x, y, 1001)
      end, "x[1000]")
      fails(function()
        k(1, x, cuda.zeros(999), 1000)
      end, "argument 3", "y[999]")
    end
    assert.equal(6000, y:sum())
  end)

  -- stylua: ignore
  for _, case in ipairs {
    { "a grid that is too large", "bare", { grid = 2, block = 64 }, "write y[127]" },
    { "an index below 0", "before", {}, "write y[-1]", 100 },
    { "the last turn of a loop", "strided", { grid = 1, block = 32 }, "write y[100]", 101 },
    { "a matrix with too few rows", "plane", {}, "write y[109]", 11, 10 },
  } do
    it("finds " .. case[1], function()
      local y = cuda.zeros(100)
      fails(function()
        m:kernel(case[2]):with(case[3])(y, table.unpack(case, 5))
      end, case[4])
      assert.is_false(y:any())
    end)
  end

  it("finds an array in a struct, a short table and a null pointer", function()
    fails(function()
      m:kernel "span" { cuda.zeros(10), 11 }
    end, "holds an array of 10 elements")
    fails(function()
      saxpy(2, { 1, 2 }, { 1, 2, 3 }, 3)
    end, "read x[2]")
    fails(function()
      saxpy(2, cuda.null, cuda.zeros(3), 3)
    end, "argument 2", "null pointer")
  end)

  it("passes accesses that the kernel may not make", function()
    local y = cuda.zeros(2)
    m:kernel "chosen"({ 0, 1, 0, 0 }, y, 4)
    assert.same({ 0, 1 }, y:totable())
    m:kernel "optional"(y, cuda.null, 2)
    assert.same({ 1, 1 }, y:totable())
  end)

  it("passes a slice that stands for the rest of its array", function()
    if not support.on_gpu() then
      return pending "the emulator holds a kernel to its slice"
    end
    local y = cuda.zeros(4)
    m:kernel "before"(y:slice { 2, 3 }, 4)
    assert.equal(4, y:sum())
  end)

  it("is left out with bounds = false", function()
    if support.on_gpu() then
      return pending "only the emulator survives the overrun"
    end
    fails(function()
      saxpy:with { bounds = false }(2, cuda.ones(1000), cuda.ones(1000), 2000)
      cuda.synchronize()
    end, "past its 1000 elements")
  end)
end)
