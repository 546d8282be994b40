local cuda = require "cudalua"
local support = require "spec.support"
local complex, fails = cuda.complex, support.fails

describe("a complex number", function()
  local z = complex(3, -4)

  it("has parts and prints them", function()
    assert.same({ 3.0, -4.0 }, { z.re, z.im })
    assert.same({ "3-4i", "z is 3-4i" }, { tostring(z), "z is " .. z })
    assert.equal("inf+nani", tostring(complex(1 / 0, 0 / 0)))
  end)

  it("has the operators, with numbers on either side", function()
    assert.same(
      { complex(4, -4), complex(-2, 4), complex(-7, -24), complex(3, 4), complex(-3, 4) },
      { z + 1, 1 - z, z * z, 25 / z, -z }
    )
    assert.same({ complex(-1, 0), complex(0, 1) }, { complex(0, 1) ^ 2, complex(0, 1) ^ -3 })
    support.near(-1, (math.exp(1) ^ complex(0, math.pi)).re, 1e-15)
    assert.same({ complex(4, 3), 2 }, { z * { 0, 1 }, cuda.where(z - z, 1, 2) })
    assert.is_true(z ~= complex(3, 4) and cuda.eq(complex(2, 0), 2))
  end)

  it("has the functions as methods", function()
    assert.same({ 5.0, complex(3, 4), complex(2, -1) }, { z:abs(), z:conj(), z:sqrt() })
  end)

  -- stylua: ignore
  it("refuses order, change and other operands", function()
    fails(function() return z < 1 end, "no order")
    fails(function() return cuda.maximum(z, 1) end, "maximum: is not defined for complex")
    fails(function() return z + "1" end, 'got the string "1"')
    fails(function() return z // 2 end, "// are not defined for complex")
    fails(function() z.re = 1 end, "cannot be set")
    fails(function() return z.x end, 'has no field "x"')
    fails(function() return complex(z, 1) end, "complex: is not defined for complex")
  end)
end)

for _, dtype in ipairs { "complex64", "complex128" } do
  describe("an array of " .. dtype, function()
    local part = dtype == "complex64" and "f" or "d"

    it("is made of complex numbers, pairs and real numbers, and holds their parts", function()
      local a = cuda.array({ complex(1, 2), { 3, 4 }, { re = 5, im = 6 }, 7 }, dtype)
      assert.equal(part:rep(8):pack(1, 2, 3, 4, 5, 6, 7, 0), a:tobytes())
      assert.same({ complex(1, 2), complex(3, 4), complex(5, 6), complex(7, 0) }, a:totable())
      assert.equal(dtype .. " array {4}\n1+2i, 3+4i, 5+6i, 7+0i", tostring(a))
      assert.same({ complex(1, 0) }, cuda.ones(1, dtype):totable())
      assert.same({ complex(8, 9), complex(8, 9) }, cuda.full(2, { 8, 9 }, dtype):totable())
    end)

    it("takes two numbers for a row where they cannot be a pair", function()
      assert.same({ 3 }, cuda.array({ { 1, 2 }, { 3, 4 }, { 5, 6 } }, dtype).shape)
      assert.same({ 2, 2 }, cuda.array({ { 1, 2 }, { 3, complex(4, 5) } }, dtype).shape)
      assert.same({ 2 }, cuda.array({ 1, 2 }, dtype).shape)
      fails(function()
        cuda.zeros({ 3, 2 }, dtype)[1] = { 1, 2 }
      end, "one complex number or a row of two")
    end)

    it("is written by element, through views and from real arrays", function()
      local m = cuda.zeros({ 2, 3 }, dtype)
      m[1][1] = { 1, 2 }
      m:slice({}, 2):assign(complex(3, 4))
      m:slice({}, 3):assign(cuda.array({ 5, 6 }, "int32"))
      assert.equal(part:rep(12):pack(1, 2, 3, 4, 5, 0, 0, 0, 3, 4, 6, 0), m:tobytes())
    end)
  end)
end

describe("a complex dtype", function()
  local a = cuda.array { 1, complex(0, 0.1), 0 }

  it("does not take a real matrix for pairs in silence", function()
    local warnings = support.warnings(function()
      assert.same({ 2 }, cuda.array({ { 0, 1 }, { 1, 0 } }, "complex64").shape)
      cuda.array({ { re = 0, im = 1 }, { 1, 0 } }, "complex64")
      assert.equal(complex(1, 0), cuda.zeros(2, "complex64"):assign({ { 0, 1 }, { 1, 0 } })[2])
    end)
    assert.equal(1, #warnings)
    support.contains(warnings[1], "two complex numbers", ":astype")
    for _, rows in ipairs { { { 0, 1 }, { 1, 0 } }, { { 0, 1 } } } do
      fails(function()
        cuda.zeros({ 2, 2 }, "complex64"):assign(rows)
      end, "one complex number or a row of two")
    end
  end)

  it("is complex64 by default", function()
    assert.same({ "complex64", "complex64" }, { a.dtype, cuda.full(1, complex(1, 2)).dtype })
    assert.equal(("f"):unpack(("f"):pack(0.1)), a[2].im)
  end)

  it("converts to the other one and to bool", function()
    assert.same(a:totable(), a:copy({ dtype = "complex128" }):totable())
    assert.same({ true, true, false }, a:astype("bool"):totable())
    assert.same({ true, true, false }, a:copy({ dtype = "bool" }):totable())
  end)

  -- stylua: ignore
  it("never loses its imaginary part in silence", function()
    local real, DROPS = cuda.zeros(3), "would drop the imaginary part; use :real()"
    fails(function() return a:astype "float32" end, DROPS)
    fails(function() return cuda.array(a, "int32") end, DROPS)
    fails(function() real:assign(a * 2) end, DROPS)
    fails(function() real[1] = complex(1, 2) end, "got a complex number; take its .re")
    fails(function() cuda.array({ complex(1, 2) }, "float64") end, "got a complex number")
    fails(function() cuda.add(real, a, { out = real }) end, "cannot hold the complex64", ":real()")
    assert.same({ 0, 0, 0 }, real:totable())
  end)

  -- stylua: ignore
  it("refuses what is no complex number", function()
    for _, value in ipairs { { 1, 2, 3 }, { 1, "2" }, { re = 1 }, { 1, re = 2 }, true } do
      fails(function() cuda.full(1, value, "complex64") end, "a cuda.complex or {re, im}")
    end
    fails(function() cuda.full(1, { 0, 1e39 }, "complex64") end, "fits float32")
  end)

  it("is a field of structs", function()
    local wave = cuda.struct { { "z", "complex128" }, { "id", "int32" } }
    local waves = cuda.array({ { { 1, 2 }, 7 }, { complex(3, 4), 8 }, { z = 5, id = 9 } }, wave)
    waves[3].z = waves[1].z * 2
    assert.same({ 32, complex(6, 10) }, { wave.size, waves:field("z"):sum() })
    assert.equal("{z=3+4i, id=8}", tostring(waves[2]))
  end)
end)

describe("a CUDA C++ kernel", function()
  local source = [[
    #define KERNELS(name, Z, T)                                                        \
      struct name##_wave { int id; Z z; };                                             \
      __global__ void name(Z *a, Z first) { a[0] = first, ((T *)a)[3] += 1; }          \
      __global__ void name##_field(name##_wave *waves, name##_wave w) { waves->z = w.z; }
  ]]

  local function check(module, name, dtype)
    local kernel, a = module:kernel(name):with { extent = 1 }, cuda.zeros(2, dtype)
    kernel(a, complex(1, 2))
    kernel(a, { 3, 4 })
    assert.same({ complex(3, 4), complex(0, 2) }, a:totable())
    local numbers, named = { complex(0, 0), complex(5, 6) }, { { 0, 0 }, { re = 5, im = 6 } }
    kernel(numbers, { re = 1, im = 2 })
    kernel(named, complex(1, 2))
    assert.same({ complex(1, 2), complex(5, 7) }, numbers)
    assert.same({ { 1, 2 }, { re = 5, im = 7 } }, named)
    local waves = cuda.zeros(1, cuda.struct { { "id", "int32" }, { "z", dtype } })
    module:kernel(name .. "_field"):with({ extent = 1 })(waves, { id = 1, z = complex(7, 8) })
    assert.equal(complex(7, 8), waves[1].z)
    fails(function()
      kernel(cuda.zeros(2, dtype == "complex64" and "complex128" or "complex64"), { 0, 0 })
    end, (':astype("%s")'):format(dtype))
  end

  it("takes them for float2 and double2", function()
    local module = cuda.compile(source .. "KERNELS(f, float2, float) KERNELS(d, double2, double)")
    check(module, "f", "complex64")
    check(module, "d", "complex128")
  end)

  local with_headers = support.has_headers("cuComplex.h", "cuda/std/complex") and it or pending
  with_headers("takes them for the complex types of CUDA, libcu++ and Thrust", function()
    local module = cuda.compile(
      source
        .. [[
      #include <cuComplex.h>
      #include <cuda/std/complex>
      #include <thrust/complex.h>
      KERNELS(c, cuFloatComplex, float) KERNELS(z, cuDoubleComplex, double)
      KERNELS(s, cuda::std::complex<float>, float) KERNELS(t, thrust::complex<double>, double)]]
    )
    for name, bits in pairs { c = 64, z = 128, s = 64, t = 128 } do
      check(module, name, "complex" .. bits)
    end
  end)

  it("does not take them for floats", function()
    fails(function()
      cuda.kernel "__global__ void k(float *a) {}"(cuda.zeros(1, "complex64"))
    end, 'use :real(), or :reinterpret("float32") for both parts')
  end)
end)
