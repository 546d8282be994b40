local cuda = require "cudalua"
local model = require "spec.ops.model"
local support = require "spec.support"

describe("cumsum", function()
  local function running_sums(data, axis)
    local sums = {}
    for _, line in ipairs(model.lines(data, axis)) do
      local sum = 0
      for k, x in ipairs(line) do
        sum = sum + model.number(x)
        sums[line.places[k]] = sum
      end
    end
    return sums
  end

  local function check(r, data)
    local a, tolerance = model.upload(r, data), model.tolerance[data.dtype]
    for axis = 1, #data.shape do
      model.check(running_sums(data, axis), data.shape, a:cumsum(axis), tolerance, "along " .. axis)
    end
    data.shape = { #data }
    model.check(running_sums(data, 1), data.shape, a:cumsum(), tolerance, "flat")
  end

  for seed, dtype in ipairs { "float32", "float16", "float64", "int32", "bool", "bfloat16" } do
    it("agrees with plain Lua on random views of " .. dtype, function()
      local r = support.random(seed)
      for _ = 1, 5 do
        check(r, model.random(r, dtype, model.shape(r, 200), r(3) == 1))
      end
    end)
  end

  it("agrees with plain Lua where rows and tiles cut each other", function()
    local r = support.random(7)
    for _, shape in ipairs { { 3, 20011 }, { 9, 4096 }, { 7001, 5 } } do
      check(r, model.random(r, "int32", shape))
    end
    check(r, model.random(r, "float32", { 5, 9001 }))
  end)

  it("agrees with plain Lua on many short columns", function()
    local r = support.random(8)
    for _, shape in ipairs { { 1, 1030 }, { 4, 2049 }, { 300, 3, 7 }, { 2, 2, 1100 } } do
      check(r, model.random(r, "float32", shape))
    end
  end)

  it("carries sums over many tiles", function()
    local n = 300001
    assert.is_true(cuda.ones(2 * n, "int32"):cumsum():eq(cuda.range(1, 2 * n)):all())
    assert.is_true(cuda.ones({ 2, n }, "int32"):cumsum(2):eq(cuda.range(1, n)):all())
  end)

  it("widens integers, and writes into out even where that is the input", function()
    assert.equal("int64", cuda.ones(2, "int32"):cumsum().dtype)
    local a = cuda.array { 1, 2, 3 }
    assert.equal(a, a:cumsum { out = a })
    assert.same({ 1, 3, 6 }, a:totable())
    support.fails(function()
      a:cumsum { out = cuda.empty(2) }
    end, "{2}", "{3}")
    support.fails(function()
      a:cumsum(1, 2)
    end, "cumsum", "got 2")
  end)
end)

describe("sort and argsort", function()
  local function stable_order(line)
    local order = support.list(#line, function(k)
      return k
    end)
    table.sort(order, function(i, j)
      local x, y = model.number(line[i]), model.number(line[j])
      if x == y or x ~= x and y ~= y then
        return i < j
      end
      return x < y or y ~= y
    end)
    return order
  end

  local function check(r, name, data)
    local expected = {}
    for _, line in ipairs(model.lines(data, #data.shape)) do
      for k, from in ipairs(stable_order(line)) do
        expected[line.places[k]] = name == "argsort" and from or line[from]
      end
    end
    model.check(expected, data.shape, cuda[name](model.upload(r, data)), 0, name)
  end

  for seed, row in ipairs {
    { "sort", "float32" },
    { "argsort", "float32" },
    { "sort", "float64" },
    { "sort", "float16" },
    { "sort", "int32" },
    { "sort", "bool" },
    { "argsort", "int8" },
    { "argsort", "uint16" },
    { "argsort", "int64" },
    { "sort", "bfloat16" },
  } do
    local name, dtype = row[1], row[2]
    it(("%s agrees with plain Lua on short and long rows of %s"):format(name, dtype), function()
      local r = support.random(seed)
      for _ = 1, 3 do
        check(r, name, model.random(r, dtype, model.shape(r, 100), true))
      end
      check(r, name, model.random(r, dtype, { 2, r(2049, 9000) }, true))
    end)
  end

  it("order keys that differ in any byte, over several tiles", function()
    local r = support.random(5)
    local data = support.list(40000, function()
      return r(-1 << 31, (1 << 31) - 1)
    end)
    data.dtype, data.shape = "int32", { #data }
    check(r, "sort", data)
  end)

  it("tie -0 with 0, count from 0 on request, and take out", function()
    local a = cuda.array { 0.0, -0.0, -1, 0.0 }
    assert.same({ 2, 0, 1, 3 }, a:argsort({ base = 0 }):totable())
    assert.same({ 3, 1, 2, 4 }, a:argsort({ out = cuda.empty(4, "int32") }):totable())
    a:sort { out = a }
    assert.same({ -1, 0, 0, 0 }, a:totable())
    support.fails(function()
      a:sort(1, true)
    end, "sort", "options")
  end)
end)
