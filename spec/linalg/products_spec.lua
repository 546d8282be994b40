local cuda = require "cudalua"
local inputs = require "spec.linalg.inputs"
local oracle = require "spec.oracle"
local support = require "spec.support"

local linalg = cuda.linalg
local describe = oracle.found and describe or pending

local CLOSE = { scaled = true, tolerance = 1e-5 }

local function array(r, dtype, ...)
  return oracle.array(r, dtype, { ... })
end

local function dtype_for(r)
  return oracle.pick(r, { "float32", "complex128" })
end

describe("beside NumPy", function()
  it("matmul of complex matrices agrees", function()
    oracle.trials(12, function(r)
      local dtype, depth =
        inputs.dtype(r) == "float32" and "complex64" or "complex128", r(3) * r(100)
      local a = array(r, dtype, r(3), r(5), depth)
      local b = array(r, oracle.pick(r, { dtype, "float32" }), depth, r(5))
      oracle.check("a @ b", { a = a, b = b }, { a:matmul(b) }, { scaled = true, dtype = true })
    end)
  end)

  it("trace and diagonal agree", function()
    oracle.trials(12, function(r)
      local a, k = array(r, dtype_for(r), r(0, 3), r(0, 5), r(5)), r(-6, 6)
      local results = { linalg.diagonal(a, k), linalg.trace(a, { offset = k }) }
      oracle.check(
        "np.diagonal(a, k, 1, 2), np.trace(a, k, 1, 2)",
        { a = a, k = k },
        results,
        CLOSE
      )
    end)
  end)

  it("outer, vecdot and cross agree", function()
    oracle.trials(10, function(r)
      local dtype, n = dtype_for(r), r(0, 4)
      local a, b, v = array(r, dtype, 2, 3, n), array(r, dtype, 3, 1), array(r, dtype, n)
      local results = {
        linalg.outer(v, v),
        linalg.vecdot(a, v),
        linalg.vecdot(v, v),
        linalg.vecdot(a, b, { axis = -2 }),
        linalg.cross(a, b, { axis = 2 }),
      }
      local expression = [[(np.outer(v, v), (a.conj() * v).sum(-1), np.vdot(v, v),
        (a.conj() * b).sum(-2), np.cross(a, b, axis=-2))]]
      oracle.check(expression, { a = a, b = b, v = v }, results, CLOSE)
    end)
  end)

  it("gives a boolean result with no axes as a Lua boolean", function()
    local no, yes = cuda.zeros({ 2, 2 }, "bool"), cuda.ones({ 2, 2 }, "bool")
    assert.is_false(linalg.tensordot(no, yes))
    assert.is_true(linalg.tensordot(yes, yes))
    assert.is_false(linalg.trace(no, { dtype = "bool" }))
  end)

  it("tensordot agrees", function()
    oracle.trials(6, function(r)
      local dtype, m, n = dtype_for(r), r(0, 3), r(4)
      local a, b = array(r, dtype, 2, m, n), array(r, dtype, m, n, 2)
      local results = {
        linalg.tensordot(a, b),
        linalg.tensordot(a, b, 0),
        linalg.tensordot(a, b, { axes = { { -1, 1 }, { 2, 3 } } }),
        linalg.tensordot(a, a, 3),
      }
      local expression = [[(np.tensordot(a, b), np.tensordot(a, b, 0),
        np.tensordot(a, b, ((2, 0), (1, 2))), np.tensordot(a, a, 3))]]
      oracle.check(expression, { a = a, b = b }, results, CLOSE)
    end)
  end)

  it("vector_norm agrees for every order, with NaN and infinities", function()
    local orders = { 2, 1, 0, math.huge, -math.huge, 3, -1, 0.5 }
    oracle.trials(24, function(r)
      local a = oracle.array(r, "float32", oracle.shape(r, { ndim = 3, empty = false }), r(3) == 1)
      local values = { a = a, p = oracle.pick(r, orders), axis = r(3), keeps = r(2) == 1 }
      local results = {
        linalg.vector_norm(a, { ord = values.p }),
        linalg.vector_norm(a, { ord = values.p, axis = values.axis, keepdims = values.keeps }),
      }
      local expression = "np.linalg.norm(a.ravel(), p), np.linalg.norm(a, p, axis - 1, keeps)"
      oracle.check(expression, values, results, CLOSE)
    end)
  end)

  it("matrix_norm agrees for every order", function()
    local r = support.random(5)
    for _, order in ipairs { "fro", "nuc", 1, -1, 2, -2, math.huge, -math.huge } do
      local a, keeps = array(r, dtype_for(r), 2, r(4), r(4)), r(2) == 1
      local results = {
        linalg.matrix_norm(a, { ord = order, keepdims = keeps }),
        linalg.matrix_norm(a[1], { ord = order }),
      }
      local expression = "np.linalg.norm(a, p, (1, 2), keeps), np.linalg.norm(a[0], p)"
      oracle.check(expression, { a = a, p = order, keeps = keeps }, results, CLOSE)
    end
  end)
end)
