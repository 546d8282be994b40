-- The launch that a kernel gets from its own code, with no settings given.
local cuda = require "cudalua"
local support = require "spec.support"
local contains, list = support.contains, support.list

-- `i`, `x` and `y` are the usual global indices.
local function kernel(parameters, body)
  return cuda.kernel(([=[
__global__ void k(%s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, x = i, y = blockIdx.y * blockDim.y + threadIdx.y;
  %s
}]=]):format(parameters, body))
end

local function ints(shape)
  return cuda.zeros(shape, "int32")
end

local function run(k, ...)
  local arguments = table.pack(...)
  assert.same(
    {},
    support.warnings(function()
      k(table.unpack(arguments, 1, arguments.n))
    end)
  )
end

local function assert_each_once(a)
  assert.is_true(a:tobytes() == string.pack("i4", 1):rep(a.size))
end

describe("the threads that a guard admits", function()
  it("run, however small the arrays are", function()
    local count = kernel("int *hits, int n", "if (i < n) atomicAdd(hits, 1);")
    local hits = ints(1)
    run(count, hits, 10000)
    assert.equal(10000, hits[1])
    local config = count:config(hits, 10000)
    assert.same(
      { true, "the guard on line 3 admits 10000 threads" },
      { config.proved, config.reason }
    )
  end)

  -- stylua: ignore
  for _, case in ipairs {
    { "with rows along x", "int M, int N", "if (x < M && y < N) a[x * N + y] += 1;",
      { 64, 8 }, 64, 8 },
    { "with channels first", "int W, int H",
      "if (x < W && y < H) for (int c = 0; c < 3; c++) a[(c * H + y) * W + x] += 1;",
      { 3, 40, 50 }, 50, 40 },
    { "with an index from 1", "int n", "if (i >= 1 && i <= n) a[i - 1] += 1;", 512, 512 },
    { "with a fixed block in the index", "int n",
      "int j = blockIdx.x * 128 + threadIdx.x; if (j < n) a[j] += 1;", 2000, 2000 },
    { "with a block for each row", "int R, int C",
      "int r = blockIdx.x; if (r < R) "
        .. "for (int j = threadIdx.x; j < C; j += blockDim.x) a[r * C + j] += 1;",
      { 40, 50 }, 40, 50 },
    { "with 1024 elements for each thread", "int n",
      "int first = i * 1024; for (int j = first; j < min(first + 1024, n); j++) a[j] += 1;",
      8000000, 8000000 },
  } do
    it("reach each element once " .. case[1], function()
      local a = ints(case[4])
      run(kernel("int *a, " .. case[2], case[3]), a, table.unpack(case, 5))
      assert_each_once(a)
    end)
  end

  it("cover a flat image beside a small filter", function()
    local blur = kernel(
      "int *out, const int *filter, int W, int H",
      "if (x < W && y < H) out[y * W + x] += filter[4];"
    )
    local out = ints(64 * 64)
    run(blur, out, cuda.ones({ 3, 3 }, "int32"), 64, 64)
    assert_each_once(out)
  end)

  local row_sums = [[
    if (i < rows) {
      int sum = 0;
      for (int j = 0; j < columns; j++) sum += m[(size_t)i * columns + j];
      sums[i] = sum;
    }]]
  local function sum_rows(size)
    local k = kernel("const unsigned char *m, int *sums, int rows, int columns", row_sums)
    local m <close> = cuda.ones({ size, size }, "uint8")
    local sums = ints(size)
    assert.same({ (size + 255) // 256, 1, 1 }, k:config(m, sums, size, size).grid)
    run(k, m, sums, size, size)
    assert.is_true(sums:tobytes() == string.pack("i4", size):rep(size))
  end

  it("are one for each row of a matrix", function()
    sum_rows(700)
  end)

  it("are one for each row of a matrix of over 2^31 elements", function()
    if not support.on_gpu() then
      return pending "the emulator has too little memory"
    end
    sum_rows(50000)
  end)

  it("are none where it admits none, whatever the index", function()
    local k = kernel("int *a, int n, int m", "if (x / 7 < n / 7 && y < m) a[y * n + x] += 1;")
    local a = ints(30)
    run(k, a, 6, 5)
    assert.is_false(a:any())
  end)
end)

describe("a kernel with no guard", function()
  it("gets no thread past its array, though it compares its index", function()
    local whole = ints(512)
    run(kernel("int *a, int cut", "a[i] = i < cut ? 1 : 2;"), whole:slice { 1, 300 }, 100)
    assert.same(
      list(512, function(i)
        return i <= 100 and 1 or i <= 300 and 2 or 0
      end),
      whole:totable()
    )
  end)

  it("gets a thread for each element of the array that it indexes", function()
    local total = ints(1)
    run(kernel("int *total, const int *a", "atomicAdd(total, a[i]);"), total, list(1001, math.abs))
    assert.equal(1001 * 1002 // 2, total[1])
  end)

  local increment = kernel("int *a", "a[i] += 1;")
  local function assert_stops_at(n, launch)
    local whole = ints(n + 300)
    launch(whole:slice { 1, n })
    assert_each_once(whole:slice { 1, n })
    assert.is_false(whole:slice({ n + 1, -1 }):any())
  end

  it("runs a prime number of threads in full blocks", function()
    assert.same({ 256, 1, 1 }, increment:config(cuda.empty(10000019, "int32")).block)
    assert_stops_at(100003, increment)
  end)

  it("does so in checked mode too", function()
    assert_stops_at(100003, increment:with { checked = true })
  end)

  it("does so in a graph too", function()
    assert_stops_at(100003, function(a)
      cuda.graph(function()
        increment(a)
      end)()
    end)
  end)

  it("may read a halo around a slice", function()
    if not support.on_gpu() then
      return pending "the emulator holds a kernel to its slice"
    end
    local smooth = kernel("int *to, const int *from", "to[i] = from[i - 1] + from[i + 1];")
    local to = ints(8)
    run(smooth, to, cuda.range(1, 10):slice { 2, 9 })
    assert.same({ 4, 6, 8, 10, 12, 14, 16, 18 }, to:totable())
  end)
end)

describe("a launch that cannot be proved", function()
  local divided = kernel(
    "int *a, int n",
    "int per = n / (gridDim.x * blockDim.x); for (int j = 0; j < per; j++) a[i * per + j] += 1;"
  )
  local function call(a)
    divided(a, a.size)
  end

  it("gets a thread for each element, and one warning for its line", function()
    local a = ints(1024)
    local warnings = support.warnings(function()
      call(a)
      call(ints(2048))
      divided(ints(256), 256)
    end)
    assert_each_once(a)
    assert.equal(2, #warnings)
    contains(
      warnings[1],
      "from_code_spec.lua:",
      "divides its work",
      "k:with{ grid = 4, block = 256 }"
    )
    local config = divided:config(a, 1024)
    assert.is_false(config.proved)
    contains(config.reason, "divides its work", "largest argument")
  end)

  it("is silent with the settings that the warning shows", function()
    local a = ints(1024)
    run(divided:with { grid = 4, block = 256 }, a, 1024)
    assert_each_once(a)
  end)

  local script = [[
local k = cuda.kernel "__global__ void k(int *a, const int *n) { if (threadIdx.x < *n) atomicAdd(a, 1); }"
local a = cuda.zeros(1, "int32")
for _ = 1, 2 do io.write(tostring(pcall(function() k(a, { 5 }) end)), " ") end
io.write(a[1])]]

  it("warns on stderr by default", function()
    local result = support.run(script)
    assert.equal("true true 2", result.out)
    assert.equal(1, select(2, result.err:gsub("cudalua: warning: [^\n]*script.lua:3: k: ", "")))
  end)

  it("is silent with warn = false", function()
    local result = support.run("cuda.configure { warn = false }; " .. script)
    assert.equal("true true 2", result.out)
    assert.is_nil(result.err:find "warning")
  end)

  it("is refused every time with warn = error", function()
    assert.equal("false false 0", support.output("cuda.configure { warn = error }; " .. script))
  end)
end)

describe("a kernel", function()
  local source = "template <int N> __global__ void fill(int *a) { a[threadIdx.x] = N; }"

  it("goes by its option `name` in errors and profiles", function()
    local k = cuda.kernel(source, "fill<7>", { name = "sevens" })
    support.fails(function()
      k(1.5)
    end, "sevens: argument 1")
    local a = ints(3)
    contains(
      tostring(cuda.profile(function()
        k(a)
      end)),
      "sevens"
    )
  end)

  it("has the PTX of its instance", function()
    contains(cuda.kernel(source, "fill<12345>").ptx, ".entry", "12345")
  end)

  it("leaves a table as it was where it only reads it", function()
    local values, out = { 0.1, 0.2, 3 }, { 0, 0, 0 }
    kernel("float *values, float *out", "out[i] = 2 * values[i];")(values, out)
    assert.same({ 0.1, 0.2, 3 }, values)
    support.near({ 0.2, 0.4, 6 }, out)
  end)
end)
