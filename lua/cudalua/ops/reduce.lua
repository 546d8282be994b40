-- Generates reduction kernels. src/runtime/ops/reduce.c chooses among them.
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local operands = require "cudalua.ops.operands"
local promotion = require "cudalua.ops.promotion"
local reducers = require "cudalua.ops.reducers"

local reduce = {}

local THREADS, BLOCKS_PER_SM, LEAST_STATE_BYTES = 256, 4, 32

-- In the order of ReduceMode, in abi.h. Reducing a whole array needs only the first three.
local MODES, MODES_OF_ONE_RESULT = { "along", "strided", "partials", "across", "short" }, 3

-- The dtype of a result that is returned as a Lua number. A Lua float is a double, so the result
-- may be wider than it would be in an array.
local function host_type(values, result)
  if result.is_half then
    return dtypes.float32
  end
  return result.kind == "float" and not promotion.is_inexact(values) and dtypes.float64 or result
end

---Compiles the kernels that reduce what device code gives for each element.
---@param kernel cudalua.ops.Kernel
---@param along_axes? boolean Whether it will ever reduce one axis of several.
---@return userdata program
function reduce.program(kernel, along_axes)
  local values = dtypes[kernel.result]
  local reducer = reducers[kernel.reduction](values, kernel.skips_nan)
  promotion.check_out(kernel.what, reducer.result.name, kernel.out)
  local out = dtypes[kernel.out] or host_type(values, reducer.result)
  local vector = math.min(16 // operands.sizes(kernel.operands), 8)
  local state_bytes = math.max(reducer.bytes or 0, LEAST_STATE_BYTES)
  local name, kernels = kernel.name .. "_" .. values.name, {}
  for i = 1, along_axes and #MODES or MODES_OF_ONE_RESULT do
    kernels[i] = name .. "_" .. MODES[i]
  end
  return operands.program(kernel, out, "reduce", {
    NAME = name,
    REDUCER = reducer.state,
    STATE_BYTES = state_bytes,
    VALUE = values.c,
    WORST = reducer.worst or 0,
    AXES_APART = kernel.axes_apart or false,
    ALONG_AXES = along_axes and 1 or 0,
    THREADS = THREADS,
    BLOCKS_PER_SM = BLOCKS_PER_SM,
    VECTOR = vector,
    ACROSS_VECTOR = math.min(vector, 16 // out.size, state_bytes > 40 and 2 or 4),
  }, {
    kernels = kernels,
    axes_apart = kernel.axes_apart,
    ordered = kernel.indexed or reducer.ordered,
    needs_elements = reducer.needs_elements,
  })
end

---Compiles a reduction of the library's own. One of a single array can also run along an axis.
---@param name string
---@param reduction string A key of reducers.lua.
---@param list cudalua.ops.Operand[]
---@param body string C++ that returns the value to reduce, of type `result`, from `x1`, `x2`, ...
---@param result cudalua.Scalar
---@param out? string
---@param skips_nan? boolean
---@param axes_apart? boolean
---@return userdata program
function reduce.of_body(name, reduction, list, body, result, out, skips_nan, axes_apart)
  return reduce.program({
    name = name,
    what = name,
    code = operands.code(list, result, body),
    operands = list,
    result = result.name,
    out = out,
    reduction = reduction,
    skips_nan = skips_nan,
    axes_apart = axes_apart,
    reads_once = #list == 1,
    cost = #list,
  }, #list == 1)
end

local program_for = core.memoize(function(name, dtype, out, ...)
  return reduce.of_body(name, name, { { dtype = dtype } }, "return x1;", dtypes[dtype], out, ...)
end)

---The program of a built-in reduction. src/bindings/ops/operators.c calls this if it has none yet.
---@param _ string
---@param name string
---@param out? string
---@param dtype string
---@param to_host? any Set where the result becomes a Lua value.
---@param skips_nan? any Set where NaNs are left out.
---@param axes_apart? any Set where a kept axis lies between reduced ones.
---@return userdata program
function reduce.builtin(_, name, out, dtype, to_host, skips_nan, axes_apart)
  local result = reducers[name](dtypes[dtype]).result
  result = to_host and host_type(dtypes[dtype], result) or result
  return program_for(
    name,
    dtype,
    out or result.name,
    skips_nan ~= nil and promotion.is_inexact(dtypes[dtype]),
    axes_apart ~= nil
  )
end

return reduce
