local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local oracle = require "spec.oracle"
local support = require "spec.support"

local complex = cuda.complex
local it_with_numpy = oracle.found and it or pending

describe("complex numbers in Lua kernels", function()
  it_with_numpy("have NumPy's operators and functions", function()
    local shift = complex(0.5, -1)
    local function formula(z, x)
      local w = (z * shift - 1) / (z + x) + -cuda.conj(z) ^ 2 / 3 + 2 ^ z
      return cuda.exp(w / 50) + z:sqrt() * complex(z.im, cuda.angle(z)), cuda.abs(w) + w.re
    end
    local expected = "(lambda w: (np.exp(w / 50) + np.sqrt(z) * (z.imag + 1j * np.angle(z)), "
      .. "abs(w) + w.real))((z * (0.5 - 1j) - 1) / (z + x) - np.conj(z) ** 2 / 3 + 2 ** z)"
    for dtype, tolerance in pairs { float32 = 1e-4, float64 = 1e-12 } do
      cuda.random.seed(17)
      local z = complex(cuda.random.normal(50, dtype), cuda.random.normal(50, dtype))
      local x = cuda.random.uniform(50, dtype)
      local options = { tolerance = tolerance, scaled = true, dtype = true }
      oracle.check(expected, { z = z, x = x }, { cuda.map(formula, z, x) }, options)
    end
  end)

  it("are read at each call, and a real variable may become one", function()
    local horner = cuda.kernel(function(out, coefficients, z)
      local sum = 0
      for _, coefficient in ipairs(coefficients) do
        sum = sum * z + coefficient
      end
      out[1], out[2], out[3] = sum, 2.5, { 3, 4 }
    end)
    local out, coefficients = cuda.empty(3, "complex64"), cuda.array { 1, 0, 2 }
    horner(out, coefficients, complex(0, 1))
    local module = horner.module
    assert.same({ complex(1, 0), complex(2.5, 0), complex(3, 4) }, out:totable())
    horner(out, coefficients, complex(1, 2))
    assert.equal(complex(-1, 4), out[1])
    assert.equal(module, horner.module)
    assert.is_nil(horner:source(out, coefficients, complex(0, 1)):find "Complex<double>")
  end)

  it("are operands and results of map, mapreduce and scan", function()
    local turn, x = complex(0, 1), cuda.array { 1, 2, 3 }
    local z = cuda.map(cuda.mul, x, turn)
    assert.same({ "complex64", complex(0, 2) }, { z.dtype, z[2] })
    assert.equal(complex(-14, 0), cuda.mapreduce(cuda.square, "sum", z))
    assert.same({ complex(0, 1), complex(-2, 0), complex(0, -6) }, cuda.scan(cuda.mul, z):totable())
    local long = cuda.full(20000, complex(1, -2), "complex128"):cumsum()
    assert.equal(complex(20000, -40000), long[20000])
  end)

  it("are shared among threads", function()
    local out = cuda.zeros(3, "complex128")
    local body = [[local i, held = cuda.index(), cuda.shared(40, "complex128")
      held[i] = cuda.complex(i, 1)
      out[1] = cuda.block.sum(held[i])
      if held[i] == cuda.complex(7, 1) then out[2] = held[40] end
      cuda.atomic.add(out, 3, held[i])]]
    kernels.of("out", body, { grid = 1, block = 40 })(out)
    assert.same({ complex(820, 40), complex(40, 1), complex(820, 40) }, out:totable())
  end)

  for body, message in pairs {
    ["x[1] = z[1]"] = "take its .re",
    ["x[1] = math.sqrt(z[1])"] = "cuda's elementwise functions",
    ["x[1] = z[1] < z[1] and 1 or 0"] = "not defined for complex numbers",
    ["x[1] = z[1] == 0 and 1 or 0"] = "cuda.eq",
    ["z[1] = cuda.floor(z[1])"] = "not defined for complex numbers",
    ["x[1] = z[1].real_part"] = "the fields re and im",
    ["z[1] = cuda.complex(1e300, 0)"] = "does not fit",
  } do
    it("say what is wrong with " .. body, function()
      local arguments = { cuda.zeros(1), cuda.zeros(1, "complex64") }
      kernels.fails(kernels.of("x, z", body), arguments, "user.lua:2", message)
    end)
  end

  it("print as they do outside", function()
    local script = [[local cuda = require "cudalua"
      cuda.kernel(function() print(cuda.complex(1.5, -2), cuda.int2(1, 2)) end)()
      cuda.synchronize()]]
    assert.equal("1.5-2i\tint2(1, 2)\n", support.output(script))
  end)
end)
