-- Machines other than the one that runs the specs. The emulator and mocks stand in for them.
local support = require "spec.support"

local function emulated(source, env)
  env = env or {}
  env.CUDALUA_BACKEND = "emulator"
  return support.output('local hooks = require "spec.hooks"; ' .. source, { env = env })
end

describe("on a GPU that drives a display", function()
  it("a kernel that the watchdog stops is named, with the advice to split it", function()
    local message = emulated [[
      cuda.kernel "__global__ void slow() {}"()
      hooks.fail_driver_call(1, { call = "cuStreamSynchronize", result = "CUDA_ERROR_LAUNCH_TIMEOUT" })
      print(select(2, pcall(cuda.synchronize)))]]
    support.contains(message, "display's watchdog", "slow at", "split the kernel")
    assert.is_nil(message:find "checked")
  end)
end)

describe("with a Pascal card and a driver of CUDA 13", function()
  -- CUDA_HOME with the mock of cuBLAS and the machine's NVRTC, each under these versions' names.
  local function toolkit(versions)
    local home = support.folder()
    local line = [[mkdir lib64 && for v in %s; do
      cp %s lib64/libcublas.so.$v && ln -s %s lib64/libnvrtc.so.$v; done]]
    local mock = support.quote(support.build .. "/mocks/libcublas.so")
    local nvrtc = support.quote(require("cudalua").info().nvrtc.path)
    assert(support.shell(line:format(versions, mock, nvrtc), { cwd = home }).ok)
    return { CUDA_HOME = home, CUDALUA_NVRTC = false, CUDALUA_EMULATOR_DEVICES = 2 }
  end

  -- The mock is no NVRTC, so the error names the file that was chosen.
  local function chosen(setup)
    local env = toolkit "12 13"
    local line = "for v in 12 13; do mv libcublas.so.$v $v; ln -sf $v libnvrtc.so.$v; "
      .. "ln -s $v libcublas.so.$v; done"
    assert(support.shell(line, { cwd = env.CUDA_HOME .. "/lib64" }).ok)
    return emulated(setup .. [[
      require("cudalua.ops.matmul").cublas_backend = "emulator"
      local a = cuda.array { { 2 } }
      cuda.synchronize()
      assert(a:matmul(a)[1][1] == 4)
      local info, loaded = cuda.info(), io.open("/proc/self/maps"):read "a"
      io.write(info.nvrtc.error:match "lib64/(%d+)", " ", info.cublas.path:match "%d+$", " ",
        loaded:find "lib64/13" and "13" or "12")]], env)
  end

  it("NVRTC and cuBLAS 12 are chosen, also while a newer card is the current one", function()
    assert.equal("13 13 13", chosen "")
    assert.equal("12 12 12", chosen "hooks.set_capability(0, 61) hooks.set_capability(1, 61)")
    assert.equal("12 12 12", chosen "hooks.set_capability(1, 61)")
  end)

  it("cuBLAS 13 serves only the newer card", function()
    local printed = emulated(
      [[hooks.set_capability(1, 61)
      require("cudalua.ops.matmul").cublas_backend = "emulator"
      if not cuda.info().cublas.path:find "13$" then return io.write "has 12" end
      for id = 0, 1 do
        local a = cuda.ones({ 1, 1 }, { device = id })
        local ok, rows = pcall(cuda.profile, a.matmul, a, a)
        print(ok and rows[1].name == "matmul (cuBLAS)")
      end]],
      toolkit "13"
    )
    if printed == "has 12" then
      return pending "this machine has cuBLAS 12"
    end
    assert.equal("true\nfalse\n", printed)
  end)
end)

describe("where char is unsigned, as on aarch64", function()
  it("it is uint8 in a kernel, a signature and a dtype's name", function()
    if not support.shell("command -v cc && test -d obj", { cwd = support.build }).ok then
      return pending "it needs a C compiler and the build's objects"
    end
    -- A copy of the core, in which the files that know of char are compiled as they are there.
    local folder = support.folder()
    local line = [[set -e; cd "$ROOT"; mkdir "$TO/cudalua"
      objects=$(tr ' ' '\n' < "$BUILD/objects" | grep '\.o$' | grep -Ev "/($FILES)\.o")
      cc $(cat "$BUILD/flags") -O0 -funsigned-char -shared -o "$TO/cudalua/core.so" \
        $(find src | grep -E "/($FILES)\.c") $objects -ldl -lm]]
    local env = { BUILD = support.build, ROOT = support.root, TO = folder }
    env.FILES = "dtype|demangle|parse_signature"
    local built = support.shell(line, { env = env })
    assert(built.ok, built.err)
    local printed = support.output(
      [[local m = cuda.compile 'extern "C" __global__ void k(char *a, signed char *b) { *a = ~*b; }'
      local function show(k)
        local a, b = { 0 }, { -128 }
        k(a, b)
        k(cuda.zeros(1, "uint8"), cuda.zeros(1, "int8"))
        b[1] = 55
        k(a, b)
        print(a[1])
      end
      show(m:kernel "k")
      io.open("k.ptx", "w"):write(m.ptx):close()
      show(cuda.load("k.ptx"):kernel("k", "char *, signed char *"))
      print(cuda.zeros(1, "char").dtype, cuda.array({ { -1, -2 } }, "char2"):totable()[1][1])]],
      { cwd = folder, env = { LUA_CPATH = folder .. "/?.so" } }
    )
    assert.equal("200\n200\nuint8\t-1\n", printed)
  end)
end)

describe("where blocks start in any order", function()
  it("cumsum and sort finish, with more tiles than the device holds at once", function()
    emulated [[
      hooks.start_blocks_backwards()
      local first = { -1 }
      cuda.kernel("__global__ void k(int *a) { atomicCAS(a, -1, blockIdx.x); }")
        :with { grid = 5, block = 1 }(first)
      assert(first[1] == 4)

      local length = 150000
      local sums = cuda.ones({ 2, length }):cumsum(2):totable()
      local flat = cuda.ones(2 * length):cumsum():totable()
      for i = 1, length do
        assert(sums[1][i] == i and sums[2][i] == i and flat[length + i] == length + i)
      end

      local count, values = 5 << 16, {}
      for i = 1, count do values[i] = i * 40503 % 65536 end
      local sorted = cuda.array(values, "uint16"):sort():totable()
      for i = 1, count do assert(sorted[i] == (i - 1) // 5) end]]
  end)
end)

-- The emulator reads pageable memory as late as it can.
describe("an upload", function()
  local cuda = require "cudalua"

  it("has read its source before that is reused, whatever its size and stream", function()
    local streams, arrays = { cuda.stream(), cuda.stream() }, {}
    local function text(i)
      return string.char(i):rep(({ 1, 4000, 65536, 65537, 300000 })[i % 5 + 1])
    end
    for i = 1, 200 do
      streams[i // 3 % 2 + 1]:run(function()
        arrays[i] = cuda.frombytes(text(i), "uint8")
      end)
      collectgarbage()
    end
    for i, a in ipairs(arrays) do
      assert(a:tobytes() == text(i), i)
    end
  end)

  it("keeps its value while later ones go round the staging memory", function()
    local arrays = support.list(100, function(i)
      return cuda.frombytes(string.char(i):rep(40000), "uint8")
    end)
    for i, a in ipairs(arrays) do
      assert(a:tobytes() == string.char(i):rep(40000), i)
    end
  end)

  it("of a table, a fill or a file does not see the next one's values", function()
    local path, count = support.folder() .. "/a.npy", 3 << 20
    local bytes = ("a"):rep(count) .. ("b"):rep(count) .. ("c"):rep(count)
    cuda.npy.save(path, cuda.frombytes(bytes, "uint8"))
    local loaded, pitched = cuda.npy.load(path), cuda.zeros({ 2, 2 }, { pitched = true })
    pitched:assign { { 1, 2 }, { 3, 4 } }
    local a, b = cuda.full(2, 0.1, "float64"), cuda.full(2, 0.3, "float64")
    assert.same(
      { { 0.1, 0.1 }, { 0.3, 0.3 }, { { 1, 2 }, { 3, 4 } } },
      { a:totable(), b:totable(), pitched:totable() }
    )
    assert(loaded:tobytes() == bytes)
  end)
end)
