-- The rules that give a result its dtype.
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"

---@class cudalua.ops.Operand
---@field dtype string
---@field scalar? boolean A Lua value, passed as `int64`, `float64`, `complex128` or `bool`.
---@field fits? string The dtype whose range that value must lie in.

local promotion = {}

---The dtype that holds each kind of Lua value.
promotion.OF_LUA_VALUES =
  { integer = "int64", float = "float64", complex = "complex128", boolean = "bool" }

local rank = { bool = 1, unsigned = 2, signed = 3, float = 4, complex = 5 }

---The complex type that holds the values of a float type.
---@param type cudalua.Scalar
---@return cudalua.Scalar
function promotion.complex(type)
  return type.size == 8 and dtypes.complex128 or dtypes.complex64
end

---Whether it is a float or a complex type.
---@param type cudalua.Scalar
---@return boolean
function promotion.is_inexact(type)
  return rank[type.kind] >= rank.float
end

---NumPy's common type of two arrays.
---@param a cudalua.Scalar
---@param b cudalua.Scalar
---@return cudalua.Scalar
function promotion.common(a, b)
  if rank[a.kind] > rank[b.kind] then
    a, b = b, a
  end
  if b.part then
    return promotion.complex(promotion.common(a.part or a, b.part))
  elseif a.is_half and b.is_half and a ~= b then
    return dtypes.float32 -- neither holds the other's values
  elseif a.kind == b.kind then
    return a.size > b.size and a or b
  elseif a.kind == "bool" or b.size > a.size then
    return b
  elseif a.size == 8 then
    return dtypes.float64
  end
  return dtypes[(b.kind == "float" and "float" or "int") .. a.size * 16]
end

---The type of a float result, such as a mean. Only 64-bit integers give `float64`.
---@param type cudalua.Scalar
---@return cudalua.Scalar
function promotion.floating(type)
  if promotion.is_inexact(type) then
    return type
  end
  return type.size == 8 and dtypes.float64 or dtypes.float32
end

---The type of a sum or a product: integers and booleans widen to 64 bits.
---@param type cudalua.Scalar
---@return cudalua.Scalar
function promotion.widened(type)
  if promotion.is_inexact(type) then
    return type
  end
  return type.kind == "unsigned" and dtypes.uint64 or dtypes.int64
end

---The type in which an operation is computed. Arrays decide its width; a Lua value can only turn
---booleans into integers, either into floats, or any of them into complex numbers.
---@param operands cudalua.ops.Operand[]
---@param floating? boolean Whether the result must be a float.
---@param out? string The dtype of `out`. In double precision, it keeps integers from being rounded.
---@return cudalua.Scalar
function promotion.promote(operands, floating, out)
  local type, widest, has_integer, has_complex = dtypes.bool, 1, false, false
  for _, operand in ipairs(operands) do
    local own = dtypes[operand.dtype]
    has_complex, own = has_complex or own.part ~= nil, own.part or own
    if operand.scalar then
      floating = floating or own.kind == "float"
      has_integer = has_integer or own.kind == "signed"
    else
      type, widest = promotion.common(type, own), math.max(widest, own.size)
    end
  end
  if (out == "float64" or out == "complex128") and (type.size == 8 or type.kind ~= "float") then
    widest = 8
  end
  if has_complex then
    return widest == 8 and dtypes.complex128 or dtypes.complex64
  elseif floating or type.kind == "float" then
    return type.is_half and type or widest == 8 and dtypes.float64 or dtypes.float32
  end
  return type == dtypes.bool and has_integer and dtypes.int64 or type
end

---Whether an array of one dtype may be given values of another, by NumPy's `same_kind` rule.
---@param array string
---@param values string
---@return boolean
function promotion.holds(array, values)
  return rank[dtypes[array].kind] >= rank[dtypes[values].kind]
end

---Raises unless an array of dtype `out` can hold values of dtype `result`.
---@param function_name string
---@param result string
---@param out? string
function promotion.check_out(function_name, result, out)
  if out and not promotion.holds(out, result) then
    local message = "%s: out is %s, which cannot hold the %s result; %s"
    local fix = dtypes[result].part and "take its :real() or its :abs()"
      or ("convert with :astype(%q)"):format(out)
    core.raise(message:format(function_name, out, result, fix))
  end
end

return promotion
