local cuda = require "cudalua"
local support = require "spec.support"

local function refuses(make, arguments, ...)
  return support.fails(function()
    make(table.unpack(arguments))
  end, ...)
end

describe("a dtype", function()
  local integers = { int8 = "i1", int16 = "i2", int32 = "i4", uint8 = "I1", uint16 = "I2" }
  integers.uint32 = "I4"
  for dtype, format in pairs(integers) do
    it(dtype .. " holds its whole range, and nothing past it", function()
      local bits = 8 * string.packsize(format)
      local low = dtype:find "^u" and 0 or -(1 << bits - 1)
      local high = low + (1 << bits) - 1
      local a = cuda.array({ low, high, 2.0 }, dtype)
      assert.equal(format:rep(3):pack(low, high, 2), a:tobytes())
      assert.same({ low, high, 2 }, a:totable())
      assert.equal("integer", math.type(a[3]))
      refuses(cuda.array, { { 0, high + 1 }, dtype }, "element [2]", dtype, tostring(high + 1))
      refuses(cuda.array, { { { 0 }, { low - 1 } }, dtype }, "element [2][1]")
    end)
  end

  it("of 64 bits loses none of them", function()
    local values = { math.mininteger, math.maxinteger, (1 << 53) + 1 }
    assert.same(values, cuda.array(values, "int64"):totable())
    assert.equal(("I8"):pack(1 << 63), cuda.array({ 2 ^ 63 }, "uint64"):tobytes())
    assert.equal(-1, cuda.frombytes(("\255"):rep(8), "uint64")[1])
    refuses(cuda.array, { { 2 ^ 63 }, "int64" }, "fits int64")
    refuses(cuda.array, { { -1 }, "uint64" }, "fits uint64", "18446744073709551615")
    refuses(cuda.array, { { 2 ^ 64 }, "uint64" }, "fits uint64")
  end)

  it("of integers refuses fractions, NaN, infinities and strings", function()
    for _, value in ipairs { 2.5, 0 / 0, math.huge, "2", true } do
      refuses(cuda.array, { { 1, value }, "int32" }, "element [2] needs an integer")
    end
  end)

  it("of floats rounds, keeps NaN and infinities, and refuses what would overflow", function()
    local values = { 0.1, -0.0, math.huge, -math.huge, 1e-40 }
    assert.equal(("fffff"):pack(table.unpack(values)), cuda.array(values):tobytes())
    assert.same(values, cuda.array(values, "float64"):totable())
    for _, dtype in ipairs { "float16", "float32", "float64" } do
      local nan = cuda.array({ 0 / 0 }, dtype)[1]
      assert.is_true(nan ~= nan)
    end
    refuses(cuda.array, { { 1e39 } }, "element [1]", "fits float32")
    refuses(cuda.array, { { 65520 }, "float16" }, "element [1]", "65504")
  end)

  it("float16 rounds once, to the nearest and ties to even", function()
    local values = { 1, 65519, 2 ^ -24, 2 ^ -25, 1 + 2 ^ -11, 1 + 2 ^ -11 + 2 ^ -40, -2051 }
    local bits = ("I2"):rep(7):pack(0x3c00, 0x7bff, 1, 0, 0x3c00, 0x3c01, 0xe802)
    assert.equal(bits, cuda.array(values, "float16"):tobytes())
  end)

  it("float16 brings every finite value back with the same bits", function()
    local bytes = table.concat(support.list(0x7c00, function(i)
      return ("I2I2"):pack(i - 1, i - 1 | 0x8000)
    end))
    local values = cuda.frombytes(bytes, "float16"):totable()
    assert.same({ 2 ^ -24, -65504 }, { values[3], values[#values] })
    assert.is_true(bytes == cuda.array(values, "float16"):tobytes())
  end)

  it("has C's names as aliases", function()
    local aliases = { float = "float32", double = "float64", half = "float16", int = "int32" }
    aliases.size_t, aliases["unsigned char"], aliases.long2 = "uint64", "uint8", "longlong2"
    for alias, name in pairs(aliases) do
      assert.equal(name, cuda.empty(1, alias).dtype)
    end
    refuses(cuda.empty, { 1, "flaot32" }, 'did you mean "float32"')
    refuses(cuda.empty, { 1, "quaternion" }, "there are bool, int8")
    refuses(cuda.empty, { 1, "int\0" }, "unknown dtype")
    refuses(cuda.empty, { 1, print }, "expected a dtype", "a function")
  end)

  it("is float32 by default, or bool, and never rounds an integer unasked", function()
    assert.equal("float32", cuda.array { 1, 1 << 24, 1 << 40 }.dtype)
    assert.same({ { true }, { false } }, cuda.array { { true }, { false } }:totable())
    assert.equal("bool", cuda.full(2, true).dtype)
    refuses(cuda.array, { { 1, 16777217 } }, "element [2]", "16777217", '"int64"')
    refuses(cuda.array, { { math.maxinteger } }, "would round")
    refuses(cuda.full, { 2, 16777217 }, "would round")
    assert.equal(16777216, cuda.array({ 16777217 }, "float32")[1])
    refuses(cuda.array, { { true, 1 } }, "element [2] needs a boolean")
  end)

  it("of vectors takes lists or named lanes", function()
    local a = cuda.array({ { 1, 2, 3 }, { x = 4, y = 5, z = 6 } }, "float3")
    assert.same({ { 2 }, 24 }, { a.shape, a.nbytes })
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, a:totable())
    refuses(cuda.array, { { { 1, 2 } }, "float3" }, "element [1] lacks field 'z'")
    refuses(cuda.array, { { { 1, 2, 3 } }, "int2" }, "more than the 2 values")
    refuses(cuda.array, { { { 1, 256 } }, "uchar2" }, "in field 'y'", "fits uint8")
  end)
end)

describe("cuda.array", function()
  it("takes its shape from the nesting", function()
    local values = { { { 1, 2 }, { 3, 4 }, { 5, 6 } } }
    local a = cuda.array(values, "int16")
    assert.same(values, a:totable())
    assert.same({ 1, 3, 6, 12, 4 }, { #a, a.ndim, a.size, a.nbytes, a.pitch })
    assert.same({ { 1, 3, 2 }, { 12, 4, 2 } }, { a.shape, a.strides })
    assert.equal(cuda.device().id, a.device)
    assert.same({ 0 }, cuda.array {}.shape)
    assert.same({ {}, {} }, cuda.array { {}, {} }:totable())
  end)

  it("gives the place of a ragged row or a hole", function()
    refuses(cuda.array, { { { 1, 2 }, { 3 } } }, "ragged", "row [2] has length 1")
    refuses(cuda.array, { { { 1, 2 }, 3 } }, "ragged", "row [2] is 3")
    refuses(cuda.array, { { 1, { 2 } } }, "ragged", "element [2]")
    refuses(cuda.array, { { 1, nil, 3 } }, "hole", "element [2]")
    refuses(cuda.array, { { { 1 }, nil, { 3 } } }, "hole", "row [2]")
    refuses(cuda.array, { { 1, 2, [100] = 3 } }, "hole", "element [3]")
    refuses(cuda.array, { { [0] = 1, 2 } }, "0 as a key")
    refuses(cuda.array, { { x = 1 } }, '"x" as a key')
  end)

  it("reads a list that has names beside it, or that was filled backwards", function()
    assert.same({ 1, 2 }, cuda.array(table.pack(1, 2)):totable())
    assert.same({ 1, 2, 3 }, cuda.array { [3] = 3, [2] = 2, [1] = 1 }:totable())
  end)

  it("reads numbers of both kinds from a table, however Lua has stored them", function()
    local random = support.random(9)
    for _, dtype in ipairs { "float32", "float64", "int8", "uint16", "int32", "uint32", "int64" } do
      for _ = 1, 20 do
        local length, values = random(300), {}
        for _ = 1, random(0, 1) * length do
          values[random(length)] = 1 -- out of order, so that some land in the hash part
        end
        for i = 1, length + 40 do
          values[i] = random(4) == 1 and i % 100 + 0.0 or i % 100
        end
        for i = length + 40, length + 1, -1 do
          values[i] = nil
        end
        assert.same(values, cuda.array(values, dtype):totable())
      end
    end
  end)

  it("refuses what is no list of numbers, at the caller's line", function()
    local loop = {}
    loop[1] = loop
    refuses(cuda.array, { loop }, "making_spec.lua:", "contain itself")
    refuses(cuda.array, { setmetatable({}, { __len = error }) }, "metamethods")
    refuses(cuda.array, { setmetatable({ 1, nil, 3 }, { __index = error }) }, "[2] is nil")
    refuses(cuda.array, { "abc" }, "cuda.frombytes")
    refuses(cuda.array, { { cuda.ones(2) } }, "cuda.concat")
    refuses(cuda.array, { { 1 }, "int", 3 }, "too many arguments")
  end)

  it("copies an array", function()
    local original = cuda.array({ 1, 2 }, "int32")
    local copy = cuda.array(original)
    original[1] = 5
    assert.same({ { 1, 2 }, "int32" }, { copy:totable(), copy.dtype })
  end)

  it("carries a table of many chunks each way, whatever the rows' length", function()
    local rows = support.list(3, function(row)
      return support.list(50001, function(column)
        return row * 100000 + column
      end)
    end)
    for _, pitched in ipairs { false, true } do
      local back = cuda.array(rows, { dtype = "int64", pitched = pitched }):totable()
      for row = 1, 3 do
        assert.is_true(table.concat(rows[row], " ") == table.concat(back[row], " "))
      end
    end
  end)
end)

describe("a very large result", function()
  it("is whole, and a failure to make it comes at the caller's line", function()
    local a = cuda.full(1 << 20, 3, "int64")
    local list = a:totable()
    assert.same({ 1 << 20, 3, 3 }, { #list, list[1], list[#list] })
    for _, method in ipairs { a.totable, a.tobytes } do
      refuses(cuda.graph, { method, a }, "making_spec.lua:", "reading a value")
    end
  end)
end)

describe("a constructor", function()
  local fills = {
    { "bool", true },
    { "uint8", 7 },
    { "int16", -2 },
    { "float16", 1.5 },
    { "float32", -0.25 },
    { "int64", 1 << 40 | 5 },
    { "float64", 0.1 },
    { "uchar3", { 1, 2, 3 } },
    { "double3", { 1, 2, 3.5 } },
  }
  for _, memory in ipairs { "device", "pinned", "managed" } do
    it("fills " .. memory .. " memory with any value", function()
      for _, fill in ipairs(fills) do
        local dtype, value = table.unpack(fill)
        local one = cuda.array({ value }, dtype):tobytes()
        for _, count in ipairs { 0, 1, 7, 30011 } do
          local options = { dtype = dtype, memory = memory }
          assert.is_true(one:rep(count) == cuda.full(count, value, options):tobytes())
          assert.is_true(("\0"):rep(#one * count) == cuda.zeros(count, options):tobytes())
        end
      end
    end)
  end

  it("makes ones of every kind", function()
    assert.same({ { 1, 1 } }, cuda.ones({ 1, 2 }, "float64"):totable())
    assert.same({ true }, cuda.ones(1, "bool"):totable())
    assert.same({ { 1, 1, 1 } }, cuda.ones(1, "short3"):totable())
    assert.same({ { 2, 2 } }, cuda.full(1, 2, "float2"):totable())
    assert.equal(1, cuda.ones({}):totable())
  end)

  it("refuses a bad shape at once", function()
    refuses(cuda.zeros, { { 2 ^ 40, 2 ^ 40 } }, "too large")
    refuses(cuda.zeros, { { 0, math.maxinteger, 4 } }, "too large")
    refuses(cuda.zeros, { -1 }, "cuda.zeros", "got -1")
    refuses(cuda.ones, { 1.5 }, "cuda.ones", "got 1.5")
    refuses(cuda.empty, { { 1, 1, 1, 1, 1, 1, 1, 1, 1 } }, "at most 8 axes")
    refuses(cuda.empty, { { rows = 2 } }, "as a key")
    refuses(cuda.zeros, { 2, 3 }, "{2, 3}")
    refuses(cuda.empty { 1 << 40, 0 }.totable, { cuda.empty { 1 << 40, 0 } }, "empty rows")
  end)

  it("refuses bad options and values", function()
    refuses(cuda.zeros, { 1, { dtyp = "int" } }, 'did you mean "dtype"')
    refuses(cuda.zeros, { 1, { memory = "host" } }, '"pinned"')
    refuses(cuda.zeros, { 1, { device = 99 } }, "99")
    refuses(cuda.zeros, { 4, { pitched = true } }, "two axes")
    refuses(cuda.full, { 1, 300, "uint8" }, "cuda.full", "fits uint8")
  end)
end)

describe("cuda.frombytes", function()
  it("reads a string as a dtype and shape", function()
    local bytes = ("i4i4i4i4"):pack(1, -2, 3, 4)
    assert.same({ 1, -2, 3, 4 }, cuda.frombytes(bytes, "int32"):totable())
    assert.same({ { 1, -2 }, { 3, 4 } }, cuda.frombytes(bytes, "int32", { 2, 2 }):totable())
    assert.equal(0, cuda.frombytes("", "float32").size)
  end)

  it("refuses a string of the wrong length", function()
    refuses(cuda.frombytes, { "abc", "int32" }, "3 bytes", "int32")
    refuses(cuda.frombytes, { "abcd", "int16", { 3 } }, "needs 6 bytes", "has 4")
    refuses(cuda.frombytes, { "abcd" }, "needs the dtype")
    refuses(cuda.frombytes, { {}, "int32" }, "expected a string")
  end)
end)
