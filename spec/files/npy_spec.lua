local cuda = require "cudalua"
local support = require "spec.support"

local folder = support.folder()

local python
for _, candidate in ipairs { "/usr/bin/python3", "python3" } do
  local found = support.shell(candidate .. " -c 'import numpy'", { env = { LD_PRELOAD = false } })
  python = python or found.ok and candidate
end

local function numpy(script)
  local result = support.shell(python .. " -", {
    cwd = folder,
    env = { LD_PRELOAD = false },
    input = "import numpy as np\n" .. script,
  })
  assert(result.ok, result.err)
  return result.out
end

local function load(name)
  return cuda.npy.load(("%s/%s.npy"):format(folder, name))
end

local function with_header(header, data)
  return "\x93NUMPY\1\0" .. ("<s2"):pack(header) .. (data or "")
end

local function plain(descr, shape, data)
  local header = "{'descr': %s, 'fortran_order': False, 'shape': %s}"
  return with_header(header:format(descr, shape), data)
end

local function refuses(content, ...)
  support.write(folder .. "/bad.npy", content)
  support.fails(function()
    load "bad"
  end, "npy_spec.lua:", "cuda.npy.load", "bad.npy", ...)
end

local dtypes = { "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64" }
table.move({ "float16", "float32", "float64" }, 1, 3, #dtypes + 1, dtypes)

local cube = { { { 0, 1 }, { 2, 3 }, { 4, 5 } }, { { 6, 7 }, { 8, 9 }, { 10, 11 } } }
local records = {
  { id = 1, at = { 0.5, 1.5, 2.5 }, inner = { flag = true, mass = 0.1 } },
  { id = -2, at = { 3, 4, 5 }, inner = { flag = false, mass = 7 } },
}

local describe_with_numpy = python and describe or pending

describe_with_numpy("a file from NumPy (which this needs)", function()
  setup(function()
    numpy(([[
cube = np.arange(12).reshape(2, 3, 2)
for name in "%s".split():
    np.save(name, cube.astype(name))
    np.save(name + "_big", cube.astype(np.dtype(name).newbyteorder(">")))
np.save("fortran", np.asfortranarray(cube.astype(">f4")))
for major in (1, 2, 3):
    with open(f"version{major}.npy", "wb") as file:
        np.lib.format.write_array(file, cube, (major, 0))
np.save("scalar", np.float64(0.1))
np.save("scalar_big", np.array(258, ">i2"))
np.save("empty", np.zeros((4, 0, 2), ">f4"))
np.save("bool", np.array([True, False]))
np.save("object", np.array([{}], object))
np.save("string", np.array(["text"]))
np.save("complex", np.array([1j], np.clongdouble))
np.save("date", np.array(["2020-01-01"], "datetime64[D]"))
np.save("nine", np.zeros((1,) * 9))
np.savez("archive", cube)
fields = [("id", "i2"), ("at", "f4", 3), ("inner", [("flag", "?"), ("mass", "f8")])]
rows = [(1, (0.5, 1.5, 2.5), (True, 0.1)), (-2, (3, 4, 5), (False, 7))]
np.save("packed", np.array(rows, np.dtype(fields)))
np.save("aligned", np.array(rows, np.dtype(fields, align=True)))
np.save("swapped", np.array(rows, np.dtype(fields).newbyteorder(">")))
]]):format(table.concat(dtypes, " ")))
  end)

  it("has its dtype and values, in either byte order", function()
    for _, dtype in ipairs(dtypes) do
      for _, name in ipairs { dtype, dtype .. "_big" } do
        assert.same({ dtype, cube }, { load(name).dtype, load(name):totable() })
      end
    end
    assert.same({ true, false }, load "bool":totable())
  end)

  it("may be in Fortran order, or of any version", function()
    for _, name in ipairs { "fortran", "version1", "version2", "version3" } do
      assert.same(cube, load(name):totable())
    end
    assert.same({ 24, 8, 4 }, load "fortran".strides)
  end)

  it("may have no axes, or no elements", function()
    assert.same({ {}, 0.1 }, { load "scalar".shape, load "scalar":totable() })
    assert.equal(258, load "scalar_big":totable())
    assert.same({ 4, 0, 2 }, load "empty".shape)
  end)

  it("may hold structs, however they are packed", function()
    for _, name in ipairs { "packed", "aligned", "swapped" } do
      assert.same({ records, 32 }, { load(name):totable(), load(name).dtype.size })
    end
  end)

  it("is refused by what it holds, where no array can", function()
    local kinds = { object = "Python objects", string = "strings", complex = "complex numbers" }
    kinds.date, kinds.nine = "dates", "9 axes"
    for name, kind in pairs(kinds) do
      refuses(support.read(("%s/%s.npy"):format(folder, name)), kind)
    end
    refuses(support.read(folder .. "/archive.npz"), "cuda.npz.load")
  end)
end)

describe_with_numpy("a file for NumPy (which this needs)", function()
  it("has the bytes that NumPy would read as the array", function()
    local function save(name, a)
      cuda.npy.save(("%s/ours_%s.npy"):format(folder, name), a)
    end
    for _, dtype in ipairs(dtypes) do
      save(dtype, cuda.array(cube, dtype))
    end
    save("turned", cuda.array(cube, "int32"):transpose())
    save("pitched", cuda.array(cube, { pitched = true, memory = "pinned" }))
    save("vectors", cuda.array(cube, "short2"))
    save("bool", cuda.array { true, false })
    save("scalar", cuda.full({}, 2.5))
    save("empty", cuda.empty { 0, 3 })
    local Inner = cuda.struct { { "flag", "bool" }, { "mass", "double" } }
    local Record = cuda.struct { { "id", "short" }, { "at", "float3" }, { "inner", Inner } }
    save("records", cuda.array(records, Record))
    local printed = numpy(([[
cube = np.arange(12).reshape(2, 3, 2)
def check(name, expected):
    a = np.load(f"ours_{name}.npy")
    assert a.dtype == expected.dtype and np.array_equal(a, expected), name
for name in "%s".split():
    check(name, cube.astype(name))
check("turned", cube.astype("i4").T)
check("pitched", cube.astype("f4"))
check("vectors", cube.astype("i2"))
check("bool", np.array([True, False]))
check("scalar", np.float32(2.5))
check("empty", np.zeros((0, 3), "f4"))
a = np.load("ours_records.npy", mmap_mode="r")
print(a.offset %% 64, a["id"].tolist(), a["at"][0].tolist(), a["inner"].tolist())
]]):format(table.concat(dtypes, " ")))
    assert.equal("0 [1, -2] [0.5, 1.5, 2.5] [(True, 0.1), (False, 7.0)]\n", printed)
    assert.same(records, cuda.empty(2, Record):assign(load "ours_records"):totable())
  end)
end)

describe("cuda.npy.load", function()
  it("converts to the dtype that it is given", function()
    local path = support.write(folder .. "/a.npy", plain("'>i2'", "(2,)", "\1\0\255\255"))
    local a = cuda.npy.load(path, { dtype = "float64" })
    assert.same({ "float64", { 256, -1 } }, { a.dtype, a:totable() })
    support.fails(function()
      cuda.npy.load(path, { dtype = "flaot" })
    end, "unknown dtype")
  end)

  it("and cuda.npy.save warn of arguments that they cannot use", function()
    local path = folder .. "/a.npy"
    local warnings = support.warnings(function()
      cuda.npy.save(path, cuda.array { 7 }, { compress = true })
      assert.equal(7, cuda.npy.load(path, "float64")[1])
      assert.equal("int8", cuda.npy.load(path, { dtype = "int8", mmap = true }).dtype)
      cuda.npy.load(path, nil, 1)
    end)
    for i, cause in ipairs { '"compress"', "table of options", '"mmap"', "got 1" } do
      support.contains(warnings[i], "npy_spec.lua:", cause, "ignored")
    end
  end)

  it("and cuda.npy.save take complex numbers, with each part in either byte order", function()
    support.write(folder .. "/a.npy", plain("'>c8'", "(1,)", (">ff"):pack(1.5, -2)))
    cuda.npy.save(folder .. "/a.npy", load "a":astype "complex128")
    support.contains(support.read(folder .. "/a.npy"), "'<c16'", "\n" .. ("<dd"):pack(1.5, -2))
  end)

  it("reads headers as other writers spell them", function()
    local header = ' {"shape":(2L,),\n"fortran_order":False,u"descr":"i1",} '
    support.write(folder .. "/other.npy", with_header(header, "\1\2 and more"))
    assert.same({ 1, 2 }, load "other":totable())
  end)

  it("refuses every truncation of a file", function()
    local whole = plain("'<i2'", "(2,)", "\1\0\2\0")
    refuses("", "empty")
    for length = 1, #whole - 1 do
      refuses(whole:sub(1, length), "truncated")
    end
  end)

  it("refuses a header that claims more than the file holds, before it allocates", function()
    local peak = cuda.memory().peak
    refuses(plain("'<f8'", "(100000000,)", "12345678"), "claims 800000000 bytes", "has 8")
    refuses(plain("'<f8'", "(4611686018427387904, 4)"), "claims")
    refuses("\x93NUMPY\2\0\255\255\255\255", "claims 4294967295 bytes")
    assert.equal(peak, cuda.memory().peak)
  end)

  it("refuses a damaged header", function()
    refuses("1,2,3\n4,5,6\n", "no .npy file")
    refuses("\x93NUMPY\4\0", "version 4.0")
    local shapes = { "(-1,)", "('2',)", "5", "(1 2)", "(1.5,)", "(99999999999999999999,)" }
    for _, shape in ipairs(shapes) do
      refuses(plain("'<f4'", shape), "damaged")
    end
    for _, descr in ipairs { "4", "[4]", "[('x',)]", ("["):rep(10000) } do
      refuses(plain(descr, "()"), "damaged")
    end
    refuses(with_header "{'descr': '<f4', 'shape': ()}", "damaged")
    refuses(plain("[('a b', '<f4')]", "(0,)"), "C identifier")
    refuses(plain("[('a', '<f4', (1000000000000,))]", "(0,)"), "16 MiB")
    refuses(plain("'<f4'", "(0, 4611686018427387904)"), "too large")
  end)

  it("says why a path cannot be read", function()
    for path, cause in pairs { [folder .. "/absent"] = "No such file", [folder] = "directory" } do
      support.fails(function()
        cuda.npy.load(path)
      end, path, cause)
    end
    support.fails(cuda.npy.load, "expected a path")
  end)

  it("reads from a pipe, and notices where that ends early", function()
    local path = support.write(folder .. "/piped.npy", plain("'|u1'", "(3,)", "\1\2\3"))
    local script = [[$LUA -e 'print(require "cudalua".npy.load "/dev/stdin")']]
    local options = { env = support.environment() }
    support.contains(support.shell(("cat %s | %s"):format(path, script), options).out, "1, 2, 3")
    local short = support.shell(("head -c -1 %s | %s"):format(path, script), options)
    support.contains(short.err, "truncated")
  end)
end)

describe("a large file", function()
  it("streams both ways through a few MiB of the Lua heap", function()
    local pattern = table.concat(support.list(251, string.char))
    local a <close> = cuda.frombytes(pattern:rep(160000), "uchar2")
    collectgarbage()
    collectgarbage "stop"
    finally(function()
      collectgarbage "restart"
    end)
    local before = collectgarbage "count"
    cuda.npy.save(folder .. "/large.npy", a)
    local back <close> = load "large"
    assert.is_true(collectgarbage "count" - before < 9 * 1024)
    assert.is_true(pattern:rep(160000) == back:tobytes())
  end)
end)
