-- Describes the operands of an elementwise or reduce kernel to src/kernels/operands.cuh.
local dtypes = require "cudalua.dtypes"
local source = require "cudalua.ops.source"

---@class cudalua.ops.Kernel What the elementwise and reduce generators take.
---@field name string For profiles.
---@field what string Starts each message.
---@field code string Defines `struct Extra` and `apply(extra, index, operands...)`.
---@field operands cudalua.ops.Operand[]
---@field result string The dtype that `apply` gives.
---@field out? string The dtype of the array to write, where the caller gave one.
---@field indexed? boolean Whether `apply` reads `index`.
---@field reads_once? boolean Whether no element is read twice, as a broadcast one is.
---@field reduction? string A reducer's name; "combine" calls the code's `combine(extra, a, b)`.

local operands = {}

---The start of a kernel's source: the caller's code, then the device code that loads its operands.
---@param kernel cudalua.ops.Kernel
---@param out cudalua.Scalar
---@return string
function operands.source(kernel, out)
  local list = {}
  for i, operand in ipairs(kernel.operands) do
    local form = operand.scalar and "SCALAR(%d, %s)" or "ARRAY(%d, %s)"
    list[i] = form:format(i, dtypes[operand.dtype].stored)
  end
  local loading = source.include("operands", {
    OUT = out.stored,
    SLOTS = #list + 1,
    ["OPERANDS(ARRAY, SCALAR)"] = table.concat(list, " "),
    READ = kernel.reads_once and "read_once" or "read",
  })
  return source.include("dtypes", {}) .. kernel.code .. "\n" .. loading
end

---The size of the widest array's element, and the sum of all the arrays' sizes.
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

---The code for a kernel with no extra values, whose operands are `x1`, `x2` and so on.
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
