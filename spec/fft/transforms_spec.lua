local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"
local trials = require "spec.fft.trials"

local fft = cuda.fft
local with_numpy = oracle.found and describe or pending

local function parts(a)
  return a:reinterpret("float32"):totable()
end

with_numpy("beside NumPy", function()
  for _, name in ipairs(trials.names) do
    it(name .. " agrees on random shapes, views and options", function()
      trials.run(name, 20)
    end)
  end

  it("transforms of prime and awkward lengths agree", function()
    local r = support.random(1)
    for _, n in ipairs { 1, 2, 17, 251, 257, 1009, 1024, 2 * 263 } do
      local a = oracle.array(r, "complex128", { 2, n })
      local results = { fft.fft(a), fft.rfft(a:real()), fft.irfft(a, { n = n }) }
      local expression = "np.fft.fft(a), np.fft.rfft(a.real), np.fft.irfft(a, n)"
      oracle.check(expression, { a = a, n = n }, results, { scaled = true, tolerance = 1e-12 })
    end
  end)

  it("irfftn drops what is not symmetric, whatever the size", function()
    local r = support.random(2)
    for _, s in ipairs { { 64 }, { 1024 }, { 16, 32 }, { 9, 15 }, { 8, 4, 16 } } do
      local shape = { table.unpack(s) }
      shape[#s] = s[#s] // 2 + 1
      local a = oracle.array(r, "complex64", shape)
      local results = { fft.irfftn(a, { s = s }) }
      oracle.check("np.fft.irfftn(a, s)", { a = a, s = s }, results, { scaled = true })
    end
  end)

  it("frequencies and shifts agree", function()
    for _, n in ipairs { 1, 2, 7, 8 } do
      local results = { fft.fftfreq(n), fft.rfftfreq(n, 0.1), fft.fftfreq(n, { d = 2 }) }
      local expression = "np.fft.fftfreq(n), np.fft.rfftfreq(n, 0.1), np.fft.fftfreq(n, 2)"
      oracle.check(expression, { n = n }, results)
    end
    oracle.trials(8, function(r)
      local a = oracle.array(r, "float32", oracle.shape(r, { longest = 9 }))
      local axis = r(a.ndim)
      local results = { fft.fftshift(a), fft.ifftshift(a), fft.fftshift(a, { axes = { axis } }) }
      local expression = "np.fft.fftshift(a), np.fft.ifftshift(a), np.fft.fftshift(a, axis - 1)"
      oracle.check(expression, { a = a, axis = axis }, results, { tolerance = 0 })
    end)
  end)
end)

describe("a transform", function()
  local ramp, spectrum = { 1, 2, 3, 4 }, { 10, 0, -2, 2, -2, 0, -2, -2 }

  it("takes integers and 16-bit floats in single precision", function()
    for _, dtype in ipairs { "int32", "float16" } do
      support.near(spectrum, parts(fft.fft(cuda.array(ramp, dtype))))
    end
  end)

  it("spreads a NaN over its own row only", function()
    local result = fft.fft(cuda.array { { 1, 0 / 0, 3, 4 }, ramp })
    assert.same({ true, true, true, true }, result[1]:isnan():totable())
    support.near(spectrum, parts(result[2]))
  end)

  it("is the same when repeated, also on a view, a pending result or another shape", function()
    local z = cuda.array(ramp):astype "complex64"
    local reversed = z:flip():copy()
    for _, a in ipairs { z, z, reversed:flip(), z * 1, z:reshape { 1, 4 }, z:real(), z } do
      local result = fft.fft(a)
      assert.same(a.shape, result.shape)
      support.near(spectrum, parts(result:reshape(4)))
    end
    z:free()
    support.fails(function()
      fft.fft(z)
    end, "freed")
  end)

  it("pads an empty array with zeros", function()
    local result = fft.irfftn(cuda.ones { 0, 3 }, { s = { 2, 2 } })
    assert.same({ { 0, 0 }, { 0, 0 } }, result:totable())
  end)

  it("of real numbers goes there and back, and leaves both inputs whole", function()
    local large = { { 1 << 22 }, { 100003 }, { 1000, 1026 }, { 63, 64, 65 } }
    for _, shape in ipairs(support.on_gpu() and large or { { 6, 5 } }) do
      local a = cuda.random.uniform(shape)
      local before, half = a:tobytes(), fft.rfftn(a)
      local half_before, back = half:tobytes(), fft.irfftn(half, { s = shape })
      assert.is_true(a:tobytes() == before and half:tobytes() == half_before)
      assert.is_true(cuda.allclose(back, a, 0, 1e-4))
    end
  end)

  it("may write over its input", function()
    local a = cuda.array(ramp):astype "complex64"
    fft.fft(a, { out = a })
    support.near(spectrum, parts(a))
  end)

  it("leaves only its result in memory", function()
    local a = cuda.ones({ 4, 4, 4 }, "float32")
    collectgarbage()
    collectgarbage "stop"
    finally(function()
      collectgarbage "restart"
    end)
    local before = cuda.memory().used
    fft.irfftn(a, { axes = { 2, 1 } }):free()
    assert.equal(before, cuda.memory().used)
  end)

  it("can be first used in a graph, which outlives every cached plan", function()
    local script = [[
      local a, out = cuda.ones { 6, 10 }, cuda.empty { 6, 10 }
      local graph = cuda.graph(function()
        cuda.fft.irfftn(cuda.fft.rfftn(a) * 2, { out = out })
        cuda.trim()
      end)
      for n = 1, 40 do cuda.fft.fft(cuda.ones(n)) end
      collectgarbage()
      cuda.trim()
      for value = 2, 3 do
        a[2][3] = value
        graph()
        print(math.floor(out[2][3] + 0.5), math.floor(out:sum() + 0.5))
      end
      graph()
      graph:free()
      cuda.trim()
      print(cuda.memory().plans)]]
    assert.equal("4\t122\n6\t124\n0\n", support.output(script))
  end)

  it("runs on several streams at once, which may then be freed", function()
    local n, results = support.on_gpu() and 100003 or 30, {}
    for i = 1, 4 do
      local stream <close> = cuda.stream()
      results[i] = stream:run(function()
        return fft.ifft(fft.fft(cuda.full(n, i, "complex128")))
      end)
    end
    local streams = support.list(4, function()
      return cuda.stream()
    end)
    for round = 1, 12 do
      local i = round % 4 + 1
      results[i] = streams[i]:run(fft.fft, results[i], { norm = "ortho" })
    end
    for i = 1, 4 do
      support.near(i * n ^ 0.5, results[i][1].re, 1e-9)
      support.near(i * n ^ 0.5, results[i]:abs():sum(), 1e-6)
      streams[i]:free()
    end
    cuda.trim()
  end)

  it("refuses what has no meaning, and says what to do", function()
    local a, z = cuda.ones { 2, 4 }, cuda.ones(1, "complex64")
    for _, case in ipairs {
      { "rfft: needs real numbers, got complex64", fft.rfft, z },
      { "give their number as n", fft.irfft, z },
      { "give their number as n", fft.fft, cuda.ones { 2, 0 } },
      { "fft: n", fft.fft, a, { n = 0 } },
      { "axis", fft.fft, a, { axis = 3 } },
      { "axes", fft.fft, a, { axes = { 1 } } },
      { "axis 1 is given twice", fft.fftn, a, { axes = { 1, -2 } } },
      { "s needs a length for each of the 1 axes, got 2", fft.fftn, a, { axes = 1, s = { 2, 2 } } },
      { 'norm needs "backward", "ortho" or "forward"', fft.ifft, a, { norm = "unit" } },
      { "expected an options table", fft.fft, a, 8 },
      { "out has shape {2, 4}, but the result has shape {2, 3}", fft.rfft, a, { out = a } },
      { "cannot hold", fft.fft, a, { out = a } },
      { "argument 1", fft.fft, ramp },
      { "is zero", fft.fftfreq, 4, 0 },
    } do
      support.fails(function()
        case[2](table.unpack(case, 3))
      end, case[1], "transforms_spec.lua")
    end
  end)
end)
