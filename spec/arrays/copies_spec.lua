local cuda = require "cudalua"
local model = require "spec.arrays.model"
local support = require "spec.support"

local sizes = { uint8 = 1, int16 = 2, uchar3 = 3, int32 = 4, int64 = 8, int3 = 12, int4 = 16 }
local dtypes = { "uint8", "int16", "uchar3", "int32", "int64", "int3", "int4" }
local memories = { "device", "device", "pinned", "managed" }

local function random_place(random, dtype, ndim)
  return { dtype = dtype, memory = memories[random(4)], pitched = ndim > 1 and random(3) == 1 }
end

-- An array of random bytes, and the list of its elements.
local function random_array(random, shape, options)
  local count = #model.new(shape).places
  local elements = model.random_elements(random, count, sizes[options.dtype])
  return cuda.frombytes(table.concat(elements), options, shape), elements
end

describe("a copy", function()
  it("of any view, from any memory to any other, has its elements", function()
    local random = support.random(2)
    for _ = 1, 300 do
      local shape, dtype = model.random_shape(random, 4, 7), dtypes[random(#dtypes)]
      local whole, elements = random_array(random, shape, random_place(random, dtype, #shape))
      local view, expected = model.random_view(random, whole)
      local copy = view:copy(random_place(random, dtype, view.ndim))
      assert.equal(model.bytes(expected, elements), copy:tobytes())
    end
  end)

  it("of a transposed array is right across tiles, for every size of element", function()
    local random = support.random(3)
    local shapes = { { 128, 192 }, { 65, 131 }, { 3, 2500 }, { 2500, 3 }, { 3, 40, 70 } }
    for _, dtype in ipairs(dtypes) do
      for _, shape in ipairs(shapes) do
        local whole, elements = random_array(random, shape, { dtype = dtype })
        local axes = #shape == 2 and { 2, 1 } or { 1, 3, 2 }
        local expected = model.bytes(model.transpose(model.new(shape), axes), elements)
        assert(expected == whole:transpose(axes):copy():tobytes(), dtype .. " " .. shape[2])
      end
    end
  end)

  it("of a large random view reaches the host whole", function()
    local random = support.random(4)
    local whole, elements = random_array(random, { 6, 70, 140 }, { dtype = "int32" })
    for _ = 1, 8 do
      local view, expected = model.random_view(random, whole)
      assert.is_true(model.bytes(expected, elements) == view:tobytes())
    end
  end)

  it("of a view of many chunks makes a whole table", function()
    local backwards = cuda.array(model.new { 70000 }.places, "int64"):slice { -1, 1, -1 }:totable()
    assert.same({ 70000, 70000, 1 }, { #backwards, backwards[1], backwards[70000] })
  end)

  it("of more than 2^32 elements is right at both ends", function()
    if not support.on_gpu() then
      return pending "it needs a GPU's memory"
    end
    local a <close> = cuda.zeros({ 65537, 65539 }, "uint8")
    a[2][1], a[65537][3], a[65536][65539] = 1, 2, 3
    local b <close> = a:transpose():copy()
    assert.same({ 1, 2, 3, 0 }, { b[1][2], b[3][65537], b[65539][65536], b[65539][65537] })
  end)
end)

describe("assign", function()
  it("changes the elements of any view, and no others", function()
    local random = support.random(5)
    for round = 1, 300 do
      local shape, dtype = model.random_shape(random, 4, 6), dtypes[random(#dtypes)]
      local whole, elements = random_array(random, shape, random_place(random, dtype, #shape))
      local view, expected = model.random_view(random, whole)
      local source, values = random_array(random, view.shape, random_place(random, dtype, 1))
      local forms = { source, table.concat(values), source:totable(), source:reshape(-1)[1] }
      local form = round % 4 + 1
      view:assign(forms[form])
      for i, place in ipairs(expected.places) do
        elements[place] = values[form == 4 and 1 or i]
      end
      assert.equal(table.concat(elements), whole:tobytes())
    end
  end)

  it("behaves as if an overlapping source were copied first", function()
    local a = cuda.array { 1, 2, 3, 4 }
    a:slice { 2, -1 }:assign(a:slice { 1, -2 })
    assert.same({ 1, 1, 2, 3 }, a:totable())
    assert.same({ 3, 2, 1, 1 }, a:assign(a:slice { -1, 1, -1 }):totable())
    assert.same({ 3, 2, 1, 1 }, a:assign(a):totable())
    local m = cuda.array { { 1, 2 }, { 3, 4 } }
    assert.same({ { 1, 3 }, { 2, 4 } }, m:assign(m:transpose()):totable())
  end)

  it("broadcasts", function()
    local m = cuda.zeros { 2, 3 }
    assert.same({ { 1, 2, 3 }, { 1, 2, 3 } }, m:assign { 1, 2, 3 }:totable())
    assert.same({ { 7, 7, 7 }, { 8, 8, 8 } }, m:assign(cuda.array { { 7 }, { 8 } }):totable())
  end)

  it("converts only where no integer can change", function()
    assert.same({ -3 }, cuda.zeros(1):assign(cuda.array({ -3 }, "int32")):totable())
    for _, from in ipairs { "float32", "int64", "uint32" } do
      support.fails(function()
        cuda.zeros(1, "int32"):assign(cuda.zeros(1, from))
      end, from, ':astype("int32")')
    end
  end)

  it("leaves the array as it was after a bad value", function()
    local a = cuda.array({ 1, 2, 3 }, "uint8")
    local bad = { ["element [3]"] = { 7, 8, 300 }, ["shape {2}"] = { 7, 8 }, ["has 2"] = "ab" }
    for message, value in pairs(bad) do
      support.fails(function()
        a:assign(value)
      end, message)
    end
    assert.same({ 1, 2, 3 }, a:totable())
  end)
end)

describe("astype", function()
  local function convert(values, from, to)
    return cuda.array(values, from):astype(to):totable()
  end

  it("truncates and saturates floats, and makes NaN zero", function()
    local values = { 1.9, -1.9, 300, -math.huge, 0 / 0, 1e30 }
    local high, low = math.maxinteger, math.mininteger
    assert.same({ 1, 0, 255, 0, 0, 255 }, convert(values, "float32", "uint8"))
    assert.same({ 1, -1, 300, -1 << 31, 0, (1 << 31) - 1 }, convert(values, "float32", "int32"))
    assert.same({ 1, -1, 300, low, 0, high }, convert(values, "float64", "int64"))
    assert.same({ 1, -128, 127 }, convert({ 1.5, -1000, math.huge }, "float16", "int8"))
  end)

  it("wraps integers, as C does", function()
    assert.same({ 44, 255 }, convert({ 300, -1 }, "int32", "uint8"))
  end)

  it("makes booleans from anything but zero, and numbers from them", function()
    assert.same({ false, true, true }, convert({ -0.0, 0.5, 0 / 0 }, "float32", "bool"))
    local truths = cuda.frombytes("\0\1\2", "bool")
    assert.same({ 0, 1, 1 }, truths:astype "float32":totable())
  end)

  it("rounds to float16 once", function()
    local values = { 1 + 2 ^ -11 + 2 ^ -40, 1e6 }
    assert.same({ 1 + 2 ^ -10, math.huge }, convert(values, "float64", "float16"))
  end)

  it("converts vectors lane by lane, and nothing else", function()
    assert.same({ { 1, 0, 255 } }, convert({ { 1.5, -2, 999 } }, "float3", "uchar3"))
    support.fails(function()
      cuda.zeros(3):astype "float3"
    end, "float32 to float3", ":reinterpret")
  end)

  it("converts any view", function()
    local random = support.random(6)
    for _ = 1, 60 do
      local shape = model.random_shape(random, 3, 12)
      local whole = cuda.array(model.new(shape).places, "int32"):reshape(shape)
      local view, expected = model.random_view(random, whole)
      assert.same(expected.places, view:astype "float32":reshape(-1):totable())
    end
  end)

  it("converts a long odd run, and a large transposed array", function()
    local count = 1025 * 1027
    local a = cuda.frombytes(("\1\2\3\4\5"):rep(count // 5), "uint8")
    assert.is_true(("\1\0\2\0\3\0\4\0\5\0"):rep(count // 5) == a:astype "int16":tobytes())
    local turned = a:reshape { 1027, 1025 }:transpose():astype "int16"
    assert.equal(("\5\0"):rep(1027), turned[1025]:tobytes())
  end)
end)

describe("a pitched array", function()
  it("has rows that start at multiples of 512 bytes", function()
    local a = cuda.ones({ 3, 130 }, { pitched = true })
    assert.same({ 1024, { 1024, 4 }, 1560 }, { a.pitch, a.strides, a.nbytes })
    assert.same({ 1024, 1024 }, { a:copy().pitch, a:slice { 2, 3 }.pitch })
    assert.equal(520, a:copy { pitched = false }.pitch)
  end)
end)

describe("managed memory", function()
  it("keeps its values through prefetches", function()
    local a = cuda.array({ 1, 2, 3 }, { memory = "managed" })
    for _, place in ipairs { "host", cuda.device(), cuda.device().id } do
      a:prefetch(place)
      a:prefetch()
      assert.same({ 1, 2, 3 }, a:totable())
    end
    support.fails(function()
      a:prefetch "cpu"
    end, '"host"')
    support.fails(function()
      cuda.zeros(1):prefetch()
    end, "managed")
  end)
end)

describe("a very large string", function()
  -- The pattern's length is prime, so no two chunks are alike.
  local pattern = table.concat(model.random_elements(support.random(7), 10007, 1))
  for _, threads in ipairs { 1, 3 } do
    it(("goes to the device and back with %d threads"):format(threads), function()
      local before = cuda.configure().copy_threads
      finally(function()
        cuda.configure { copy_threads = before }
      end)
      cuda.configure { copy_threads = threads }
      local bytes = pattern:rep(4500)
      local a <close> = cuda.frombytes(bytes, "uint8")
      assert.equal(pattern, a:slice { -#pattern, -1 }:tobytes())
      assert.is_true(bytes == a:tobytes())
    end)
  end
end)

describe("a very long row", function()
  it("comes back as a table", function()
    local length = (1 << 20) + (1 << 17) + 5
    local rows = cuda.range(1, 2 * length):reshape({ 2, length }):totable()
    for row = 1, 2 do
      local wrong = 0
      for i, value in ipairs(rows[row]) do
        wrong = wrong + (value == (row - 1) * length + i and 0 or 1)
      end
      assert.same({ length, 0 }, { #rows[row], wrong })
    end
  end)
end)

describe("copies in a graph", function()
  it("are made at each replay", function()
    local source, target = cuda.array { { 1, 2 }, { 3, 4 } }, cuda.zeros { 2, 2 }
    local host, wide = cuda.zeros({ 2, 2 }, { memory = "pinned" }), cuda.zeros(3, "float64")
    local replay = cuda.graph(function()
      target:assign(source:transpose())
      target[1][1] = 9
      host:assign(target)
      wide:assign(0.1)
    end)
    source[1][2] = 5
    replay()
    assert.same({ { 9, 3 }, { 5, 4 } }, host:totable())
    assert.same({ 0.1, 0.1, 0.1 }, wide:totable())
  end)
end)

describe("two devices", function()
  local env = { CUDALUA_BACKEND = "emulator", CUDALUA_EMULATOR_DEVICES = "2" }

  it("hold the arrays that are made on them, and the copies of those", function()
    local printed = support.output(
      [[local a = cuda.array({ 1, 2 }, { device = cuda.device(1) })
      print(a:copy().device, a:astype("int").device, a:copy { device = 0 }.device, cuda.array(a))]],
      { env = env }
    )
    assert.equal("1\t1\t0\tfloat32 array {2}, device 0\n1, 2\n", printed)
  end)

  it("exchange any views, in any memory, converting on the way", function()
    local printed = support.output(
      [[local model, random = require "spec.arrays.model", require("spec.support").random(8)
      local function place(dtype)
        local memory = ({ "device", "device", "pinned", "managed" })[random(4)]
        return { dtype = dtype, device = random(0, 1), memory = memory }
      end
      for _ = 1, 200 do
        cuda.device(random(0, 1)):use()
        local shape = model.random_shape(random, 3, 6)
        local whole = cuda.array(model.new(shape).places, place "int32"):reshape(shape)
        local view, expected = model.random_view(random, whole)
        local to = cuda.empty(view:transpose().shape, place(random(2) == 1 and "int32" or "float"))
        local values = to:transpose():assign(view):copy(place "int32"):reshape(-1):totable()
        assert(table.concat(values, " ") == table.concat(expected.places, " "))
      end
      print "all alike"]],
      { env = env }
    )
    assert.equal("all alike\n", printed)
  end)
end)
