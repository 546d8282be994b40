-- The array library's public functions. Those that take an array first are its methods too.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local functions = require "cudalua.ops.functions"
local reducers = require "cudalua.ops.reducers"

local ops = core.ops
local public = {}

local function define(name, fn)
  public[name] = fn
  ops.define_method(name, fn)
end

-- Makes the function that runs when no argument is an array. `where` accepts any values.
local function on_numbers(entry)
  return function(function_name, ...)
    for position = entry.rule == "select" and 4 or 1, entry.arity do
      if type((select(position, ...))) ~= "number" then
        local value = core.describe((select(position, ...)))
        call.fail(function_name, "argument %d needs an array or a number, got %s", position, value)
      end
    end
    return entry.host(...)
  end
end

for name, entry in pairs(functions) do
  if entry.host then
    define(name, ops.elementwise(name, name, entry.arity, on_numbers(entry)))
  end
end

for name in pairs(reducers) do
  if name ~= "combine" then
    define(name, ops.reduction(name, name == "argmin" or name == "argmax"))
  end
end

for part in ("filter histogram indexing matmul pairwise scan sort"):gmatch "%S+" do
  for name, fn in pairs(require("cudalua.ops." .. part).public) do
    define(name, fn)
  end
end

local ranges = require "cudalua.ops.ranges"
public.range, public.linspace, public.eye = ranges.range, ranges.linspace, ranges.eye
public.concat = require "cudalua.ops.concat"
public.random = require "cudalua.ops.random"

return public
