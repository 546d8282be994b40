local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"

-- Runs a script on the emulator, with the mock in cuFFT's place. The mock prints what becomes of
-- each plan.
local function with_mock(script)
  local home = support.mock_home("cufft", "11 12")
  local prelude = [[require("cudalua.fft.transforms").cufft_backend = "emulator"
    require("cudalua.vendor.cufft").library.on_host = true
    local function transform(n) return cuda.fft.fft(cuda.zeros(n, "complex64")) end ]]
  local env = { CUDALUA_BACKEND = "emulator", CUDA_HOME = home, CUDALUA_NVRTC = false }
  return support.output(prelude .. script, { env = env, cwd = support.root })
end

describe("cuFFT", function()
  it("is given layouts that make NumPy's results", function()
    if not oracle.found then
      return pending "it needs NumPy and SciPy"
    end
    local script = [[
      local trials = require "spec.fft.trials"
      for _, name in ipairs { "ifft", "rfftn", "irfftn" } do
        trials.run(name, 20)
      end
      print "agreed"]]
    support.contains(with_mock(script), "agreed")
  end)

  it("makes a plan once, until cuda.trim or the end of the state", function()
    local script = "transform(4) transform(5) transform(4) cuda.trim() transform(4) print 'end'"
    local expected = "create 0\ncreate 1\ndestroy 0\ndestroy 1\ncreate 2\nend\ndestroy 2\n"
    assert.equal(expected, with_mock(script))
  end)

  it("keeps the 32 plans that were used last", function()
    local printed = with_mock "for n = 1, 35 do transform(n) transform(1) end print 'end'"
    assert.matches("^[create%s%d]*destroy 1\ncreate 34\ndestroy 2\nend\n", printed)
  end)

  it("keeps a plan for as long as a graph uses it", function()
    local printed = with_mock [[
      require("cudalua.vendor.cufft").library.on_host = false
      local graph = cuda.graph(function() transform(4) end)
      cuda.trim()
      print "trimmed"
      graph:free()
      cuda.trim()
      print "end"]]
    assert.equal("create 0\ntrimmed\ndestroy 0\nend\n", printed)
  end)

  it("refuses an array that a finalizer frees while room is made for its workspace", function()
    local printed = with_mock [[
      local a = cuda.zeros(4, "complex64")
      cuda.fft.fft(a, { out = a })
      cuda.trim()
      collectgarbage "stop"
      setmetatable({ cuda.empty(1 << 20) }, { __gc = function(large) large[1]:free() a:free() end })
      cuda.configure { memory_limit = 9 << 19 }
      print(pcall(cuda.fft.fft, a))]]
    support.contains(printed, "false", "the array has been freed")
  end)

  it("takes its workspace from the pool, and has a row in the profile", function()
    local printed = with_mock [[
      local a = cuda.zeros(4, "complex64")
      print(cuda.profile(cuda.fft.fft, a)[1].name, cuda.memory().cached >> 20)]]
    support.contains(printed, "fft (cuFFT)\t1\n")
  end)

  it("has its failures reported, and keeps no plan that failed", function()
    local printed = with_mock "print(pcall(transform, 5000)) transform(4) print 'end'"
    support.contains(printed, "cuFFT failed with CUFFT_INVALID_SIZE", "destroy 1\nend\n")
  end)

  it("is asked for, with the command that installs it, where it is missing", function()
    local printed = with_mock [[
      require("cudalua.vendor.cufft").library.name = "missing"
      print(pcall(transform, 4))]]
    support.contains(printed, "fft: needs cuFFT", "pip install nvidia-cufft-cu12")
  end)

  it("has the memory of its plans counted, bounded and released", function()
    if not support.on_gpu() then
      return pending "it needs a GPU"
    end
    local most = 0
    for i = 1, 12 do
      local a <close> = cuda.zeros(1000003 + 2 * i, "complex128")
      cuda.fft.fft(a):free()
      most = math.max(most, cuda.memory().plans)
    end
    assert.is_true(most > 0 and most < 512 << 20, most)
    cuda.trim()
    assert.equal(0, cuda.memory().plans)
  end)
end)
