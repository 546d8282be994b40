-- Writes the CUDA C++ that specializes a file of src/kernels/, or an elementwise function.
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local functions = require "cudalua.ops.functions"
local promotion = require "cudalua.ops.promotion"

local templates = {}

---Source that defines the macros and includes a file of src/kernels/. The comment at the top of
---each file lists the macros that it needs.
---@param file string Such as "sort".
---@param macros table<string, string|integer|boolean> No floats: their text depends on the locale.
---@return string
function templates.include(file, macros)
  local lines = {}
  for name, value in pairs(macros) do
    lines[#lines + 1] = ("#define %s %s\n"):format(name, value)
  end
  table.sort(lines) -- the source is the disk cache's key, so its order must not vary
  return ('%s#include "kernels/%s.cuh"\n'):format(table.concat(lines), file)
end

---The includes that an operation's code needs. Only complex functions pay for their header.
---@param code string
---@return string
function templates.headers(code)
  return templates.include(code:find "ops::complex_" and "complex" or "dtypes", {})
end

---The type that an entry of functions.lua gives for arguments of `type`.
---@param name string
---@param type cudalua.Scalar
---@return cudalua.Scalar
function templates.result(name, type)
  local entry = functions[name]
  if entry.rule == "compare" or entry.rule == "test" then
    return dtypes.bool
  end
  return entry.gives == "complex" and promotion.complex(type)
    or entry.gives == "real" and type.part
    or type
end

local definition = [=[
__device__ __forceinline__ %s %s(%s) {
  using T [[maybe_unused]] = %s;
  using U [[maybe_unused]] = %s;
  %s
}
]=]

---An entry of functions.lua for one dtype, as a device function.
---@param name string
---@param dtype string
---@return string c_name, string text
function templates.define(name, dtype)
  local entry, type = functions[name], dtypes[dtype]
  local code = type.part and assert(entry.complex)
    or type.is_half and entry.half and entry.half:format(type.stored)
    or (type.kind == "unsigned" or type.kind == "bool") and entry.unsigned
    or type.kind ~= "float" and entry.integer
    or entry.code
  local parameters = {
    (entry.rule == "select" and "bool" or type.c) .. " x",
    (entry.rule == "shift" and "long long" or type.c) .. " y",
    type.c .. " z",
  }
  local c_name = ("ops_%s_%s"):format(name, dtype)
  local result = templates.result(name, type).c
  local unsigned = type.size == 8 and "unsigned long long" or "unsigned"
  local body = code:find("return", 1, true) and code or ("return %s;"):format(code)
  local list = table.concat(parameters, ", ", 1, entry.arity)
  return c_name, definition:format(result, c_name, list, type.c, unsigned, body)
end

---Makes a function that gives the kernels of a file of src/kernels/, compiled for its arguments.
---It gives a table with the `macros`, and a function `(blocks, threads, ...)` for each kernel.
---@param file string Such as "sort".
---@param specialize fun(...): table, table<string|integer, string> Gives the macros and the
---kernels' names: a list, or a table whose keys then name the functions.
---@return fun(...): table<string, any>
function templates.kernels(file, specialize)
  return core.memoize(function(...)
    local macros, names = specialize(...)
    local kernels = { macros = macros } ---@type table<string, any>
    local list, program = {}, nil
    for key, name in pairs(names) do
      local position = #list + 1
      list[position] = name
      kernels[math.type(key) and name or key] = function(...)
        return core.ops.launch(program, position, ...)
      end
    end
    program = core.ops.program { source = templates.include(file, macros), kernels = list }
    return kernels
  end)
end

return templates
