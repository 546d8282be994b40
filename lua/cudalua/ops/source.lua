-- How the array library turns the files of src/kernels/ into programs.
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local functions = require "cudalua.ops.functions"

local source = {}

---The text that compiles a file of src/kernels/ with the macros that its first comment lists.
---@param file string Such as "sort".
---@param macros table<string, string|integer|boolean> No floats, whose text follows the locale.
---@return string
function source.include(file, macros)
  local lines = {}
  for name, value in pairs(macros) do
    lines[#lines + 1] = ("#define %s %s\n"):format(name, value)
  end
  table.sort(lines) -- the text is the disk cache's key
  return ('%s#include "kernels/%s.cuh"\n'):format(table.concat(lines), file)
end

local definition = [=[
__device__ __forceinline__ %s %s(%s) {
  using T [[maybe_unused]] = %s;
  using U [[maybe_unused]] = %s;
  %s
}
]=]

---An elementwise function for one dtype, as a device function that needs no other text.
---@param name string
---@param dtype string
---@return string c_name, string text
function source.define(name, dtype)
  local entry, type = functions[name], dtypes[dtype]
  local code = (type.kind == "unsigned" or type.kind == "bool") and entry.unsigned
    or type.kind ~= "float" and entry.integer
    or entry.code
  local parameters = {
    (entry.rule == "select" and "bool" or type.c) .. " x",
    (entry.rule == "shift" and "long long" or type.c) .. " y",
    type.c .. " z",
  }
  local c_name = ("ops_%s_%s"):format(name, dtype)
  local result = (entry.rule == "compare" or entry.rule == "test") and "bool" or type.c
  local unsigned = type.size == 8 and "unsigned long long" or "unsigned"
  local body = code:find("return", 1, true) and code or ("return %s;"):format(code)
  local list = table.concat(parameters, ", ", 1, entry.arity)
  return c_name, definition:format(result, c_name, list, type.c, unsigned, body)
end

---How to move runs of `bytes` bytes between packed arrays, whatever they hold.
---@param bytes integer
---@return string word The C type to move them as.
---@return integer count How many of those make a run.
function source.words(bytes)
  local size = bytes % 16 == 0 and 16 or bytes & -bytes
  return ("ops::Word<%d>::type"):format(size), bytes // size
end

---Compiles kernels for `ops.launch`, which knows them by their places in the list.
---@param file string As for `source.include`.
---@param macros table<string, string|integer|boolean>
---@param ... string The kernels' names.
---@return userdata program
function source.program(file, macros, ...)
  return core.ops.program { source = source.include(file, macros), kernels = { ... } }
end

---Wraps a generator so that it runs once for each list of arguments.
---@generic F: function
---@param generate F
---@return F
function source.once(generate)
  local made, result = {}, {}
  return function(...)
    local node = made
    for i = 1, select("#", ...) do
      local key = select(i, ...) or false
      node[key] = node[key] or {}
      node = node[key]
    end
    node[result] = node[result] or generate(...)
    return node[result]
  end
end

return source
