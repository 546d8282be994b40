local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

describe("the threads of a Lua kernel", function()
  local count = kernels.of("x", "local i = cuda.index() x[i] = x[i] + i")

  local function counted(settings, n)
    local x = cuda.zeros(n, "int32")
    count:with(settings)(x)
    return x:totable()
  end

  it("cover the first array, or the extent, and no more", function()
    assert.same({
      grid = { 4, 1, 1 },
      block = { 256, 1, 1 },
      shared = 0,
      proved = true,
      reason = "cuda.index runs over the 1000 places along axis 1 of 'x'",
    }, count:config(cuda.zeros(1000, "int32")))
    assert.equal(1000, counted({}, 1000)[1000])
    assert.same({ 1, 2, 0 }, counted({ extent = 2 }, 3))
    assert.same({ 1, 2, 3 }, counted({ block = 2 }, 3))
    assert.same({ 1, 2, 3 }, counted({ grid = 2, block = 32 }, 3))
    assert.same({}, counted({}, 0))
  end)

  it("follow as many leading axes as cuda.index gives results", function()
    local cube = cuda.zeros { 2, 3, 2 }
    kernels.of("a", "local p, r, c = cuda.index() a[p][r][c] = p * 100 + r * 10 + c")(cube)
    kernels.of("a", "local p, r = cuda.index() a[p][r][2] = -a[p][r][2]")(cube)
    assert.same({ { 211, -212 }, { 221, -222 }, { 231, -232 } }, cube:totable()[2])
  end)

  it("all run in a grid that the kernel walks by itself", function()
    local total = cuda.zeros(1, "int32")
    kernels.of("total", "cuda.atomic.add(total, 1, cuda.index())", { grid = 2, block = 5 })(total)
    assert.equal(55, total[1])
  end)

  it("number one, or the extent, where it reads no index", function()
    local total, add = cuda.zeros(9, "int32"), kernels.of("total", "cuda.atomic.add(total, 1, 1)")
    add(total)
    add:with { extent = 100, block = 32 }(total)
    assert.equal(101, total[1])
  end)

  it("number one an element where it reads CUDA's indices", function()
    local x = cuda.zeros(300, "int32")
    local body = "x[cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x + 1] = 1"
    kernels.of("x", body)(x)
    assert.equal(300, x:sum())
  end)

  it("are never guessed", function()
    local x = cuda.zeros(4, "int32")
    kernels.fails(kernels.of("n", "cuda.index()"), { 5 }, "no array argument", "extent = n")
    kernels.fails(
      kernels.of("x", "local _, _ = cuda.index()"),
      { x },
      "'x', has 1 axis",
      "{rows, columns}"
    )
    kernels.fails(
      kernels.of("x", "cuda.index() cuda.syncthreads()"),
      { x },
      "cooperate",
      "block = 256"
    )
    kernels.fails(count:with { block = { 4, 4 } }, { x }, "repeat each other's work")
  end)

  it("have 64-bit places in a launch that needs them", function()
    local last = cuda.zeros(1, "int64")
    local threads = (1 << 32) + 5
    local kernel = kernels.of(
      "last, n",
      "if cuda.index() >= n then last[1] = last[1] + cuda.index() end",
      { extent = threads }
    )
    assert.equal((1 << 24) + 1, kernel:config(last, threads).grid[1])
    if not support.on_gpu() then
      return pending "2^32 threads need a GPU"
    end
    kernel(last, threads)
    assert.equal(threads, last[1])
  end)
end)

describe("threads work together through", function()
  it("shared memory, whose shape may be an argument", function()
    local reverse = kernels.of(
      "x, n",
      [[
      local tile, i = cuda.shared(n, x.dtype), cuda.index()
      tile[i] = x[i]
      cuda.syncthreads()
      x[i] = tile[#tile + 1 - i] ]]
    )
    local x = cuda.array({ 1, 2, 3, 4, 5 }, "int16")
    reverse:with { grid = 1, block = 5 }(x, 5)
    reverse:with { grid = 1, block = 3 }(x, 3)
    assert.same({ 3, 4, 5, 2, 1 }, x:totable())
  end)

  it("warps, a last partial one too", function()
    local out = cuda.zeros({ 40, 4 }, "int64")
    kernels.of(
      "out",
      [[
      local i = cuda.index()
      out[i][1] = cuda.warp.shuffle(i << 40, 2)
      out[i][2] = cuda.warp.shuffle_down(i * 0.5, 2) * 2
      out[i][3] = cuda.warp.ballot(i % 2 == 0)
      out[i][4] = cuda.warp.sum(i)]],
      { grid = 1, block = 40 }
    )(out)
    assert.same({ 3 << 40, 3, 0xaaaaaaaa, 528 }, out:totable()[1])
    assert.same({ 35 << 40, 35, 0xaa, 292 }, out:totable()[33])
  end)

  local atomics = kernels.of(
    "a",
    [[
    local i, atomic = cuda.index(), cuda.atomic
    atomic.add(a, 1, i)
    atomic.sub(a, 2, 1)
    atomic.min(a, 3, i + 2)
    atomic.max(a, 4, i + 90)
    atomic.add(a, 6, atomic.exchange(a, 5, 0))
    if atomic.cas(a, 7, 100, 7) == 100 then atomic.add(a, 8, 1) end]],
    { extent = 50 }
  )

  for _, dtype in ipairs { "int32", "uint32", "int64", "float32", "float64" } do
    it("atomics on " .. dtype, function()
      local a = cuda.full(8, 100, dtype)
      atomics(a)
      assert.same({ 1375, 50, 3, 140, 0, 200, 7, 101 }, a:totable())
    end)
  end

  it("atomics on bits, with an index for each axis", function()
    local a = cuda.array({ { -1, 0, 0 } }, "int64")
    local body = [[
      local bit = 1 << cuda.index()
      cuda.atomic.band(a, 1, 1, ~bit)
      cuda.atomic.bor(a[1], 2, bit)
      cuda.atomic.bxor(a, 1, 3, 1)]]
    kernels.of("a", body, { extent = 3 })(a)
    assert.same({ { ~14, 14, 1 } }, a:totable())
  end)
end)

describe("math.random in a kernel", function()
  local draw = kernels.of(
    "floats, dice",
    [[
    local i = cuda.index()
    floats[i], dice[i] = math.random(), math.random(6) + math.random(-1, -1) + math.random(0) * 0]]
  )
  local floats, dice = cuda.empty(6000, "float64"), cuda.empty(6000, "int32")

  local function drawn()
    draw(floats, dice)
    return floats:totable()
  end

  it("is uniform, and differs between threads", function()
    cuda.random.seed(1)
    local seen, counts = {}, {}
    for _, value in ipairs(drawn()) do
      assert(value >= 0 and value < 1 and not seen[value])
      seen[value] = true
    end
    for _, face in ipairs(dice:totable()) do
      counts[face + 1] = (counts[face + 1] or 0) + 1
    end
    support.near({ 1000, 1000, 1000, 1000, 1000, 1000 }, counts, 0.12)
    support.near(0.5, floats:mean(), 0.02)
  end)

  it("is new at each call and each replay, and repeats after the same seed", function()
    cuda.random.seed(7)
    local first, second = drawn(), drawn()
    assert.not_equal(first[1], second[1])
    local graph = cuda.graph(function()
      draw(floats, dice)
    end)
    cuda.random.seed(7)
    for _, expected in ipairs { first, second } do
      graph()
      assert.same(expected, floats:totable())
    end
  end)
end)

describe("the extent of a Lua kernel", function()
  local function run(kernel, ...)
    local arguments = { ... }
    return support.warnings(function()
      kernel(table.unpack(arguments))
    end)
  end

  it("passes over an accumulator", function()
    local add = kernels.of("out, x", "cuda.atomic.add(out, 1, x[cuda.index()])")
    local out = cuda.zeros(1, "int32")
    assert.same({}, run(add, out, cuda.array({ 1, 2, 3 }, "int32")))
    assert.equal(6, out[1])
  end)

  it("passes over a list of coefficients", function()
    local line = kernels.of("c, out", "local i = cuda.index() out[i] = c[1] + c[2] * i")
    local out = cuda.zeros(8)
    assert.same({}, run(line, cuda.array { 1, 2 }, out))
    assert.same({ 3, 5, 7, 9, 11, 13, 15, 17 }, out:totable())
  end)

  it("passes over bins that the index is folded into", function()
    local fold =
      kernels.of("bins, x", "local i = cuda.index() cuda.atomic.add(bins, i % 2 + 1, x[i])")
    local bins = cuda.zeros(2, "int32")
    assert.same({}, run(fold, bins, cuda.array({ 1, 2, 3, 4, 5 }, "int32")))
    assert.same({ 6, 9 }, bins:totable())
  end)

  it("is that of a first array which is never indexed", function()
    local count = kernels.of("shape, out", "cuda.atomic.add(out, 1, cuda.index())")
    local out = cuda.zeros(1, "int32")
    assert.same({}, run(count, cuda.empty(10), out))
    assert.equal(55, out[1])
  end)

  it("is the first array's, with a warning, where no array is indexed by cuda.index", function()
    local count = kernels.of("out", "cuda.atomic.add(out, 1, cuda.index())")
    local out = cuda.zeros(3, "int32")
    local warnings = run(count, out)
    assert.equal(6, out[1])
    support.contains(warnings[1], "no array is indexed by cuda.index", "k:with{ extent = n }")
  end)

  it("may be longer than a grid's z axis", function()
    local fill = kernels.of("a", "local i, j, k = cuda.index() a[i][j][k] = (i + j + k) % 2")
    local planes = support.on_gpu() and 5000000 or 300000
    local a = cuda.zeros({ planes, 2, 2 }, "uint8")
    fill(a)
    assert.is_true(a:tobytes() == ("\1\0\0\1\0\1\1\0"):rep(planes // 2))
  end)
end)
