local cuda = require "cudalua"
local support = require "spec.support"
local fails = support.fails

local GREATEST = 255 * 2.0 ^ 120

-- Eight significant bits, with ties to even, in steps of no less than 2^-133.
local function rounded(x)
  local size, step = math.abs(x), 2.0 ^ -133
  if size ~= size or size >= GREATEST + 2.0 ^ 119 then
    return x * math.huge
  end
  while size >= 256 * step do
    step = step * 2
  end
  local steps, rest = size // step, size % step
  local goes_up = rest > step / 2 or rest == step / 2 and steps % 2 == 1
  return (x < 0 and -step or step) * (goes_up and steps + 1 or steps)
end

-- Ties, their neighbours at a relative distance of `nudge`, and other numbers, for every exponent.
local function hard_floats(nudge)
  local r, list = support.random(1), { 0.0, math.huge, -math.huge, 0 / 0, GREATEST }
  for exponent = -141, 120 do
    local scale = (r(2) == 1 and 1 or -1) * 2.0 ^ exponent
    for _, tie in ipairs { r(128, 254) + 0.5, r(64, 126) * 2 + 0.5, 128 } do
      for _, steps in ipairs { tie, tie + 256 * nudge, tie - 256 * nudge, tie + r() } do
        list[#list + 1] = steps * scale
      end
    end
  end
  return list
end

-- Each is just above or below a tie, by less than a float32 or even a float64 can tell.
local function hard_integers(highest_bit)
  local given, expected = {}, {}
  -- The steps below the tie, the distance from it, and the steps after rounding.
  local cases = { { 128, 1, 129 }, { 128, 0, 128 }, { 129, -1, 129 }, { 129, 0, 130 } }
  for shift = 2, highest_bit - 7 do
    local step = 1 << shift
    for _, sign in ipairs { 1, -1 } do
      for _, case in ipairs(cases) do
        given[#given + 1] = sign * (case[1] * step + step // 2 + case[2])
        expected[#given] = sign * case[3] * step
      end
    end
  end
  return given, expected
end

local function check_rounding(given, array)
  assert.equal("bfloat16", array.dtype)
  local expected = support.list(#given, function(i)
    return rounded(given[i])
  end)
  support.near(expected, array:totable(), 0)
end

describe("bfloat16", function()
  it("reads every bit pattern as the upper half of a float32", function()
    local bits = cuda.range(0, 65535, "uint16"):reinterpret "bfloat16"
    local expected = support.list(65536, function(i)
      return (string.unpack("<f", string.pack("<I4", i - 1 << 16)))
    end)
    support.near(expected, bits:totable(), 0)
    support.near(expected, bits:astype("float32"):totable(), 0)
  end)

  it("is rounded once, to nearest even, from Lua numbers", function()
    local floats = hard_floats(2 ^ -50)
    check_rounding(floats, cuda.array(floats, "bfloat16"))
    local integers, expected = hard_integers(62)
    assert.same(expected, cuda.array(integers, "bfloat16"):totable())
    assert.equal("\0\x80", cuda.full(1, -0.0, "bfloat16"):tobytes())
  end)

  local function by_kernel(arch)
    local store = cuda.kernel(function(to, from)
      local i = cuda.index()
      to[i] = cuda.bfloat16(from[i])
    end, { arch = arch })
    return function(from)
      local to = cuda.empty(from.shape, "bfloat16")
      store(to, from)
      return to
    end
  end

  for name, convert in pairs {
    astype = function(from)
      return from:astype "bfloat16"
    end,
    ["a kernel"] = by_kernel(),
    ["a kernel for a card older than sm_80"] = by_kernel "compute_75",
  } do
    it("is rounded once, to nearest even, by " .. name, function()
      for dtype, nudge in pairs { float32 = 2 ^ -24, float64 = 2 ^ -50 } do
        local from = cuda.array(hard_floats(nudge), dtype)
        from[1], from[2] = GREATEST + 2.0 ^ 119, -GREATEST - 2.0 ^ 119 + 2.0 ^ 104
        check_rounding(from:totable(), convert(from))
      end
      for dtype, highest_bit in pairs { int16 = 14, int32 = 30, int64 = 62 } do
        local integers, expected = hard_integers(highest_bit)
        assert.same(expected, convert(cuda.array(integers, dtype)):totable())
      end
      local full_nan = cuda.array({ -1 }, "int32"):reinterpret "float32"
      check_rounding({ 0 / 0 }, convert(full_nan))
    end)
  end

  it("converts to and from the other dtypes", function()
    local function convert(values, from, to)
      return cuda.array(values, from):astype(to):totable()
    end
    assert.same({ 1, -128, 127 }, convert({ 1.5, -1000, 1e30 }, "bfloat16", "int8"))
    assert.same({ 1.5, math.huge }, convert({ 1.5, 1e30 }, "bfloat16", "float16"))
    assert.same({ 1, 65536 }, convert({ 1 + 2 ^ -10, 65504 }, "float16", "bfloat16"))
    assert.same({ 1, 0 }, convert({ true, false }, "bool", "bfloat16"))
    assert.same({ { 1, 2 } }, convert({ { 1.001, 2 } }, "float2", "bfloat162"))
    assert.equal(2.0 ^ 64, cuda.array({ -1 }, "int64"):reinterpret("uint64"):astype("bfloat16")[1])
  end)

  it("refuses a number that would become infinite", function()
    fails(function()
      cuda.array({ 3.4e38 }, "bfloat16")
    end, "fits bfloat16 (up to 3.39e38)")
    fails(function()
      return cuda.ones(1, "bfloat16") * 1e39
    end, "argument 2", "bfloat16")
    fails(function()
      cuda.kernel(function(to, from)
        to[1] = from[1]
      end)(cuda.ones(1, "bfloat16"), cuda.full(1, 3.4e38))
      cuda.synchronize()
    end, "'to' holds bfloat16", "does not fit")
  end)

  it("prints three digits", function()
    support.contains(
      tostring(cuda.array({ math.pi, 1e30 }, "bfloat16")),
      "bfloat16",
      "3.14",
      "1e+30"
    )
  end)

  it("is computed in float32 and rounded once", function()
    local x = cuda.linspace(-3, 1000, 200, "bfloat16")
    local xs = x:totable()
    local function each(fn)
      return support.list(#xs, function(i)
        return fn(xs[i])
      end)
    end
    local function formula(v)
      return v * v + 3
    end
    check_rounding(each(formula), cuda.map(formula, x))
    check_rounding(
      each(function(v)
        return v * rounded(0.1)
      end),
      x * 0.1
    )
    assert.equal(1001, cuda.ones(1001, "bfloat16"):sum())
    assert.same({ 2, 1 }, cuda.array({ 1, 1.5, 3 }, "bfloat16"):histogram(2):totable())
  end)

  it("sorts numbers that float16 cannot hold", function()
    local sorted =
      cuda.array({ 2 ^ 127, 0 / 0, -2 ^ 126, math.huge, 2 ^ 122, 1 }, "bfloat16"):sort()
    support.near({ -2 ^ 126, 1, 2 ^ 122, 2 ^ 127, math.huge, 0 / 0 }, sorted:totable(), 0)
  end)

  it("is a cast on the host too, and a field or shared memory in a Lua kernel", function()
    assert.same({ 3.140625, math.huge }, { cuda.bfloat16(math.pi), cuda.bfloat16(1e39) })
    local pairs_of = cuda.array({ { 1.5, 2 } }, "bfloat162")
    cuda
      .kernel(function(p)
        local kept = cuda.shared(1, "bfloat16")
        kept[1] = p[1].x * 171
        p[1].y = kept[1] + 1
      end)
      :with { grid = 1, block = 1 }(pairs_of)
    assert.same({ { 1.5, rounded(rounded(1.5 * 171) + 1) } }, pairs_of:totable())
  end)

  it("is not saved as .npy, which has no such type", function()
    local path = support.folder() .. "/a.npy"
    for _, dtype in ipairs { "bfloat16", "bfloat162", cuda.struct { { "a", "bfloat16" } } } do
      fails(function()
        cuda.npy.save(path, cuda.zeros(2, dtype))
      end, "NumPy has no bfloat16", ':astype("float32")')
    end
    assert.is_nil(io.open(path))
  end)
end)

describe("__nv_bfloat16", function()
  if not support.has_headers "cuda_bf16.h" then
    return pending "needs the toolkit's cuda_bf16.h"
  end

  local m = cuda.compile [[
    #include <cuda_bf16.h>
    struct Scale { __nv_bfloat16 by; int unused; };
    __device__ __nv_bfloat16 weights[2];
    __global__ void value(float *out, __nv_bfloat16 x) { *out = __bfloat162float(x); }
    __global__ void pair(float *out, __nv_bfloat162 x) { *out = __high2float(x); }
    __global__ void field(float *out, Scale s) { *out = __bfloat162float(s.by); }
    __global__ void second(float *out, const Scale *s) { *out = __bfloat162float(s[1].by); }
    __global__ void twice(__nv_bfloat16 *x, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) x[i] = __float2bfloat16(2 * __bfloat162float(x[i]));
    }
    __global__ void swap(__nv_bfloat162 *x, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) x[i] = __halves2bfloat162(x[i].y, x[i].x);
    }]]
  local twice, swap = m:kernel "twice", m:kernel "swap"
  local warnings

  before_each(function()
    warnings = {}
    cuda.configure {
      warn = function(text)
        warnings[#warnings + 1] = text
      end,
    }
  end)

  local function received(name, argument)
    local out = cuda.zeros(1)
    m:kernel(name):with { grid = 1, block = 1 }(out, argument)
    return out[1]
  end

  it("takes a number, alone or in a pair or a struct", function()
    for _, number in ipairs { 1.5, 2, math.pi, 1e39 } do
      assert.equal(rounded(number), received("value", number))
    end
    assert.equal(2.5, received("pair", { 1, 2.5 }))
    assert.equal(3, received("field", { 3, 0 }))
    assert.equal(4, received("second", { { 3, 0 }, { 4, 0 } }))
    local Scale = cuda.struct { { "by", "bfloat16" }, { "unused", "int" } }
    assert.equal(4.5, received("second", cuda.array({ { 3, 0 }, { 4.5, 0 } }, Scale)))
    assert.same({}, warnings)
  end)

  it("points to a bfloat16 array, or to a table of numbers", function()
    local a, list, one = cuda.array({ 1, 2, 3, 4.5 }, "bfloat16"), { { 1, 2 }, { 3, 4.5 } }, { 1.5 }
    for _ = 1, 3 do
      twice(a, 4)
    end
    swap(a, 2)
    assert.same({ 16, 8, 36, 24 }, a:totable())
    swap(a:reinterpret "bfloat162", 1)
    assert.same({ 8, 16, 36, 24 }, a:totable())
    twice(list, 4)
    swap(list, 2)
    twice(one, 1)
    assert.same({ { { 4, 2 }, { 9, 6 } }, { 3 }, {} }, { list, one, warnings })
  end)

  it("points to nothing else of the same size", function()
    fails(function()
      twice(cuda.ones(2, "float16"), 2)
    end, "needs a bfloat16 array, got float16", ':astype("bfloat16")')
    fails(function()
      swap(cuda.ones(3, "bfloat16"), 1)
    end, "needs whole bfloat162 elements")
    fails(function()
      swap(cuda.ones(3, "bfloat16"):slice { 2, 3 }, 1)
    end, "a multiple of 4")
  end)

  it("takes a table of one integer as its bits, with a warning unless they are named", function()
    assert.equal(1.5, received("value", { __x = 0x3fc0 }))
    assert.same({}, warnings)
    assert.equal(1.5, received("value", { 0x3fc0 }))
    local list = { { 0x3fc0 }, { 0x4000 } }
    twice(list, 2)
    assert.same({ { 0x4040 }, { 0x4080 } }, list)
    assert.equal(2, #warnings)
    support.contains(
      warnings[1],
      "argument 2 (__nv_bfloat16 x) takes {16320} as the bits",
      "a number"
    )
    support.contains(warnings[2], "twice: argument 1", 'cuda.array(t, "bfloat16")')
  end)

  it("is a struct of its bits in a module's types and variables", function()
    local bits = cuda.array({ { 0x3fc0 } }, m:type "__nv_bfloat16")
    twice(bits, 1)
    assert.equal(0x4040, bits[1].__x)
    local weights = m:global "weights"
    weights:assign(cuda.array({ 1, 2 }, "bfloat16"))
    weights[2] = 2.5
    assert.same({ 1, 2.5 }, weights:reinterpret("bfloat16"):totable())
  end)
end)
