local cuda = require "cudalua"
local support = require "spec.support"

local NAN = 0 / 0

local function is_nan(x)
  return x ~= x
end

describe("numbers", function()
  it("sums 2^25 float32 ones exactly", function()
    assert.equal(33554432, cuda.ones(1 << 25):sum())
  end)

  it("widens small integers in a sum, and gives their mean as a float", function()
    assert.equal(255000, cuda.full(1000, 255, "uint8"):sum())
    assert.equal(1.5, cuda.array({ 1, 2 }, "int32"):mean())
  end)

  it("carries a NaN through min and max, finds the first one, and sorts it last", function()
    for _, place in ipairs { 1, 2, 1500, 2999 } do
      local a = cuda.range(1, 3000, "float32")
      a[place], a[3000] = NAN, -NAN
      assert.is_true(is_nan(a:min()) and is_nan(a:max()))
      assert.same({ place, place }, { a:argmax(), a:argmin() })
      local sorted = a:sort()
      assert.equal(place == 2999 and 2998 or 2999, sorted[2998])
      assert.is_true(is_nan(sorted[2999]) and is_nan(sorted[3000]))
    end
  end)

  it("gives the first place of a tie", function()
    local a = cuda.zeros(100000)
    assert.equal(1, a:argmax())
    a[77777], a[30001], a[99999] = 5, 5, 5
    assert.equal(30001, a:argmax())
    assert.equal(1, cuda.full(9, -math.huge):argmax())
  end)

  it("keeps a mean finite where only the sum is too large", function()
    support.near(3e38, cuda.full(4, 3e38):mean(), 1e-7)
    assert.same({ 0 }, cuda.array({ { 3e38, 3e38, -3e38, -3e38 } }):mean(2):totable())
    assert.equal(1.5e308, cuda.full(4, 1.5e308, "float64"):mean())
  end)

  it("neither overflows nor underflows in the squares of a norm or a deviation", function()
    for _, unit in ipairs { 1e160, 1e-170, 1e307, 2 ^ -1074, 2 ^ -200 / 3.5, 2 ^ 400 / 3.5 } do
      local pair, long = cuda.array({ 3 * unit, 4 * unit }, "float64"), cuda.zeros(40000, "float64")
      long[7], long[39000] = 4 * unit, 3 * unit
      support.near({ 5, 5 }, { pair:norm() / unit, long:norm() / unit }, 1e-15)
      support.near(1, cuda.array({ 2 * unit, 4 * unit }, "float64"):std() / unit, 1e-15)
    end
    assert.equal(1e300, cuda.array({ 1e-300, 1e300, 1 }, "float64"):norm())
  end)

  it("computes with integers in the precision of out", function()
    local a, out = cuda.array({ 1700000001 }, "int32"), cuda.empty(1, "float64")
    assert.equal(1700000001.5, cuda.add(a, 0.5, { out = out })[1])
    assert.equal(1700000001 / 3, cuda.div(a, cuda.array { 3 }, { out = out })[1])
    assert.equal("float32", (a + 0.5).dtype)
  end)

  it("does so in the library too", function()
    local big = 1700000001
    local a, out = cuda.array({ big }, "int32"), cuda.empty(1, "float64")
    assert.equal(big, a:median({ out = out })[1])
    assert.equal(big, cuda.interp(a, a, a, { out = out })[1])
    assert.equal(big, cuda.linalg.det(a:reshape { 1, 1 }, { out = out })[1])
    assert.equal(big, cuda.fft.fft(a, { out = cuda.empty(1, "complex128") })[1].re)
    local spread = cuda.array({ { 0, 100001 } }, "int32")
    assert.equal(100001 ^ 2 / 2, spread:cov({ out = out:reshape { 1, 1 } })[1][1])
  end)

  it("overflows in a product only where its result does", function()
    local tens = cuda.full(700, 10.0, "float64")
    tens[1] = 0
    assert.equal(0, tens:prod())
    assert.equal(0, tens:cumprod():count_nonzero())
    tens[1] = 1e-300
    local columns = cuda.stack({ tens, tens }, 2):cumprod(1)
    support.near({ 1, 1 }, { tens:cumprod()[601] / 1e300, columns[601][2] / 1e300 }, 1e-12)
    assert.equal(math.huge, columns[700][1])
    local far = cuda.array({ 1e300, 1e300, 1e300, 1e-300, 1e-300, 1e-300 }, "float64")
    support.near(1, far:prod(), 1e-12)
  end)

  it("interpolates between samples that a float would round", function()
    assert.equal(0.25, cuda.interp(cuda.array { 1.7e9 }, { 1699999990, 1700000030 }, { 0, 1 })[1])
    local time = 1 << 60
    local times = cuda.array({ time + 1 }, "int64")
    assert.equal(0.25, cuda.interp(times, { time, time + 4 }, { 0, 1 })[1])
  end)

  it("refuses a matrix whose factors overflow", function()
    local a = cuda.array { { 3e38, 3e38 }, { 3e38, -3e38 } }
    for _, name in ipairs { "matrix_rank", "pinv", "qr", "slogdet" } do
      support.fails(function()
        cuda.linalg[name](cuda.stack { cuda.eye(2), a })
      end, name, "a[2]", "overflow float32")
    end
  end)

  it("takes the same forms of argument throughout the library", function()
    local a, out = cuda.array { 1, 2, 4 }, { cuda.empty(2, "int64"), cuda.empty(3, "float64") }
    a:histogram(2, { low = 0, high = 6, out = out })
    assert.same({ { 2, 1 }, { 0, 3, 6 } }, { out[1]:totable(), out[2]:totable() })
    assert.same({ -6, 1, 2 }, a:diff({ prepend = a:sum(1) }):totable())
    assert.equal(7, cuda.linalg.vector_norm(a, { ord = 1, axes = { 1 } }))
    assert.is_true(cuda.allclose(a, a + 1, { atol = 1 }))
    assert.equal("int32", cuda.eye(2, { dtype = "int32" }).dtype)
  end)

  it("warns of a Lua boolean where a mask is meant", function()
    local t = cuda.array { -999, 1 }
    local warnings = support.warnings(function()
      cuda.where(t == -999, 0, t)
      cuda.where(not t:isnan(), t, 0)
      cuda.mul(t, t ~= 0)
      assert.same({ 0, 1 }, cuda.where(t:eq(-999), 0, t):totable())
    end)
    assert.equal(3, #warnings)
    support.contains(warnings[1], "numbers_spec.lua", "where: got a Lua boolean", ":eq")
  end)

  it("loses no variance to a large mean", function()
    support.near(2 / 3, cuda.array({ 1e6 + 1, 1e6 + 2, 1e6 + 3 }):var(), 1e-6)
  end)

  it("gives empty arrays a sum of 0, no maximum, and a product of zeros", function()
    assert.equal(0, cuda.empty(0):sum())
    support.fails(function()
      cuda.empty(0):max()
    end, "max", "empty")
    local row = { 0, 0, 0, 0 }
    assert.same({ row, row, row, row }, cuda.empty({ 4, 0 }):matmul(cuda.empty { 0, 4 }):totable())
  end)

  it("treats overlap as if the inputs were copied first", function()
    local a = cuda.array { 1, 2, 3, 4 }
    a:slice({ 2, -1 }):assign(a:slice { 1, -2 })
    assert.same({ 1, 1, 2, 3 }, a:totable())

    local n = 70
    local m = cuda.range(0, n * n - 1, "float32"):reshape { n, n }
    assert.equal(m, m:add(m:transpose(), { out = m }))
    for i, row in ipairs(m:totable()) do
      for j, x in ipairs(row) do
        assert.equal((i + j - 2) * (n + 1), x)
      end
    end
  end)

  it("floors the division of integers", function()
    local a = cuda.array({ -7 }, "int32")
    assert.same({ -4, 1 }, { (a // 2)[1], (a % 2)[1] })
  end)
end)
