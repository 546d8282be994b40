-- Medians and other quantiles, read from sorted rows.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"
local search = require "cudalua.ops.search"

local ops = core.ops

local METHODS = { "linear", "lower", "higher", "nearest", "midpoint" }
local NO_FRACTION = "quantile: q needs numbers from 0 to 1, got %s"

-- Gives the sorted rows, of which each has the elements of one result, and the results' shape.
local function sorted_rows(a, reduced, keepdims)
  local shape, length = {}, 1
  for _, axis in ipairs(reduced) do
    length = length * a.shape[axis]
  end
  local _, is_reduced = option.axes("quantile", reduced, a.ndim)
  for axis, extent in ipairs(a.shape) do
    shape[#shape + 1] = not is_reduced[axis] and extent or keepdims and 1 or nil
  end
  return axes.moved_last(a, reduced):reshape({ call.product(shape), length }):sort(), shape
end

-- Gives nil for one number.
local function read_fractions(a, q)
  if type(q) == "number" then
    return not (q >= 0 and q <= 1) and core.raise(NO_FRACTION:format(q)) or nil
  end
  if type(q) ~= "table" and core.class_of(q) ~= "array" then
    core.raise(NO_FRACTION:format(core.describe(q)))
  end
  local fractions = call.uploaded("quantile", "q", q, a, "float64")
  call.numeric("quantile", "q", fractions)
  return (call.packed(fractions))
end

-- A Lua float is a double, so a result that becomes one may be wider than it would be in an array.
local function result_type(type, is_single)
  return is_single and type ~= dtypes.float32 and dtypes.float64 or promotion.floating(type)
end

local function find(function_name, a, q, options)
  call.numeric(function_name, "argument 1", a)
  a = call.precise_for(a, options.out)
  local fractions, out = read_fractions(a, q), options.out
  local reduced = option.reduced_axes(function_name, options, a.ndim)
  local keepdims = option.flag(function_name, options, "keepdims")
  local skipnan = option.flag(function_name, options, "skipnan") and 1 or 0
  local _, method = option.choice(function_name, options, "method", METHODS)
  local is_single = not (reduced or keepdims or fractions)
  local sorted, shape = sorted_rows(a, reduced or option.axes(function_name, nil, a.ndim), keepdims)
  shape = fractions and axes.splice(shape, 1, 0, fractions.shape) or shape
  if is_single and out ~= nil and call.scalar(function_name, "out", out) and out.size == 1 then
    shape = out.shape -- as in other reductions, any array of one element can take a single result
  end
  local target = call.target(
    function_name,
    a,
    result_type(dtypes[a.dtype], is_single).name,
    shape,
    out,
    fractions
  )
  local message, wait = call.deferred_error(a, out, NO_FRACTION:format "{f1}")
  local rows, length = table.unpack(sorted.shape)
  -- stylua: ignore
  search.launch("quantile", target, sorted, length, fractions,
    fractions and 0.0 or q + 0.0, rows, method, skipnan, ops.error_buffer, message)
  if fractions then
    wait(target)
  end
  return is_single and out == nil and target:totable() or call.copy_to_out(target, out)
end

local function median(a, ...)
  local keys = { "axis", "axes", "keepdims", "skipnan", "out" }
  return find("median", a, 0.5, option.named("median", keys, 1, ...))
end

local function quantile(a, q, ...)
  local keys = { "axis", "axes", "keepdims", "skipnan", "method", "out" }
  return find("quantile", a, q, option.named("quantile", keys, 1, ...))
end

return { public = { median = call.scoped(median), quantile = call.scoped(quantile) } }
