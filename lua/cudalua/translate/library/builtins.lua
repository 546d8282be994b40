-- Stage 3, types: recognises, by identity, the functions and tables that the translator knows.

local cooperation = require "cudalua.translate.library.cooperation"
local cuda = require "cudalua"
local device = require "cudalua.translate.library.device"
local intrinsics = require "cudalua.translate.intrinsics"
local numeric = require "cudalua.translate.library.numeric"
local standard = require "cudalua.translate.library.standard"
local values = require "cudalua.translate.infer.values"
local vector = require "cudalua.translate.library.vector"
local vectors = require "cudalua.vectors"

local known = {}

local function add_functions(prefix, library, handlers)
  for name, handler in pairs(handlers) do
    if library[name] then
      known[library[name]] = { kind = "builtin", name = prefix .. name, call = handler }
    end
  end
end

for name, library in pairs {
  cuda = cuda,
  ["cuda.atomic"] = intrinsics.atomic,
  ["cuda.warp"] = intrinsics.warp,
  ["cuda.block"] = intrinsics.block,
  math = math,
} do
  known[library] = { library = true, name = name }
end
add_functions("", _G, standard.base)
add_functions("math.", math, require "cudalua.translate.library.math")
add_functions("table.", table, standard.table)
add_functions("cuda.", intrinsics, device.functions)
add_functions("cuda.", intrinsics, numeric.casts)
add_functions("cuda.", vectors.constructors, vector.constructors)
add_functions("cuda.atomic.", intrinsics.atomic, require "cudalua.translate.library.atomics")
add_functions("cuda.", intrinsics, cooperation.functions)
add_functions("cuda.warp.", intrinsics.warp, cooperation.warp)
add_functions("cuda.block.", intrinsics.block, cooperation.block)
for name, get in pairs(device.registers) do
  known[intrinsics[name]] = { kind = "builtin", name = "cuda." .. name, get = get }
end

local OUTSIDE = {
  coroutine = "coroutines cannot run on a GPU; use a loop",
  string = "of the string library, only format runs on a GPU; use the others outside the kernel",
  utf8 = "utf8 cannot run on a GPU; use it outside the kernel",
}
for name, problem in pairs(OUTSIDE) do
  for _, fn in pairs(_G[name] or {}) do
    if type(fn) == "function" then
      known[fn] =
        { kind = "builtin", name = "a function of " .. name, call = values.refusing(problem) }
    end
  end
end
add_functions("string.", string, standard.string)

local builtins = {}

local function builtin_function(name)
  return { kind = "builtin", name = "cuda." .. name, call = vector.library_function(name) }
end

-- The module loads its functions on first use, so they cannot be listed in advance. This searches
-- the module for a value that is not known yet.
local function find_in_module(wanted)
  for name, value in next, cuda do
    if rawequal(value, wanted) then
      local function get(_, key)
        return builtin_function(("%s.%s"):format(name, key))
      end
      known[value] = builtin_function(name)
      known[value].get = type(value) == "table" and get or nil
      return known[value]
    end
  end
  for module, name in pairs { linalg = "cross", random = "normal" } do
    if rawequal(rawget(rawget(cuda, module) or {}, name), wanted) then
      return builtin_function(module .. "." .. name)
    end
  end
  return type(wanted) == "table" and vector.metatable(wanted)
end

---@param value any
---@return table? # a builtin value, or `{library = true, name = ...}`
function builtins.find(value)
  local may_be_ours = type(value) == "function" or type(value) == "table"
  return known[value] or may_be_ours and find_in_module(value) or nil
end

local MATH_CONSTANTS = { pi = true, huge = true, maxinteger = true, mininteger = true }

---The constant or builtin at `library[key]`. It is nil for any other field, which must be read
---again at every call.
function builtins.member(library_name, key, library)
  local value = library[key]
  if library_name == "math" and MATH_CONSTANTS[key] then
    return values.constant(value)
  end
  local builtin = builtins.find(value)
  if builtin and builtin.library then
    local function get(_, name)
      return builtins.member(builtin.name, name, value)
        or { kind = "nil", name = ("%s.%s"):format(builtin.name, name) }
    end
    builtin.namespace = builtin.namespace or { kind = "builtin", name = builtin.name, get = get }
    return builtin.namespace
  end
  return builtin
end

return builtins
