local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"

if not (oracle.found and require("cudalua.core").load_libzip()) then
  return pending "these need libzip, NumPy and SciPy"
end

local path = support.folder() .. "/arrays.npz"

oracle.define(([[
import io, zipfile
path = %q
x = np.arange(6, dtype="f4").reshape(2, 3)
def npy(a):
    file = io.BytesIO()
    np.save(file, a)
    return file.getvalue()
def archive(*members, method=0):
    with zipfile.ZipFile(path, "w", method) as z:
        for name, data in members:
            z.writestr(name, data)
def through_pipe():
    class Pipe(io.FileIO):
        def seek(self, *_): raise OSError()
    with Pipe(path, "w") as file:
        np.savez_compressed(file, x=x)
def as_zip64():
    limits = zipfile.ZIP64_LIMIT, zipfile.ZIP_FILECOUNT_LIMIT
    zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 0
    np.savez(path, w=x, x=x)
    zipfile.ZIP64_LIMIT, zipfile.ZIP_FILECOUNT_LIMIT = limits
]]):format(path))

local X = { { 0, 1, 2 }, { 3, 4, 5 } }

local function refuses(...)
  collectgarbage()
  local used = cuda.memory().used
  support.fails(function()
    cuda.npz.load(path)
  end, "npz_spec.lua:", "cuda.npz.load", "arrays.npz", ...)
  assert.is_true(cuda.memory().used <= used)
end

-- Overwrites bytes at an offset from the last occurrence of `mark`.
local function patch(mark, offset, bytes)
  local file = support.read(path)
  local at = file:match(".*()" .. mark) + offset
  support.write(path, file:sub(1, at - 1) .. bytes .. file:sub(at + #bytes))
end

local DIRECTORY_ENTRY = "PK\1\2"

describe("an .npz file", function()
  it(
    "passes between NumPy and cudalua, stored or deflated, in any order of bytes and axes",
    function()
      local dtypes = { "bool", "int8", "uint16", "int64", "float16", "float64" }
      table.move({ "complex64", "complex128" }, 1, 2, #dtypes + 1, dtypes)
      oracle.trials(16, function(r)
        local a, b =
          oracle.array(r, oracle.pick(r, dtypes), oracle.shape(r), true),
          oracle.array(r, "float32", oracle.shape(r, { ndim = r(0, 2) }))
        local values = { a = a, b = b, compress = r(2) == 1, order = oracle.pick(r, { "<", ">" }) }
        local exactly = { tolerance = 0, dtype = true }
        cuda.npz.save(path, { a = a, b = b }, { compress = values.compress })
        oracle.check("tuple(np.load(path).values())", {}, { a, b }, exactly)
        local method = oracle.eval "zipfile.ZipFile(path).infolist()[0].compress_type"
        assert.equal(values.compress and 8 or 0, method)
        local write = "(np.savez_compressed if compress else np.savez)"
          .. "(path, a.astype(a.dtype.newbyteorder(order), 'F'), b=b)"
        oracle.eval(write, values)
        local back = cuda.npz.load(path)
        oracle.check("a, b", values, { back.arr_0, back.b }, exactly)
      end)
    end
  )

  it("may be ZIP64, written through a pipe, or zipped again by hand", function()
    for write, mark in pairs {
      ["as_zip64()"] = "PK\6\6",
      ["through_pipe()"] = "PK\7\8",
      ["archive(('d/', ''), ('x.npy', npy(x) + b'more'), ('__MACOSX/._x.npy', '?'))"] = "__MACOSX",
    } do
      oracle.eval(write)
      support.contains(support.read(path), mark)
      assert.same(X, cuda.npz.load(path).x:totable())
    end
  end)

  it("may hold bytes that look like the end of an archive", function()
    oracle.eval "np.savez(path, x=np.frombuffer(b'PK\\5\\6' + bytes(18), 'u1'))"
    assert.equal(22, cuda.npz.load(path).x.size)
    support.write(path, support.read(path):sub(1, -30))
    refuses "damaged"
  end)

  it("with strings names them, and its other arrays can be loaded", function()
    oracle.eval "np.savez(path, x=x, format='csr')"
    refuses('"format"', "strings", "names = ")
    assert.same(X, cuda.npz.load(path, { names = { "x" } }).x:totable())
  end)

  it("is refused for a wrong CRC, or for broken compressed data", function()
    oracle.eval "np.savez(path, w=x, x=x)"
    patch("NUMPY", 130, "?")
    refuses('"x"', "CRC")
    oracle.eval "np.savez_compressed(path, x=x)"
    patch("PK\3\4", 56, ("\255"):rep(8))
    refuses '"x"'
  end)

  it("is refused for sizes that it cannot hold", function()
    oracle.eval "np.savez_compressed(path, x=x)"
    patch(DIRECTORY_ENTRY, 24, "\0\0\0\127")
    refuses "cannot hold the 2130706432"
    patch(DIRECTORY_ENTRY, 20, "\0\0\0\127")
    refuses "claim more than it holds"
    oracle.eval "archive(('x.npy', npy(np.zeros(1000))[:200]))"
    refuses('"x"', "claims 8000 bytes", "has 72")
  end)

  it("is refused for members that overlap, lie outside it or have a wrong name", function()
    oracle.eval "np.savez(path, w=x, x=x)"
    patch(DIRECTORY_ENTRY, 42, "\0\0\0\0")
    refuses "overlaps"
    oracle.eval "np.savez(path, w=x, x=x)"
    patch("x%.npy", 0, "y")
    refuses('"y"', "another name")
    patch(DIRECTORY_ENTRY, 42, "\0\0\1\0")
    refuses "outside"
    oracle.eval "archive(('x.npy', npy(x)), ('x.npy', npy(x + 1)))"
    refuses('"x"', "twice")
  end)

  it("is told apart from other files", function()
    oracle.eval "archive(('model/data.pkl', '?'))"
    refuses("PyTorch", "safetensors")
    oracle.eval "archive(('x.npy', npy(x)), method=12)"
    refuses "not deflate"
    cuda.npy.save(path, cuda.ones(1))
    refuses "cuda.npy.load"
    support.write(path, "1,2\n")
    refuses "no .npz file"
  end)

  it("cannot hold bfloat16, or a name that NumPy would cut short", function()
    support.fails(function()
      cuda.npz.save(path, { x = cuda.empty(1, "bfloat16") })
    end, '"x"', "no bfloat16")
    support.fails(function()
      cuda.npz.save(path, { ["a\0b"] = cuda.empty(1) })
    end, "cannot hold the name")
  end)
end)
