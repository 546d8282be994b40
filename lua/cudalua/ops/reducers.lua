-- Chooses each reduction's struct in src/kernels/reducers.cuh, from the type of the values.
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local promotion = require "cudalua.ops.promotion"

---@class cudalua.ops.Reducer
---@field result cudalua.Scalar
---@field state string The C++ struct that accumulates the values.
---@field bytes? integer A bound on its size; needed where that may be over 32.
---@field worst? string The starting value of a minimum or a maximum.
---@field ordered? boolean Whether the result depends on the elements' order.
---@field needs_elements? boolean Whether an empty input is an error.

-- The state, within one that leaves out NaNs if they are to be skipped.
local function reducer(result, state, bytes, skips_nan)
  if skips_nan then
    state, bytes = ("SkipNan<%s>"):format(state), bytes + 8
  end
  return { result = result, state = state, bytes = bytes }
end

-- A reduction of floats, which runs on both parts of complex numbers. `join` makes one result of
-- those two; see Parts. Each choice is a state, its size, and any other state for one dtype.
local function floating(join, of_floats, of_doubles, of_integers)
  return function(type, skips_nan)
    local real, result = type.part or type, promotion.floating(type)
    local choice = real.c == "float" and of_floats
      or real.c == "double" and of_doubles
      or of_integers
    local state, bytes = choice[real.name] or choice[1], choice.bytes
    if type.part then
      state, bytes = ("Parts<%s, %s>"):format(state, join), 2 * bytes
      result = join == "AS_COMPLEX" and result or type.part
    end
    return reducer(result, state, bytes, skips_nan)
  end
end

-- A reduction of squares, in which those of doubles could overflow. Its result has `degree`.
local function of_squares(join, state, bytes, degree)
  local plain = { state, bytes = bytes }
  return floating(
    join,
    plain,
    { ("Rescaled<%s, %d>"):format(state, degree), bytes = bytes + 8 },
    plain
  )
end

-- Integers accumulate in 64 bits and wrap around.
local function sum_or_product(struct, of_inexact)
  return function(type, skips_nan)
    if promotion.is_inexact(type) then
      return of_inexact(type, skips_nan)
    end
    local result = promotion.widened(type)
    return { result = result, state = ("%s<u64, %s>"):format(struct, result.c) }
  end
end

local function product(type, skips_nan)
  local state = type.part and "FloatProduct<Complex<double>>" or "FloatProduct<double>"
  return reducer(type, state, type.part and 40 or 16, skips_nan)
end

local function worst(type, least, skips_nan)
  if type.kind == "float" then
    local bits = skips_nan and 0x7fffffff or least and 0x7f800000 or 0xff800000
    return ("__int_as_float(0x%x)"):format(bits)
  end
  local limit = not least and type.low or type == dtypes.uint64 and -1 or type.high
  return ("(VALUE)0x%xull"):format(limit)
end

local function extreme(name, least, gives_place)
  return function(type, skips_nan)
    if type.part then
      core.raise(name .. ": complex numbers have no order; use :real() or :abs()")
    end
    local struct = gives_place and "PlaceOfExtreme" or "Extreme"
    return {
      result = gives_place and dtypes.int64 or type,
      state = ("%s<VALUE, %s, %s>"):format(struct, least, skips_nan or false),
      worst = worst(type, least, skips_nan),
      ordered = gives_place,
      needs_elements = true,
    }
  end
end

local function logical(state)
  return function(_, skips_nan)
    return reducer(dtypes.bool, state, 8, skips_nan)
  end
end

local float_sum, double_sum = { "FloatSum", bytes = 16 }, { "Sum<double>", bytes = 8 }

-- stylua: ignore
---@type table<string, fun(type: cudalua.Scalar, skips_nan: boolean?): cudalua.ops.Reducer>
return {
  sum = sum_or_product("Sum", floating("AS_COMPLEX", float_sum, double_sum)),
  prod = sum_or_product("Product", product),
  mean = floating("AS_COMPLEX", { "Mean<GuardedFloatSum>", bytes = 16, float16 = "Mean<FloatSum>" },
    { "DoubleMean", bytes = 16 }, { "Mean<Sum<double>>", bytes = 8 }),
  var = of_squares("AS_SUM", "Variance<false>", 32, 2),
  std = of_squares("AS_MODULUS", "Variance<true>", 32, 1),
  norm = of_squares("AS_MODULUS", "Norm", 8, 1),
  min = extreme("min", true),
  max = extreme("max", false),
  argmin = extreme("argmin", true, true),
  argmax = extreme("argmax", false, true),
  any = logical "AnyOrAll<false>",
  all = logical "AnyOrAll<true>",
  combine = function(type)
    return { result = type, state = "Combined<VALUE>", ordered = true, needs_elements = true }
  end,
}
