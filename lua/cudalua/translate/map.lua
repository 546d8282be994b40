-- cuda.map and cuda.mapreduce: a function of numbers, as device code for the array library's
-- elementwise and reduce generators.

local Unit = require "cudalua.translate.emit.unit"
local bytecode = require "cudalua.translate.frontend.bytecode"
local cache = require "cudalua.translate.cache"
local call = require "cudalua.ops.arguments"
local choices = require "cudalua.translate.infer.choices"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local elements = require "cudalua.translate.elements"
local evaluate = require "cudalua.translate.infer.evaluate"
local option = require "cudalua.ops.option"
local precision = require "cudalua.translate.precision"
local types = require "cudalua.ops.promotion"
local values = require "cudalua.translate.infer.values"
local vector = require "cudalua.translate.library.vector"
local views = require "cudalua.translate.infer.views"

local REDUCTIONS = { sum = true, prod = true, min = true, max = true }
local MAP_KEYS = { "out", "precision" }
local REDUCE_KEYS = { "out", "precision", "axis", "axes", "keepdims" }

---@class cudalua.translate.MapCache: cudalua.translate.FunctionCache
---@field reduction string? a reducer of the array library
---@field along_axes boolean? the reduction gives an array
---@field out string? the dtype of the array to write
---@field outs integer how many arrays to write were given
---@field precision string?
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
    local dtype = class.kind == "array" and class.dtype.name
      or types.OF_LUA_VALUES[class.kind]
      or core.ops.vector_dtype(given[i])
    if not dtype then
      self:fail(
        "operand %d needs an array, a number or a boolean, got %s",
        i,
        core.describe(given[i])
      )
    end
    operands[i], has_array =
      { dtype = dtype, scalar = class.kind ~= "array" }, has_array or class.kind == "array"
    operands[i].compound = (class.dtype and class.dtype.fields or not dtypes[dtype]) and given[i]
      or nil
  end
  if not has_array then
    self:fail "needs at least one array after the function"
  elseif given.n ~= proto.parameters and not (proto.vararg and given.n > proto.parameters) then
    local takes, got = values.counted(proto.parameters, "value"), values.counted(given.n, "operand")
    self:fail("the function takes %s, but got %s", takes, got)
  end
  return operands
end

-- Floats follow the array library's rule, so they are float64 only beside 64-bit operands.
function Maps:result_dtype(value, operands)
  if value.dtype then
    return value.dtype.name
  end
  local usual = types.promote(
    values.filter(operands, function(operand)
      return not operand.compound
    end),
    true
  )
  local real = usual.part or usual
  local adapts = value.type == "number" or value.type == "float32" and real.is_half
  local adapted = value.type == "complex" and types.complex(real) or adapts and real
  return adapted and (self.along_axes or not self.reduction) and adapted.name
    or elements.dtype_of(value.type)
end

local function argument(b, name, position, operand)
  if not operand.compound then
    return elements.argument(b, name, operand)
  end
  local element = b.inputs:argument(b, position, name, operand.compound)
  for _ = 1, operand.scalar and 0 or operand.compound.ndim do
    element = views.get(b, element, values.ONE)
  end
  b.needs_kernel = true
  return element
end

local function is_compound(value)
  return values.IS_TABLE[value.kind] or value.kind == "view"
end

-- The dtype of a result that map_kernel.lua stores; true where `out` decides it.
function Maps:planned_dtype(b, value, operands)
  if self.reduction or not choices.may(value, is_compound) then
    return self:result_dtype(elements.scalar(b, value), operands)
  end
  return self.outs > 0
    or (vector.widest(b, value) or {}).name
    or values.refuse(
      "the function returns %s, so give an array of vectors or structs for it as out",
      values.describe(value)
    )
end

-- A reduction along an axis numbers only the elements of one run, so the runs would all draw the
-- same random numbers. That needs map_kernel.lua too.
function Maps:finish(b, results, operands, least)
  results[1] = results[1] or values.NIL
  if self.reduction then
    results = { elements.one_result(b, results) }
  elseif self.outs > 0 and self.outs ~= #results then
    local message = "the function returns %s, so out needs as many arrays, got %d"
    values.refuse(message, values.counted(#results, "value"), self.outs)
  end
  local is_plain = #results == 1 and not choices.may(results[1], is_compound)
  if self.out and not dtypes[self.out] and (is_plain or self.reduction) then
    values.refuse("out needs an array of numbers, got one of %s", self.out)
  elseif b.needs_kernel or not is_plain or self.along_axes and b.generator then
    b.needs_kernel, b.result =
      true, values.map(results, function(value)
        return self:planned_dtype(b, value, operands)
      end)
  else
    local value = elements.scalar(b, results[1])
    local dtype = least or not self.reduction and self.out or self:result_dtype(value, operands)
    elements.give(b, value, dtype, self.out and "out" or "the result")
  end
end

local function is_unchanged(value, dtype)
  return value.dtype and value.dtype.name == dtype
end

function Maps:evaluate(inputs, fn, combiner, operands, least)
  local apply = elements.evaluate(inputs, {
    fn = fn,
    index = 0,
    precision = self.precision,
    count = #operands,
    argument = function(b, name, position)
      return argument(b, name, position, operands[position])
    end,
    finish = function(b, results)
      self:finish(b, results, operands, least)
    end,
  })
  if not combiner or apply.refusal or apply.needs_kernel then
    return apply
  end
  local job = { fn = combiner, index = 1, precision = self.precision }
  local combine = elements.operator(inputs, job, apply.result, is_unchanged)
  if not combine.refusal and combine.result ~= apply.result then
    return self:evaluate(inputs, fn, combiner, operands, combine.result)
  end
  apply.refusal = combine.refusal
  return apply, combine
end

local plans = 0

-- The product is a program, or else a plan for map_kernel.lua.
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
  if apply.needs_kernel then
    plans = plans + 1
    return cache.add(self, unit, { dtypes = apply.result, serial = plans }, given.n)
  end
  local generator = require(self.reduction and "cudalua.ops.reduce" or "cudalua.ops.elementwise")
  local program = cache.compile(self.name, generator.program, {
    name = self.reduction and "mapreduce" or "map",
    what = self.name,
    code = elements.code(unit, apply, combine),
    operands = operands,
    result = apply.result,
    out = self.out,
    indexed = apply.generator ~= nil,
    reduction = self.reduction,
  }, self.along_axes)
  return cache.add(self, unit, program, given.n)
end

local NO_OPTIONS = {}

-- Gives the options, and how many operands come before them.
local function read_options(name, keys, ...)
  local count = select("#", ...)
  local last = count > 0 and select(count, ...)
  if type(last) ~= "table" or rawlen(last) > 0 then
    return NO_OPTIONS, select("#", core.without_edges(...))
  end
  local options = option.named(name, keys, 0, last)
  precision.check(name, options.precision)
  return options, count - 1
end

local function out_dtype(name, out)
  local class = core.translated.classify(out)
  return class.kind == "array" and class.dtype.name
    or call.fail(name, "out needs an array, got %s", core.describe(out))
end

local function find(name, fn, outs, given_precision, reduction, combiner, along_axes)
  local code, dtype = cache.code_of(name, fn), nil
  for i = #outs, 1, -1 do
    dtype = out_dtype(name, outs[i])
  end
  local combiner_code = combiner and cache.code_of(name, combiner)
  local found =
    cache.find(reduction, dtype, #outs, code, combiner_code, given_precision, along_axes)
  found.name, found.reduction, found.out, found.outs = name, reduction, dtype, #outs
  found.precision, found.along_axes = given_precision, along_axes
  return setmetatable(found, Maps)
end

local function by_kernel(...)
  return require "cudalua.translate.map_kernel"(...)
end

local map = {}

---@param fn function
---@return cudalua.Array ...
function map.map(fn, ...)
  local name = "cuda.map"
  local options, count = read_options(name, MAP_KEYS, ...)
  local outs = type(options.out) == "table" and rawlen(options.out) > 0 and options.out
    or { options.out }
  fn = elements.written_in_lua(fn)
  local specializations = find(name, fn, outs, options.precision)
  local result =
    core.translated.map(specializations, outs[1], fn, nil, table.unpack({ ... }, 1, count))
  if type(result) ~= "table" then
    return result
  end
  return by_kernel(name, result, options.precision, outs, fn, table.unpack({ ... }, 1, count))
end

-- A bit for each axis that is reduced, or nil for all of them.
local function reduced_axes(name, options, ...)
  if options.axis ~= nil and options.axes ~= nil then
    call.fail(name, "the axes are given twice")
  elseif options.axis == nil and options.axes == nil then
    return nil
  end
  local ndim, bits = 0, 0
  for _, operand in ipairs { ... } do
    ndim = math.max(ndim, core.class_of(operand) == "array" and operand.ndim or 0)
  end
  for _, axis in ipairs((option.axes(name, options.axis or options.axes or false, ndim))) do
    bits = bits | 1 << axis - 1
  end
  return bits
end

local function identity(x)
  return x
end

---@param fn function
---@param op string|function
---@return number|boolean|cudalua.Array
function map.mapreduce(fn, op, ...)
  local name = "cuda.mapreduce"
  local combiner = type(op) == "function" and elements.written_in_lua(op) or nil
  if not combiner and not REDUCTIONS[op] then
    local message = 'the second argument needs "sum", "prod", "min", "max" or a function, got %s'
    call.fail(name, message, core.describe(op))
  end
  local options, count = read_options(name, REDUCE_KEYS, ...)
  local axes, keepdims = reduced_axes(name, options, ...), option.flag(name, options, "keepdims")
  fn = elements.written_in_lua(fn)
  local along_axes = (axes or keepdims) and true or nil
  local specializations = find(
    name,
    fn,
    { options.out },
    options.precision,
    combiner and "combine" or op,
    combiner,
    along_axes
  )
  local result = core.translated.mapreduce(
    axes,
    keepdims,
    specializations,
    options.out,
    fn,
    combiner,
    table.unpack({ ... }, 1, count)
  )
  if type(result) ~= "table" then
    return result
  end
  local mapped <close> =
    by_kernel(name, result, options.precision, {}, fn, table.unpack({ ... }, 1, count))
  return map.mapreduce(identity, op, mapped, options)
end

return map
