local cuda = require "cudalua"
local oracle = require "spec.oracle"
local refusals = require "spec.library.refusals"
local support = require "spec.support"

local describe_with_numpy = oracle.found and describe or pending

local INF, NAN = math.huge, 0 / 0

-- With some NaN, but no infinity: NumPy's interpolation makes NaN of that.
local function with_nan(r, dtypes, shape)
  local a = oracle.array(r, oracle.dtype(r, dtypes), shape, r(2) == 1)
  return a.dtype:find "float" and a:assign(NAN, { where = a:isinf() }) or a
end

describe_with_numpy("as in NumPy (which this needs),", function()
  it("median and quantile reduce any axes, by every method", function()
    oracle.define [[
def quantile(a, q, axes, keepdims, skipnan, method="linear"):
  axes = tuple(range(a.ndim)) if axes is None else tuple(x - 1 for x in axes)
  if a.size == 0: return np.full(np.shape(q) + a.sum(axes, keepdims=keepdims).shape, np.nan)
  f = np.nanquantile if skipnan else np.quantile
  return f(a.astype(float), q, axes, keepdims=keepdims, method=method)]]
    oracle.trials(40, function(r)
      local a = with_nan(r, { "float32", "float32", "int8" }, oracle.shape(r, { longest = 12 }))
      local axes = ({ { r(a.ndim) }, a.ndim > 1 and { a.ndim, 1 } or nil })[r(3)]
      local options = { axes = axes, keepdims = r(3) == 1, skipnan = r(2) == 1 }
      local values = { a = a, o = options, q = oracle.pick(r, { r(), 0.5, { 0, r(), 1 } }) }
      local given = "o.get('axes'), o['keepdims'], o['skipnan']"
      local close = { tolerance = a.dtype:find "float16" and 1e-2 or 1e-6 }
      oracle.check(("quantile(a, 0.5, %s)"):format(given), values, { a:median(options) }, close)
      options.method = oracle.pick(r, { "linear", "lower", "higher", "nearest", "midpoint" })
      local expected = ("quantile(a, q, %s, o['method'])"):format(given)
      oracle.check(expected, values, { a:quantile(values.q, options) }, close)
    end)
  end)

  it("bincount counts integers, or adds their weights", function()
    oracle.trials(12, function(r)
      local shape, base = oracle.shape(r, { longest = 300 }), r(0, 1)
      local a = oracle.array(r, "int32", shape):abs() * oracle.pick(r, { 1, 97 }) + base
      local w, least = oracle.array(r, oracle.dtype(r, { "float32" }), shape), r(0, 150)
      oracle.check(
        "np.bincount(a.ravel()), np.bincount(a.ravel() - base, w.ravel(), least)",
        { a = a, w = w, base = base, least = least },
        { a:bincount(), a:bincount(w, { minlength = least, base = base }) }
      )
    end)
  end)

  it("bincount counts false as 0 and true as 1", function()
    assert.same({ 3 }, cuda.zeros(3, "bool"):bincount():totable())
    assert.same({ 1, 2 }, cuda.array({ true, false, true }):bincount():totable())
  end)

  it("bincount shares many bins among its blocks", function()
    for _, bins in ipairs { 12288, 12289, 30000, 60000 } do
      local a =
        oracle.eval("np.random.default_rng(1).integers(n, size=28001, dtype='i4')", { n = bins })
      oracle.check(
        "np.bincount(a, minlength=n)",
        { a = a, n = bins },
        { a:bincount { minlength = bins } }
      )
    end
  end)

  it("bincount adds up common and rare values among more bins than shared memory has", function()
    local a = oracle.eval "(np.random.default_rng(1).random(30001) ** 9 * 200000).astype('i4')"
    local weights = oracle.eval "np.arange(30001) % 7 - 2.5"
    oracle.check("np.bincount(a)", { a = a }, { a:bincount() })
    oracle.check("np.bincount(a, w)", { a = a, w = weights }, { a:bincount(weights) })
  end)

  it("histogram gives the edges, and takes its range from the values that are not NaN", function()
    oracle.trials(15, function(r)
      local a, bins = with_nan(r, { "float32", "int8" }, oracle.shape(r)), 1 << r(0, 4)
      local values = { a = a, bins = bins }
      oracle.check("np.histogram(a[a == a].astype(float), bins)", values, { a:histogram(bins) })
      oracle.check(
        "np.histogram(a.astype(float), bins, (-3, 5))",
        values,
        { a:histogram(bins, -3, 5) }
      )
    end)
  end)

  it("cov relates rows or columns", function()
    oracle.trials(8, function(r)
      local dtype, n, rowvar = oracle.dtype(r, { "float32", "complex64" }), r(3, 20), r(2) == 1
      local a = oracle.array(r, dtype, rowvar and { r(2, 4), n } or { n, r(2, 4) })
      local v, ddof = oracle.array(r, dtype, { n }), r(0, 2)
      oracle.check(
        "np.cov(a, rowvar=rowvar), np.cov(a, v, rowvar, ddof=ddof), np.cov(v)",
        { a = a, v = v, rowvar = rowvar, ddof = ddof },
        { a:cov { rowvar = rowvar }, a:cov(v, { rowvar = rowvar, ddof = ddof }), v:cov() },
        { scaled = true, tolerance = dtype:find "float16" and 1e-2 or 1e-5 }
      )
    end)
  end)

  it("diff subtracts neighbours", function()
    oracle.trials(20, function(r)
      local dtype = oracle.dtype(r, { "float32", "uint8", "bool" })
      local a = oracle.array(r, dtype, oracle.shape(r, { longest = 9 }), true)
      local n, axis, first = r(3), r(a.ndim), dtype == "bool" or 2
      oracle.check(
        "np.diff(a), np.diff(a, 0), np.diff(a, n, x), np.diff(a, n, x, a.dtype.type(first), a)",
        { a = a, n = n, x = axis - 1, first = first },
        {
          a:diff(),
          a:diff(0),
          a:diff(n, axis),
          a:diff { n = n, axis = axis, prepend = first, append = a },
        },
        { dtype = true }
      )
    end)
  end)

  it("cumprod multiplies along an axis", function()
    oracle.trials(8, function(r)
      local a =
        oracle.array(r, oracle.dtype(r, { "float32", "int8" }), oracle.shape(r, { longest = 4 }))
      local axis = r(a.ndim)
      oracle.check(
        "np.cumprod(a, x)",
        { a = a, x = axis - 1 },
        { a:cumprod(axis) },
        { dtype = true }
      )
    end)
  end)

  it("interp joins samples by straight lines", function()
    oracle.trials(15, function(r)
      local x = oracle.array(r, oracle.dtype(r, { "float32" }), oracle.shape(r), true)
      local xp = oracle.array(r, "float32", { r(2, 30) }):sort()
      local fp = oracle.array(r, oracle.dtype(r, { "float32", "complex64" }), xp.shape)
      if fp.dtype:find "complex" then -- a complex NaN may have any other part
        x:assign(0, { where = x:isnan() })
      end
      local got = { x:interp(xp, fp), x:interp(xp, fp, { left = -20, right = 20 }) }
      local expected = "np.interp(x, xp, fp), np.interp(x, xp, fp, -20, 20)"
      oracle.check(expected, { x = x, xp = xp, fp = fp }, got)
    end)
  end)
end)

describe("the statistics", function()
  it("count the values beside a NaN in a histogram of their own range", function()
    local counts, edges = cuda.array({ 1, NAN, 2, 5 }):histogram(2)
    assert.same({ { 2, 1 }, { 1, 3, 5 } }, { counts:totable(), edges:totable() })
    counts, edges = cuda.array({ NAN }):histogram(2)
    assert.same({ { 0, 0 }, { 0, 0.5, 1 } }, { counts:totable(), edges:totable() })
  end)

  it("neither overflow nor make NaN of an infinity", function()
    assert.equal(INF, cuda.array({ 1, INF }):median())
    assert.equal(2, cuda.array({ 1, 2, INF }):median())
    assert.equal(0, cuda.array({ -1e308, 1e308 }, "float64"):median())
    assert.equal(1700000001.5, cuda.array({ 1700000001, 1700000002 }, "int32"):median())
    assert.equal(0.5, cuda.array({ 1700000001, 1700000002 }, "int32"):cov())
  end)

  it("interpolate with Lua's numbers and tables", function()
    local times = cuda.array({ 1700000001, 1700000003 }, "int32")
    assert.equal(0.1, cuda.ones(1):interp(cuda.ones(1, "float64"), { 0.1 })[1])
    assert.equal(15, cuda.interp(1700000002, times, { 10, 20 }))
    assert.same({ 0, 2.5 }, cuda.array({ -1, 0.25 }):interp({ 0, 1 }, { 0, 10 }):totable())
  end)

  it("can be recorded in a graph, with out", function()
    local a, middle, counts = cuda.zeros(3, "int32"), cuda.empty(1), cuda.empty(4, "int64")
    local graph = cuda.graph(function()
      a:median { out = middle }
      a:bincount { out = counts }
    end)
    a:assign { 2, 0, 2 }
    graph()
    assert.same({ { 2 }, { 1, 0, 2, 0 } }, { middle:totable(), counts:totable() })
    a[1] = 4
    support.fails(function()
      graph()
      cuda.synchronize()
    end, "the value 4 (number 1) is outside 0 to 3, the bins of out")
  end)

  it("say what is wrong with their arguments", function()
    local m, v = cuda.array { { 1, 2 }, { 3, 4 } }, cuda.array { 2, 1 }
    local z, int = v:astype "complex64", cuda.array({ 1, -2 }, "int32")
    -- stylua: ignore
    refusals {
      ["median: argument 1 needs real numbers"] = { cuda.median, z },
      ["median: the axis needs an integer from 1 to 2"] = { cuda.median, m, 3 },
      ["q needs numbers from 0 to 1, got 50"] = { cuda.quantile, v, 50 },
      ["q needs numbers from 0 to 1, got 75"] = { cuda.quantile, v, { 0.5, 75 } },
      ['quantile: method needs "linear"'] = { cuda.quantile, v, 1, { method = "cubic" } },
      ["bincount: needs integers, got float32"] = { cuda.bincount, v },
      ["bincount: the value -2 (number 2) is less than 0"] = { cuda.bincount, int },
      ["bincount: the weights have shape {2, 2}"] = { cuda.bincount, int, m },
      ["histogram: argument 1 needs real numbers"] = { cuda.histogram, z, 2 },
      ["cov: argument 1 needs a vector or a matrix"] = { cuda.cov, m:expand_dims() },
      ["cov: argument 1 has 2 observations, but y has 4"] = { cuda.cov, m, m:reshape(4) },
      ["diff: n needs an integer of 0 or more"] = { cuda.diff, v, -1 },
      ["diff: item 1 has shape {2}"] = { cuda.diff, m, { prepend = v } },
      ["interp: element 2 of argument 2 is less"] = { cuda.interp, v, v, v },
      ["interp: needs one sample or more"] = { cuda.interp, v, { 1, 2, 3 }, v },
      ["interp: argument 1 needs real numbers"] = { cuda.interp, z, v, v },
    }
  end)
end)
