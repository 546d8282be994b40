-- Raises where `argmin` or `argmax` has skipped every element of a line.
-- src/bindings/ops/operators.c calls this with a result that is an array.
local call = require "cudalua.ops.arguments"
local dtypes = require "cudalua.dtypes"
local ops = require("cudalua.core").ops
local templates = require "cudalua.ops.templates"

local THREADS = 256

local kernels_for = templates.kernels("places", function(dtype)
  return { PLACE = dtypes[dtype].loaded }, { check = "check_places" }
end)

return call.scoped(function(function_name, result, base, is_out)
  local places = call.packed(dtypes[result.dtype].part and result:real() or result)
  local text = function_name .. ": has no result for line {1}, as its every element is NaN"
  local message, wait = call.deferred_error(places, is_out and result or nil, text)
  local blocks = call.cover(math.max(places.size, 1), THREADS)
  kernels_for(places.dtype).check(
    blocks,
    THREADS,
    places,
    places.size,
    base,
    ops.error_buffer,
    message
  )
  wait(places)
end)
