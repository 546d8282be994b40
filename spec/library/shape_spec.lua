local cuda = require "cudalua"
local oracle = require "spec.oracle"
local refusals = require "spec.library.refusals"
local support = require "spec.support"

local fails, list = support.fails, support.list
local describe_with_numpy = oracle.found and describe or pending

local EXACT = { dtype = true, tolerance = 0 }

local function any_array(r, options)
  local dtype = oracle.dtype(r, { "float32", "complex64", "uint8" })
  return oracle.array(r, dtype, oracle.shape(r, options or { longest = 9 }), true)
end

-- Different axes in a random order, some counted from the end; and the same as NumPy counts them.
local function some_axes(r, ndim, count)
  local ours, theirs = {}, {}
  for axis = 1, ndim do
    table.insert(theirs, r(axis), axis - 1)
  end
  theirs = { table.unpack(theirs, 1, count or r(ndim)) }
  for i, axis in ipairs(theirs) do
    ours[i] = r(2) == 1 and axis + 1 or axis - ndim
  end
  return ours, theirs
end

describe_with_numpy("as in NumPy (which this needs),", function()
  it("views add, drop, move and reverse axes", function()
    oracle.trials(30, function(r)
      local a = any_array(r)
      local axes, x = some_axes(r, a.ndim)
      local to, y = some_axes(r, a.ndim, #axes)
      local added, z = some_axes(r, a.ndim + 2, 2)
      local wide = a:expand_dims(added)
      oracle.check(
        "np.moveaxis(a, x, y), np.flip(a, x), np.flip(a), np.expand_dims(a, z), a, a.squeeze()",
        { a = a, x = x, y = y, z = z },
        { a:moveaxis(axes, to), a:flip(axes), a:flip(), wide, wide:squeeze(added), a:squeeze() },
        EXACT
      )
      local parts = a:unstack(axes[1])
      oracle.check("tuple(np.moveaxis(a, x[0], 0))", { a = a, x = x }, parts, EXACT)
    end)
  end)

  it("stack joins along a new axis", function()
    oracle.trials(20, function(r)
      local a = any_array(r)
      local b, axis = oracle.array(r, "float32", a.shape), r(a.ndim + 1)
      local got = { cuda.stack({ a, b, a }, axis), cuda.stack({ a }, { axis = -1 }) }
      local values = { a = a, b = b, axis = axis - 1 }
      oracle.check("np.stack((a, b, a), axis), a[..., None]", values, got)
    end)
  end)

  it("roll shifts along any axes", function()
    oracle.trials(30, function(r)
      local a = any_array(r)
      local axes, x = some_axes(r, a.ndim)
      local shifts = list(#axes, function()
        return r(-12, 12)
      end)
      local got = { a:roll(shifts, axes), a:roll(shifts[1]), a:roll(3, { axis = axes }) }
      local expected = "np.roll(a, s, x), np.roll(a, s[0]), np.roll(a, 3, x)"
      oracle.check(expected, { a = a, s = shifts, x = x }, got, EXACT)
    end)
  end)

  it("repeat_ and tile repeat elements and arrays", function()
    oracle.trials(30, function(r)
      local a, n = any_array(r), r(0, 3)
      local axis = r(a.ndim)
      local counts = list(r(5), function()
        return r(12) == 1 and 0 or r(3)
      end)
      local got = { a:repeat_(n, axis), a:repeat_(n), a:tile(counts), a:tile(n) }
      local expected = "np.repeat(a, n, axis), np.repeat(a, n), np.tile(a, c), np.tile(a, n)"
      oracle.check(expected, { a = a, n = n, axis = axis - 1, c = counts }, got, EXACT)
    end)
  end)

  it("repeat_ takes a count for each element", function()
    oracle.trials(8, function(r)
      local a = any_array(r)
      local axis = r(a.ndim)
      local counts = list(a.shape[axis], function()
        return r(0, 3)
      end)
      local values = { a = a, c = cuda.array(counts, "int64"), axis = axis - 1 }
      oracle.check("np.repeat(a, c, axis)", values, { a:repeat_(counts, axis) }, EXACT)
    end)
  end)

  it("pad extends in every mode, further than the array is long", function()
    oracle.trials(50, function(r)
      local mode = oracle.pick(r, { "constant", "edge", "reflect", "symmetric", "wrap" })
      local a = any_array(r, { ndim = r(3), longest = 6, empty = mode == "constant" })
      local widths = list(a.ndim, function()
        return { r(0, 3), r(0, 3) * r(0, 4) }
      end)
      local width = oracle.pick(r, { widths, widths, widths[1], r(0, 5) })
      -- NumPy before 1.25 is wrong for some wide pads, so those are cut from an even one.
      oracle.define [[
def pad(a, width, mode):
  pairs = np.broadcast_to(width, (a.ndim, 2))
  if mode == "constant": return np.pad(a, pairs, constant_values=7)
  for axis, (before, after) in enumerate(pairs):
    n = a.shape[axis]
    a = a.take(np.pad(np.arange(n), 12 * n, mode)[12 * n - before:13 * n + after], axis)
  return a]]
      local got = a:pad(width, { mode = mode, constant_values = mode == "constant" and 7 or nil })
      oracle.check("pad(a, w, mode)", { a = a, w = width, mode = mode }, { got }, EXACT)
    end)
  end)

  it("broadcast_to and meshgrid spread their arguments", function()
    oracle.trials(15, function(r)
      local a = any_array(r, { ndim = 2, longest = 5 }):expand_dims(2)
      local shape = { r(0, 3), a.shape[1], r(4), a.shape[3] }
      oracle.check("np.broadcast_to(a, s)", { a = a, s = shape }, { a:broadcast_to(shape) }, EXACT)
      local vectors, indexing = {}, oracle.pick(r, { "xy", "ij" })
      for i = 1, r(3) do
        vectors[i] = any_array(r, { ndim = 1, longest = 5 })
      end
      local arguments = { table.unpack(vectors) }
      table.insert(arguments, indexing == "ij" and { indexing = "ij" } or {})
      local grids = { cuda.meshgrid(table.unpack(arguments)) }
      oracle.check(
        "tuple(np.meshgrid(*v, indexing=i))",
        { v = vectors, i = indexing },
        grids,
        EXACT
      )
    end)
  end)

  it("tril, triu and diag keep or make diagonals", function()
    oracle.trials(25, function(r)
      local a, k = any_array(r, { ndim = r(2, 3), longest = 7 }), r(-5, 5)
      oracle.check(
        "np.tril(a, k), np.triu(a, k)",
        { a = a, k = k },
        { a:tril(k), a:triu(k) },
        EXACT
      )
      a = any_array(r, { ndim = r(2), longest = 7 })
      oracle.check("np.diag(a, k), np.diag(a)", { a = a, k = k }, { a:diag(k), a:diag() }, EXACT)
    end)
  end)
end)

describe("the shape functions", function()
  local function matrix()
    return cuda.array { { 1, 2 }, { 3, 4 } }
  end

  it("make arrays like another", function()
    local model = cuda.empty({ 2, 1 }, "int16"):transpose()
    assert.same({ { 0, 0 } }, model:zeros_like():totable())
    assert.same({ { true, true } }, cuda.ones_like(model, "bool"):totable())
    assert.same({ { 7, 7 } }, model:full_like(7):totable())
    assert.equal("int16", model:empty_like().dtype)
    assert.equal("float64", model:full_like(0.5, { dtype = "float64" }).dtype)
  end)

  it("make complex ranges", function()
    local z = cuda.complex
    assert.same({ z(1, 0), z(2, 0) }, cuda.range(1, 2, "complex64"):totable())
    assert.same({ z(0, 0), z(0.5, 0), z(1, 0) }, cuda.linspace(0, 1, 3, "complex128"):totable())
    assert.same({ z(1, 0), z(2, -2), z(3, -4) }, cuda.linspace(1, z(3, -4), 3):totable())
    assert.same({ z(0, 0), z(1, 0) }, cuda.eye(2, "complex64")[2]:totable())
    fails(function()
      cuda.linspace(z(0, 1), 1, 2, "float32")
    end, "a complex end needs a complex dtype")
  end)

  it("give views that write to the array", function()
    local m = matrix()
    m:flip(2)[1][1] = 20
    m:unstack(2)[1][2] = 30
    m:expand_dims(2):moveaxis(1, 3):squeeze()[2][2] = 40
    assert.same({ { 1, 20 }, { 30, 40 } }, m:totable())
  end)

  it("never spread a write over repeated elements, or back to their source", function()
    for _, fuse in ipairs { true, false, "auto" } do
      cuda.configure { fuse = fuse }
      local v = cuda.array { 1, 2 }
      local wide, x = v:broadcast_to { 2, 2 }, cuda.meshgrid(v, v)
      local unread = v:broadcast_to { 3, 2 } + 1
      wide[1][1] = 9
      x[2]:assign(0)
      assert.same({ 1, 2 }, v:totable())
      v[2] = 5
      assert.same({ { 9, 2 }, { 1, 2 } }, wide:totable())
      assert.same({ { 1, 2 }, { 0, 0 } }, x:totable())
      assert.same({ { 2, 3 }, { 2, 3 }, { 2, 3 } }, unread:totable())
    end
  end)

  it("take no memory for a grid inside a fused expression", function()
    cuda.configure { fuse = true }
    finally(function()
      cuda.configure { fuse = "auto" }
    end)
    local v = cuda.eval(cuda.ones(256))
    local before = cuda.memory().used
    local x, y = cuda.meshgrid(v, v)
    assert.equal(2 * 256 * 256, (x + y):sum())
    assert.is_true(cuda.memory().used - before < x.nbytes)
  end)

  it("write to out, even where that is their input", function()
    local m = matrix()
    assert.equal(m, m:roll(1, { out = m }))
    assert.same({ { 4, 1 }, { 2, 3 } }, m:totable())
    assert.same({ { 4, 0 }, { 2, 3 } }, m:tril({ out = m }):totable())
    assert.same({ { 2, 0 }, { 0, 3 } }, m[2]:diag({ out = m }):totable())
    assert.same({ { 3, 3 }, { 0, 0 } }, m[2]:flip():expand_dims(2):tile(2, { out = m }):totable())
    assert.same({ { 0, 0 }, { 3, 3 } }, cuda.stack({ m[2], m[1] }, { out = m }):totable())
    local wide = cuda.empty(4, "float64")
    assert.same({ 0, 3, 3, 0 }, m[2]:pad(1, { out = wide }):totable())
  end)

  it("move structs", function()
    local a = cuda.array({ { 1, 2 }, { 3, 4 } }, cuda.struct { { "n", "int" }, { "x", "float" } })
    local moved = cuda.stack { a:roll(1):pad(1), a:tile(2), a:repeat_(2) }:broadcast_to { 1, 3, 4 }
    assert.same({ { { 0, 3, 1, 0 }, { 1, 3, 1, 3 }, { 1, 1, 3, 3 } } }, moved:field("n"):totable())
  end)

  it("can be recorded in a graph", function()
    local m, out = matrix(), cuda.empty { 4, 4 }
    local graph = cuda.graph(function()
      out:assign(m:roll(1, 2):pad(1, "edge"):triu() + m:tile { 2, 2 } * m[1]:repeat_(2):diag())
    end)
    m[1][1] = 5
    graph()
    assert.same(
      { { 27, 2, 5, 5 }, { 0, 22, 5, 5 }, { 0, 0, 13, 3 }, { 0, 0, 0, 11 } },
      out:totable()
    )
  end)

  it("say what is wrong with their arguments", function()
    local m = matrix()
    -- stylua: ignore
    refusals {
      ["stack: item 1 has shape {2, 2}, but item 2 has shape {2}"] = { cuda.stack, { m, m[1] } },
      ["squeeze: axis 1 has length 2"] = { cuda.squeeze, m, 1 },
      ["expand_dims: the axis needs an integer from 1 to 3"] = { cuda.expand_dims, m, 0 },
      ["expand_dims: an array has at most 8"] = { cuda.expand_dims, m, { 1, 2, 3, 4, 5, 6, 7 } },
      ["moveaxis: destination is missing"] = { cuda.moveaxis, m, 1 },
      ["moveaxis: source has 2 axes"] = { cuda.moveaxis, m, { 1, 2 }, 1 },
      ["flip: axis 2 is given twice"] = { cuda.flip, m, { 2, -1 } },
      ["flip: expected an options table or nothing, got 2"] = { cuda.flip, m, 1, 2 },
      ["flip: the axes needs a list"] = { cuda.flip, m, { 1, out = m } },
      ["roll: needs an axis for each of the 2 shifts"] = { cuda.roll, m, { 1, 2 } },
      ["roll: the shift needs an integer, got 0.5"] = { cuda.roll, m, 0.5 },
      ["roll: axis is given twice"] = { cuda.roll, m, 1, 1, { axis = 2 } },
      ['roll: unknown option "axes". It takes'] = { cuda.roll, m, 1, { axes = 2 } },
      ["repeat_: a count needs an integer from 0"] = { cuda.repeat_, m, -1 },
      ["repeat_: a count needs an integer of 0 or more"] = { cuda.repeat_, m, { 1, -1 }, 1 },
      ["one for each of the 4 elements"] = { cuda.repeat_, m, { 1, 2 } },
      ["tile: a count needs an integer from 0"] = { cuda.tile, m, math.maxinteger },
      ['pad: mode needs "constant", "edge"'] = { cuda.pad, m, 1, "mirror" },
      ["pad: the width needs a number, {before, after}, or 2"] = { cuda.pad, m, { 1, 2, 3 } },
      ["pad: a width needs an integer from 0"] = { cuda.pad, m, -1 },
      ["pad: axis 1 is empty"] = { cuda.pad, cuda.empty(0), 1, "wrap" },
      ['needs the mode "constant"'] = { cuda.pad, m, 1, "edge", { constant_values = 1 } },
      ["shape {2, 2} does not broadcast to {2, 3}"] = { cuda.broadcast_to, m, { 2, 3 } },
      ["meshgrid: argument 2 needs a vector"] = { cuda.meshgrid, m[1], m },
      ["out needs an array for each of the 2 results"] = { cuda.meshgrid, m[1], m[1], { out = m } },
      ["tril: needs a matrix"] = { cuda.tril, m[1] },
      ["diag: needs a vector or a matrix"] = { cuda.diag, m:expand_dims() },
      ["zeros_like: argument 1 needs an array"] = { cuda.zeros_like, { 2, 2 } },
    }
  end)
end)
