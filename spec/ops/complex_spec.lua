-- Operators and reductions of complex arrays. functions_spec.lua has their special values.
local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"
local complex, fails = cuda.complex, support.fails

local with_numpy = oracle.found and it or pending

describe("complex arithmetic", function()
  with_numpy("is NumPy's, on views that broadcast", function()
    oracle.trials(12, function(r)
      local shape, dtype = oracle.shape(r), oracle.dtype(r, { "complex64" })
      local a = oracle.array(r, dtype, shape, true)
      local b = oracle.array(r, dtype, { table.unpack(shape, r(#shape + 1)) })
      oracle.check("a * b - a, a == b", { a = a, b = b }, { a * b - a, a:eq(b) }, { dtype = true })
    end)
  end)

  with_numpy("gives NumPy's powers", function()
    local bases = cuda.array({ 0, 1, -1, { 0, 1 }, { -2, 0.5 }, { 0.3, -1.1 } }, "complex128")
    local powers = cuda.array({ 0, 1, 2, 7, -3, 0.5, 100, { 0.5, 2 }, { -1, 1 } }, "complex128")
    local values = { x = bases:reshape { 6, 1 }, y = powers }
    local expected = "np.where((x == 0) & (y.real > 0), 0, x ** y)"
    oracle.check(expected, values, { values.x ^ powers })
    oracle.check(expected, values, {
      cuda.array(
        support.list(6, function(i)
          return support.list(9, function(j)
            return bases[i] ^ powers[j]
          end)
        end),
        "complex128"
      ),
    })
    assert.equal(complex(-1, 0), (bases ^ cuda.full(1, 2, "complex128"))[4])
  end)

  it("takes its width from the arrays, and keeps all of a complex number", function()
    local z = complex(0.1, 0.2)
    assert.same({ z * 3 }, (z * cuda.array({ 3 }, "int64")):totable())
    assert.equal("complex64", (cuda.ones(1, "float16") * z).dtype)
    assert.equal("complex128", (cuda.ones(1, "complex64") - cuda.ones(1, "float64")).dtype)
    local mask, out = cuda.array { true, false }, cuda.empty(2, "complex128")
    assert.same({ z, -z }, cuda.where(mask, z, -z, { out = out }):totable())
    assert.same({ true, false }, out:eq({ 0.1, 0.2 }):totable())
  end)

  it("joins two real arrays", function()
    local z = complex(cuda.array { 1, 2 }, -1 / 0)
    assert.same({ complex(1, -1 / 0), complex(2, -1 / 0) }, z:totable())
  end)

  it("has a dot product, which conjugates nothing, and allclose", function()
    local a = cuda.array { complex(1, 2), complex(0, 1) }
    assert.equal(complex(-4, 4), a:dot(a))
    assert.is_true(a:allclose(cuda.array { complex(1, 2.00001), complex(0, 1) }))
    assert.is_false(a:allclose(cuda.array { complex(1, 2), complex(0, 1.001) }))
  end)

  it("refuses all that needs an order", function()
    local a = cuda.ones(2, "complex64")
    for name in ("lt le gt ge minimum maximum atan2 hypot copysign logaddexp"):gmatch "%S+" do
      fails(function()
        cuda[name](cuda.ones(2), complex(1, 1))
      end, name .. ": is not defined for complex numbers")
    end
    for name in ("floor ceil trunc signbit min max argmin argmax sort histogram"):gmatch "%S+" do
      local cause = (name == "sort" or name == "histogram") and "an array of complex64"
        or "complex numbers"
      fails(function()
        cuda[name](a, name == "histogram" and 2 or nil)
      end, name, cause, ":abs()")
    end
    fails(function()
      return a % 2
    end, "a % b: is not defined for complex numbers")
  end)
end)
