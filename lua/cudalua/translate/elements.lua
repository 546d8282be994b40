-- A function of elements as device code for the array library's kernels: what cuda.map, mapreduce
-- and scan share.

local builtins = require "cudalua.translate.library.builtins"
local bytecode = require "cudalua.translate.frontend.bytecode"
local cache = require "cudalua.translate.cache"
local choices = require "cudalua.translate.infer.choices"
local dtypes = require "cudalua.translate.infer.dtypes"
local evaluate = require "cudalua.translate.infer.evaluate"
local scalars = require "cudalua.dtypes"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local OF_TYPES = { integer = "int64", number = "float64", complex = "complex128", boolean = "bool" }
local OF_LUA_NUMBERS = { float64 = "number", complex128 = "complex" }

local elements = {}

---The dtype that holds every value of a type.
function elements.dtype_of(type_name)
  return OF_TYPES[type_name] or type_name
end

---A library function such as math.sqrt has no bytecode, but a function that calls it has.
function elements.written_in_lua(fn)
  if type(fn) ~= "function" or not builtins.find(fn) then
    return fn
  end
  return function(...)
    return (fn(...))
  end
end

---A parameter of the device function.
---@param operand cudalua.ops.Operand
function elements.argument(b, name, operand)
  local node =
    views.typed({ kind = "scalar", op = "argument", name = name }, dtypes.SCALARS[operand.dtype])
  if operand.scalar then
    node.type, node.dtype = OF_LUA_NUMBERS[node.type] or node.type, nil
  end
  table.insert(b.arguments, node)
  return node
end

---A result as a number or a boolean.
function elements.scalar(b, value)
  value = value or values.NIL
  if value.kind == "choice" then
    b:check(choices.is_present(b, value), "the function returned nothing for an element")
    value = choices.without_nil(value)
  end
  if value.kind ~= "scalar" then
    values.refuse("the function must return a number or a boolean, not %s", values.describe(value))
  end
  return value
end

function elements.one_result(b, results)
  if #results > 1 then
    values.refuse("the function must return one value, not %d; call it once for each", #results)
  end
  return elements.scalar(b, results[1])
end

---Ends the device function with this value.
---@param target string what is being written, for messages
function elements.give(b, value, dtype_name, target)
  b.result = dtype_name
  local dtype = dtypes.SCALARS[dtype_name]
  local fitted = views.fit(b, value, dtype, target)
  b:op("result", nil, dtype.is_half and views.to_half(b, fitted, dtype) or fitted)
end

---@class cudalua.translate.ElementJob
---@field fn function
---@field index integer 0, or 1 for the combiner of cuda.mapreduce
---@field precision string?
---@field count integer of its arguments
---@field argument fun(b: cudalua.translate.Builder, name: string, position: integer): table
---@field finish fun(b: cudalua.translate.Builder, results: table[]) sets `b.result`

---@param job cudalua.translate.ElementJob
---@return cudalua.translate.Builder
function elements.evaluate(inputs, job)
  local b = evaluate.run(inputs, {
    fn = job.fn,
    index = job.index,
    options = { bounds = true, is_map = true, precision = job.precision },
    arguments = function(b, proto)
      local names, list = bytecode.parameter_names(proto), {}
      b.arguments = {}
      for i = 1, job.count do
        list[i] = job.argument(b, names[i] or ("x" .. i), i)
      end
      return list
    end,
    finish = function(b, results)
      b.place = b.returned_at
      job.finish(b, results)
    end,
  })
  if not b.result and not b.refusal then
    b.refusal = { message = "the function never returns", place = b.place }
  end
  return b
end

---Evaluates an operator on two elements of `dtype`. It takes what it gives, so where its result is
---wider, it is evaluated again for that dtype.
---@param job table with the `fn`, `index` and `precision` of an ElementJob; this adds the rest
---@param keeps fun(value: table, dtype: string): boolean whether a result is sure to be of `dtype`
---@return cudalua.translate.Builder
function elements.operator(inputs, job, dtype, keeps)
  job.count = 2
  function job.argument(b, name)
    return elements.argument(b, name, { dtype = dtype })
  end
  function job.finish(b, results)
    local value, held = elements.one_result(b, results), dtypes.SCALARS[dtype].type
    local joined = values.join(held, value.type)
      or values.refuse(
        "the operator must return %s, as it takes",
        held == "boolean" and "a boolean" or "a number"
      )
    if b.generator then
      values.refuse "the operator cannot be random"
    end
    elements.give(
      b,
      value,
      keeps(value, dtype) and dtype or elements.dtype_of(joined),
      "the result"
    )
  end
  local b = elements.evaluate(inputs, job)
  return (b.refusal or b.result == dtype) and b or elements.operator(inputs, job, b.result, keeps)
end

local HEADS = {
  apply = "apply(const Extra &lua_extra, long long lua_element",
  combine = "combine(const Extra &lua_extra",
}

local function device_function(unit, b, name)
  local declarations = values.map(b.arguments, function(node)
    return unit:declare(node)
  end)
  local body = unit:body(b, "return 0;", "lua_element")
  local text = "__device__ __forceinline__ %s %s, %s) {\n%s\n}\n"
  return text:format(scalars[b.result].c, HEADS[name], table.concat(declarations, ", "), body)
end

---The code that defines `struct Extra`, and `apply`, `combine` or both.
---@param unit cudalua.translate.Unit with the prefix "lua_extra."
---@param apply cudalua.translate.Builder?
---@param combine cudalua.translate.Builder?
---@return string
function elements.code(unit, apply, combine)
  local code = (apply and device_function(unit, apply, "apply") or "")
    .. (combine and device_function(unit, combine, "combine") or "")
  cache.check_size(unit)
  local members = values.map(unit:declarations(), function(declaration)
    return ("  alignas(8) %s;\n"):format(declaration)
  end)
  return unit:finish(("struct Extra {\n%s};\n%s"):format(table.concat(members), code), true)
end

return elements
