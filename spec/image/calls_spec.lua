local cuda = require "cudalua"
local support = require "spec.support"

local image, fails = cuda.image, support.fails

local function ramp(shape, dtype)
  local values = support.list(support.size(shape), function(i)
    return i * 37 % 101
  end)
  return cuda.array(values, dtype):reshape(shape)
end

local cross = cuda.array { { false, true, false }, { true, true, true }, { false, true, false } }
local weights = cuda.array { { 1, 2, 3 }, { 4, 5, 6 } }

-- Each filter, with its second argument.
local calls = {
  { "convolve", weights },
  { "gaussian", 1.5 },
  { "box", { 1, 4 } },
  { "sobel", 1 },
  { "median", 3 },
  { "erode", cross },
  { "dilate", 3 },
  { "opening", 2 },
  { "closing", cross },
  { "resize", { 40, 70 } },
}

describe("cuda.image", function()
  it("loads only the part that is used, and lists every name", function()
    local output = support.output [[
      local _ = cuda.image.label
      print(package.loaded["cudalua.image.filters"], package.loaded["cudalua.io.image"])
      local names = {}
      for name in pairs(cuda.image) do names[name] = true end
      print(names.load, names.gaussian, names.resize)]]
    support.contains(output, "nil\tnil\ntrue\ttrue\ttrue")
  end)

  for _, case in ipairs(calls) do
    local name, argument = table.unpack(case)
    local filter = image[name]

    it(name .. " writes into the picture itself, or a view, also in a graph", function()
      local expected = filter(ramp { 40, 70 }, argument):totable()
      local a, view = ramp { 40, 70 }, cuda.zeros({ 70, 40 }):transpose()
      assert.equal(view, filter(a, argument, { out = view }))
      assert.same(expected, view:totable())
      cuda.graph(filter, a, argument, { out = a })()
      assert.same(expected, a:totable())
    end)

    it(name .. " takes a vector's lanes for channels, and leaves no temporary", function()
      local a = ramp { 5, 6, 3 }
      local vectors = a:reinterpret("float3"):reshape { 5, 6 }
      local expected = filter(a, argument):tobytes()
      collectgarbage()
      collectgarbage "stop"
      local before = cuda.memory().used
      local result = filter(vectors, argument)
      assert.same({ "float3", expected }, { result.dtype, result:tobytes() })
      result:free()
      assert.equal(before, cuda.memory().used)
      collectgarbage "restart"
    end)

    it(name .. " refuses what it cannot use", function()
      local a, prefix = ramp { 4, 5 }, "cuda.image." .. name
      local function refuses(text, ...)
        local given = table.pack(...)
        fails(function()
          filter(table.unpack(given, 1, given.n))
        end, "calls_spec.lua", prefix, text)
      end
      refuses("the picture needs an array", { { 1 } }, argument)
      refuses("height x width (x channels), got shape {1, 1, 1, 1}", ramp { 1, 1, 1, 1 }, argument)
      refuses('the string "3"', a, "3")
      refuses("mode", a, argument, { mode = "wrap" })
      refuses('"wrap" or a number, got', a, argument, { edge = "mirror" })
      refuses("an options table or nothing", a, argument, "wrap")
      refuses("out has shape {5, 4}", a, argument, { out = ramp { 5, 4 } })
      refuses("cannot hold the float32 result", a, argument, {
        out = ramp(name == "resize" and argument or a.shape, "uint8"),
      })
    end)
  end

  it("names the fault in a window", function()
    local a = ramp { 4, 5 }
    for text, fault in pairs {
      ["the size needs"] = { image.box, a, 0 },
      ["a third axis holds channels"] = { image.gaussian, ramp { 2, 2, 3 }, { 1, 1, 0 } },
      ["sigma needs a number from 0"] = { image.gaussian, a, -1 },
      ["sigma needs a finite number"] = { image.gaussian, a, 0 / 0 },
      ["one row is {{1, 2, 1}}"] = { image.convolve, a, { 1, 2, 1 } },
      ["not be empty"] = { image.convolve, a, cuda.zeros { 0, 3 } },
      ["no true element"] = { image.erode, a, { { 0, 0 } } },
      ["the axis needs"] = { image.sobel, ramp { 2, 2, 3 }, 3 },
      ["0 to 255 for a picture of uint8"] = { image.erode, a:astype "uint8", 3, { edge = -1 } },
      ["needs an integer for a picture of int8"] = {
        image.erode,
        a:astype "int8",
        3,
        { edge = 0.5 },
      },
      ["needs real numbers"] = { image.median, a:astype "complex64", 3 },
      ["cannot be 1"] = { image.box, a:astype "complex64", 3, { edge = 1 } },
      ["{height, width}, got {8}"] = { image.resize, a, 8 },
      ["no pixels to resize"] = { image.resize, cuda.zeros { 0, 3 }, { 2, 2 } },
      ["cannot antialias"] = { image.resize, a, { 2, 2 }, { order = 0, antialias = true } },
      ["connectivity needs 4 or 8"] = { image.label, a, { connectivity = 2 } },
      ["edge cannot be 1"] = { image.label, a, { edge = 1 } },
      ["may not hold every label"] = {
        image.label,
        ramp { 30, 30 },
        { out = ramp({ 30, 30 }, "uint8") },
      },
    } do
      fails(function()
        fault[1](table.unpack(fault, 2))
      end, text)
    end
  end)
end)

describe("a picture of integers", function()
  local step = cuda.array({ 255, 255, 0, 0 }, "uint8")

  it("has slopes below 0 and above 255", function()
    local rows = cuda.array({ { 255, 0, 0, 255 } }, "uint8")
    assert.same({ { -1020, -1020, 1020, 1020 } }, image.sobel(rows, 2):totable())
    assert.equal("float3", image.sobel(cuda.zeros({ 2, 2 }, "uchar3"), 1).dtype)
  end)

  it("has means that are rounded, unless out holds floats", function()
    assert.same({ 255, 191, 128, 64 }, image.box(step, 4, { edge = "nearest" }):totable())
    local out = image.box(step, 4, { edge = "nearest", out = cuda.zeros(4) })
    assert.same({ 255, 191.25, 127.5, 63.75 }, out:totable())
  end)

  it("keeps all 64 bits in a median", function()
    local low, high = math.mininteger, math.maxinteger
    local a = cuda.array({ high, high - 1, low, low + 1, low }, "int64")
    local result = image.median(a, { true, true, true }, { edge = high - 2 })
    assert.same({ high - 1, high - 1, low + 1, low, low + 1 }, result:totable())
  end)
end)

describe("a picture of floats", function()
  it("has a mean that does not overflow", function()
    local huge = cuda.full({ 3, 3 }, 3e38)
    for _, result in ipairs {
      image.box(huge, 5),
      image.gaussian(huge, 2),
      image.resize(huge, { 1, 7 }),
    } do
      support.near(3e38, result[1][1], 1e-6)
    end
  end)

  it("has a mean that stays accurate in a very long window", function()
    support.near(0.4, image.box(cuda.array { 0.1, 0.7 }, 20000)[1], 1e-7)
  end)

  it("may be complex, and so may the weights", function()
    local i, a = cuda.complex(0, 1), cuda.array { 1, 2, 4 }
    local turning = cuda.array({ i, 1, 0 }, "complex64")
    local function parts(result)
      return { result:real():totable(), result:imag():totable() }
    end
    assert.same({ { 1, 2, 4 }, { 2, 4, 4 } }, parts(image.convolve(a, turning)))
    assert.same({ { -2, -4, -4 }, { 1, 2, 4 } }, parts(image.convolve(a * i, turning)))
    assert.same({ { 0, 0, 0 }, { 1, 3, 2 } }, parts(image.sobel(a * i, 1)))
  end)
end)

describe("label", function()
  it("works in place, and gives its count as an array in a graph", function()
    local a, count = cuda.zeros({ 2, 3 }, "int32"), nil
    local graph = cuda.graph(function()
      count = select(2, image.label(a, { out = a }))
    end)
    a:assign { { 7, 0, 7 }, { 0, 0, 7 } }
    graph()
    assert.same({ { { 1, 0, 2 }, { 0, 0, 2 } }, { 2 } }, { a:totable(), count:totable() })
  end)
end)
