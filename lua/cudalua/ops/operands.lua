-- What elementwise and reduce programs share: their operands, as src/kernels/operands.cuh and the
-- runtime need them described.
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local templates = require "cudalua.ops.templates"

---@class cudalua.ops.Kernel What `elementwise.program` and `reduce.program` take.
---@field name string Starts the kernels' names, which profiles show.
---@field what string The function's name in error messages.
---@field code string Defines `struct Extra` and `apply(extra, index, operands...)`.
---@field operands cudalua.ops.Operand[]
---@field result string The dtype that `apply` gives.
---@field out? string The dtype of the array to write, where the caller gave one.
---@field indexed? boolean Whether `apply` reads `index`.
---@field reads_once? boolean Whether each element is read only once, so nothing is broadcast.
---@field reduction? string A reducer's name; "combine" calls the code's `combine(extra, a, b)`.
---@field skips_nan? boolean Whether the reduction leaves out NaNs.
---@field axes_apart? boolean Whether it is for reducing axes that have a kept one between them.
---@field doubts_boolean? boolean Whether a call warns of the Lua boolean among its operands.
---@field cost? integer Of an element, where an addition counts 1. Only with it can this be fused.

local operands = {}

-- A slot has 8 bytes, so a complex128 scalar's imaginary part comes in a further one, at the end.
-- This gives the kernel with those operands, and an `apply` that joins the parts.
local function with_imaginary_parts(kernel)
  local list, parameters, arguments = { table.unpack(kernel.operands) }, {}, {}
  for i, operand in ipairs(list) do
    local type = operands.passed(operand)
    parameters[i] = ("%s x%d"):format(type.c, i)
    if type.name ~= operand.dtype then
      list[#list + 1] = { dtype = "float64", scalar = true }
      arguments[i] = ("{x%d, x%d}"):format(i, #list)
    elseif i <= #kernel.operands then
      arguments[i] = "x" .. i
    end
  end
  if #list == #kernel.operands then
    return kernel
  end
  local code = ("%s\nOPS_INLINE auto apply(const Extra &extra, long long index, %s) {\n"):format(
    kernel.code,
    table.concat(parameters, ", ")
  ) .. ("  return apply(extra, index, %s);\n}"):format(table.concat(arguments, ", "))
  return setmetatable({ code = code, operands = list }, { __index = kernel })
end

---The type of what is in an operand's slot.
---@param operand cudalua.ops.Operand
---@return cudalua.Scalar
function operands.passed(operand)
  return dtypes[operand.scalar and operand.dtype == "complex128" and "float64" or operand.dtype]
end

---Compiles the kernel's own code, then the code that loads its operands, then `file`.
---@param kernel cudalua.ops.Kernel
---@param out cudalua.Scalar
---@param file "map"|"reduce"
---@param macros table The file's macros. The runtime plans its launches from the same numbers.
---@param fields table The program's other fields; see src/runtime/ops/program.h.
---@return userdata program
function operands.program(kernel, out, file, macros, fields)
  kernel = with_imaginary_parts(kernel)
  local list = {}
  for i, operand in ipairs(kernel.operands) do
    local type = operands.passed(operand)
    list[i] = operand.scalar and ("SCALAR(%d, %s)"):format(i, type.stored)
      or ("ARRAY(%d, %s)"):format(i, type.loaded)
  end
  local loading = templates.include("operands", {
    OUT = out.stored,
    SLOTS = #list + 1,
    ["OPERANDS(ARRAY, SCALAR)"] = table.concat(list, " "),
    READ = kernel.reads_once and "read_once" or "read",
  })
  local start = templates.headers(kernel.code) .. kernel.code .. "\n"
  fields.source = start .. loading .. templates.include(file, macros)
  fields.operands, fields.out = kernel.operands, out.name
  fields.threads, fields.blocks_per_sm = macros.THREADS, macros.BLOCKS_PER_SM
  fields.vector, fields.across_vector = macros.VECTOR, macros.ACROSS_VECTOR
  fields.unroll, fields.strided_unroll = macros.UNROLL, macros.STRIDED_UNROLL
  fields.cost, fields.state_bytes = kernel.cost, macros.STATE_BYTES
  fields.step = kernel.cost and { kernel = kernel, out = out, macros = macros }
  return core.ops.program(fields)
end

---The largest element size among the array operands, and the sum of their element sizes.
---@param list cudalua.ops.Operand[]
---@return integer widest, integer sum
function operands.sizes(list)
  local widest, sum = 1, 0
  for _, operand in ipairs(list) do
    local size = operand.scalar and 0 or dtypes[operand.dtype].size
    widest, sum = math.max(widest, size), sum + size
  end
  return widest, sum
end

---A kernel's `code`, with an empty `Extra`. `body` is that of `apply`, whose operands are `x1`,
---`x2` and so on.
---@param list cudalua.ops.Operand[]
---@param result cudalua.Scalar
---@param body string
---@return string
function operands.code(list, result, body)
  local parameters = { "const Extra &", "long long index" }
  for i, operand in ipairs(list) do
    parameters[i + 2] = ("%s x%d"):format(dtypes[operand.dtype].c, i)
  end
  local text = "struct Extra {};\nOPS_INLINE %s apply(%s) {\n  %s\n}\n"
  return text:format(result.c, table.concat(parameters, ", "), body)
end

return operands
