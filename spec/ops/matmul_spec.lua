local cuda = require "cudalua"
local model = require "spec.ops.model"
local support = require "spec.support"

local function product(x, y, batch, rows, depth, columns)
  local x_shape, y_shape, result = { table.unpack(batch) }, { table.unpack(batch) }, {}
  table.move({ rows, depth }, 1, 2, #batch + 1, x_shape)
  table.move({ depth, columns }, 1, 2, #batch + 1, y_shape)
  for place = 0, support.size(batch) * rows * columns - 1 do
    local line, column, sum = place // columns, place % columns, 0
    for k = 0, depth - 1 do
      local a = model.broadcast_at(x, x_shape, line * depth + k + 1)
      sum = sum
        + a * model.broadcast_at(y, y_shape, (line // rows * depth + k) * columns + column + 1)
    end
    result[place + 1] = model.is_float(x.dtype) and sum or model.wrap(x.dtype, sum)
  end
  return result
end

local function joined(list, ...)
  return table.move({ ... }, 1, select("#", ...), #list + 1, { table.unpack(list) })
end

local batches = {
  { {}, {}, {} },
  { { 3 }, { 3 }, { 3 } },
  { { 2 }, {}, { 2 } },
  { { 1 }, { 2, 2 }, { 2, 2 } },
  { { 2, 1 }, { 3 }, { 2, 3 } },
}

local function check_random(dtype, seed, long)
  local r = support.random(seed)
  for round = 1, 15 do
    local left, right, batch = table.unpack(batches[round % #batches + 1])
    local sizes = { r(5), r(5), r(5) }
    sizes[round % 3 + 1] = (long or 1) * r(60, 70)
    local rows, depth, columns = table.unpack(sizes)
    local x = model.random(r, dtype, joined(left, rows, depth))
    local y = model.random(r, dtype, joined(right, depth, columns))
    local shape = joined(batch, rows, columns)
    local out = r(3) == 1 and model.view(r, dtype, shape) or nil
    local result = model.upload(r, x):matmul(model.upload(r, y), { out = out })
    model.check(product(x, y, batch, rows, depth, columns), shape, result, model.tolerance[dtype])
  end
end

describe("matmul", function()
  for seed, dtype in ipairs { "float32", "float64", "float16", "int16", "int64", "bfloat16" } do
    it("agrees with plain Lua on random views and batches of " .. dtype, function()
      check_random(dtype, seed)
    end)
  end

  it("agrees with plain Lua without cuBLAS", function()
    local matmul = require "cudalua.ops.matmul"
    matmul.cublas_backend = nil
    finally(function()
      matmul.cublas_backend = "gpu"
    end)
    check_random("float32", 9)
    check_random("float32", 10, 5)
    check_random("int16", 11, 5)
  end)

  it("describes views to cuBLAS in its column-major terms, and reports its failures", function()
    local home = support.mock_home("cublas", "12 13")
    local script = [[
      require("cudalua.ops.matmul").cublas_backend = "emulator"
      local a = cuda.array { { { 1, 2, 3 }, { 4, 5, 6 } }, { { 0, 1, 0 }, { 1, 0, 0 } } }
      local function show(x, y)
        cuda.synchronize()
        print(table.concat(x:matmul(y):reshape(-1):totable(), " "))
      end
      show(a, a:transpose { 1, 3, 2 })
      show(a[1]:transpose(), a[1]:slice({}, { 2, 3 }))
      show(a, a[1][1])
      show(a[1]:astype "bfloat16", a[1][2]:astype "bfloat16")
      print(pcall(show, cuda.ones(1, "float64"), cuda.ones(1, "float64")))]]
    local env = { CUDALUA_BACKEND = "emulator", CUDA_HOME = home, CUDALUA_NVRTC = false }
    support.contains(
      support.output(script, { env = env }),
      "14.0 32.0 32.0 77.0 1.0 0.0 0.0 1.0\n22.0 27.0 29.0 36.0 36.0 45.0\n14.0 32.0 2.0 1.0\n",
      "\n32.0 77.0\n",
      "cuBLAS failed with CUBLAS_STATUS_NOT_SUPPORTED"
    )
  end)

  local m, v = cuda.array { { 1, 2 }, { 3, 4 } }, cuda.array { 1, 10 }

  it("takes a vector as a row on the left and a column on the right", function()
    assert.same({ 21, 43 }, m:matmul(v):totable())
    assert.same({ 31, 42 }, v:matmul(m):totable())
    assert.same({ 14, 20 }, m:slice({}, 2):matmul(m):totable())
    assert.same({ 21, 43 }, m:matmul(v:astype "int32"):totable())
    assert.equal(101, v:matmul(v):sum())
  end)

  it("may write over a factor", function()
    local a = m:copy()
    a:matmul(a, { out = a })
    assert.same({ { 7, 10 }, { 15, 22 } }, a:totable())
  end)

  it("can be first used inside a graph, and on another stream", function()
    local script = [[
      local a, out = cuda.array { { 1, 2 }, { 3, 4 } }, cuda.zeros { 2, 2 }
      local graph = cuda.graph(function() a:matmul(a, { out = out }) end)
      a[1][1] = 2
      graph()
      cuda.stream():run(function() out:matmul(a, { out = out }) end)
      print(out[1][1])]]
    assert.equal("56.0\n", support.output(script))
  end)

  it("names both shapes of a mismatch", function()
    local cases = { { { 2, 3 }, { 2, 3 } }, { { 2, 1, 1 }, { 3, 1, 1 } }, { {}, { 1 } } }
    for _, shapes in ipairs(cases) do
      support.fails(function()
        cuda.ones(shapes[1]):matmul(cuda.ones(shapes[2]))
      end, ("{%s} and {%s}"):format(
        table.concat(shapes[1], ", "),
        table.concat(shapes[2], ", ")
      ))
    end
  end)
end)
