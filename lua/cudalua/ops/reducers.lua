-- Chooses each reduction's struct in src/kernels/reducers.cuh, from the type of the values.
local dtypes = require "cudalua.dtypes"
local promotion = require "cudalua.ops.promotion"

---@class cudalua.ops.Reducer
---@field result cudalua.Scalar
---@field state string The C++ struct that accumulates the values.
---@field worst? string The starting value of a minimum or a maximum.
---@field ordered? boolean Whether the result depends on the elements' order.
---@field needs_elements? boolean Whether an empty input is an error.

local function float_sum(type)
  return type.c == "float" and "FloatSum" or "Sum<double>"
end

-- Integers accumulate in 64 bits and wrap around.
local function sum_or_product(struct, type, float_state)
  local result = promotion.widened(type)
  local state = type.kind == "float" and float_state or ("%s<u64, %s>"):format(struct, result.c)
  return { result = result, state = state }
end

local function worst(type, least)
  if type.kind == "float" then
    return least and "__int_as_float(0x7f800000)" or "__int_as_float(0xff800000)"
  end
  local limit = not least and type.low or type == dtypes.uint64 and -1 or type.high
  return ("(VALUE)0x%xull"):format(limit)
end

local function extreme(least, gives_place)
  return function(type)
    return {
      result = gives_place and dtypes.int64 or type,
      state = ("%s<%s>"):format(gives_place and "PlaceOfExtreme" or "Extreme", least),
      worst = worst(type, least),
      ordered = gives_place,
      needs_elements = true,
    }
  end
end

local function floating(state)
  return function(type)
    return { result = promotion.floating(type), state = state:format(float_sum(type)) }
  end
end

local function logical(state)
  return function()
    return { result = dtypes.bool, state = state }
  end
end

---@type table<string, fun(type: cudalua.Scalar): cudalua.ops.Reducer>
return {
  sum = function(type)
    return sum_or_product("Sum", type, float_sum(type))
  end,
  prod = function(type)
    return sum_or_product("Product", type, "Product<double>")
  end,
  mean = floating "Mean<%s>",
  var = floating "Variance<false>",
  std = floating "Variance<true>",
  norm = floating "Norm",
  min = extreme(true),
  max = extreme(false),
  argmin = extreme(true, true),
  argmax = extreme(false, true),
  any = logical "AnyOrAll<false>",
  all = logical "AnyOrAll<true>",
  combine = function(type)
    return { result = type, state = "Combined<VALUE>", ordered = true, needs_elements = true }
  end,
}
