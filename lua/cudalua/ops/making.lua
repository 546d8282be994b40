-- New arrays after the model of others: of their shape, broadcast, triangular or diagonal.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local option = require "cudalua.ops.option"
local counting = require("cudalua.ops.ranges").counting
local dtypes = require "cudalua.dtypes"
local elementwise = require "cudalua.ops.elementwise"
local library = require "cudalua.ops"

local ops = core.ops
local public = {}

local function placed_like(function_name, a, ...)
  ops.inspect(function_name, "argument 1", a)
  local options = option.named(function_name, { "dtype", "device", "memory", "pitched" }, 1, ...)
  for key, value in pairs { dtype = a.dtype, device = a.device } do
    options[key] = options[key] == nil and value or options[key]
  end
  return options
end

for _, name in ipairs { "zeros", "ones", "empty" } do
  public[name .. "_like"] = function(a, ...)
    local options = placed_like(name .. "_like", a, ...)
    return core[name](a.shape, options)
  end
end

function public.full_like(a, value, ...)
  local options = placed_like("full_like", a, ...)
  return core.fill("full_like", core.empty(a.shape, options), value)
end

local identity_for = core.memoize(function(dtype)
  return elementwise.builtin("broadcast_to", "astype", dtype, dtype)
end)

-- A view that repeats elements would spread a write over all of them, so the result is an array of
-- its own. It is deferred, and takes no memory inside a fused expression.
local function spread(function_name, a, shape)
  local view <close> = core.broadcast(function_name, a, shape)
  return dtypes[a.dtype] and ops.map(function_name, identity_for(a.dtype), nil, view)
    or call.copied(view)
end

function public.broadcast_to(a, shape, ...)
  ops.inspect("broadcast_to", "argument 1", a)
  local out = option.named("broadcast_to", option.OUT, 0, ...).out
  return call.results("broadcast_to", out, spread("broadcast_to", a, shape))
end

function public.meshgrid(...)
  local vectors, count = { ... }, 0
  repeat
    count = count + 1
    ops.inspect("meshgrid", "argument " .. count, vectors[count], count > 1 and vectors[1] or nil)
    if vectors[count].ndim ~= 1 then
      local shape = call.shape_text(vectors[count].shape)
      call.fail("meshgrid", "argument %d needs a vector, got shape %s", count, shape)
    end
  until core.class_of(vectors[count + 1]) ~= "array"
  local options = option.named("meshgrid", { "indexing", "out" }, 0, select(count + 1, ...))
  local swaps = option.choice("meshgrid", options, "indexing", { "xy", "ij" }) == "xy" and count > 1
  local shape, axis_of, grids = {}, swaps and { 2, 1 } or {}, {}
  for place = 1, count do
    axis_of[place] = axis_of[place] or place
    shape[axis_of[place]] = vectors[place].size
  end
  shape = ops.shape("meshgrid", shape)
  for place, axis in ipairs(axis_of) do
    local own = { vectors[place].size }
    for later = 2, count - axis + 1 do
      own[later] = 1
    end
    local column <close> = vectors[place]:reshape(own)
    grids[place] = spread("meshgrid", column, shape)
  end
  return call.results("meshgrid", options.out, table.unpack(grids))
end

local function read_diagonal(function_name, a, ...)
  call.scalar(function_name, "argument 1", a)
  local options = option.named(function_name, { "k", "out" }, 1, ...)
  return options.k == nil and 0 or ops.integer(function_name, "k", options.k), options.out
end

for name, keeps in pairs { tril = "le", triu = "ge" } do
  public[name] = function(a, ...)
    local k, out = read_diagonal(name, a, ...)
    if a.ndim < 2 then
      call.fail(name, "needs a matrix or a batch of them, got shape %s", call.shape_text(a.shape))
    end
    local rows, columns = table.unpack(a.shape, a.ndim - 1)
    k = math.max(-rows, math.min(k, columns))
    local limits = counting(a, k, rows):reshape { rows, 1 }
    local kept = library[keeps](counting(a, 0, columns), limits)
    return call.results(name, out, library.where(kept, a, false))
  end
end

public.diag = call.scoped(function(a, ...)
  local k, out = read_diagonal("diag", a, ...)
  if a.ndim == 2 then
    return call.results("diag", out, call.copied(axes.diagonal((call.packed(a)), k)))
  elseif a.ndim ~= 1 then
    call.fail("diag", "needs a vector or a matrix, got shape %s", call.shape_text(a.shape))
  end
  local size = a.size + math.abs(ops.integer("diag", "k", k, -1 << 31, 1 << 31))
  local target = ops.clear(call.target("diag", a, a.dtype, { size, size }, out, a))
  ops.copy(axes.diagonal(target, k), a)
  return call.copy_to_out(target, out)
end)

return { public = public }
