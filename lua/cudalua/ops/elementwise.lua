-- Generates elementwise kernels, and chooses the types of the built-in functions.
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local functions = require "cudalua.ops.functions"
local operands = require "cudalua.ops.operands"
local templates = require "cudalua.ops.templates"
local promotion = require "cudalua.ops.promotion"

local elementwise = {}

local THREADS, MOST_THREADS, STRIDED_UNROLL = 256, 1024, 4

-- How many bytes a thread should load and store at once; more than that only scatters the accesses.
-- A kernel that loads fewer always uses small blocks, because the memory would be idle between the
-- end of one large block and the start of the next.
local BYTES_IN_FLIGHT = 32

---Compiles the kernels that apply device code to every element.
---@param kernel cudalua.ops.Kernel
---@return userdata program
function elementwise.program(kernel)
  promotion.check_out(kernel.what, kernel.result, kernel.out)
  local out = dtypes[kernel.out or kernel.result]
  local widest, loaded = operands.sizes(kernel.operands)
  local vector = 16 // math.max(widest, out.size)
  local unroll = vector * (loaded + out.size) < BYTES_IN_FLIGHT and 2 or 1
  local loads_little = unroll == 1 and vector * loaded < BYTES_IN_FLIGHT
  local name = kernel.name .. "_" .. out.name
  return operands.program(kernel, out, "map", {
    NAME = name,
    STRIDED_NAME = name .. "_strided",
    THREADS = THREADS,
    VECTOR = vector,
    UNROLL = unroll,
    STRIDED_UNROLL = STRIDED_UNROLL,
  }, {
    kernels = { name, name .. "_strided" },
    long_threads = loads_little and THREADS or MOST_THREADS,
    ordered = kernel.indexed,
    doubts_boolean = kernel.doubts_boolean,
  })
end

-- The type in which two operands are compared: their common type, except that a Lua number is
-- rounded to a float array's dtype. It is nil for uint64 with a signed integer, as none holds both.
local function comparison_type(a, b)
  local x, y = dtypes[a.dtype], dtypes[b.dtype]
  if a.scalar ~= b.scalar and promotion.is_inexact(a.scalar and y or x) then
    return promotion.promote { a, b }
  end
  local type = promotion.common(x, y)
  return (type.kind ~= "float" or x.kind == "float" or y.kind == "float") and type or nil
end

local function bitwise_type(function_name, rule, list)
  local arrays = {}
  for i, operand in ipairs(list) do
    if not (rule == "shift" and i == 2 and operand.scalar) then
      local whole = operand.scalar and operand.dtype == "float64"
      arrays[#arrays + 1] = whole and { dtype = "int64", scalar = true } or operand
    end
  end
  local type = promotion.promote(arrays)
  if type.kind == "float" then
    local names = list[2] and list[1].dtype .. " and " .. list[2].dtype or list[1].dtype
    local message = "%s: needs a common integer dtype, got %s; use :astype"
    core.raise(message:format(function_name, names))
  end
  return type
end

---The type that a function's arguments are converted to; nil to compare uint64 with signed.
local function argument_type(function_name, entry, list, out)
  local rule = entry.rule
  for _, operand in ipairs(list) do
    if dtypes[operand.dtype].part and not entry.complex then
      core.raise(
        ("%s: is not defined for complex numbers; use :real() or :abs()"):format(function_name)
      )
    end
  end
  if rule == "compare" then
    return comparison_type(list[1], list[2])
  elseif rule == "select" then
    return promotion.promote({ list[2], list[3] }, false, out)
  end
  local type = (rule == "bits" or rule == "shift") and bitwise_type(function_name, rule, list)
    or promotion.promote(list, rule == "float", out)
  if type == dtypes.bool and entry.booleans == false then
    core.raise(function_name .. ': is not defined for bool arrays; use ~, or :astype("int32")')
  end
  return type == dtypes.bool and dtypes[entry.booleans] or type
end

local function compare_across_signs(name, list)
  local c_name, text = templates.define(name, "uint64")
  local body = list[1].dtype == "uint64" and "return x2 < 0 ? %s(1, 0) : %s(x1, x2);"
    or "return x1 < 0 ? %s(0, 1) : %s(x1, x2);"
  return text .. operands.code(list, dtypes.bool, body:format(c_name, c_name))
end

-- Gives the function's definition for `type`, and a statement that calls it with the operands
-- converted. It also sets the dtype in which each Lua number is passed, and the one it must fit.
local function call_as(name, type, list)
  local rule, arguments = functions[name].rule, {}
  for i, operand in ipairs(list) do
    local own = rule == "select" and i == 1 and dtypes.bool
      or rule == "shift" and i == 2 and dtypes.int64
      or type
    local is_number = operand.scalar and operand.dtype ~= "bool"
    if is_number and operand.dtype == "complex128" then
      operand.fits = rule ~= "compare" and own.part and own.name or nil
      operand.dtype = operand.fits or "complex128"
    elseif is_number and promotion.is_inexact(own) then
      operand.fits = rule ~= "compare" and (own.part or own).name or nil
      operand.dtype = operand.fits == "float32" and "float32" or "float64"
    elseif is_number and own ~= dtypes.bool then
      operand.dtype, operand.fits = own == dtypes.uint64 and "uint64" or "int64", own.name
    end
    arguments[i] = operand.scalar and ("ops::round_to<%s>(x%d)"):format(own.stored, i)
      or ("(%s)x%d"):format(own.c, i)
  end
  local c_name, text = templates.define(name, type.name)
  return text, ("return %s(%s);"):format(c_name, table.concat(arguments, ", "))
end

local COSTLY = 16 -- a division or a function such as exp, counted in additions

local conversion = "%s y;\n  ops::cast(y, +x1);\n  return ops::widen(y);"

---@return string code, cudalua.Scalar result, integer cost
local function define(function_name, name, out, list)
  if name == "astype" then
    return operands.code(list, dtypes[out], conversion:format(dtypes[out].stored)), dtypes[out], 1
  end
  local entry = functions[name]
  local type = argument_type(function_name, entry, list, out)
  if not type then
    return compare_across_signs(name, list), dtypes.bool, 1
  end
  local text, body = call_as(name == "div" and list[2].scalar and "div_number" or name, type, list)
  local result = templates.result(name, type)
  local is_costly = entry.rule == "float" or name == "idiv" or name == "mod"
  local cost = (is_costly and COSTLY or 1) * (type.part and 4 or 1)
  return text .. operands.code(list, result, body), result, cost
end

-- As in `where(t == 0, 1, t)`, `t * (t ~= 0)` and `mask & (t == 0)`.
local function doubts_boolean(name, x, y)
  local takes_masks = name == "mul" or name == "band" or name == "bor"
  return x == "boolean" and (takes_masks or name == "where") or y == "boolean" and takes_masks
end

---Compiles a built-in function. src/bindings/ops/operators.c calls this, and caches the result.
---Each operand is a dtype, or "integer", "float", "complex" or "boolean" for a Lua value.
---@param function_name string
---@param name string
---@param out? string
---@param ... string
---@return userdata program
function elementwise.builtin(function_name, name, out, ...)
  local list = {}
  for i, kind in ipairs { ... } do
    local of_value = promotion.OF_LUA_VALUES[kind]
    list[i] = { dtype = of_value or kind, scalar = of_value ~= nil }
  end
  local code, result, cost = define(function_name, name, out, list)
  return elementwise.program {
    name = name,
    what = function_name,
    code = code,
    operands = list,
    result = result.name,
    out = out,
    cost = cost,
    doubts_boolean = doubts_boolean(name, ...),
  }
end

return elementwise
