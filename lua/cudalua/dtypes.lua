-- The scalar dtypes by name: the rows of src/base/dtype.c, with their limits and C types.
local core = require "cudalua.core"

---@class cudalua.Scalar
---@field name string
---@field number integer Its DtypeKind, which can be passed to a kernel.
---@field kind "bool"|"unsigned"|"signed"|"float"|"complex"
---@field size integer
---@field c string The C type that arithmetic uses.
---@field stored string The C type in memory.
---@field loaded string The C type as which an element of an array is read.
---@field is_half boolean A float of 16 bits, which arithmetic widens to `float32`.
---@field part? cudalua.Scalar Of a complex dtype, the float of which it has two. It has its limits.
---@field low integer The dtype holds every Lua integer from `low` to `high` exactly.
---@field high integer
---@field precision integer A float's significant bits, with the leading one.
---@field greatest? number A float's greatest finite value.
---@field overflow? number The least number that rounds to infinity; nil for `float64`.

-- Device code stores these as structs of src/kernels/dtypes.cuh, which need no toolkit header.
local half_structs = { float16 = "ops::Half", bfloat16 = "ops::BFloat" }

local function add_limits(dtype)
  local real = dtype.part or dtype
  local bits, precision = 8 * real.size, real.precision
  if real.kind == "float" then
    local top = 2.0 ^ ((1 << bits - precision - 1) - 1)
    dtype.low, dtype.high = -1 << precision, 1 << precision
    dtype.greatest = top * (2 - 2.0 ^ (1 - precision))
    dtype.overflow = bits < 64 and top * (2 - 2.0 ^ -precision) or nil
  elseif dtype.kind == "signed" then
    dtype.low, dtype.high = -1 << bits - 1, ~(-1 << bits - 1)
  else
    dtype.low, dtype.high = 0, dtype.kind == "bool" and 1 or ~(-1 << bits) & math.maxinteger
  end
end

---@type table<string, cudalua.Scalar>
local dtypes = {}

for number = 0, math.maxinteger do
  local name, kind, size, c, precision = core.scalar_dtype(number)
  if not name then
    break
  end
  local dtype = { name = name, number = number, kind = kind, size = size, precision = precision }
  if kind == "complex" then
    dtype.part = dtypes["float" .. 4 * size]
    c = ("ops::Complex<%s>"):format(dtype.part.c)
  end
  dtype.is_half = kind == "float" and size == 2
  dtype.c, dtype.stored = dtype.is_half and "float" or c, half_structs[name] or c
  dtype.loaded = kind == "bool" and "ops::Truth" or dtype.stored
  add_limits(dtype)
  dtypes[name] = dtype
end

return dtypes
