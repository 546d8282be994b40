local cuda = require "cudalua"
local support = require "spec.support"

local fails = support.fails

describe("range", function()
  it("gives what Lua's for gives", function()
    local most, least = math.maxinteger, math.mininteger
    for _, case in ipairs {
      { 1, 5, 1, "int32" },
      { 10, 1, -4, "int32" },
      { 1, 0, 1, "int32" },
      { 1, 3.9, 1, "int32" },
      { -1, -3.9, -1, "int32" },
      { 1 << 31, (1 << 31) + 1, 1, "int64" },
      { least, most, most, "int64" },
      { most, least, least, "int64" },
      { most - 1, 1e30, 1, "int64" },
      { 0, 1, 0.1, "float32" },
      { 1, 2, 0.1, "float32" },
      { 1.0, -1, -0.5, "float32" },
      { 1.0, 0, 1, "float32" },
    } do
      local expected = {}
      for x = case[1], case[2], case[3] do
        expected[#expected + 1] = x
      end
      local a = cuda.range(case[1], case[2], case[3])
      assert.equal(case[4], a.dtype)
      support.near(expected, a:totable(), a.dtype == "float32" and 1e-6 or 0)
    end
    assert.equal(100001, cuda.range(0, 50000, 0.5).size)
  end)

  it("takes a dtype with or without a step, or from out", function()
    assert.same({ 254, 255 }, cuda.range(254, 255, "uint8"):totable())
    assert.same({ 1, 3 }, cuda.range(1.0, 3, 2, "uint8"):totable())
    assert.same({ 1, 2 }, cuda.range(1, 2, { out = cuda.empty(2) }):totable())
  end)

  it("refuses what it cannot give", function()
    for _, case in ipairs {
      { { 1, 5, 0 }, "step is zero" },
      { { 1 }, "last needs a finite number, got nil" },
      { { 1, math.huge }, "finite" },
      { { 1, 1e30 }, "too long" },
      { { 0, 1, 1e-30 }, "too long" },
      { { 250, 260, "uint8" }, "260 does not fit uint8" },
      { { 1, 70000, "float16" }, "does not fit float16" },
      { { 0, 1, 0.5, "int32" }, "step needs an integer" },
      { { 1, 2, "float2" }, "numeric dtype" },
    } do
      fails(function()
        cuda.range(table.unpack(case[1]))
      end, "cuda.range", case[2])
    end
  end)
end)

describe("linspace", function()
  it("has both ends exactly", function()
    assert.same({ 0, 0.25, 0.5, 0.75, 1 }, cuda.linspace(0, 1, 5):totable())
    assert.equal(0.7, cuda.linspace(0.1, 0.7, 50, "float64")[50])
    assert.same({ 3 }, cuda.linspace(3, 9, 1):totable())
    assert.same({}, cuda.linspace(3, 9, 0):totable())
    assert.same({ -1, -1, 0 }, cuda.linspace(-1, 0, 3, "int32"):totable())
    fails(function()
      cuda.linspace(0, 1, -1)
    end, "points")
    fails(function()
      cuda.linspace(-1e308, 1e308, 3, "float64")
    end, "distance")
  end)
end)

describe("eye", function()
  it("is the identity in any dtype", function()
    assert.same({ { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }, cuda.eye(3):totable())
    assert.same({ { true, false }, { false, true } }, cuda.eye(2, "bool"):totable())
    assert.same({ 0, 0 }, cuda.eye(0).shape)
  end)
end)

describe("random numbers", function()
  local random = cuda.random

  -- Philox4x32-10, from its definition.
  local function philox(x, key)
    local k1, k2 = key[1], key[2]
    for _ = 1, 10 do
      local p, q = 0xD2511F53 * x[1], 0xCD9E8D57 * x[3]
      x = { q >> 32 ~ x[2] ~ k1, q & 0xffffffff, p >> 32 ~ x[4] ~ k2, p & 0xffffffff }
      k1, k2 = k1 + 0x9E3779B9 & 0xffffffff, k2 + 0xBB67AE85 & 0xffffffff
    end
    return x
  end

  it("match the known answers that Random123 publishes for Philox4x32-10", function()
    local definitions = require "cudalua.translate.emit.helpers" "ops::philox"
    local draw = cuda.kernel(table.concat(definitions, "\n") .. [[
      __global__ void draw(const unsigned long long *in, uint4 *out) {
        *out = ops::philox({in[2], in[1], nullptr}, in[0]);
      }]])
    local ones = 0xffffffff
    for _, case in ipairs {
      { { 0, 0, 0, 0 }, { 0, 0 }, { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 } },
      {
        { ones, ones, ones, ones },
        { ones, ones },
        { 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd },
      },
      {
        { 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344 },
        { 0xa4093822, 0x299f31d0 },
        { 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1 },
      },
    } do
      local counter, key, answer = table.unpack(case)
      local input = cuda.concat { cuda.array(counter, "uint32"), cuda.array(key, "uint32") }
      local out = cuda.empty(4, "uint32")
      draw(input:reinterpret "uint64", out)
      assert.same(answer, out:totable())
      assert.same(answer, philox(counter, key))
    end
  end)

  it("follow from the seed, the number of the draw and the place alone", function()
    random.seed(5 << 32 | 7)
    local singles = random.uniform(4099):totable()
    local doubles = random.uniform(5, "float64"):totable()
    local bytes = random.integers(0, 255, 600):totable()
    for i = 0, #singles - 1 do
      assert.equal((philox({ i // 4, 0, 0, 0 }, { 7, 5 })[i % 4 + 1] >> 8) / 2 ^ 24, singles[i + 1])
    end
    local words = philox({ 2, 0, 1, 0 }, { 7, 5 })
    assert.equal(((words[2] << 32 | words[1]) >> 11) / 2 ^ 53, doubles[5])
    for i = 0, #bytes - 1 do
      assert.equal(philox({ i, 0, 2, 0 }, { 7, 5 })[4] >> 24, bytes[i + 1])
    end
  end)

  it("differ from run to run without a seed", function()
    local script = 'print(cuda.random.uniform(1, "float64")[1])'
    assert.not_equal(support.output(script), support.output(script))
  end)

  it("are new at each replay of a graph, and the same as outside one", function()
    random.seed(3)
    local first, second, out =
      random.uniform(9):totable(), random.uniform(9):totable(), cuda.empty(9)
    local graph = cuda.graph(function()
      random.uniform(9, { out = out })
    end)
    random.seed(3)
    graph()
    assert.same(first, out:totable())
    graph()
    assert.same(second, out:totable())
    assert.not_same(first, second)
  end)

  it("have the moments and the limits of their distributions", function()
    random.seed(11)
    for _, dtype in ipairs { "float16", "float32", "float64", "bfloat16" } do
      local normal = random.normal({ 100, 201 }, dtype):astype "float32"
      support.near({ 0, 1 }, { normal:mean(), normal:var() }, 0.04)
      support.near(0.6827, normal:histogram(1, -1, 1)[1] / normal.size, 0.015)
    end
    local halves = random.uniform(20000, "float16"):astype "float32"
    assert.same({ 0, 1 - 2 ^ -11 }, { halves:min(), halves:max() })
    local coarse = random.uniform(20000, "bfloat16")
    assert.same({ 0, 1 - 2 ^ -8 }, { coarse:min(), coarse:max() })
    local dice = random.integers(-2, 3, 12000):astype "float32"
    assert.same({ -2, 3 }, { dice:min(), dice:max() })
    support.near({ 2000, 2000, 2000, 2000, 2000, 2000 }, dice:histogram(6):totable(), 0.08)
    local wide = random.integers(math.mininteger, math.maxinteger, 1000)
    assert.equal("int64", wide.dtype)
    support.near(0.5, wide:astype("float32"):histogram(2, -2 ^ 63, 2 ^ 63)[1] / 1000, 0.06)
  end)

  it("refuse what they cannot give", function()
    for _, case in ipairs {
      { "uniform", { 3, "int32" }, "float dtype" },
      { "uniform", { 2, 3 }, "a shape is one list" },
      { "normal", { -1 }, "shape" },
      { "integers", { 2, 1, 3 }, "empty" },
      { "integers", { 0, 256, 3, "uint8" }, "256 does not fit uint8" },
      { "seed", { 1.5 }, "integer" },
    } do
      fails(function()
        random[case[1]](table.unpack(case[2]))
      end, "cuda.random." .. case[1], case[3])
    end
  end)
end)
