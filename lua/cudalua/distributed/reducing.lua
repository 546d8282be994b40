-- Reductions across ranks, for every dtype, from those that NCCL has.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local promotion = require "cudalua.ops.promotion"

local reducing = {}

local WIDER = { int16 = "int32", uint16 = "uint32", bool = "uint8" }

---For each float: the float and the integer in which it is ordered, and the bits of infinity.
local FLOAT32 = { "float32", "int32", 0x7F800000 }
local ORDERED = {
  float16 = FLOAT32,
  bfloat16 = FLOAT32,
  float32 = FLOAT32,
  float64 = { "float64", "int64", 0x7FF << 52 },
}

---The dtype of the result: a mean is a float, and booleans are counted.
---@param name string
---@param dtype cudalua.Dtype
---@param operation string
---@return cudalua.Dtype
function reducing.result_type(name, dtype, operation)
  local scalar = dtypes[dtype]
  if scalar and scalar.part and (operation == "min" or operation == "max") then
    call.fail(name, "complex numbers have no %s; use :real() or :abs()", operation)
  elseif scalar and operation == "mean" and not promotion.is_inexact(scalar) then
    return promotion.floating(scalar).name
  elseif dtype == "bool" and (operation == "sum" or operation == "prod") then
    return "int64"
  end
  return dtype
end

local function to_order(bits, infinity, top, nan)
  return bits & top > infinity and nan or bits < 0 and bits ~ top or bits
end

local function from_order(key, top)
  return key < 0 and key ~ top or key
end

---NCCL's `min` and `max` drop a NaN, where ours give it. So floats go as integers of the same
---order, with NaN at the end that wins. An `allreduce` does that within its result.
---@param batch cudalua.distributed.Batch
local function reduce_in_order(batch, kind, a, out, operation)
  local map = require("cudalua.translate").map
  local float, integer, infinity = table.unpack(ORDERED[out.dtype])
  local top = dtypes[integer].high
  local bits = (a.dtype == float and a or batch:temporary(a:astype(float))):reinterpret(integer)
  local result = batch:target(out, float):reinterpret(integer)
  local keys = kind == "allreduce" and result or batch:temporary(call.scratch(a, integer, a.shape))
  map(to_order, bits, infinity, top, operation == "max" and top or ~top, { out = keys })
  batch:add(kind, keys, result, operation)
  batch:after(function()
    map(from_order, result, top, { out = result })
  end)
end

---NCCL has no complex product, so each rank multiplies all the ranks' arrays.
---@param batch cudalua.distributed.Batch
local function multiply_complex(batch, kind, a, out)
  local world = batch.world
  local all = batch:temporary(call.scratch(a, a.dtype, { world.size, a.size }))
  batch:add("allgather", batch:source(a), all, 0)
  batch:after(function()
    local first = kind == "allreduce" and 0 or world.rank * out.size
    local factors = all:slice({}, { first + 1, first + out.size })
    local product <close> = factors:prod(1) --[[@as cudalua.Array]]
    core.ops.copy(out, product:reshape(out.shape))
  end)
end

---@param batch cudalua.distributed.Batch
---@param name string
---@param kind "allreduce"|"reducescatter"
---@param a cudalua.Array
---@param out cudalua.Array
---@param operation string
function reducing.add(batch, name, kind, a, out, operation)
  local dtype = reducing.result_type(name, a.dtype, operation)
  local scalar = dtypes[dtype]
  if a.size == 0 then
    return
  elseif not scalar then
    for _, field in ipairs(call.field_names(dtype)) do
      local from, to = a:field(field), out:field(field)
      if reducing.result_type(name, from.dtype, operation) ~= to.dtype then
        call.fail(name, "the field %s, of %s, cannot hold its %s", field, to.dtype, operation)
      end
      reducing.add(batch, name, kind, from, to, operation)
    end
  elseif ORDERED[dtype] and (operation == "min" or operation == "max") then
    reduce_in_order(batch, kind, a, batch:target(out, dtype), operation)
  elseif scalar.part and operation == "prod" then
    multiply_complex(batch, kind, a, out)
  else
    dtype = WIDER[dtype] or dtype
    local from = dtype == a.dtype and batch:source(a) or batch:temporary(call.copied(a, dtype))
    local to =
      batch:target(out, dtype, not (kind == "allreduce" and rawequal(from, out)) and from or nil)
    if scalar.part then
      from, to =
        from:reshape(-1):reinterpret(scalar.part.name), to:reshape(-1):reinterpret(scalar.part.name)
    end
    batch:add(kind, from, to, operation)
  end
end

---Folds the ranks' numbers in the order of the ranks, so all get the same bits.
---@param numbers any[]
---@param operation string
---@return any
function reducing.fold(numbers, operation)
  local total = operation == "mean" and numbers[1] * 1.0 or numbers[1] -- integers would wrap
  for i = 2, #numbers do
    local x = numbers[i]
    if operation == "min" or operation == "max" then
      total = (x ~= x or operation == "min" and x < total or operation == "max" and x > total) and x
        or total
    else
      total = operation == "prod" and total * x or total + x
    end
  end
  return operation == "mean" and total / #numbers or total
end

return reducing
