-- Generates reduction kernels. src/runtime/ops/reduce.c chooses among them.
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local operands = require "cudalua.ops.operands"
local reducers = require "cudalua.ops.reducers"
local source = require "cudalua.ops.source"
local types = require "cudalua.ops.promotion"

local reduce = {}

local THREADS, BLOCKS_PER_SM, UNROLL, STRIDED_UNROLL = 256, 4, 8, 8

-- In the order of ReduceMode, in abi.h. Reducing all of an array needs only the first few.
local MODES, MODES_OF_ONE_RESULT = { "along", "strided", "partials", "across", "short" }, 3

-- A Lua number has no dtype, so a result that becomes one need not lose digits or range to it.
local function host_type(values, result)
  if result.is_half then
    return dtypes.float32
  end
  return result.kind == "float" and values.kind ~= "float" and dtypes.float64 or result
end

---Compiles the kernels that reduce what device code gives for each element.
---@param kernel cudalua.ops.Kernel
---@param along_axes? boolean Whether it will ever reduce one axis of several.
---@return userdata program
function reduce.program(kernel, along_axes)
  local values = dtypes[kernel.result]
  local reducer = reducers[kernel.reduction](values)
  types.check_out(kernel.what, reducer.result.name, kernel.out)
  local out = dtypes[kernel.out] or host_type(values, reducer.result)
  local vector = math.min(16 // operands.sizes(kernel.operands), 8)
  local across_vector = math.min(vector, 16 // out.size, 4)
  local name, kernels = kernel.name .. "_" .. values.name, {}
  for i = 1, along_axes and #MODES or MODES_OF_ONE_RESULT do
    kernels[i] = name .. "_" .. MODES[i]
  end
  return core.ops.program {
    source = operands.source(kernel, out) .. source.include("reduce", {
      NAME = name,
      REDUCER = reducer.state,
      VALUE = values.c,
      WORST = reducer.worst or 0,
      ALONG_AXES = along_axes and 1 or 0,
      THREADS = THREADS,
      BLOCKS_PER_SM = BLOCKS_PER_SM,
      VECTOR = vector,
      ACROSS_VECTOR = across_vector,
      UNROLL = UNROLL,
      STRIDED_UNROLL = STRIDED_UNROLL,
    }),
    kernels = kernels,
    operands = kernel.operands,
    out = out.name,
    threads = THREADS,
    vector = vector,
    across_vector = across_vector,
    unroll = UNROLL,
    strided_unroll = STRIDED_UNROLL,
    blocks_per_sm = BLOCKS_PER_SM,
    ordered = kernel.indexed or reducer.ordered,
    needs_elements = reducer.needs_elements,
  }
end

local program_for = source.once(function(name, dtype, out)
  local list = { { dtype = dtype } }
  return reduce.program({
    name = name,
    what = name,
    code = operands.code(list, dtypes[dtype], "return x1;"),
    operands = list,
    result = dtype,
    out = out,
    reduction = name,
    reads_once = true,
  }, true)
end)

---The program of a built-in reduction; the dispatcher asks for it on a miss.
---@param _ string
---@param name string
---@param out? string
---@param dtype string
---@param to_host? any Set where the result becomes a Lua value.
---@return userdata program
function reduce.builtin(_, name, out, dtype, to_host)
  local result = reducers[name](dtypes[dtype]).result
  return program_for(
    name,
    dtype,
    out or (to_host and host_type(dtypes[dtype], result) or result).name
  )
end

return reduce
