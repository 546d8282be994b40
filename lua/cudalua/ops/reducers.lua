-- Chooses each reduction's struct in src/kernels/reducers.cuh, from the type of the values.
local dtypes = require "cudalua.dtypes"
local types = require "cudalua.ops.promotion"

---@class cudalua.ops.Reducer
---@field result cudalua.Scalar
---@field state string The struct.
---@field worst? string A value that every element equals or beats.
---@field ordered? boolean Whether it matters which place an element has.
---@field needs_elements? boolean Whether an empty input is an error.

local function float_sum(type)
  return type.c == "float" and "FloatSum" or "Sum<double>"
end

local function wrapping(struct, type)
  local result = types.widened(type)
  return { result = result, state = ("%s<u64, %s>"):format(struct, result.c) }
end

local function worst(type, least)
  if type.kind == "float" then
    return least and "__int_as_float(0x7f800000)" or "__int_as_float(0xff800000)"
  end
  return ("(VALUE)0x%xull"):format(
    not least and type.low or type == dtypes.uint64 and -1 or type.high
  )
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
    return { result = types.floating(type), state = state:format(float_sum(type)) }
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
    return type.kind == "float" and { result = type, state = float_sum(type) }
      or wrapping("Sum", type)
  end,
  prod = function(type)
    return type.kind == "float" and { result = type, state = "Product<double>" }
      or wrapping("Product", type)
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
