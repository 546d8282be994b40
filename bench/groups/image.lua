-- Filters for pictures, beside cupyx.scipy.ndimage.
local bench = require "bench.harness"
local cuda = require "cudalua"

local image = cuda.image

local SIDE = bench.size(8192, 64)

-- The pixels under a square window, in rows, with the edges reflected. Places count from 0.
local function window_at(a, i, size)
  local height, width, channels = a.shape[1], a.shape[2], a.shape[3] or 1
  local y, x = i // channels // width - size // 2, i // channels % width - size // 2
  local function reflected(place, length)
    return place < 0 and -1 - place or place >= length and 2 * length - 1 - place or place
  end
  local places = {}
  for k = 0, size * size - 1 do
    local pixel = reflected(y + k // size, height) * width + reflected(x + k % size, width)
    places[k + 1] = pixel * channels + i % channels + 1
  end
  return a:take(cuda.array(places, "int64")):totable()
end

local function weighted(pixels, weight)
  local sum = 0
  for k, pixel in ipairs(pixels) do
    sum = sum + weight(k) * pixel
  end
  return sum
end

-- The right result of each filter at an element.
local filters = {
  convolve = function(a, i, size, weights)
    local flat = weights:reshape({ -1 }):totable()
    return weighted(window_at(a, i, size), function(k)
      return flat[#flat + 1 - k]
    end)
  end,
  gaussian = function(a, i, sigma)
    local size, total = 8 * sigma + 1, 0
    local sum = weighted(window_at(a, i, size), function(k)
      local y, x = (k - 1) // size - size // 2, (k - 1) % size - size // 2
      local weight = math.exp(-(y * y + x * x) / (2 * sigma * sigma))
      total = total + weight
      return weight
    end)
    return sum / total
  end,
  erode = function(a, i, size)
    return math.min(table.unpack(window_at(a, i, size)))
  end,
  median = function(a, i, size)
    local pixels = window_at(a, i, size)
    table.sort(pixels)
    return pixels[#pixels // 2 + 1]
  end,
}

local cupy_names = {
  convolve = "convolve",
  gaussian = "gaussian_filter",
  erode = "grey_erosion",
  median = "median_filter",
}

for _, case in ipairs {
  { "7×7 convolve, 8192²", "convolve", 7, at_most = 0.3 },
  { "gaussian with sigma 3, 8192²", "gaussian", 3, at_most = 0.3 },
  { "9×9 erode, 8192²", "erode", 9, at_most = 0.3 },
  { "3×3 median, 8192²", "median", 3, at_most = 0.3 },
  { "5×5 median, 8192²", "median", 5 },
  { "9×9 median, 2048²", "median", 9, shape = { 2048, 2048 } },
  { "gaussian with sigma 3, 512²", "gaussian", 3, shape = { 512, 512 } },
  {
    "gaussian with sigma 3, 4096² × 3 uint8",
    "gaussian",
    3,
    shape = { 4096, 4096, 3 },
    dtype = "uint8",
  },
} do
  local work, name, size = table.unpack(case)
  bench.row(work, function()
    local shape, dtype = case.shape or { SIDE, SIDE }, case.dtype or "float32"
    shape = bench.size(shape, { 30, 40, shape[3] })
    local a = cuda.eval((cuda.random.uniform(shape) * 255):astype(dtype))
    local given = name == "convolve" and cuda.random.uniform { size, size } or size
    return {
      ours = bench.wall(10, function()
        image[name](a, given):free()
      end),
      cupy = bench.peer("filtered", cupy_names[name], size, dtype, table.concat(shape, " ")),
      targets = { { "cupy", at_most = case.at_most } },
      bytes = 2 * a.nbytes,
      check = function()
        bench.expect_elements(image[name](a, given), function(i)
          return filters[name](a, i, size, given)
        end, dtype == "uint8" and 0.01 or 1e-5)
      end,
    }
  end)
end

bench.row("resize, 4096² to 8192²", function()
  local half = SIDE // 2
  local a = cuda.eval(cuda.zeros { half, half } + cuda.range(0, half - 1))
  return {
    ours = bench.wall(10, function()
      image.resize(a, { SIDE, SIDE }):free()
    end),
    cupy = bench.peer("doubled", half),
    targets = { { "cupy" } },
    bytes = 5 * a.nbytes,
    check = function()
      bench.expect_elements(image.resize(a, { SIDE, SIDE }), function(i)
        return math.min(math.max(i % SIDE / 2 - 0.25, 0), half - 1)
      end, 1e-6)
    end,
  }
end)

-- Each gives a picture and its number of objects. For noise that is the mean for square lattices.
local pictures = {
  noise = function()
    return cuda.random.uniform({ SIDE, SIDE }):lt(0.5), 0.06577 * SIDE ^ 2, bench.size(0.005, 0.3)
  end,
  discs = function(y, x)
    local down, across = y % 64 - 32, x % 64 - 32
    return (down * down + across * across):lt(600), (SIDE // 64) ^ 2
  end,
  checkerboard = function(y, x)
    return ((y + x) % 2):eq(0), SIDE * SIDE // 2
  end,
  spiral = function(y, x)
    local ring = y:minimum(x):minimum(SIDE - 1 - y:maximum(x))
    return (ring % 2):eq(0):ne(y:eq(x + 1) & x:eq(ring)), 1
  end,
}

for name in ("noise discs checkerboard spiral"):gmatch "%S+" do
  bench.row(("label, 8192² of %s"):format(name), function()
    local x = cuda.range(0, SIDE - 1)
    local a, count, tolerance = pictures[name](x:reshape { SIDE, 1 }, x)
    return {
      ours = bench.wall(3, function()
        image.label(a):free()
      end),
      cupy = bench.peer("labelled", name, SIDE),
      targets = { { "cupy", at_most = 1.0 } },
      check = function()
        local labels, found = image.label(a)
        bench.expect(found, count, tolerance, "the number of objects")
        bench.expect(labels:max(), found, 0, "the greatest label")
        bench.expect(labels:ne(0):ne(a):sum(), 0, 0, "the number of pixels in the wrong set")
      end,
    }
  end)
end
