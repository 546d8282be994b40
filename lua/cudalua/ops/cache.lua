-- The cache of compiled specializations, for the array library and for plots. Each is compiled on
-- its first use, and kept until the Lua state closes.
local ops = require("cudalua.core").ops
local templates = require "cudalua.ops.templates"

local cache = {}

local RESULT = {} -- a key that no argument can equal

---Wraps a function so that it runs once for each list of arguments. Errors are not cached.
---@generic F: function
---@param compile F
---@return F
function cache.memoize(compile)
  local root = {}
  return function(...)
    local node = root
    for i = 1, select("#", ...) do
      local key = select(i, ...) or false
      node[key] = node[key] or {}
      node = node[key]
    end
    node[RESULT] = node[RESULT] or compile(...)
    return node[RESULT]
  end
end

---Makes a function that gives the kernels of a file of src/kernels/, compiled for its arguments.
---It gives a table with the `macros`, and a function `(blocks, threads, ...)` for each kernel.
---@param file string Such as "sort".
---@param specialize fun(...): table, table<string, string> Gives the macros and the kernels' names.
---@return fun(...): table<string, any>
function cache.kernels(file, specialize)
  return cache.memoize(function(...)
    local macros, names = specialize(...)
    local kernels = { macros = macros } ---@type table<string, any>
    local list, program = {}, nil
    for key, name in pairs(names) do
      local position = #list + 1
      list[position] = name
      kernels[key] = function(...)
        return ops.launch(program, position, ...)
      end
    end
    program = ops.program { source = templates.include(file, macros), kernels = list }
    return kernels
  end)
end

return cache
