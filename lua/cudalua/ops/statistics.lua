-- Covariances and differences.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local concat = require "cudalua.ops.concat"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"

local ops = core.ops

-- A matrix with a row for each variable.
local function variables(name, a, like, rowvar)
  call.scalar("cov", name, a, like)
  if a.ndim ~= 1 and a.ndim ~= 2 then
    call.fail("cov", "%s needs a vector or a matrix, got shape %s", name, call.shape_text(a.shape))
  end
  return a.ndim == 1 and a:expand_dims(1) or rowvar and a or a:transpose()
end

local function cov(a, ...)
  local options = option.named("cov", { "y", "rowvar", "ddof", "out" }, 1, ...)
  local rowvar = option.flag("cov", options, "rowvar", true)
  local ddof = options.ddof == nil and 1 or option.finite("cov", "ddof", options.ddof)
  local x = variables("argument 1", a, nil, rowvar)
  if options.y ~= nil then
    local y = variables("y", options.y, a, rowvar)
    if x.shape[2] ~= y.shape[2] then
      call.fail("cov", "argument 1 has %d observations, but y has %d", x.shape[2], y.shape[2])
    end
    x = concat.join("cov", { x, y }, 1)
  end
  local type, degrees = dtypes[x.dtype], math.max(x.shape[2] - ddof, 0.0)
  if type.is_half or not promotion.is_inexact(type) then
    x = x:astype(type.is_half and "float32" or "float64") -- so that the mean loses no digits
  end
  local centred = x - x:mean(2, { keepdims = true })
  local result = centred:matmul((type.part and centred:conj() or centred):transpose()) / degrees
  if a.ndim == 1 and options.y == nil and options.out == nil then
    return result[1][1]
  end
  local dtype = options.out == nil and promotion.floating(type).name or result.dtype
  return call.results("cov", options.out, result.dtype == dtype and result or result:astype(dtype))
end

-- What `diff` joins to the array: one value counts as one more element along the axis.
local function margin(name, value, a, axis)
  local shape = axes.splice(a.shape, axis, 1, { 1 })
  if core.class_of(value) == "array" or type(value) == "table" then
    local given = call.uploaded("diff", name, value, a, a.dtype)
    return given.ndim == 0 and given:broadcast_to(shape) or given
  end
  return core.fill("diff", call.scratch(a, a.dtype, shape), value)
end

local function diff(a, ...)
  call.scalar("diff", "argument 1", a)
  local options = option.named("diff", { "n", "axis", "prepend", "append", "out" }, 2, ...)
  local n = options.n == nil and 1 or ops.integer("diff", "n", options.n, 0)
  local axis, parts = axes.one("diff", options.axis, a.ndim, -1), { a }
  if options.prepend ~= nil then
    table.insert(parts, 1, margin("prepend", options.prepend, a, axis))
  end
  if options.append ~= nil then
    table.insert(parts, margin("append", options.append, a, axis))
  end
  local length = a.shape[axis]
  if #parts > 1 or n == 0 or length == 0 then
    a = concat.join("diff", parts, axis)
    length = a.shape[axis]
  end
  for count = length, math.max(length - n, 0) + 1, -1 do
    local earlier <close> = axes.part(a, axis, 1, count - 1)
    local later <close> = axes.part(a, axis, 2, count)
    a = a.dtype == "bool" and later:ne(earlier) or later - earlier
  end
  return call.results("diff", options.out, a)
end

return { public = { cov = call.scoped(cov), diff = diff } }
