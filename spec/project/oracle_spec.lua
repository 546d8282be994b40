local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"

local describe_with_numpy = oracle.found and describe or pending

describe_with_numpy("the oracle (which needs NumPy and SciPy)", function()
  local a = cuda.array { { 1, 2 }, { 0 / 0, 4 } }

  local function refuses(text, ...)
    local arguments = { ... }
    support.fails(function()
      oracle.check(table.unpack(arguments))
    end, text)
  end

  it("passes values both ways", function()
    oracle.define "def twice(x):\n  return 2 * x"
    local values = { a = a, n = 3, x = -0.1, s = "é\n", list = { 1, 2 }, t = { on = true } }
    local b, n, x, s, list, on = oracle.eval("twice(a[0]), n, x, s, list, t['on']", values)
    assert.same({ { 2, 4 }, 3, -0.1, "é\n", { 1, 2 }, true }, { b:totable(), n, x, s, list, on })
    assert.equal(24, oracle.eval "scipy.special.gamma(5)")
  end)

  it("accepts what agrees, in any layout", function()
    oracle.trials(20, function(r)
      local b = oracle.array(r, oracle.dtype(r, { "float32", "bool" }), oracle.shape(r), true)
      oracle.check("b.T, b.size", { b = b }, { b:transpose(), b.size }, { dtype = true })
    end)
  end)

  it("refuses another value, shape, dtype or count", function()
    refuses("result 1 of a + 1e-3", "a + 1e-3", { a = a }, { a })
    refuses("Not equal", "np.nan_to_num(a)", { a = a }, { a })
    refuses("result 2", "1, 2", {}, { 1, 3 })
    refuses("the shape is (2, 2), not (4,)", "a.ravel()", { a = a }, { a })
    refuses("float32, not float64", "a.astype(float)", { a = a }, { a }, { dtype = true })
    refuses("1 results, not 2", "a, a", { a = a }, { a })
    refuses("NameError", "b", {}, { 1 })
  end)
end)
