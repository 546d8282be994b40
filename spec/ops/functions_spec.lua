-- The elementwise functions beside NumPy's, on arrays and on Lua numbers.
local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"

local describe = oracle.found and describe or pending
local THOROUGH = os.getenv "CUDALUA_TEST_TRIALS"

-- Each function takes one dtype in turn, since each costs a compile.
local function for_each(names, dtypes, fn)
  local turn = tonumber(os.getenv "CUDALUA_TEST_SEED") or 0
  for name in names:gmatch "%S+" do
    turn = turn + 1
    for _, dtype in ipairs(THOROUGH and dtypes or { dtypes[turn % #dtypes + 1] }) do
      it(("give NumPy's %s of %s"):format(name, dtype), function()
        fn(name, dtype)
      end)
    end
  end
end

-- Calls the function on each element as a Lua value, and gives an array of the results.
local function on_numbers(name, a, b)
  local x, y = a:totable(), b and b:totable()
  local results = support.list(#x, function(i)
    return cuda[name](x[i], y and y[i])
  end)
  local kind = type(results[1])
  return cuda.array(results, ({ boolean = "bool", number = "float64" })[kind] or "complex128")
end

if oracle.found then
  oracle.define(support.read(support.root .. "/spec/ops/functions.py"))
end

local function check(name, got, a, b)
  local values = { name = name, got = got, operands = { a, b } }
  local differences = oracle.eval("differences(name, got, *operands)", values)
  assert(differences == "", differences)
end

local function with_arity(arity)
  return function(name, dtype)
    local a, b = oracle.eval(("samples(%q, %d)"):format(dtype, arity))
    check(name, cuda[name](a, b), a, b)
    a, b = oracle.eval(("samples(%q, %d)"):format(a[1] ~= tonumber(a[1]) and "c16" or "f8", arity))
    check(name, on_numbers(name, a, b), a, b)
  end
end

describe("real functions", function()
  local floats = { "float32", "float64", "float16" }
  local unary = "asinh acosh atanh expm1 log1p signbit isfinite reciprocal rsqrt square angle"
  for_each(unary, floats, with_arity(1))
  for_each("logaddexp hypot nextafter copysign", floats, with_arity(2))
end)

describe("complex functions", function()
  local unary = [[abs angle conj real imag sign round isnan isinf isfinite reciprocal sqrt rsqrt exp
    expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh]]
  for_each(unary, { "complex64", "complex128" }, with_arity(1))
  for_each("div", { "complex64", "complex128" }, with_arity(2))
end)
