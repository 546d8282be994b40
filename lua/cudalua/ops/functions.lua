-- The elementwise functions. An entry with a `host` becomes a `cuda.` function and an array method,
-- and can be called in Lua kernels.
local core = require "cudalua.core"

local libm = core.ops.libm

---@class cudalua.ops.Function
---@field arity integer The arguments are `x`, `y` and `z`.
---@field rule "same"|"float"|"compare"|"test"|"select"|"bits"|"shift" How the types are chosen.
---@field code string C++: an expression or a body. `T` is the type, and `U` an unsigned type.
---@field host? function Computes it on Lua numbers. Without it, the entry is only an operator.
---@field integer? string The code for integers and booleans, where it differs.
---@field unsigned? string The code for unsigned integers, where that differs again.
---@field booleans? string|false The dtype that booleans become, or false if they are an error.
---@field half? string The code for 16-bit floats, where it differs; `%s` is their type in memory.
---@field complex? string The code for complex numbers. Without it, they are an error.
---@field gives? "real"|"complex" Where the result is of another kind than the arguments.

---@return cudalua.ops.Function
local function define(arity, rule, code, host, more)
  local entry = more or {}
  entry.arity, entry.rule, entry.code, entry.host = arity, rule, code, host
  return entry
end

-- A function that CUDA, complex.cuh and `host` all have.
local function analytic(name, host)
  return define(1, "float", name .. "(x)", host, { complex = ("ops::complex_%s(x)"):format(name) })
end

local function logarithm(base, per_log)
  local function host(x)
    return math.log(x, base)
  end
  local complex = ("ops::complex_scaled(ops::complex_log(x), (decltype(x.re))%s)"):format(per_log)
  return define(1, "float", ("log%d(x)"):format(base), host, { complex = complex })
end

local function rounding(name, complex)
  local function host(x)
    return math.type(x) == "integer" and x or libm[name](x)
  end
  return define(1, "same", name .. "(x)", host, { integer = "x", complex = complex })
end

local function minimum(x, y)
  return (x < y or x ~= x) and x or y
end

local function maximum(x, y)
  return (x > y or x ~= x) and x or y
end

local function sign(x)
  local one = math.type(x) == "integer" and 1 or 1.0
  return x > 0 and one or x < 0 and -one or x
end

local function logaddexp(x, y)
  return x == y and x + math.log(2) or maximum(x, y) + libm.log1p(math.exp(-math.abs(x - y)))
end

local log_of_sum = [[
if (x == y) return x + (T)0.6931471805599453;
  return (x > y ? x : y) + log1p(exp(-fabs(x - y)));]]

local next_half = [[
if (!(x < y || x > y)) return x == y ? y : x + y;
  %s next;
  ops::narrow(next, x == 0 ? copysign(x, y) : x);
  next.bits += x == 0 || (x < y) == (x > 0) ? 1 : -1;
  return ops::widen(next);]]

local COMPLEX_ZERO = core.complex.new(0, 0)

local function where(condition, x, y)
  if condition and condition ~= 0 and condition ~= COMPLEX_ZERO then
    return x
  end
  return y
end

-- CUDA's pow is slow, and may be off by two ulp. So the usual exponents, and small whole powers of
-- whole numbers, are multiplied out.
local power = [[
if (y == 2) return x * x;
  const T size = fabs(y), square = x * x;
  if (size <= 3 && 2 * size == trunc(2 * size) && fabs(x) > (T)0x1p-32 && fabs(x) < (T)0x1p32) {
    T product = size < 1 ? 1 : size < 2 ? x : square;
    if (size == 3) product = fma(square, x, fma(x, x, -square) * x);
    if (size != trunc(size)) product *= sqrt(x);
    return y < 0 ? 1 / product : product;
  }
  T rough = pow(x, y);
  if (!(y > 0 && y <= 64 && y == trunc(y) && x == trunc(x) && fabs(rough) < (T)0x1p53)) return rough;
  double exact = 1, factor = x;
  for (int n = (int)y; n; n >>= 1, factor *= factor)
    if (n & 1) exact *= factor;
  return exact;]]

-- Dividing by a power of two gives the same bits as multiplying by its inverse, whose exponent is
-- the opposite. The test is the same for every element, so it costs next to nothing.
local division_by_number = [[
if constexpr (sizeof(T) == 4) {
    const unsigned bits = __float_as_uint(y), exponent = bits >> 23 & 255;
    if (bits << 9 == 0 && exponent > 0 && exponent < 254)
      return x * __uint_as_float(0x7f000000 - bits);
  }
  return x / y;]]

local floor_division = {
  integer = [[
if (y == 0 || y == -1) return (U)x * (U)y;
  return x / y - (x % y != 0 && (x ^ y) < 0);]],
  unsigned = "y ? x / y : 0",
  booleans = "int8",
}

local adjusted = "return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;"
local modulo = {
  integer = "T rest = y == 0 || y == -1 ? 0 : x % y;\n  " .. adjusted,
  unsigned = "y ? x % y : 0",
  booleans = "int8",
}

-- As in Lua, both shifts fill with zeros, and a negative count shifts the other way.
local function shift(forward, backward)
  local code = [[
const int bits = 8 * sizeof(T);
  U own = (U)x & ~(U)0 >> (8 * sizeof(U) - bits);
  return y <= -bits || y >= bits ? 0 : y < 0 ? own %s -y : own %s y;]]
  return define(2, "shift", code:format(backward, forward), nil, { booleans = "int8" })
end

-- stylua: ignore
---@type table<string, cudalua.ops.Function>
return {
  add = define(2, "same", "x + y", function(x, y) return x + y end,
    { integer = "(U)x + (U)y", complex = "x + y" }),
  sub = define(2, "same", "x - y", function(x, y) return x - y end,
    { integer = "(U)x - (U)y", complex = "x - y", booleans = false }),
  mul = define(2, "same", "x * y", function(x, y) return x * y end,
    { integer = "(U)x * (U)y", complex = "x * y" }),
  div = define(2, "float", "x / y", function(x, y) return x / y end, { complex = "x / y" }),
  div_number = define(2, "float", division_by_number, nil, { complex = "x / y" }),
  pow = define(2, "float", power, function(x, y) return x ^ y end,
    { complex = "ops::complex_pow(x, y)" }),
  idiv = define(2, "same", "floor(x / y)", nil, floor_division),
  mod = define(2, "same", "T rest = fmod(x, y);\n  " .. adjusted, nil, modulo),
  unm = define(1, "same", "-x", nil, { integer = "0 - (U)x", complex = "-x", booleans = false }),
  band = define(2, "bits", "x & y"),
  bor = define(2, "bits", "x | y"),
  bxor = define(2, "bits", "x ^ y"),
  bnot = define(1, "bits", "x ^ (T)-1"),
  shl = shift("<<", ">>"),
  shr = shift(">>", "<<"),

  abs = define(1, "same", "fabs(x)", math.abs,
    { integer = "x < 0 ? 0 - (U)x : x", unsigned = "x", complex = "ops::complex_abs(x)",
      gives = "real" }),
  square = define(1, "same", "x * x", function(x) return x * x end,
    { integer = "(U)x * (U)x", complex = "x * x", booleans = "int8" }),
  reciprocal = define(1, "float", "1 / x", function(x) return 1 / x end, { complex = "1 / x" }),
  rsqrt = define(1, "float", "rsqrt(x)", function(x) return 1 / math.sqrt(x) end,
    { complex = "1 / ops::complex_sqrt(x)" }),
  hypot = define(2, "float", "fmin(hypot(x, y), fabs(x) + fabs(y))", libm.hypot),
  expm1 = analytic("expm1", libm.expm1),
  log1p = analytic("log1p", libm.log1p),
  logaddexp = define(2, "float", log_of_sum, logaddexp),
  sqrt = analytic("sqrt", math.sqrt),
  exp = analytic("exp", math.exp),
  log = analytic("log", math.log),
  log2 = logarithm(2, "1.4426950408889634"),
  log10 = logarithm(10, "0.4342944819032518"),
  sin = analytic("sin", math.sin),
  cos = analytic("cos", math.cos),
  tan = analytic("tan", math.tan),
  asin = analytic("asin", math.asin),
  acos = analytic("acos", math.acos),
  atan = analytic("atan", math.atan),
  atan2 = define(2, "float", "atan2(x, y)", math.atan),
  sinh = analytic("sinh", libm.sinh),
  cosh = analytic("cosh", libm.cosh),
  tanh = analytic("tanh", libm.tanh),
  asinh = analytic("asinh", libm.asinh),
  acosh = analytic("acosh", libm.acosh),
  atanh = analytic("atanh", libm.atanh),
  erf = define(1, "float", "erf(x)", libm.erf),
  floor = rounding "floor",
  ceil = rounding "ceil",
  round = rounding("rint", "T(rint(x.re), rint(x.im))"),
  trunc = rounding "trunc",
  sign = define(1, "same", "x > 0 ? 1 : x < 0 ? -1 : x", sign,
    { unsigned = "x != 0", complex = "ops::complex_sign(x)" }),
  signbit = define(1, "test", "signbit(x)", function(x) return libm.copysign(1, x) < 0 end,
    { integer = "x < 0", unsigned = "false" }),
  copysign = define(2, "float", "copysign(x, y)", libm.copysign),
  nextafter = define(2, "float", "nextafter(x, y)", libm.nextafter, { half = next_half }),
  isnan = define(1, "test", "x != x", function(x) return x ~= x end, { complex = "x != x" }),
  isinf = define(1, "test", "isinf(x)", function(x) return math.abs(x) == math.huge end,
    { integer = "false", complex = "isinf(x.re) || isinf(x.im)" }),
  isfinite = define(1, "test", "isfinite(x)", function(x) return x - x == 0 end,
    { integer = "true", complex = "isfinite(x.re) && isfinite(x.im)" }),
  minimum = define(2, "same", "x < y || x != x ? x : y", minimum),
  maximum = define(2, "same", "x > y || x != x ? x : y", maximum),
  clamp = define(3, "same", "x = x > y || x != x ? x : y;\n  return x < z || x != x ? x : z;",
    function(x, low, high) return minimum(maximum(x, low), high) end),

  complex = define(2, "float", "{x, y}", core.complex.new, { gives = "complex" }),
  real = define(1, "same", "x", function(x) return x end, { complex = "x.re", gives = "real" }),
  imag = define(1, "same", "0", function(x) return math.type(x) == "integer" and 0 or 0.0 end,
    { complex = "x.im", gives = "real" }),
  conj = define(1, "same", "x", function(x) return x end, { complex = "ops::complex_conj(x)" }),
  angle = define(1, "float", "atan2((T)0, x)", function(x) return math.atan(0, x) end,
    { complex = "ops::complex_angle(x)", gives = "real" }),

  eq = define(2, "compare", "x == y", function(x, y) return x == y end, { complex = "x == y" }),
  ne = define(2, "compare", "x != y", function(x, y) return x ~= y end, { complex = "x != y" }),
  lt = define(2, "compare", "x < y", function(x, y) return x < y end),
  le = define(2, "compare", "x <= y", function(x, y) return x <= y end),
  gt = define(2, "compare", "x > y", function(x, y) return x > y end),
  ge = define(2, "compare", "x >= y", function(x, y) return x >= y end),
  where = define(3, "select", "x ? y : z", where, { complex = "x ? y : z" }),
}
