-- Makes the public elementwise functions, and computes them where no argument is an array.
local core = require "cudalua.core"
local entries = require "cudalua.ops.functions"

local ops, libm, complex = core.ops, core.ops.libm, core.complex.new

local function scaled(z, factor)
  return complex(z.re * factor, z.im * factor)
end

local function sign(z)
  local most = math.max(math.abs(z.re), math.abs(z.im))
  if most == 0 and z == z then
    return complex(0, 0)
  end
  local function part(x)
    return math.abs(x) == most and libm.copysign(1, x) or x / most
  end
  local re, im = part(z.re), part(z.im)
  local size = (z.re - z.re ~= 0 and z.im - z.im ~= 0) and 0 / 0 or libm.hypot(re, im)
  return complex(re / size, im / size)
end

local function expm1(z)
  if math.abs(z.re) < 1 then
    local re = libm.expm1(z.re) * math.cos(z.im) - 2 * math.sin(z.im / 2) ^ 2
    return complex(re, math.exp(z.re) * math.sin(z.im))
  end
  return core.complex.exp(z) - 1
end

local function log1p(z)
  local w = core.complex.log(complex(z.re + 1, z.im))
  if math.abs(z.re) < 0.5 and math.abs(z.im) < 1 then
    return complex(libm.log1p(z.re * (z.re + 2) + z.im ^ 2) / 2, w.im)
  end
  return w
end

-- The functions of complex numbers that C lacks, where the `host` for real ones will not do.
-- stylua: ignore
local of_complex = setmetatable({
  abs = function(z) return libm.hypot(z.re, z.im) end,
  angle = function(z) return math.atan(z.im, z.re) end,
  real = function(z) return z.re end,
  imag = function(z) return z.im end,
  conj = function(z) return complex(z.re, -z.im) end,
  rsqrt = function(z) return 1 / core.complex.sqrt(z) end,
  log2 = function(z) return scaled(core.complex.log(z), 1 / math.log(2)) end,
  log10 = function(z) return scaled(core.complex.log(z), 1 / math.log(10)) end,
  round = function(z) return complex(libm.rint(z.re), libm.rint(z.im)) end,
  isnan = function(z) return z.re ~= z.re or z.im ~= z.im end,
  isinf = function(z) return math.abs(z.re) == math.huge or math.abs(z.im) == math.huge end,
  isfinite = function(z) return z.re - z.re == 0 and z.im - z.im == 0 end,
  eq = function(x, y) return x + complex(0, 0) == y + complex(0, 0) end,
  ne = function(x, y) return x + complex(0, 0) ~= y + complex(0, 0) end,
  sign = sign, expm1 = expm1, log1p = log1p,
}, { __index = core.complex })

-- `where` accepts any values.
local function on_numbers(name, entry)
  return function(function_name, ...)
    local host = entry.host
    for position = entry.rule == "select" and 4 or 1, entry.arity do
      local value = select(position, ...)
      local kind = type(value)
      if kind == "boolean" then
        local message = "%s: argument %d needs an array or a number, got %s"
        core.raise(message:format(function_name, position, value))
      elseif kind ~= "number" then
        host = entry.complex and (of_complex[name] or host)
          or core.raise(name .. ": is not defined for complex numbers; use .re or cuda.abs")
      end
    end
    return host(...)
  end
end

local functions = {}
for name, entry in pairs(entries) do
  if entry.host then
    functions[name] = ops.elementwise(name, name, entry.arity, on_numbers(name, entry))
    ops.define_method(name, entry.complex and functions[name], true)
  end
end

return { functions = functions }
