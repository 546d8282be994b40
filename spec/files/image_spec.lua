local cuda = require "cudalua"
local png = require "spec.files.png"
local support = require "spec.support"

local folder = support.folder()

if not package.searchpath("cudalua.codecs", package.cpath) then
  return pending "pictures need a build with libpng and libjpeg-turbo"
end

describe("where the codecs were built", function()
  local function error_with(cpath)
    local result = support.run(("package.cpath = %q cuda.image.load 'a.png'"):format(cpath))
    assert.not_matches("libpng", result.err)
    return result.err
  end

  it("but are not on package.cpath, the error says so", function()
    local message = error_with "/nowhere/?.so"
    support.contains(message, "script.lua:1: cuda.image.load", "not on package.cpath", "/nowhere/")
  end)

  it("but do not load, the error says why", function()
    local broken = support.write(folder .. "/broken.so", "")
    support.contains(error_with(broken), "did not load", broken)
  end)
end)

local function load(bytes, options, name)
  return cuda.image.load(support.write(folder .. "/" .. (name or "picture"), bytes), options)
end

local function row(width, depth, colour, bytes, chunks)
  local picture = { width = width, height = 1, depth = depth, colour = colour, rows = { bytes } }
  picture.chunks = chunks
  return png.file(picture)
end

local function refuses(bytes, ...)
  return support.fails(function()
    load(bytes)
  end, "image_spec.lua:", "cuda.image.load", ...)
end

local function fixture(name)
  return support.read("spec/files/fixtures/" .. name)
end

local function saved(name, a)
  cuda.image.save(folder .. "/" .. name, a)
  return cuda.image.load(folder .. "/" .. name)
end

local rgb = row(2, 8, png.RGB, "\255\0\0\0\51\102")

describe("a PNG", function()
  it("with a palette gives its colours, and their transparency", function()
    local palette = png.chunk("PLTE", "\1\2\3\4\5\6")
    assert.same(
      { { 4, 5, 6 }, { 1, 2, 3 } },
      load(row(2, 4, png.PALETTE, "\x10", palette))[1]:totable()
    )
    local clear = row(2, 4, png.PALETTE, "\x10", palette .. png.chunk("tRNS", "\9"))
    assert.same({ { 4, 5, 6, 255 }, { 1, 2, 3, 9 } }, load(clear)[1]:totable())
  end)

  it("of fewer than 8 bits spans 0 to 255", function()
    assert.same({ { 255, 0, 255 } }, load(row(3, 1, png.GREY, "\xa0")):totable())
    assert.same({ { 85, 170 } }, load(row(2, 2, png.GREY, "\x60")):totable())
  end)

  it("of 16 bits keeps them", function()
    local a = load(row(1, 16, png.RGBA, "\1\2\0\1\255\254\128\0"))
    assert.same({ "uint16", { { { 258, 1, 65534, 32768 } } } }, { a.dtype, a:totable() })
  end)

  it("may be grey with alpha, or interlaced", function()
    assert.same({ { { 7, 9 } } }, load(row(1, 8, png.GREY_ALPHA, "\7\9")):totable())
    local passes = { "\1", "\3", "\7\9", "\2", "\8", "\4\5\6" }
    local woven = { width = 3, height = 3, depth = 8, colour = 0, rows = passes, interlaced = true }
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }, load(png.file(woven)):totable())
  end)

  it("gives its stored values, whatever its gamma", function()
    local gamma = png.chunk("gAMA", (">I4"):pack(100000))
    assert.same({ { 100 } }, load(row(1, 8, png.GREY, "\100", gamma)):totable())
  end)

  it("is refused when it is cut short, damaged or overstated", function()
    for length = 4, #rgb - 1 do
      refuses(rgb:sub(1, length), "truncated")
    end
    refuses(rgb:gsub("\51\102", "\51\103"), "damaged")
    refuses(rgb:gsub("\r\n", "\n"), "damaged")
    refuses(row(3, 8, png.GREY, "\1"), "damaged")
    local vast = { width = 900000, height = 900000, depth = 8, colour = png.RGB, rows = { "" } }
    refuses(png.file(vast), "claims 900000 x 900000 pixels")
  end)
end)

-- The fixtures are 16 x 24, in six flat blocks. In colour those are red, green and blue, at 200
-- above and 100 below; in grey they are 40, 80 and 120 above, and 100 more below.
describe("a JPEG", function()
  local greys = { { 40, 80, 120 }, { 140, 180, 220 } }
  local function blocks(a)
    return a:slice({ 4, -1, 8 }, { 4, -1, 8 }):totable()
  end

  it("may be grey, and have any name", function()
    local a = load(fixture "grey.jpg", nil, "PHOTO.PNG")
    assert.same({ { 16, 24 }, greys }, { a.shape, blocks(a) })
  end)

  it("may be progressive, arithmetic or in CMYK", function()
    for _, name in ipairs { "progressive.jpg", "arithmetic.jpg", "cmyk.jpg" } do
      for y, strength in ipairs { 200, 100 } do
        for x, pixel in ipairs(blocks(load(fixture(name)))[y]) do
          for channel = 1, 3 do
            assert.near(channel == x and strength or 0, pixel[channel], 2)
          end
        end
      end
    end
  end)

  it("is turned upright, as its Exif data says", function()
    local corners = { 40, 120, 220, 140, 40, 140, 220, 120 }
    for orientation, corner in ipairs(corners) do
      local order, mark = table.unpack(orientation % 2 == 0 and { "<", "II" } or { ">", "MM" })
      local exif = "Exif\0\0"
        .. mark
        .. (order .. "I2I4I2I2I2I4I2xx"):pack(42, 8, 1, 274, 3, 1, orientation)
      local a =
        load("\xff\xd8\xff\xe1" .. (">I2"):pack(#exif + 2) .. exif .. fixture "grey.jpg":sub(3))
      assert.same({ orientation > 4 and 24 or 16, corner }, { #a, a[1][1] })
    end
  end)

  it("is refused when it is cut short, damaged or overstated", function()
    local whole = fixture "progressive.jpg"
    for length = 2, #whole - 1, 7 do
      refuses(whole:sub(1, length), "truncated")
    end
    refuses(whole:gsub("\8\0\16\0\24", "\8\xf0\0\xf0\0"), "claims 61440 x 61440 pixels")
    refuses(fixture "grey.jpg":gsub("\8\0\16\0\24", "\8\0\64\0\24"), "premature end")
    refuses(whole:gsub("\8\0\16\0\24", "\12\0\16\0\24"), "precision 12")
  end)
end)

describe("cuda.image.load", function()
  it("gives the channels that are asked for", function()
    assert.same({ { 76, 42 } }, load(rgb, { channels = 1 }):totable())
    assert.same({ 0, 51, 102, 255 }, load(rgb, { channels = 4 })[1][2]:totable())
    local grey = row(1, 8, png.GREY_ALPHA, "\7\9")
    assert.same({ { { 7, 7, 7 } } }, load(grey, { channels = 3 }):totable())
  end)

  it("scales to the dtype that is asked for", function()
    assert.same({ 0, 0.2, 0.4 }, load(rgb, { dtype = "double" })[1][2]:totable())
    support.near({ 0, 0.2, 0.4 }, load(rgb, { dtype = "float16" })[1][2]:totable(), 1e-3)
    support.near({ 0, 0.2, 0.4 }, load(rgb, { dtype = "bfloat16" })[1][2]:totable(), 2e-3)
    assert.same({ 0, 13107, 26214 }, load(rgb, { dtype = "uint16" })[1][2]:totable())
    assert.same({ { 128 } }, load(row(1, 16, png.GREY, "\128\0"), { dtype = "uint8" }):totable())
    local pixels = load(rgb, { dtype = "float4" })
    assert.same({ { 1, 2 }, { 1, 0, 0, 1 } }, { pixels.shape, pixels[1][1]:totable() })
  end)

  it("refuses other formats, and bad options", function()
    refuses("", "empty")
    refuses("GIF89a", "GIF")
    refuses("<html>", "neither PNG nor JPEG")
    local cases = {
      ["1 to 4, got 5"] = { channels = 5 },
      ["not int32"] = { dtype = "int" },
      ["uchar4 has 4 channels, not 3"] = { dtype = "uchar4", channels = 3 },
      ['did you mean "channels"'] = { channel = 1 },
    }
    for message, options in pairs(cases) do
      support.fails(function()
        load(rgb, options)
      end, message)
    end
  end)
end)

describe("cuda.image.save", function()
  it("keeps every sample of a PNG", function()
    local random = support.random(1)
    for dtype, most in pairs { uint8 = 255, uint16 = 65535 } do
      for channels = 1, 4 do
        local shape = { random(40), random(40), channels }
        local samples = support.list(shape[1] * shape[2] * channels, function()
          return random(0, most)
        end)
        local back = saved("a.png", cuda.array(samples, dtype):reshape(shape))
        assert.same({ dtype, shape[1], samples }, { back.dtype, #back, back:reshape(-1):totable() })
      end
    end
  end)

  it("takes the format from the extension, in any case", function()
    local starts = { ["a.PNG"] = "\x89P", ["a.Jpg"] = "\xff\xd8", ["a.JPEG"] = "\xff\xd8" }
    for name, start in pairs(starts) do
      support.near(
        { 200, 100, 50 },
        saved(name, cuda.full({ 9, 9 }, { 200, 100, 50 }, "uchar3"))[5][5]:totable(),
        0.04
      )
      assert.equal(start, support.read(folder .. "/" .. name):sub(1, 2))
    end
  end)

  it("writes a JPEG of many output buffers", function()
    local random = support.random(2)
    local noise = cuda
      .array(
        support.list(400 * 400, function()
          return random(0, 255)
        end),
        "uint8"
      )
      :reshape { 400, 400 }
    local back = saved("noise.jpg", noise)
    assert.is_true(#support.read(folder .. "/noise.jpg") > 1 << 17)
    assert.near(noise[400][400], back[400][400], 12)
  end)

  it("takes floats from 0 to 1, clamping a slight overshoot, and booleans", function()
    for _, dtype in ipairs { "float16", "bfloat16", "float32", "float64" } do
      local floats = cuda.array({ { -0.1, 0.2, 0.5, 1, 1.2 } }, dtype)
      assert.same({ { 0, 51, 128, 255, 255 } }, saved("a.png", floats):totable())
    end
    assert.same({ { 255, 0 } }, saved("a.png", cuda.array { { true, false } }):totable())
  end)

  it("refuses what is no picture, and leaves the old file", function()
    local cases = {
      { "a.png", cuda.array { { 0, 255 } }, "pixel [1][2] is 255", "0 to 1" },
      { "a.png", cuda.array { { 0 }, { -1 } }, "pixel [2][1] is -1" },
      { "a.png", cuda.array { { 0 / 0 } }, "NaN" },
      { "a.png", cuda.zeros({ 1, 1 }, "int32"), "int32", ":astype" },
      { "a.png", cuda.zeros(4), "shape {4}" },
      { "a.png", cuda.zeros { 0, 4 }, "shape {0, 4}" },
      { "a.png", cuda.zeros { 3, 8, 8 }, ":transpose{2, 3, 1}" },
      { "a.jpg", cuda.zeros { 1, 1, 4 }, "no alpha" },
      { "a.jpg", cuda.zeros { 1, 70000 }, "65500" },
      { "a.gif", cuda.zeros { 1, 1 }, ".png, .jpg or .jpeg" },
    }
    for _, case in ipairs(cases) do
      local path = support.write(folder .. "/" .. case[1], "old")
      support.fails(function()
        cuda.image.save(path, case[2])
      end, "cuda.image.save", table.unpack(case, 3))
      assert.equal("old", support.read(path))
    end
  end)
end)

describe("cuda.image.encode and decode", function()
  local r = support.random(3)
  local noise = cuda.frombytes(
    string.char(table.unpack(support.list(32 * 32, function()
      return r(0, 255)
    end))),
    "uint8",
    { 32, 32 }
  )

  it("give and take the bytes of a file", function()
    for _, format in ipairs { "png", "jpg", "JPEG" } do
      local back = saved("a." .. format, noise)
      local bytes = cuda.image.encode(noise, format)
      assert.equal(support.read(folder .. "/a." .. format), bytes)
      assert.equal(back:tobytes(), cuda.image.decode(bytes):tobytes())
      assert.same({ 32, 32, 3 }, cuda.image.decode(bytes, { channels = 3 }).shape)
    end
  end)

  it("take a JPEG's quality, as cuda.image.save does", function()
    -- The first step of quantization is 16 at quality 50, and scales by 50 / quality below that.
    for quality, step in pairs { [10] = 80, [50] = 16, [100] = 1 } do
      local bytes = cuda.image.encode(noise, "jpeg", { quality = quality })
      assert.equal(step, bytes:match "\xff\xdb..\0(.)":byte())
      cuda.image.save(folder .. "/a.jpg", noise, { quality = quality })
      assert.equal(bytes, support.read(folder .. "/a.jpg"))
    end
  end)

  it("refuse what they cannot use, where cuda.image.save warns", function()
    for cause, call in pairs {
      ["from 1 to 100"] = { "encode", noise, "jpeg", { quality = 0.9 } },
      ["quality is for JPEG"] = { "encode", noise, "png", { quality = 10 } },
      ['"quality"'] = { "encode", noise, "png", { qualty = 10 } },
      ['"png" or "jpeg"'] = { "encode", noise, "gif" },
      ["got complex64"] = { "encode", cuda.empty({ 1, 1 }, "complex64"), "png" },
      ["as a string"] = { "decode", noise },
      ["use cuda.image.load"] = { "decode", "photo.JPG" },
      ["truncated"] = { "decode", cuda.image.encode(noise, "png"):sub(1, 99) },
    } do
      support.fails(function()
        cuda.image[call[1]](table.unpack(call, 2))
      end, "image_spec.lua:", "cuda.image." .. call[1], cause)
    end
    local warnings = support.warnings(function()
      cuda.image.save(folder .. "/a.png", noise, { quality = 10 })
      cuda.image.save(folder .. "/a.png", noise, { level = 1 })
    end)
    support.contains(warnings[1], "quality is for JPEG", "ignored")
    support.contains(warnings[2], '"level"', "ignored")
  end)
end)
