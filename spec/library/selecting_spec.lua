local cuda = require "cudalua"
local oracle = require "spec.oracle"
local refusals = require "spec.library.refusals"
local support = require "spec.support"

local describe_with_numpy = oracle.found and describe or pending

local EXACT, NAN = { dtype = true, tolerance = 0 }, 0 / 0
local REAL, ANY = { "float32", "float32", "int8" }, { "float32", "int8", "complex64" }

local function any_array(r, dtypes, options)
  return oracle.array(
    r,
    oracle.dtype(r, dtypes),
    oracle.shape(r, options or { longest = 12 }),
    true
  )
end

describe_with_numpy("as in NumPy (which this needs),", function()
  setup(function()
    oracle.define [[
def order(a, axis, descending):
  if not descending: return np.argsort(a, axis, "stable")
  return a.shape[axis] - 1 - np.flip(np.argsort(np.flip(a, axis), axis, "stable"), axis)
def top(a, k, axis, descending):
  places = order(a, axis, descending).take(np.arange(k), axis)
  return np.take_along_axis(a, places, axis), places + 1
def unique(a):
  a = np.where(np.isnan(a), np.nan, a).astype(a.dtype) if a.dtype.kind == "c" else a
  values, index, inverse, counts = np.unique(a, True, True, True)
  return values, index + 1, inverse.reshape(a.shape) + 1, counts]]
  end)

  it("sort and argsort go along any axis, up or down, and are stable", function()
    oracle.trials(24, function(r)
      local long = r(6) == 1 and { ndim = r(2), longest = 9000 }
      local a = any_array(r, REAL, long)
      local options = { axis = r(a.ndim), descending = r(2) == 1 }
      local values = { a = a, x = options.axis - 1, down = options.descending }
      oracle.check(
        "top(a, a.shape[x], x, down)",
        values,
        { a:sort(options), a:argsort(options) },
        EXACT
      )
    end)
  end)

  it("long rows descend", function()
    oracle.trials(3, function(r)
      local a = oracle.array(r, oracle.dtype(r, REAL), { 2, r(2049, 9000) }, true)
      local got = { a:sort { descending = true }, a:argsort { descending = true } }
      oracle.check("top(a, a.shape[1], 1, True)", { a = a }, got, EXACT)
    end)
  end)

  it("topk gives the start of a stable sort", function()
    local function check(r, a, axis, k)
      local largest = r(2) == 1
      local values = { a = a, k = k, x = axis - 1, down = largest }
      oracle.check("top(a, k, x, down)", values, { a:topk(k, axis, { largest = largest }) }, EXACT)
    end
    oracle.trials(15, function(r)
      local a = any_array(r, REAL)
      local axis = r(a.ndim)
      check(r, a, axis, r(0, a.shape[axis]))
    end)
    oracle.trials(6, function(r) -- long enough for chunks, with few ties or with many
      local rows = r(3)
      local shape = { r(16384, 20000) // rows + 1, rows }
      local a = r(2) == 1 and oracle.array(r, "float32", shape, true)
        or oracle.eval("np.random.default_rng(1).normal(size=s).astype('f')", { s = shape })
      a[#a][1], a[1][rows] = 100, -100
      check(r, a, 1, r(60))
    end)
  end)

  it("take_along_axis takes each line's own indices, and broadcasts", function()
    oracle.trials(20, function(r)
      local a = any_array(r, ANY, { longest = 9, empty = false })
      local axis, shape = r(a.ndim), a.shape
      for i, extent in ipairs(shape) do
        shape[i] = i == axis and r(0, 5) or extent == 1 and r(3) or r(3) == 1 and 1 or extent
      end
      local values = { a = a, s = shape, x = axis - 1 }
      values.i = oracle.eval("np.random.default_rng(1).integers(a.shape[x], size=s) + 1", values)
      local got = a:take_along_axis(values.i, axis)
      oracle.check("np.take_along_axis(a, i - 1, x)", values, { got }, EXACT)
    end)
  end)

  it("nonzero and count_nonzero find what is not zero", function()
    oracle.trials(12, function(r)
      local a = any_array(r, ANY, { longest = r(4) == 1 and 700 or 12 })
      a:assign(0, { where = oracle.array(r, "bool", a.shape) })
      oracle.check("tuple(i + 1 for i in np.nonzero(a))", { a = a }, { a:nonzero() }, EXACT)
      oracle.check("np.nonzero(a)", { a = a }, { a:ne(0):nonzero { base = 0 } }, EXACT)
      local counts = { a:count_nonzero(), a:count_nonzero(-1, { keepdims = true }) }
      oracle.check("np.count_nonzero(a), np.count_nonzero(a, -1, keepdims=True)", { a = a }, counts)
    end)
  end)

  it("searchsorted and isin look values up", function()
    oracle.trials(15, function(r)
      local a, v = any_array(r, REAL, { ndim = 1, longest = 90 }), any_array(r, { "float32" })
      local side = oracle.pick(r, { "left", "right" })
      oracle.check(
        "(np.searchsorted(np.sort(a), v, side) + 1,) * 2 + (np.isin(v, a), ~np.isin(v, a))",
        { a = a, v = v, side = side },
        {
          a:sort():searchsorted(v, side),
          a:searchsorted(v, { side = side, sorter = a:argsort() }),
          v:isin(a),
          v:isin(a, { invert = true }),
        },
        EXACT
      )
    end)
  end)

  it("unique gives the values, their first places, the inverse and the counts", function()
    oracle.trials(15, function(r)
      local a = any_array(r, ANY, { longest = 60 })
      local all = { a:unique { return_index = true, return_inverse = true, return_counts = true } }
      local function plain(values) -- a complex NaN may have any other part
        return a.dtype:find "complex" and cuda.where(values:isnan(), NAN, values) or values
      end
      all[1] = plain(all[1])
      oracle.check("unique(a)", { a = a }, all, EXACT)
      oracle.check("unique(a)[0]", { a = a }, { plain(a:unique()) }, EXACT)
    end)
  end)

  it("unique skips the passes over bytes that all its integers share", function()
    for _, range in ipairs { "0, 200", "-70000, -66000", "-9, 9" } do
      local a = oracle.eval(("np.random.default_rng(1).integers(%s, 1 << 16, 'i4')"):format(range))
      oracle.check("np.unique(a)", { a = a }, { a:unique() }, EXACT)
      if range == "-70000, -66000" then
        oracle.check("unique(a)[:2]", { a = a }, { a:unique { return_index = true } }, EXACT)
      end
    end
  end)

  it("assign writes only where a mask is true", function()
    oracle.trials(12, function(r)
      local a = any_array(r, ANY)
      local mask = oracle.array(r, "bool", { table.unpack(a.shape, r(a.ndim)) })
      local v = r(2) == 1 and 3 or oracle.array(r, a.dtype, { table.unpack(a.shape, r(a.ndim)) })
      local values = { a = a:copy(), v = v, m = mask }
      oracle.check("np.where(m, v, a)", values, { a:assign(v, { where = mask }) })
    end)
  end)
end)

describe("the selecting functions", function()
  it("take Lua's numbers and tables, exactly beside integers and rounded beside floats", function()
    local a, big = cuda.array { 0.1, 0.2, 0.2, 7 }, cuda.array({ 1 << 53, (1 << 53) + 1 }, "int64")
    assert.same({ 2, 4 }, { a:searchsorted(0.2), a:searchsorted(0.2, "right") })
    assert.same({ true, false, false, true }, a:isin({ 7, 0.1 }):totable())
    assert.same({ 1, 1, 1, 3 }, cuda.searchsorted({ 1, 5 }, a):totable())
    assert.same({ false, true }, big:isin((1 << 53) + 1):totable())
    assert.same({ true, false }, { cuda.isin(7, a), cuda.isin(0.5, big) })
    assert.same({ false }, cuda.array({ 44 }, "int8"):isin({ 300, 44.5 }):totable())
  end)

  it("find complex numbers by both parts", function()
    local z = cuda.complex
    local a = cuda.array({ z(1, 2), z(1, 3), z(NAN, 0), z(4, 0) }, "complex64")
    assert.same({ false, true, false, true }, a:isin({ z(1, 3), 4, NAN, z(2, 2) }):totable())
    a:put({ 3 }, z(5, 6))
    assert.same({ z(5, 6), z(1, 2) }, a:take({ 3, 1 }):totable())
  end)

  it("shuffle with every order equally likely", function()
    cuda.random.seed(1)
    local seen = {}
    for _ = 1, 120 do
      local order = table.concat(cuda.random.permutation(3):totable())
      seen[order] = (seen[order] or 0) + 1
    end
    for order in ("123 132 213 231 312 321"):gmatch "%d+" do
      assert.near(20, seen[order], 14) -- three and a half standard deviations
    end
    assert.same({ 0, 1, 2 }, cuda.random.permutation(3, { base = 0 }):sort():totable())
    local rows = cuda.range(1, 100):reshape { 50, 2 }
    local shuffled = cuda.random.permutation(rows)
    assert.is_false(shuffled:allclose(rows))
    assert.same(rows:totable(), shuffled:take(shuffled:slice({}, 1):argsort(), 1):totable())
  end)

  it("treat -0 as 0", function()
    local a = cuda.array { 0.0, -0.0, 0.0 }
    assert.same({ 1, 0 }, { #a:unique(), #a:nonzero() })
    assert.same({ 1, 2, 3 }, a:argsort({ descending = true }):totable())
  end)

  it("assign structs, tables and overlapping views under a mask", function()
    local points = cuda.zeros(3, "int2")
    points:assign({ 1, 2 }, { where = { true, false, true } })
    assert.same({ 2, 0, 2 }, points:field("y"):totable())
    local a = cuda.array { 1, 2, 3 }
    assert.same({ 3, 2, 1 }, a:assign(a:flip(), { where = a:ne(2) }):totable())
    assert.same({ 3, 8, 9 }, a:assign({ 7, 8, 9 }, { where = a:lt(3) }):totable())
  end)

  it("warn of a mask that is misplaced or nil", function()
    local a = cuda.zeros(1)
    local texts = support.warnings(function()
      a:assign(4, a:gt(0))
      a:assign(5, { where = nil })
    end)
    support.contains(texts[1], "{where = mask}")
    support.contains(texts[2], "every element is written")
    assert.equal(5, a[1])
  end)

  it("can be recorded in a graph, nonzero where out gives the length", function()
    local m, outs = cuda.array { { 0, 5 }, { 3, 0 } }, {}
    for _, name in ipairs { "rows", "columns", "best", "place" } do
      outs[name] = cuda.empty(2, "int64")
    end
    local top = cuda.empty { 2, 1 }
    local graph = cuda.graph(function()
      m:nonzero { out = { outs.rows, outs.columns } }
      m:topk(1, { out = { top, outs.best:expand_dims(2) } })
      m[1]:sort():searchsorted(m[2], { out = outs.place })
      m:assign(-1, { where = m:isin(0) })
    end)
    m:assign { { 4, 0 }, { 0, 9 } }
    graph()
    assert.same({ { 4 }, { 9 } }, top:totable())
    assert.same({ { 4, -1 }, { -1, 9 } }, m:totable())
    for name, result in pairs(outs) do
      assert.same(name == "place" and { 1, 3 } or { 1, 2 }, result:totable())
    end
  end)

  it("say what is wrong with their arguments", function()
    local m, v = cuda.array { { 1, 2 }, { 3, 4 } }, cuda.array { 2, 1 }
    local z, int = v:astype "complex64", v:astype "int64"
    -- stylua: ignore
    refusals {
      ["sort: argument 1 needs real numbers"] = { cuda.sort, z },
      ["sort: descending needs true or false, got 1"] = { cuda.sort, v, { descending = 1 } },
      ["argsort: the axis needs an integer from 1 to 2"] = { cuda.argsort, m, { axis = 0 } },
      ["topk: k needs an integer from 0 to 2, got 3"] = { cuda.topk, m, 3 },
      ["topk: argument 1 needs real numbers"] = { cuda.topk, z, 1 },
      ["topk: out needs an array for each of the 2 results"] = { cuda.topk, v, 2, { out = v } },
      ["take_along_axis: the indices have shape {2}"] = { cuda.take_along_axis, m, int },
      ["take_along_axis: index 3 (number 2"] = { cuda.take_along_axis, m, { { 1 }, { 3 } } },
      ["nonzero: the array has no axes"] = { cuda.nonzero, cuda.ones {} },
      ["takes an axis or the option axes"] = { cuda.count_nonzero, m, 1, { axes = { 2 } } },
      ["searchsorted: element 2 is less than the one before"] = { cuda.searchsorted, v, 1 },
      ["searchsorted: argument 1 needs a vector"] = { cuda.searchsorted, m, 1 },
      ["searchsorted: argument 1 needs real numbers"] = { cuda.searchsorted, z, 1 },
      ['side needs "left" or "right"'] = { cuda.searchsorted, v, 1, "middle" },
      ["sorter needs an index for each"] = { cuda.searchsorted, v, 1, { sorter = { 2 } } },
      ["isin: argument 2 needs an array, a table or a number"] = { cuda.isin, v, "1" },
      ["isin: argument 1 needs an array"] = { cuda.isin, 1, { 1 } },
      ["no integer dtype holds both"] = { cuda.isin, int, int:astype "uint64" },
      ['unique: unknown option "counts"'] = { cuda.unique, v, { counts = true } },
      ["assign: the mask needs the dtype bool"] = { v.assign, v, 0, { where = v } },
      ["assign: the mask is a Lua boolean"] = { v.assign, v, 0, { where = v == 1 } },
      ["assign: the mask has shape {2, 2}"] = { v.assign, v, 0, { where = m:gt(0) } },
      ["assign: the value has shape {2, 2}"] = { v.assign, v, m, { where = v:gt(0) } },
      ["int64 may not hold the values of float32"] = { v.assign, int, v, { where = v:gt(0) } },
      ['assign: unknown option "mask"'] = { v.assign, v, 0, { mask = v:gt(0) } },
    }
  end)
end)
