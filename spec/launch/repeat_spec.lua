local cuda = require "cudalua"
local support = require "spec.support"
local fails = support.fails

local m = cuda.compile [=[
__global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
__global__ void echo(double *out, float f, double d, int i, unsigned u, long long w, short s) {
  out[0] = f; out[1] = d; out[2] = i; out[3] = u; out[4] = w; out[5] = s;
}
__global__ void between(int *begin, const int *end) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < end - begin) begin[i] += 1;
}
__global__ void count(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
__global__ void number(int *x) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  x[row * gridDim.x * blockDim.x + column] = 10 * row + column;
}
__global__ void first_lane(float4 *v, float *out) { *out = v->x; }
__global__ void poke(int *x, int at) { x[at] = 1; }
__global__ void slow_store(float *x, float value, int turns) {
  float idle = value;
  for (int i = 0; i < turns; i++) idle = sinf(idle);
  x[0] = idle > 2 ? 0 : value;
}
]=]

---A kernel that has been loaded, and has cached its launch for these arguments.
local function practised(name, ...)
  local kernel = m:kernel(name):with {}
  for _ = 1, 5 do
    kernel(...)
  end
  return kernel
end

describe("a kernel that is called again and again", function()
  it("agrees with plain Lua while its arrays, sizes and numbers change", function()
    local random, saxpy = support.random(11), m:kernel "saxpy"
    local sizes, arrays, lists = { 3, 3, 3, 3, 300, 300 }, {}, {}
    for i, size in ipairs(sizes) do
      lists[i] = support.list(size, function(j)
        return (i + j) % 7 + 0.0
      end)
      arrays[i] = cuda.array(lists[i])
    end
    local a, from, to = 1, 1, 5
    for _ = 1, 300 do
      a = random(3) == 1 and ({ -1, 0, 1, 1.0, -1.0 })[random(5)] or a
      from = random(4) == 1 and random(4) or from
      to = random(4) == 1 and random(5, 6) or to
      local x, y = from, to
      if random(20) == 1 then -- two long arrays, which need more blocks
        x, a = 11 - to, 1
      end
      local n = sizes[x]
      saxpy(a, arrays[x], arrays[y], n)
      for i = 1, n do
        lists[y][i] = a * lists[x][i] + lists[y][i]
      end
    end
    assert.same({ lists[5], lists[6] }, { arrays[5]:totable(), arrays[6]:totable() })
  end)

  it("refuses a short array every time, and then runs a longer one whole", function()
    local x, short = cuda.ones(1000), cuda.zeros(999)
    local saxpy = practised("saxpy", 1, x, cuda.zeros(10), 10)
    for _ = 1, 3 do
      fails(function()
        saxpy(1, x, short, 1000)
      end, "y[999]")
    end
    saxpy(1, x, short, 999)
    assert.equal(999, short:sum())
  end)

  it("follows a guard on the distance between two pointers", function()
    local a = cuda.zeros(2000, "int32")
    local between = practised("between", a, a:slice { 2, 11 })
    between(a, a:slice { 1001, 1010 })
    assert.equal(5 + 1000, a:sum())
  end)

  it("passes each new number, whether integer or float", function()
    local out = cuda.zeros(6, "float64")
    local echo = practised("echo", out, 1, 2, 3, 4, 5, 6)
    for _, numbers in ipairs {
      { 0.5, 0.1, -2 ^ 31, 2 ^ 32 - 1, -(1 << 50), 6 },
      { 7, -8, 0x7fffffff, 0, 2 ^ 53, 6 },
      { 7, -8, 0x7fffffff, 0, 2 ^ 53, -9 },
      { 0.5, 0.1, 3, 4, 5, -9 },
    } do
      echo(out, table.unpack(numbers))
      assert.same(numbers, out:totable())
    end
  end)

  it("tells a float from the integer with the same bits", function()
    local out, bits = cuda.zeros(6, "float64"), string.unpack("i8", string.pack("d", 1))
    practised("echo", out, 0, bits, 0, 0, 0, 0)(out, 0, 1.0, 0, 0, 0, 0)
    assert.equal(1, out[2])
  end)

  it("refuses all that it would refuse at first, and then goes on", function()
    local x, y = cuda.ones(4), cuda.zeros(4)
    local saxpy = practised("saxpy", 1, x, y, 4)
    local freed, owner, wrong = cuda.ones(4), cuda.ones(4), cuda.ones(4, "int32")
    local orphan = owner:slice {}
    freed:free()
    owner:free()
    for _, case in ipairs {
      { says = "needs 4 arguments, got 3", n = 3, 9, x, y },
      { says = "needs 4 arguments, got 5", n = 5, 9, x, y, 4, nil },
      { says = "argument 1", n = 4, "9", x, y, 4 },
      { says = "argument 1", n = 4, x, x, y, 4 },
      { says = "argument 4", n = 4, 9, x, y, 2.5 },
      { says = "argument 4", n = 4, 9, x, y, 1 << 31 },
      { says = "argument 4", n = 4, 9, x, y, 2 ^ 31 },
      { says = "argument 4", n = 4, 9, x, y, 0 / 0 },
      { says = "got int32", n = 4, 9, wrong, y, 4 },
      { says = "has been freed", n = 4, 9, freed, y, 4 },
      { says = "has been freed", n = 4, 9, orphan, y, 4 },
      { says = "argument 2", n = 4, 9, io.stdout, y, 4 },
      { says = "argument 2", n = 4, 9, saxpy, y, 4 },
      { says = "argument 3", n = 4, 9, x, nil, 4 },
    } do
      local before = y[1]
      fails(function()
        saxpy(table.unpack(case, 1, case.n))
      end, case.says)
      saxpy(1, x, y, 4)
      assert.equal(before + 1, y[1])
    end
  end)

  it("refuses a view of the same size that is misaligned", function()
    local floats, out = cuda.range(1.0, 12.0), cuda.zeros(1)
    local first_lane = practised("first_lane", floats:slice { 1, 4 }, out)
    first_lane(floats:slice { 5, 8 }, out)
    assert.equal(5, out[1])
    fails(function()
      first_lane(floats:slice { 2, 5 }, out)
    end, "multiple of 16")
  end)

  it("packs a strided view of the same size", function()
    local x = cuda.zeros(6, "int32")
    practised("count", x:slice { 1, 3 })(x:slice { 1, 6, 2 })
    assert.same({ 6, 5, 6, 0, 1, 0 }, x:totable())
  end)

  it("gets a new grid for another size, and for another shape of the same size", function()
    local long = cuda.zeros(700, "int32")
    practised("count", long:slice { 1, 2 })(long)
    assert.same({ 6, 1, 1 }, { long[2], long[3], long[700] })
    local wide, tall = cuda.zeros({ 2, 3 }, "int32"), cuda.zeros({ 3, 2 }, "int32")
    tall:assign(-1)
    practised("number", wide)(tall)
    assert.same({ { 0, 1 }, { 10, 11 }, { 20, 21 } }, tall:totable())
  end)

  it("keeps its own grid when config is asked about another", function()
    local x = cuda.zeros(700, "int32")
    local short = x:slice { 1, 2 }
    local count = practised("count", short)
    count:config(x)
    count(short)
    assert.same({ 6, 0 }, { x[2], x[3] })
  end)

  it("waits for another stream that has used its array since", function()
    local x, y, stream = cuda.zeros(1), cuda.zeros(1), cuda.stream()
    local saxpy = practised("saxpy", 1, x, y, 1)
    m:kernel("slow_store"):with { stream = stream }(x, 3, 20000)
    saxpy(1, x, y, 1)
    assert.equal(3, y[1])
  end)

  it("makes another stream wait for it", function()
    local x, y, stream = cuda.zeros(1), cuda.zeros(1), cuda.stream()
    local slow_store = practised("slow_store", x, 0, 0)
    cuda.synchronize()
    slow_store(x, 3, 20000)
    m:kernel("saxpy"):with { stream = stream }(1, x, y, 1)
    assert.equal(3, y[1])
  end)

  it("is recorded by a graph and seen by a profile", function()
    local x = cuda.zeros(2, "int32")
    local count = practised("count", x)
    local graph = cuda.graph(function()
      count(x)
    end)
    assert.equal(5, x[1])
    graph()
    graph()
    count(x)
    local profile = cuda.profile(count, x)
    assert.same({ "count", 1, 9 }, { profile[1].name, profile[1].calls, x[1] })
  end)

  it("is checked from when checked mode is switched on, against the arrays of that call", function()
    local was = cuda.configure().checked
    finally(function()
      cuda.configure { checked = was }
    end)
    local old, new = cuda.zeros(4, "int32"), cuda.zeros(4, "int32")
    local poke = practised("poke", old, 0)
    cuda.configure { checked = true }
    poke(new, 3)
    fails(function()
      poke(new, 4)
    end, "x[4]", "4 elements")
    cuda.configure { checked = false }
    poke(new, 1)
    poke(new, 2)
    assert.same({ 0, 1, 1, 1 }, new:totable())
  end)

  it("keeps no array alive, and ends when it is freed", function()
    local arrays = { cuda.zeros(2, "int32") }
    local count = practised("count", arrays[1])
    setmetatable(arrays, { __mode = "v" })
    collectgarbage()
    assert.is_nil(arrays[1])
    local x = cuda.zeros(2, "int32")
    count(x)
    count:free()
    fails(function()
      count(x)
    end, "has been freed")
    assert.equal(1, x[1])
  end)

  it("names the right line where new code has taken the memory of old code", function()
    local script = [[
      local poke = cuda.kernel("__global__ void poke(int *p) { p[4] = 1; }", { bounds = false })
      local x, sources = cuda.zeros(4, "int32"), {}
      for line = 1, 100 do sources[line] = ("\n"):rep(line - 1) .. "local k, x = ... k(x)" end
      for line = 1, 100 do
        collectgarbage()
        load(sources[line], "=made")(poke, x)
        print(select(2, pcall(cuda.synchronize)):match "launched at made:(%d+)")
      end]]
    local env = { CUDALUA_BACKEND = "emulator", CUDALUA_CHECK = false }
    assert.equal(
      table.concat(support.list(100, tostring), "\n") .. "\n",
      support.output(script, { env = env })
    )
  end)

  it("lists each of its last launches with its own line after a fault", function()
    local result = support.run(
      [[
      local poke = cuda.kernel("__global__ void poke(int *p, long long at) { p[at] = 1; }", { bounds = false })
      local x = cuda.zeros(4, "int32")
      for line = 1, 30 do
        load(("\n"):rep(line - 1) .. "local k, x = ... for _ = 1, 2 do k(x, 0) end", "=made")(poke, x)
        collectgarbage()
      end
      pcall(poke, x, 0)
      coroutine.wrap(function() return poke(x, 0) end)()
      poke(x, 1 << 40)
      if cuda.backend() == "emulator" then
        require("spec.hooks").fail_driver_call(1, { result = "CUDA_ERROR_ILLEGAL_ADDRESS", sticky = true })
      end
      print(pcall(x.totable, x))]],
      { env = { CUDALUA_CHECK = false } }
    )
    local places = {}
    for file, line in result.out:gmatch "poke at [^\n]-([%w.]+):(%d+)" do
      places[#places + 1] = file .. " " .. line
    end
    assert.equal(
      "made 28, made 29, made 29, made 30, made 30, script.lua 7, script.lua 8, script.lua 9",
      table.concat(places, ", ")
    )
  end)
end)
