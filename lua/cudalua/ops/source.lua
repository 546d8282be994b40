-- CUDA text that the generators share.
local core = require "cudalua.core"
local functions = require "cudalua.ops.functions"
local types = require "cudalua.ops.types"

local source = {}

---Replaces each `$NAME`. Values are strings, integers or booleans, which no locale affects.
---@param template string
---@param values table<string, string|integer|boolean>
---@return string
function source.fill(template, values)
  return (
    template:gsub("%$([A-Z_]+)", function(name)
      assert(values[name] ~= nil, name)
      return tostring(values[name])
    end)
  )
end

source.prelude = '#include "kernels/dtypes.cuh"\n'
source.mailbox = '#include "kernels/errors.cuh"\n'
source.philox = '#include "kernels/philox.cuh"\n'

local definition = [=[
__device__ __forceinline__ $RESULT $NAME($PARAMETERS) {
  using T [[maybe_unused]] = $T;
  using U [[maybe_unused]] = $U;
  $BODY
}
]=]

---An elementwise function for one dtype, as a device function that needs no other text.
---@param name string
---@param dtype string
---@return string c_name, string text
function source.define(name, dtype)
  local entry, type = functions[name], types.named[dtype]
  local code = (type.kind == "unsigned" or type.kind == "bool") and entry.unsigned
    or type.kind ~= "float" and entry.integer
    or entry.code
  local parameters = {
    (entry.rule == "select" and "bool" or type.c) .. " x",
    (entry.rule == "shift" and "long long" or type.c) .. " y",
    type.c .. " z",
  }
  local c_name = ("ops_%s_%s"):format(name, dtype)
  return c_name,
    source.fill(definition, {
      RESULT = (entry.rule == "compare" or entry.rule == "test") and "bool" or type.c,
      NAME = c_name,
      PARAMETERS = table.concat(parameters, ", ", 1, entry.arity),
      T = type.c,
      U = type.size == 8 and "unsigned long long" or "unsigned",
      BODY = code:find("return", 1, true) and code or ("return %s;"):format(code),
    })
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
---@param text string It follows the prelude.
---@param ... string The kernels' names.
---@return userdata program
function source.program(text, ...)
  return core.ops.program { source = source.prelude .. text, kernels = { ... } }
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
