-- A function cache holds the translations of one function's bytecode: a specialization for each
-- combination of input types. All closures of the function share it, and src/bindings/specialize
-- picks the specialization for a call.

local core = require "cudalua.core"
local values = require "cudalua.translate.infer.values"

---@class cudalua.translate.FunctionCache
---@field [integer] userdata the specializations, most recently used first
---@field name string
---@field translate fun(self, form: integer, fn: function, combiner: function?, ...): userdata

local MAX_SPECIALIZATIONS = 64
local KEPT_FUNCTIONS = 256
local MAX_PARAMETERS, MAX_ARRAYS = 256, 63

local cache = {}

---The function cache for a list of keys. A new one is empty, and the caller fills it in.
---@type fun(...): table
cache.find = core.memoize(function()
  return {}
end, KEPT_FUNCTIONS)

---Raises unless `fn` is written in Lua.
---@param what string
---@param fn any
---@return string code
function cache.code_of(what, fn)
  local got = type(fn) == "function" and "a C function; wrap it: function(x) return f(x) end"
  return core.translated.code(fn)
    or core.raise(("%s: needs a Lua function, got %s"):format(what, got or core.describe(fn)))
end

---Raises the error that stopped the translation, if there was one.
---@param title string
---@param b cudalua.translate.Builder
---@param note string?
function cache.check(title, b, note)
  if b.refusal then
    core.raise(values.located(title, b.refusal.place, b.refusal.message .. (note or "")))
  end
end

---Raises if the generated kernel has more parameters or arrays than a launch can pass.
---@param unit cudalua.translate.Unit
function cache.check_size(unit)
  local arrays = values.filter(unit.parameters, function(node)
    return node.role == "memory"
  end)
  if #arrays > MAX_ARRAYS or #unit.parameters > MAX_PARAMETERS then
    local message = "%s: it takes %d values from outside, %d of them arrays, and the limits "
      .. "are %d and %d; gather them in an array"
    core.raise(message:format(unit.title, #unit.parameters, #arrays, MAX_PARAMETERS, MAX_ARRAYS))
  end
end

---Adds a specialization to a function cache, and gives it.
---@param specializations cudalua.translate.FunctionCache
---@param unit cudalua.translate.Unit
---@param product userdata|table the compiled kernel or program, or a plan for several
---@param arguments integer how many the call has
---@param traits table? for a kernel
---@return userdata
function cache.add(specializations, unit, product, arguments, traits)
  local specialization = core.translated.specialization({
    title = unit.title,
    arguments = arguments,
    inputs = unit.inputs.list,
    parameters = values.map(unit.parameters, function(node)
      return { role = node.role, input = node.input and node.input.position, axis = node.axis }
    end),
    messages = unit.messages,
    traits = traits,
  }, product)
  table.insert(specializations, 1, specialization)
  specializations[MAX_SPECIALIZATIONS + 1] = nil
  return specialization
end

---Compiles generated code. A compile error is reported as a bug in cudalua, because its text would
---mean nothing to the user.
---@param title string
---@param compile function
---@return userdata
function cache.compile(title, compile, ...)
  local ok, result = pcall(compile, ...)
  if ok then
    return result
  elseif type(result) == "string" and result:find "%([0-9]+%): [a-z ]*error" then
    core.raise(
      title
        .. ": its translation to CUDA C++ is faulty, which is a bug in cudalua; "
        .. "please report it with the function"
    )
  end
  error(result, 0)
end

return cache
