-- cuda.map and cuda.mapreduce: a function of numbers, as device code for the array library's
-- elementwise and reduce generators.

local Unit = require "cudalua.translate.emit.unit"
local builtins = require "cudalua.translate.library.builtins"
local bytecode = require "cudalua.translate.frontend.bytecode"
local core = require "cudalua.core"
local dtypes = require "cudalua.translate.infer.dtypes"
local evaluate = require "cudalua.translate.infer.evaluate"
local cache = require "cudalua.translate.cache"
local scalars = require "cudalua.dtypes"
local types = require "cudalua.ops.promotion"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local REDUCTIONS = { sum = true, prod = true, min = true, max = true }
local OF_LUA_VALUES = { integer = "int64", float = "float64", boolean = "bool" }
local OF_TYPES = { integer = "int64", number = "float64", boolean = "bool" }
local OPTION_KEYS = { "out" }

---@class cudalua.translate.MapCache: cudalua.translate.FunctionCache
---@field reduction string? a reducer of the array library
---@field out string? the dtype of the array to write
local Maps = {}
Maps.__index = Maps

function Maps:fail(format, ...)
  core.raise(("%s: " .. format):format(self.name, ...))
end

---@return cudalua.ops.Operand[]
function Maps:operands(proto, given)
  local operands, has_array = {}, false
  for i = 1, given.n do
    local class = core.translated.classify(given[i])
    local dtype = class.kind == "array" and class.dtype.name or OF_LUA_VALUES[class.kind]
    if not dtype then
      self:fail(
        "operand %d needs an array, a number or a boolean, got %s",
        i,
        core.describe(given[i])
      )
    elseif class.kind == "array" and class.dtype.fields then
      self:fail(
        "operand %d needs an array of numbers, got one of %s; pass its fields, as a:field(name)",
        i,
        dtype
      )
    end
    operands[i], has_array =
      { dtype = dtype, scalar = class.kind ~= "array" }, has_array or class.kind == "array"
  end
  if not has_array then
    self:fail "needs at least one array after the function"
  elseif given.n ~= proto.parameters and not (proto.vararg and given.n > proto.parameters) then
    local takes, got = values.counted(proto.parameters, "value"), values.counted(given.n, "operand")
    self:fail("the function takes %s, but got %s", takes, got)
  end
  return operands
end

local function argument(name, operand)
  local node =
    views.typed({ kind = "scalar", op = "argument", name = name }, dtypes.SCALARS[operand.dtype])
  if operand.scalar then
    node.type, node.dtype = node.type == "float64" and "number" or node.type, nil
  end
  return node
end

-- Floats follow the array library's rule, so they are float64 only beside 64-bit operands.
function Maps:result_dtype(value, operands)
  if self.out and not self.reduction then
    return self.out
  elseif value.dtype then
    return value.dtype.name
  end
  local usual = types.promote(operands, true)
  local adapts = value.type == "number" or value.type == "float32" and usual.is_half
  return adapts and not self.reduction and usual.name or OF_TYPES[value.type] or value.type
end

local function one_result(b, results)
  local value = results[1] or values.NIL
  b.place = b.returned_at
  if #results > 1 then
    values.refuse("the function must return one value, not %d; call it once for each", #results)
  elseif value.kind == "either" and value.other.kind == "nil" and value.value.kind == "scalar" then
    b:check(value.present, "the function returned nothing for an element")
    return value.value
  elseif value.kind ~= "scalar" then
    values.refuse("the function must return a number or a boolean, not %s", values.describe(value))
  end
  return value
end

local function give(b, value, dtype_name, target)
  b.result = dtype_name
  local dtype = dtypes.SCALARS[dtype_name]
  local fitted = views.fit(b, value, dtype, target)
  fitted = dtype.is_half and views.to_half(b, fitted, dtype) or fitted
  b:add { op = "result", fitted }
end

local function evaluate_with(inputs, fn, index, operands, finish)
  local nodes
  local b = evaluate.run(inputs, {
    fn = fn,
    index = index,
    options = { bounds = true, is_map = true },
    arguments = function(_, proto)
      local names = bytecode.parameter_names(proto)
      nodes = values.map(operands, function(operand, i)
        return argument(names[i] or ("x" .. i), operand)
      end)
      return nodes
    end,
    finish = function(builder, results)
      finish(builder, one_result(builder, results))
    end,
  })
  b.arguments = nodes
  if not b.result and not b.refusal then
    b.refusal = { message = "the function never returns", place = b.place }
  end
  return b
end

-- The combiner takes what it gives, so a wider result makes the values wider too.
function Maps:evaluate(inputs, fn, combiner, operands, least)
  local apply = evaluate_with(inputs, fn, 0, operands, function(b, value)
    give(b, value, least or self:result_dtype(value, operands), self.out and "out" or "the result")
  end)
  if not combiner or apply.refusal then
    return apply
  end
  local operand, wider = { dtype = apply.result }, nil
  local combine = evaluate_with(inputs, combiner, 1, { operand, operand }, function(b, value)
    local held = dtypes.SCALARS[apply.result].type
    local joined = values.join(held, value.type)
      or values.refuse(
        "the operator must return %s, as it takes",
        held == "boolean" and "a boolean" or "a number"
      )
    local needed = value.dtype and value.dtype.name == apply.result and apply.result
      or OF_TYPES[joined]
      or joined
    if b.generator then
      values.refuse "the operator of a reduction cannot be random"
    end
    wider = needed ~= apply.result and needed or nil
    give(b, value, needed, "the result")
  end)
  if wider then
    return self:evaluate(inputs, fn, combiner, operands, wider)
  end
  apply.refusal = combine.refusal
  return apply, combine
end

local function device_function(unit, b, head)
  local declarations = values.map(b.arguments, function(node)
    return unit:declare(node)
  end)
  local body = unit:body(b, "return 0;", "lua_element")
  local text = "__device__ __forceinline__ %s %s, %s) {\n%s\n}\n"
  return text:format(scalars[b.result].c, head, table.concat(declarations, ", "), body)
end

function Maps:translate(_, fn, combiner, ...)
  local given = table.pack(...)
  local operands = self:operands(bytecode.read(fn), given)
  local apply, combine = evaluate.until_decided(function(inputs)
    for i = 1, given.n do
      inputs:operand(i, given[i])
    end
    return self:evaluate(inputs, fn, combiner, operands)
  end)
  cache.check(self.name, apply)
  local unit = Unit.new(self.name, apply.inputs, "lua_extra.")
  local code = device_function(unit, apply, "apply(const Extra &lua_extra, long long lua_element")
    .. (combine and device_function(unit, combine, "combine(const Extra &lua_extra") or "")
  cache.check_size(unit)
  local members = values.map(unit:declarations(), function(declaration)
    return ("  alignas(8) %s;\n"):format(declaration)
  end)
  local generator = require(self.reduction and "cudalua.ops.reduce" or "cudalua.ops.elementwise")
  local program = cache.compile(self.name, generator.program, {
    name = self.reduction and "mapreduce" or "map",
    what = self.name,
    code = unit:finish(("struct Extra {\n%s};\n%s"):format(table.concat(members), code), true),
    operands = operands,
    result = apply.result,
    out = self.out,
    indexed = apply.generator ~= nil,
    reduction = self.reduction,
  })
  return cache.add(self, unit, program, given.n)
end

local function out_dtype(what, out)
  local class = core.translated.classify(out)
  if class.kind ~= "array" or class.dtype.fields then
    core.raise(("%s: out needs an array of numbers, got %s"):format(what, core.describe(out)))
  end
  return class.dtype.name
end

-- A library function such as math.sqrt has no bytecode, but a function that calls it has.
local function written_in_lua(fn)
  if type(fn) ~= "function" or not builtins.find(fn) then
    return fn
  end
  return function(...)
    return (fn(...))
  end
end

local function run(what, launch, fn, reduction, combiner, ...)
  local count, out = select("#", ...), nil
  local last = count > 0 and select(count, ...)
  if type(last) == "table" and rawlen(last) == 0 then
    out, count = rawget(core.check_options(what, last, OPTION_KEYS), "out"), count - 1
  end
  fn, combiner = written_in_lua(fn), written_in_lua(combiner)
  local code = cache.code_of(what, fn)
  local dtype = out ~= nil and out_dtype(what, out) or nil
  local specializations =
    cache.find(reduction, dtype, code, combiner and cache.code_of(what, combiner))
  specializations.name, specializations.reduction, specializations.out = what, reduction, dtype
  setmetatable(specializations, Maps)
  return launch(specializations, out, fn, combiner, table.unpack({ ... }, 1, count))
end

local map = {}

---@param fn function
---@return cudalua.Array
function map.map(fn, ...)
  return run("cuda.map", core.translated.map, fn, nil, nil, ...)
end

---@param fn function
---@param op string|function
---@return number|boolean|cudalua.Array
function map.mapreduce(fn, op, ...)
  local combiner = type(op) == "function" and op or nil
  if not combiner and not REDUCTIONS[op] then
    local message =
      'cuda.mapreduce: the second argument needs "sum", "prod", "min", "max" or a function, got '
    core.raise(message .. core.describe(op))
  end
  return run(
    "cuda.mapreduce",
    core.translated.mapreduce,
    fn,
    combiner and "combine" or op,
    combiner,
    ...
  )
end

return map
