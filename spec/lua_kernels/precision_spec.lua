local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

describe("the precision of a Lua kernel", function()
  local WAVES = [[local i, sum = cuda.index(), 0.0
    for k = 1, 3 do
      sum = sum + math.sin(i / 7 * k) * (k > 1 and scale or 0.25) + math.floor(i / 2)
    end
    out[i] = sum + math.random() * 1e-9]]

  local function waves(i)
    return math.sin(i / 7) * 0.25 + (math.sin(i / 7 * 2) + math.sin(i / 7 * 3)) * 0.5 + i // 2 * 3
  end

  it("can be float32 throughout", function()
    local out, kernel = cuda.empty(9), kernels.of("out, scale", WAVES, { precision = "float32" })
    kernel(out, 0.5)
    support.near(support.list(9, waves), out:totable(), 1e-5)
    assert.is_nil(kernel:source(out, 0.5):match("namespace lua.*"):find "double")
  end)

  it("can be float64 on float32 data", function()
    local x = cuda.array { 1e8, 1 }
    kernels.of("x", "x[2] = x[1] + x[2] - x[1]", { precision = "float64" })(x)
    assert.equal(1, x[2])
    local function absorb(y)
      return y + 1e9 - 1e9
    end
    assert.equal(1, cuda.map(absorb, x, { precision = "float64" })[2])
  end)

  it("does not round what is only copied", function()
    local x = cuda.array({ 0.1, 0, 0, 0 }, "float64")
    kernels.of("x, y", "x[2], x[3], x[4] = x[1], y, x[1] * 1", { precision = "float32" })(x, 0.1)
    assert.same({ 0.1, 0.1, 0.1, cuda.float32(0.1) }, x:totable())
  end)

  it("is asked for where float64 arithmetic gives only float32", function()
    local function warnings(dtype, body, options)
      return support.warnings(function()
        kernels.of("out, scale", body, options)(cuda.empty(9, dtype), 0.5)
      end)
    end
    local given = warnings("float32", WAVES)
    assert.equal(1, #given)
    support.contains(given[1], "precision_spec.lua:", "user.lua:4", 'precision = "float32"')
    assert.same({}, warnings("float64", WAVES))
    assert.same({}, warnings("float32", WAVES, { precision = "float64" }))
    assert.same({}, warnings("float32", "out[cuda.index()] = scale * 2 + 1"))
  end)

  it("must be one of the two", function()
    support.fails(function()
      kernels.of("", "", { precision = "float16" })
    end, 'precision needs "float32" or "float64"')
  end)
end)

describe("cuda.random.normal with no arguments", function()
  it("gives a number outside a kernel too", function()
    math.randomseed(5)
    local beyond = 0
    for _ = 1, 10000 do
      beyond = beyond + (cuda.random.normal() > 1 and 1 or 0)
    end
    assert.near(1587, beyond, 150)
  end)

  for _, dtype in ipairs { "float32", "float64" } do
    it("has the normal distribution in " .. dtype, function()
      local n = 20000
      local x = cuda.empty(n, dtype)
      cuda.random.seed(5)
      kernels.of("x", "x[cuda.index()] = cuda.random.normal()", { precision = dtype })(x)
      local sums = { 0, 0, 0, 0 }
      for _, value in ipairs(x:totable()) do
        for power = 1, 4 do
          sums[power] = sums[power] + value ^ power / n
        end
      end
      -- Each moment, and the variance of that power of one draw.
      for power, moment in ipairs { { 0, 1 }, { 1, 2 }, { 0, 15 }, { 3, 96 } } do
        assert.near(moment[1], sums[power], 4 * math.sqrt(moment[2] / n))
      end
    end)
  end
end)
