-- The array library's public functions. Those that take an array first are its methods too.
local core = require "cudalua.core"
local lazy = require "cudalua.lazy"
local numbers = require "cudalua.ops.numbers"
local reducers = require "cudalua.ops.reducers"

local ops = core.ops
local public = {}

local function define(name, fn)
  public[name] = fn
  ops.define_method(name, fn)
end

for name, fn in pairs(numbers.functions) do
  define(name, fn)
end

local own_option = { argmin = "base", argmax = "base", var = "ddof", std = "ddof" }

for name in pairs(reducers) do
  if name ~= "combine" then
    define(name, ops.reduction(name, own_option[name]))
  end
end

-- The names in each module's table `public`.
local parts = {
  ["cudalua.ops.axes"] = "squeeze expand_dims moveaxis flip unstack",
  ["cudalua.ops.concat"] = "concat stack",
  ["cudalua.ops.filter"] = "filter nonzero count_nonzero",
  ["cudalua.ops.histogram"] = "histogram bincount",
  ["cudalua.ops.indexing"] = "take take_along_axis put",
  ["cudalua.ops.making"] = [[zeros_like ones_like empty_like full_like broadcast_to meshgrid tril
    triu diag]],
  ["cudalua.ops.matmul"] = "matmul",
  ["cudalua.ops.pad"] = "pad",
  ["cudalua.ops.pairwise"] = "dot allclose",
  ["cudalua.ops.quantile"] = "median quantile",
  ["cudalua.ops.random"] = "random",
  ["cudalua.ops.ranges"] = "range linspace eye",
  ["cudalua.ops.rearrange"] = "roll repeat_ tile",
  ["cudalua.ops.scan"] = "cumsum cumprod",
  ["cudalua.ops.search"] = "searchsorted isin interp",
  ["cudalua.ops.sort"] = "sort argsort",
  ["cudalua.ops.statistics"] = "cov diff",
  ["cudalua.ops.topk"] = "topk",
  ["cudalua.ops.unique"] = "unique",
}

local takes_no_array = { concat = true, stack = true, range = true, linspace = true, eye = true }

-- Their last argument may be a call of `histogram`; see src/bindings/core/histogram_edges.h.
local drops_edges = { cumsum = true, sort = true, argsort = true, dot = true, allclose = true }

return lazy(public, parts, function(module, name)
  if name == "random" then
    return module
  end
  local plain = module.public[name]
  local fn = drops_edges[name] and function(...)
    return plain(core.without_edges(...))
  end or plain
  if not takes_no_array[name] then
    ops.define_method(name, fn)
  end
  return fn
end)
