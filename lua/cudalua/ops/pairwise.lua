-- Reductions over two arrays at once.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local ops = require("cudalua.core").ops
local promotion = require "cudalua.ops.promotion"
local reduce = require "cudalua.ops.reduce"

---The program that sums the products of two arrays' elements.
---@type fun(a_dtype: string, b_dtype: string, out: string?): userdata
local dot_program = core.memoize(function(a_dtype, b_dtype, out)
  local list = { { dtype = a_dtype }, { dtype = b_dtype } }
  local type = promotion.widened(promotion.promote(list, false, out))
  local c_type = promotion.is_inexact(type) and type.c or "ops::u64"
  local product = ("return (%s)x1 * (%s)x2;"):format(c_type, c_type)
  return reduce.of_body("dot", "sum", list, product, type, out)
end)

local function dot(a, b, ...)
  if ops.vector_dtype(a) or ops.vector_dtype(b) then
    return require("cudalua.vectors").apply("dot", a, b, ...)
  end
  local left, right = call.scalar("dot", "argument 1", a), call.scalar("dot", "argument 2", b, a)
  local out = option.named("dot", option.OUT, 0, ...).out
  if a.ndim ~= 1 or b.ndim ~= 1 or a.size ~= b.size then
    local advice = (a.ndim > 1 or b.ndim > 1) and "; matrices go to matmul" or ""
    local message = "needs two vectors of one length, got shapes %s and %s%s"
    call.fail("dot", message, call.shape_text(a.shape), call.shape_text(b.shape), advice)
  end
  local out_dtype = out ~= nil and call.scalar("dot", "out", out).name or nil
  return ops.reduce("dot", dot_program(left.name, right.name, out_dtype), out, a, b)
end

local is_close = [[
const double a = x1, b = x2;
  return a == b || (isfinite(a) && isfinite(b) && fabs(a - b) <= x4 + x3 * fabs(b));]]

local is_close_complex = [[
const ops::Complex<double> a(x1), b(x2);
  return a == b || (a - a == b - b && ops::complex_abs(a - b) <= x4 + x3 * ops::complex_abs(b));]]

local lua_values = { number = "float64", complex = "complex128" }

local allclose_program = core.memoize(function(a_kind, b_kind, out)
  local list, body = {}, is_close
  for i, kind in ipairs { a_kind, b_kind, "number", "number" } do
    list[i] = { dtype = lua_values[kind] or kind, scalar = lua_values[kind] ~= nil }
    body = dtypes[list[i].dtype].part and is_close_complex or body
  end
  return reduce.of_body("allclose", "all", list, body, dtypes.bool, out)
end)

local function kind_of(name, value)
  local kind = core.class_of(value) or type(value)
  return lua_values[kind] and kind or call.scalar("allclose", name, value).name
end

local function allclose(a, b, ...)
  local a_kind, b_kind = kind_of("argument 1", a), kind_of("argument 2", b)
  local options = option.named("allclose", { "rtol", "atol", "out" }, 2, ...)
  local rtol = option.tolerance("allclose", options, "rtol", 1e-5)
  local atol = option.tolerance("allclose", options, "atol", 1e-8)
  local out = options.out
  local out_dtype = out ~= nil and call.numeric("allclose", "out", out).name or nil
  return ops.reduce("allclose", allclose_program(a_kind, b_kind, out_dtype), out, a, b, rtol, atol)
end

return { public = { dot = dot, allclose = allclose }, dot_program = dot_program }
