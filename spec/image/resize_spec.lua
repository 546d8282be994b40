local cuda = require "cudalua"
local oracle = require "spec.oracle"

local image = cuda.image
local describe_with_scipy = oracle.found and describe or pending

local REFERENCE = [[
from scipy import ndimage

def zoomed(a, sides, edge):
    mode = {"wrap": "grid-wrap"}.get(edge, edge) if isinstance(edge, str) else "grid-constant"
    factors = [new / old for new, old in zip(sides, a.shape)] + [1] * (a.ndim - len(sides))
    cval = 0 if isinstance(edge, str) else edge
    return ndimage.zoom(a.astype(float), factors, order=1, mode=mode, cval=cval, grid_mode=True)

def smoothed(a, sides, edge):
    """Weighs the padded picture with a triangle as wide as two pixels, old or new."""
    a = a.astype(float)
    for axis, new in enumerate(sides):
        old = a.shape[axis]
        more = [(old, old) if other == axis else (0, 0) for other in range(a.ndim)]
        mode = {"reflect": "symmetric", "nearest": "edge", "wrap": "wrap"}.get(edge)
        padded = np.pad(a, more, mode) if mode else np.pad(a, more, constant_values=edge)
        distance = np.arange(-old, 2 * old) + 0.5 - (np.arange(new)[:, None] + 0.5) * old / new
        weights = np.maximum(0, 1 - abs(distance) / max(old / new, 1))
        a = np.moveaxis(np.tensordot(weights / weights.sum(1)[:, None], padded, (1, axis)), 0, axis)
    return a

def nearest(a, sides):
    return a[np.ix_(*[(2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(sides, a.shape)])]
]]

describe_with_scipy("resize", function()
  setup(function()
    oracle.define(REFERENCE)
  end)

  local function case(r, dtypes, special)
    local shape = oracle.shape(r, { ndim = r(3), longest = 30, empty = false })
    return {
      a = oracle.array(r, oracle.dtype(r, dtypes), shape, special),
      sides = { r(r(30)), #shape > 1 and r(r(30)) or nil },
      edge = oracle.pick(r, { "reflect", "nearest", "wrap", 2.5 }),
    }
  end

  it("is SciPy's linear zoom without antialiasing", function()
    oracle.trials(30, function(r)
      local c = case(r, { "float32", "float64" })
      local result = image.resize(c.a, c.sides, { edge = c.edge, antialias = false })
      oracle.check("zoomed(a, sides, edge)", c, { result }, { scaled = true })
    end)
  end)

  it("averages every pixel when it shrinks", function()
    oracle.trials(30, function(r)
      local c = case(r, { "float32", "float64" })
      local result = image.resize(c.a, c.sides, { edge = c.edge })
      oracle.check("smoothed(a, sides, edge)", c, { result }, { scaled = true })
    end)
  end)

  it("places its pixels exactly on a long axis", function()
    local c = { a = cuda.range(1, 40000, "float64"), sides = { 30001 }, edge = "nearest" }
    local result = image.resize(c.a, c.sides, { edge = c.edge, antialias = false })
    oracle.check("zoomed(a, sides, edge)", c, { result })
  end)

  it("rounds integers once, at the end", function()
    local a = cuda.array({ { 0, 5 }, { 1, 6 } }, "uint8")
    assert.same({ { 0, 1, 4, 5 }, { 1, 2, 5, 6 } }, image.resize(a, { 2, 4 }):totable())
    assert.same({ { 3 } }, image.resize(a, { 1, 1 }):totable())
    local three = cuda.array({ { 1 }, { 1 }, { 0 } }, "uint8")
    assert.same({ { 1 } }, image.resize(three, { 1, 1 }):totable())
  end)

  it("copies the nearest pixel with order 0", function()
    oracle.trials(20, function(r)
      local c = case(r, { "float32", "bool", "int64" }, true)
      local result = image.resize(c.a, c.sides, { order = 0 })
      assert.equal(c.a.dtype, result.dtype)
      oracle.check("nearest(a, sides)", c, { result }, { tolerance = 0 })
    end)
  end)
end)
