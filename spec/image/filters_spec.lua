local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"

local image = cuda.image
local describe_with_scipy = oracle.found and describe or pending

-- SciPy's filters, on each channel, in double precision. A picture is padded by NumPy first where
-- SciPy reflects a window that is much larger than it wrongly.
local REFERENCE = [[
from scipy import ndimage

def each_channel(fn, a):
    if a.ndim < 3 or a.size == 0:
        return fn(a) if a.size else a
    return np.stack([fn(a[..., c]) for c in range(a.shape[2])], -1)

def filtered(name, a, edge, *given, **named):
    mode = {"mode": edge} if isinstance(edge, str) else {"mode": "constant", "cval": edge}
    def one(plane):
        more = [(0, 3 * 2 * n * (64 // n) * (edge == "reflect" and n < 8)) for n in plane.shape]
        result = getattr(ndimage, name)(np.pad(plane, more, "symmetric"), *given, **named, **mode)
        return result[tuple(slice(n) for n in plane.shape)]
    return each_channel(one, a.astype(float))

def ordered(name, a, edge, window):
    """NaN in a window gives NaN, where SciPy's result depends on the order of its comparisons."""
    key = {"footprint": window != 0} if isinstance(window, np.ndarray) else {"size": window}
    if name in ("grey_opening", "grey_closing"):
        first, second = ("grey_erosion", "grey_dilation")[:: 1 if name == "grey_opening" else -1]
        return ordered(second, ordered(first, a, edge, window), edge, window)
    a, flat = a.astype(float), edge if isinstance(edge, str) else 0
    spread = "grey_dilation" if name == "grey_dilation" else "maximum_filter"
    has_nan = filtered(spread, np.isnan(a), flat, **key) > 0
    return np.where(has_nan, np.nan, filtered(name, np.where(np.isnan(a), 0, a), edge, **key))
]]

local EDGES = { "reflect", "nearest", "wrap", 0, 1 }

-- Now and then it is a signal, has channels, is empty, or is larger than a tile.
local function picture(r, dtypes, special)
  local shape = oracle.pick(r, {
    { r(6), r(6) },
    { r(40), r(9) },
    { r(9), r(80) },
    { 30 + r(6), 62 + r(6) },
    { r(9), r(9), r(4) },
    { r(70) },
    r(3) == 1 and { r(2) - 1, r(3) - 1, r(2) - 1 } or { r(12), r(12) },
  })
  return oracle.array(r, oracle.dtype(r, dtypes), shape, special), oracle.pick(r, EDGES)
end

-- Mostly small, but sometimes one side is longer than the kernel takes at once.
local function sides(r, a)
  local list = { r(5), a.ndim > 1 and r(5) or nil }
  if r(4) == 1 then
    list[r(#list)] = 20 + r(35)
  end
  return list
end

local function mask(r, a)
  local made = oracle.array(r, "float32", sides(r, a)):gt(0)
  made:put({ r(made.size) }, true)
  return made
end

-- A mean of integers is rounded, and float arithmetic may tip a half either way.
local function check_mean(expression, values, result)
  assert.equal(values.a.dtype == "bool" and "float32" or values.a.dtype, result.dtype)
  if result.dtype:find "int" then
    values.result = result
    local error = ("float(np.abs(%s - result).max(initial=0))"):format(expression)
    assert.is_true(oracle.eval(error, values) < 0.501)
  else
    oracle.check(expression, values, { result }, { scaled = true })
  end
end

describe_with_scipy("beside SciPy,", function()
  setup(function()
    oracle.define(REFERENCE)
  end)

  it("convolve flips its weights, and skips those that are 0", function()
    oracle.trials(40, function(r)
      local a, edge = picture(r, { "float32", "float32", "uint8", "float64" }, r(3) == 1)
      local w = oracle.array(r, "float32", sides(r, a))
      local result = image.convolve(a, r(2) == 1 and w or w:totable(), { edge = edge })
      assert.is_truthy(result.dtype:find "float")
      local values = { a = a, w = w, edge = edge }
      oracle.check("filtered('convolve', a, edge, w)", values, { result }, { scaled = true })
    end)
  end)

  it("gaussian takes a sigma for each axis", function()
    oracle.trials(25, function(r)
      local a, edge = picture(r, { "float32", "uint8", "float64" }, r(3) == 1)
      local sigma = oracle.pick(r, { 0, 0.1, 0.6, 1.5, 3, 7.3 })
      sigma = a.ndim > 1 and r(2) == 1 and { sigma, r(4) - 1 } or sigma
      local values = { a = a, sigma = sigma, edge = edge }
      local result = image.gaussian(a, sigma, { edge = edge })
      check_mean("filtered('gaussian_filter', a, edge, sigma)", values, result)
    end)
  end)

  it("box centres windows of even sizes", function()
    oracle.trials(25, function(r)
      local a, edge = picture(r, { "float32", "uint8" })
      local size = r(2) == 1 and sides(r, a) or r(6)
      local values = { a = a, size = size, edge = edge }
      local result = image.box(a, size, { edge = edge })
      check_mean("filtered('uniform_filter', a, edge, size)", values, result)
    end)
  end)

  it("sobel gives the signed slope along an axis", function()
    oracle.trials(25, function(r)
      local a, edge = picture(r, { "float32", "uint8" }, r(3) == 1)
      local values = { a = a, axis = r(math.min(a.ndim, 2)), edge = edge }
      local result = image.sobel(a, values.axis, { edge = edge })
      oracle.check("filtered('sobel', a, edge, axis - 1)", values, { result })
    end)
  end)

  local function check_ordering(name, theirs, a, edge, window)
    local result = image[name](a, window, { edge = edge })
    assert.equal(a.dtype, result.dtype)
    local values = { name = theirs, a = a, edge = edge, window = window }
    oracle.check("ordered(name, a, edge, window)", values, { result }, { tolerance = 0 })
  end

  for name, theirs in pairs {
    erode = "grey_erosion",
    dilate = "grey_dilation",
    opening = "grey_opening",
    closing = "grey_closing",
  } do
    it(name .. " takes sizes, and masks that are not symmetric", function()
      oracle.trials(20, function(r)
        local a, edge = picture(r, { "float32", "bool" }, r(3) == 1)
        check_ordering(name, theirs, a, edge, r(2) == 1 and mask(r, a) or sides(r, a))
      end)
    end)
  end

  it("a bool picture with an edge of false gets SciPy's binary morphology", function()
    oracle.trials(8, function(r)
      local a = oracle.array(r, "bool", { r(9), r(9) })
      local values, edge = { a = a, m = mask(r, a) }, { edge = false }
      local results = { image.erode(a, values.m, edge), image.closing(a, values.m, edge) }
      local expression = "ndimage.binary_erosion(a, m), ndimage.binary_closing(a, m)"
      oracle.check(expression, values, results)
    end)
  end)

  it("median is right for the small windows that have kernels of their own", function()
    oracle.trials(16, function(r)
      local a, edge = picture(r, { "float32" }, r(2) == 1)
      check_ordering("median", "median_filter", a, edge, a.ndim == 1 and 3 or 1 + 2 * r(2))
    end)
  end)

  it("median takes the upper of the two middle pixels, and any size or mask", function()
    oracle.trials(16, function(r)
      local a, edge = picture(r, { "float32", "int16" }, r(2) == 1)
      local size = { 2 * r(2), a.ndim > 1 and oracle.pick(r, { 1, 3, 27 }) or nil }
      check_ordering("median", "median_filter", a, edge, r(2) == 1 and mask(r, a) or size)
    end)
  end)

  it("tiles that touch no edge are right too", function()
    local shape = support.on_gpu() and { 333, 517, 2 } or { 81, 143, 2 }
    local a = oracle.eval("np.random.default_rng(1).random(shape, 'f')", { shape = shape })
    local w = oracle.array(support.random(1), "float32", { 4, 29 })
    local result = image.convolve(a, w)
    oracle.check(
      "filtered('convolve', a, 'reflect', w)",
      { a = a, w = w },
      { result },
      { scaled = true }
    )
    check_ordering("dilate", "grey_dilation", a, "wrap", { 28, 9 })
    check_ordering("median", "median_filter", a, 0, 3)
  end)
end)
