local cuda = require "cudalua"
local model = require "spec.ops.model"
local support = require "spec.support"

local fails, number = support.fails, model.number

local function fold(start, step)
  return function(line)
    local result = start
    for _, x in ipairs(line) do
      result = step(result, number(x))
    end
    return result
  end
end

local function place_of(sign)
  return function(line)
    local best = 1
    for place, x in ipairs(line) do
      if x ~= x then
        return place
      end
      best = sign * number(x) > sign * number(line[best]) and place or best
    end
    return best
  end
end

-- stylua: ignore
local reference = {
  sum = fold(0, function(sum, x) return sum + x end),
  prod = fold(1, function(product, x) return product * x end),
  any = fold(false, function(any, x) return any or x ~= 0 end),
  all = fold(true, function(all, x) return all and x ~= 0 end),
  argmin = place_of(-1),
  argmax = place_of(1),
}

function reference.min(line)
  return line[reference.argmin(line)]
end

function reference.max(line)
  return line[reference.argmax(line)]
end

function reference.mean(line)
  return reference.sum(line) / #line
end

local function squares(line, centre)
  return fold(0, function(sum, x)
    return sum + (x - centre) ^ 2
  end)(line)
end

function reference.var(line)
  return squares(line, reference.mean(line)) / #line
end

function reference.std(line)
  return math.sqrt(reference.var(line))
end

function reference.norm(line)
  return math.sqrt(squares(line, 0))
end

local needs_elements = { min = true, max = true, argmin = true, argmax = true }

local function check_axis(r, name, data, a, axis)
  local shape, expected, keepdims = { table.unpack(data.shape) }, {}, r(2) == 1
  for id, line in ipairs(model.lines(data, axis)) do
    expected[id] = reference[name](line)
  end
  table.remove(shape, axis)
  if keepdims then
    table.insert(shape, axis, 1)
  end
  local result = a[name](a, axis, { keepdims = keepdims })
  local tolerance, label = model.tolerance[result.dtype], name .. " along " .. axis
  model.check(expected, shape, result, tolerance, label)
  local out = model.view(r, result.dtype, shape)
  a[name](a, axis - a.ndim - 1, { keepdims = keepdims, out = out })
  model.check(expected, shape, out, tolerance, label)
end

local function check_all(r, name, data, a)
  if #data > 0 or not needs_elements[name] then
    model.check_value(reference[name](data), a[name](a), model.tolerance[data.dtype] or 1e-12, name)
  end
  for axis, extent in ipairs(data.shape) do
    if extent > 0 or not needs_elements[name] then
      check_axis(r, name, data, a, axis)
    end
  end
end

describe("reductions", function()
  for seed, row in ipairs {
    { "float32", "sum prod mean var std min max argmin argmax any all norm" },
    { "float64", "sum var" },
    { "float16", "max" },
    { "bool", "sum all" },
    { "int8", "min" },
    { "int16", "argmin" },
    { "int32", "sum" },
    { "int64", "prod max" },
    { "uint8", "argmax" },
    { "uint16", "norm" },
    { "uint32", "min" },
    { "uint64", "max" },
    { "bfloat16", "sum mean argmin" },
  } do
    local dtype, names = row[1], row[2]
    it(("agree with plain Lua on random views of %s: %s"):format(dtype, names), function()
      local r = support.random(seed)
      for name in names:gmatch "%S+" do
        for _ = 1, 6 do
          local shape = name == "prod" and { r(5), r(5) } or model.shape(r, 200)
          local data = model.random(r, dtype, shape, r(3) == 1)
          check_all(r, name, data, model.upload(r, data))
        end
      end
    end)
  end

  it("agree with plain Lua where the work is cut among blocks", function()
    local r = support.random(99)
    for _, shape in ipairs { { 3, 20001 }, { 2, 33000 }, { 1500, 36 }, { 17000, 3 } } do
      local data = model.random(r, "float32", shape)
      data[r(#data)] = 9
      local a = cuda.array(table.move(data, 1, #data, 1, {})):reshape(shape)
      for _, name in ipairs { "sum", "argmax", "var" } do
        model.check_value(reference[name](data), a[name](a), 1e-6, name)
        check_axis(r, name, data, a, shape[1] > shape[2] and 1 or 2)
      end
    end
  end)

  it("agree with plain Lua on views of many short lines", function()
    local r = support.random(98)
    for _, row in ipairs {
      { "float32", "sum mean argmax var min" },
      { "int8", "min" },
      { "int64", "prod" },
    } do
      for length = 1, 5 do
        local axis, shape = r(2), { 1024 + r(0, 1100) }
        table.insert(shape, axis, length)
        local data = model.random(r, row[1], shape, r(2) == 1)
        local a = model.upload(r, data)
        for name in row[2]:gmatch "%S+" do
          check_axis(r, name, data, a, axis)
        end
      end
    end
    assert.equal(1500, cuda.empty({ 1500, 0 }):prod(2):sum())
  end)

  it("give the same bits every time", function()
    cuda.random.seed(1)
    local a = cuda.random.uniform(200001, "float64")
    assert.equal(a:sum(), a:copy():sum())
  end)

  it("give Lua values of the natural type, and arrays of the natural dtype", function()
    local small = cuda.array({ { 1, 2 }, { 3, 5 } }, "int32")
    assert.same({ "integer", "float" }, { math.type(small:sum()), math.type(small:mean()) })
    assert.same({ "int64", "float32" }, { small:sum(1).dtype, small:mean(1).dtype })
    assert.equal(100000, cuda.ones(100000, "float16"):sum())
    assert.same({ { 11 } }, small:sum({ keepdims = true }):totable())
    assert.equal(3, cuda.full({}, 3):max())
  end)

  it("count places from 0 on request", function()
    local a = cuda.array { { 1, 9 }, { 4, 2 } }
    assert.equal(1, a:argmax { base = 0 })
    assert.same({ 1, 0 }, cuda.argmax(a, 1, { base = 0 }):totable())
  end)

  it("leave a whole array's result in any out of one element, even one of the input", function()
    local a = cuda.array { 1, 2, 3 }
    a:sum { out = a:slice { 2, 2 } }
    assert.same({ 1, 6, 3 }, a:totable())
  end)

  it("refuse what does not fit", function()
    local a = cuda.ones { 2, 3 }
    for _, case in ipairs {
      { { 0 }, "from 1 to 2" },
      { { 3 }, "got 3" },
      { { 1, 2 }, "table of options" },
      { { {}, 1 }, "one too many" },
      { { { base = 0 } }, 'unknown option "base"' },
      { { 1, { out = cuda.empty(2) } }, "out has shape {2}, but the result has shape {3}" },
      { { { out = cuda.empty(1, "int32") } }, "out is int32" },
    } do
      fails(function()
        a:sum(table.unpack(case[1]))
      end, "sum: ", case[2])
    end
    fails(function()
      cuda.empty({ 0, 3 }):min(1)
    end, "empty axis", "{0, 3}")
    fails(function()
      cuda.ones({}):sum(1)
    end, "no axes")
    fails(function()
      cuda.sum(3)
    end, "needs an array, got 3")
  end)

  it("can be recorded only with out", function()
    local a, out = cuda.ones(40000), cuda.zeros(1)
    fails(function()
      cuda.graph(function()
        a:sum()
      end)
    end, "out")
    local graph = cuda.graph(function()
      a:sum { out = out }
    end)
    a[1] = 2
    graph()
    assert.equal(40001, out[1])
  end)
end)

describe("dot", function()
  it("multiplies vectors of any layout, and widens integers", function()
    local m = cuda.array { { 1, 2 }, { 3, 4 } }
    assert.equal(2 * 3 + 4 * 4, m:slice({}, 2):dot(m[2]))
    assert.equal(0, cuda.empty(0):dot(cuda.empty(0)))
    local bytes = cuda.full(1000, -100, "int8")
    assert.equal(10000000, cuda.dot(bytes, bytes))
    assert.same({ 11 }, m[1]:dot(m[2], { out = cuda.empty(1) }):totable())
  end)

  it("refuses other shapes", function()
    fails(function()
      cuda.ones(3):dot(cuda.ones(1))
    end, "{3}", "{1}")
    fails(function()
      cuda.ones({ 2, 2 }):dot(cuda.ones { 2, 2 })
    end, "matmul")
  end)
end)

describe("allclose", function()
  it("allows a relative and an absolute error", function()
    local a = cuda.array { 1, 1000, model.INF }
    local b = cuda.array { 1, 1000.5, model.INF }
    assert.is_true(cuda.allclose(a, a))
    assert.is_false(cuda.allclose(a, b))
    assert.is_true(cuda.allclose(a, b, 1e-3))
    assert.is_true(cuda.allclose(a, b, 0, 0.5))
    assert.is_false(cuda.allclose(a, -a, 1, 1e9))
    assert.is_true(cuda.allclose(cuda.ones(5), 1))
    assert.is_false(cuda.allclose(cuda.ones(5), model.NAN))
    fails(function()
      cuda.allclose(a, b, -1)
    end, "rtol")
    fails(function()
      cuda.allclose(a, cuda.ones(2))
    end, "{3}", "{2}")
  end)
end)
