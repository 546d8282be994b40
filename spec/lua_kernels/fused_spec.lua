local core = require "cudalua.core"
local cuda = require "cudalua"
local support = require "spec.support"

local function identity(x)
  return x
end

describe("cuda.map", function()
  it("broadcasts views, numbers and booleans", function()
    local column, row = cuda.array({ { 1, 2 } }):transpose(), cuda.array { 10, 20, 30 }
    local result = cuda.map(function(x, y, k, negated)
      return negated and -(x + y * k) or 0
    end, column, row, 0.5, true)
    assert.same({ { -6, -11, -16 }, { -7, -12, -17 } }, result:totable())
    assert.equal("float32", result.dtype)
  end)

  it("compiles a fresh closure once, and sees its current values", function()
    local a, made, program = cuda.array { 1, 2 }, 0, core.ops.program
    finally(function()
      core.ops.program = program
    end)
    core.ops.program = function(...)
      made = made + 1
      return program(...)
    end
    for k = 1, 4 do
      local result = cuda.map(function(x)
        return x * k
      end, a)
      assert.same({ k, 2 * k }, result:totable())
      collectgarbage()
    end
    assert.equal(1, made)
  end)

  it("gives the dtype of what the function returns", function()
    local bytes = cuda.array({ 200 }, "uint8")
    for _, case in ipairs {
      { "x", bytes, "uint8", 200 },
      { "x * x", bytes, "int64", 40000 },
      { "cuda.int8(x)", bytes, "int8", -56 },
      { "x > 1", bytes, "bool", true },
      { "x / 16", bytes, "float32", 12.5 },
      { "x / 3", cuda.ones(1, "int64"), "float64", 1 / 3 },
      { "x + 0.5", cuda.ones(1, "float16"), "float16", 1.5 },
    } do
      local fn = load("local cuda = ... return function(x) return " .. case[1] .. " end")(cuda)
      local result = cuda.map(fn, case[2])
      assert.same({ case[3], case[4] }, { result.dtype, result[1] })
    end
  end)

  it("writes to out what fits it", function()
    local out = cuda.zeros(2, "int32")
    assert.equal(out, cuda.map(identity, cuda.array { 1, 2 }, { out = out }))
    assert.same({ 1, 2 }, out:totable())
    cuda.map(identity, cuda.array { 1, 2.5 }, { out = out })
    support.fails(cuda.synchronize, "out holds int32, which needs an integer, got 2.5")
  end)

  it("indexes captured arrays and lists, with their bounds tested", function()
    local names = cuda.array { 10, 20, 30 }
    local long = support.list(100, identity)
    local function look_up(i)
      return names[i] + long[i]
    end
    assert.same({ 33, 11 }, cuda.map(look_up, cuda.array({ 3, 1 }, "int32")):totable())
    cuda.map(look_up, cuda.array({ 4 }, "int32"))
    support.fails(
      cuda.synchronize,
      "cuda.map: ",
      "fused_spec.lua:",
      "index 4 is out of range for 'names'"
    )
  end)

  it("draws a random number for each element", function()
    local seen = {}
    local function draw(_)
      return math.random()
    end
    for _, value in ipairs(cuda.map(draw, cuda.zeros(2000, "float64")):totable()) do
      assert.is_nil(seen[value])
      seen[value] = true
    end
  end)

  local function divide(x, y)
    return x // y, x % y, x / y > 2
  end

  it("gives several results, of broadcast operands too", function()
    local x, y = cuda.array({ { 7 }, { -9 } }, "int32"), cuda.array({ 4, 0, 2 }, "int32")
    local quotient, rest, is_large = cuda.map(divide, x, y:slice { 3, 1, -2 })
    assert.same({ { 3, 1 }, { -5, -3 } }, quotient:totable())
    assert.same({ { 1, 3 }, { 1, 3 } }, rest:totable())
    assert.same({ { true, false }, { false, false } }, is_large:totable())
    assert.same({ 2, 0 }, select(3, cuda.map(divide, cuda.empty({ 2, 0 }, "int32"), 2)).shape)
    cuda.map(divide, y, 0)
    support.fails(cuda.synchronize, "cuda.map: ", "fused_spec.lua:", "attempt to perform 'n//0'")
  end)

  it("writes several results to a list of arrays, which may be its operands", function()
    local pairs_ = cuda.array { { 1, 2 }, { 3, 4 } }
    local a, b = pairs_:slice({}, 1), pairs_:slice({}, 2)
    local first, second = cuda.map(function(x, y)
      return x + y, x - y
    end, a, b, { out = { b, a } })
    assert.is_true(first == b and second == a)
    assert.same({ { -1, 3 }, { -1, 7 } }, pairs_:totable())
  end)

  it("says what is wrong with a call", function()
    local a = cuda.ones(2)
    -- stylua: ignore
    for problem, arguments in pairs {
      ["needs a Lua function, got an array"] = { a, a },
      ["needs at least one array"] = { identity, 1 },
      ["takes 1 value, but got 2 operands"] = { identity, a, a },
      ["operand 1 needs an array, a number or a boolean, got a table"] = { identity, { 1 } },
      ['did you mean "out"'] = { identity, a, { ot = a } },
      ["out needs an array"] = { identity, a, { out = 1 } },
      ["{3}"] = { function(x, y) return x + y end, a, cuda.ones(3) },
      ["a number or a boolean, not nil"] = { function(_) end, a },
      ["returns 2 values, so out needs as many arrays, got 1"] =
        { function(x) return x, x end, a, { out = a } },
      ["do not broadcast"] = { function(x, y) return x, y end, a, cuda.ones(3) },
      ['precision needs "float32" or "float64"'] = { identity, a, { precision = "half" } },
      ["never returns"] = { function(_) error "no" end, a },
      ["cuda.index has no meaning"] = { function(_) return cuda.index() end, a },
    } do
      support.fails(function()
        cuda.map(table.unpack(arguments))
      end, "fused_spec.lua:", "cuda.map", problem)
    end
  end)
end)

describe("cuda.mapreduce", function()
  it("reduces by name", function()
    local a, b = cuda.array { { 1, 5 }, { 3, 0 } }, cuda.array { 2, 2 }
    local function squared(x, y)
      return (x - y) ^ 2
    end
    for name, expected in pairs { sum = 15, prod = 36, min = 1, max = 9 } do
      assert.equal(expected, cuda.mapreduce(squared, name, a, b))
    end
  end)

  it("counts booleans, and leaves the result in out", function()
    local out = cuda.zeros(1, "int64")
    cuda.mapreduce(function(x)
      return x > 10
    end, "sum", cuda.range(1, 5000), { out = out })
    assert.equal(4990, out[1])
  end)

  it("keeps the order for a function, which reads what it captures", function()
    local gap = 0
    local function last_before_gap(earlier, later)
      return later == gap and earlier or later
    end
    local a = cuda.range(1, 5000)
    assert.equal(5000, cuda.mapreduce(identity, last_before_gap, a))
    gap = 5000
    assert.equal(4999, cuda.mapreduce(identity, last_before_gap, a))
  end)

  it("widens the values to what the function gives", function()
    local bytes = cuda.full(3, 200, "uint8")
    assert.equal(
      600,
      cuda.mapreduce(identity, function(a, b)
        return a + b
      end, bytes)
    )
    support.near(
      math.sqrt(3) * 200,
      cuda.mapreduce(identity, function(a, b)
        return math.sqrt(a * a + b * b)
      end, bytes)
    )
  end)

  it("takes Lua's own functions", function()
    assert.equal(9, cuda.mapreduce(math.abs, math.max, cuda.array { 1, -9, 4 }))
    assert.same({ 2, 3 }, cuda.map(math.sqrt, cuda.array { 4, 9 }):totable())
  end)

  it("reduces along axes of the broadcast operands", function()
    local a, weights = cuda.range(1, 6):reshape { 2, 3 }, cuda.array { 1, 10, 100 }
    local rows = cuda.mapreduce(cuda.mul, "sum", a, weights, { axis = -1 })
    assert.same({ "float32", { 321, 654 } }, { rows.dtype, rows:totable() })
    local columns = cuda.mapreduce(cuda.mul, "sum", a, weights, { axes = { 1 }, keepdims = true })
    assert.same({ { 5, 70, 900 } }, columns:totable())
    support.fails(function()
      cuda.mapreduce(cuda.mul, "sum", a, weights, { axis = 3 })
    end, "cuda.mapreduce", "from 1 to 2")
  end)

  it("keeps the order along an axis, and what the operator captures", function()
    local modulus = 1000
    local function last_multiple(earlier, later)
      return later % modulus == 0 and later or earlier
    end
    local a = cuda.range(1, 40000):astype "int64"
    local found = cuda.mapreduce(identity, last_multiple, a:reshape { 2, 20000 }, { axis = 2 })
    assert.same({ 20000, 40000 }, found:totable())
    found = cuda.mapreduce(identity, last_multiple, a:reshape { 10000, 4 }, { axis = 1 })
    assert.same({ 1, 2, 3, 40000 }, found:totable())
  end)

  it("draws other random numbers for each run along an axis", function()
    local sums = cuda.mapreduce(function(_)
      return math.random()
    end, "sum", cuda.zeros { 2, 50 }, { axis = 2 })
    assert.is_true(sums[1] ~= sums[2] and sums[1] > 15 and sums[1] < 35)
  end)

  it("says what is wrong with a reduction", function()
    local a = cuda.ones(2)
    -- stylua: ignore
    for problem, arguments in pairs {
      ['"sum", "prod", "min", "max" or a function, got an array'] = { a },
      ["must return a number"] = { function(x, y) return x < y end, a },
      ["cannot be random"] = { function(x) return x * math.random() end, a },
      ["empty"] = { "max", cuda.ones(0) },
    } do
      support.fails(function()
        cuda.mapreduce(identity, table.unpack(arguments))
      end, "cuda.mapreduce", problem)
    end
  end)
end)
