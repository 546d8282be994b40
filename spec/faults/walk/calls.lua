-- The calls of a random walk. Each entry gives a function's name, the function, and good arguments
-- for the walk to spoil. Few dtypes and sources are used, so that few kernels are compiled.
local core = require "cudalua.core"
local cuda = require "cudalua"
local functions = require "spec.faults.functions"
local values = require "spec.faults.walk.values"

local pick, object, hostile = values.pick, values.object, values.hostile

local SHARES = 24

-- Whatever their arguments and launch, these kernels touch nothing that they should not.
local source = [=[
struct Body { float3 at; int ids[2]; };
__device__ int counts[4];
__global__ void touch(float *a, int n) { if (a && n == 1 && threadIdx.x == 0) atomicAdd(a, 1); }
__global__ void take(Body body, cudaTextureObject_t t, const char *s, const void *p) { *counts = 1; }
]=]
local module = cuda.compile(source)
local touch = module:kernel("touch"):with { extent = 1 }
local take = module:kernel "take"

local double = cuda.kernel(function(k, x)
  local i = cuda.index()
  x[i] = k * x[i]
end)

local function square(x)
  return x * x
end

-- Several times, so that caches are used too.
local function again(kernel, ...)
  for _ = 1, 4 do
    kernel(...)
  end
end

local function array()
  return object "array"
end

local function shape()
  return pick { 4, 4, { 2, 2 }, { 2, 2 }, { 1, 4 }, { 0 }, { 2, 1, 2 }, {} }
end

local function rows()
  return pick { { 1, 2, 3, 4 }, { { 1, 2 }, { 3, 4 } } }
end

local function array_options()
  return pick {
    "float32",
    "int32",
    { dtype = "float32" },
    { memory = "managed" },
    { pitched = true },
    { device = math.random(0, #cuda.devices() - 1) },
  }
end

local function path()
  return pick { "a.npy", "a.png" }
end

local function options()
  return pick { {}, {}, { out = array() } }
end

local function get(target, key)
  return target[key]
end

local function set(target, key, value)
  target[key] = value
end

local function invoke(target, ...)
  return target(...)
end

local function close(target)
  local _ <close> = target
end

-- Takes the method from a good object, so that a spoilt `self` reaches it.
local function method(target, name, ...)
  local found, fn = pcall(get, target, name)
  return name, found and fn or invoke, target, ...
end

local function call(name, ...)
  local fn = cuda
  for part in name:gmatch "[^.]+" do
    fn = fn[part]
  end
  return "cuda." .. name, fn, ...
end

local function any_field()
  local target = values.any_object()
  local class, names = core.classes()[debug.getmetatable(target)] or {}, { "free" }
  for _, fields in ipairs { class.methods, class.properties } do
    for name in pairs(fields) do
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return target, pick(names)
end

local function any_function()
  local names = {}
  for name, value in pairs(cuda) do
    if type(value) == "function" and name ~= "configure" and name ~= "help" then
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return pick(names)
end

local function any_metamethod()
  local target = values.any_object()
  local name = pick { "__gc", "__close", "__index", "__newindex", "__len", "__tostring", "__call" }
  local metatable = getmetatable(target)
  return name, type(metatable) == "table" and metatable[name] or invoke, target, 1, 1
end

local function sometimes_old(class)
  return math.random(3) == 1 and object(class)
end

local function row_call(row)
  local is_made, arguments = pcall(functions.arguments, row, sometimes_old)
  if not is_made then
    return row[1], function()
      error(arguments, 0)
    end
  elseif math.random(6) == 1 then
    table.insert(arguments, { out = array() })
  end
  return row[1], functions.find(row), table.unpack(arguments)
end

-- `steps` takes a few more steps of the walk, from inside a call. Any SHARES seeds in a row take
-- all the rows of functions.lua between them.
return function(steps, seed)
  -- stylua: ignore
  local calls = {
    function() return call("array", rows(), array_options()) end,
    function() return call("array", rows()) end,
    function() return call("complex", 1, pick { 2, array() }) end,
    function() return call("array", { { 1, 2 }, cuda.complex(3, 4) }, "complex64") end,
    function() return call("array", array(), array_options()) end,
    function() return call(pick { "empty", "zeros", "ones" }, shape(), array_options()) end,
    function() return call("full", shape(), 2, array_options()) end,
    function() return call("frombytes", "0123456789abcdef", "float32", shape()) end,
    function() return call("struct", { { "at", "float3" }, { "ids", "int", 2 } }) end,
    function() return call("array", { { at = { 1, 2, 3 }, ids = { 4, 5 } } }, object "struct") end,
    function() return "index", get, array(), pick { 1, 2, 5, "at", "shape" } end,
    function() return "store", set, array(), pick { 1, 2, "ids" }, pick { 1, { 1, 2 } } end,
    function() return method(array(), "slice", pick { {}, { 2, 1, -1 } }, pick { {}, 1 }) end,
    function() return method(array(), "reshape", shape()) end,
    function() return method(array(), "transpose", pick { { 2, 1 }, { 1 } }) end,
    function() return method(array(), pick { "reinterpret", "astype" }, "float32") end,
    function() return method(array(), "field", "ids") end,
    function() return method(array(), "copy", pick { {}, { memory = "pinned" } }) end,
    function() return method(array(), "assign", pick { 1, rows(), array(), ("x"):rep(16) }) end,
    function() return method(array(), pick { "totable", "tobytes", "prefetch" }) end,

    function() return call(pick { "add", "gt" }, array(), pick { 2, array() }, options()) end,
    function() return "+", function(a, b) return a + b end, array(), pick { 2, array() } end,
    function() return call(pick { "sum", "argmax", "cumsum" }, array(), 1, options()) end,
    function() return call("sum", array(), { axes = { 1, -1 }, skipnan = false }) end,
    function() return call(pick { "sum", "sort", "sqrt" }, array()) end,
    function() return call(pick { "take", "filter", "dot", "matmul" }, array(), array()) end,
    function() return call(pick { "put", "where" }, array(), array(), array()) end,
    function() return call("histogram", array(), 4, 0, 4) end,
    function() return method(array(), "assign", 1, { where = array() }) end,
    function() return call("concat", { array(), array() }, 1) end,
    function() return call("allclose", array(), array(), 0.1, 0.1) end,
    function() return call(pick { "range", "linspace" }, 1, 4, 2, "float32") end,
    function() return call(pick { "eye", "random.seed" }, 2) end,
    function() return call("random.uniform", shape(), "float32") end,
    function() return call("random.integers", 1, 6, shape()) end,
    function() return call("map", square, array()) end,
    function() return call("mapreduce", square, "sum", array()) end,
    function() return call("mapreduce", square, "max", array(), { axis = 1 }) end,
    function() return call("float2", 1, 2) end,

    function() return call("compile", source, { defines = {}, headers = {}, include = {} }) end,
    function() return call("kernel", source, "touch", { extent = 1 }) end,
    function() return method(object "module", "kernel", "touch") end,
    function() return method(object "module", "global", "counts") end,
    function() return method(object "module", "templates") end,
    function() return method(object "module", "type", "Body") end,
    function() return "launch", invoke, object "kernel", pick { rows(), array() }, 1 end,
    function() return "touch", touch, pick { rows(), array() }, 1 end,
    function() return "again", again, pick { touch, object "kernel" }, array(), 1 end,
    function() return "take", take, { { 1, 2, 3 }, { 4, 5 } }, object "texture", "s", array() end,
    function() return "double", double, 2, array() end,
    function() return method(touch, "with", { stream = object "stream", checked = true }) end,
    function() return method(touch, "with", { grid = { 2, 1 }, block = 32, shared = 16 }) end,
    function() return method(touch, "with", { name = "renamed", extent = math.random(2000) }) end,
    function() return method(object "kernel", "config", array(), 1) end,
    function() return method(object "kernel", "occupancy", 64, 0) end,

    function() return call("stream", { priority = 0 }) end,
    function() return call(pick { "event", "synchronize", "trim", "memory" }) end,
    function() return call("device", math.random(0, #cuda.devices() - 1)) end,
    function() return call(pick { "graph", "time", "profile", "scope" }, steps) end,
    function() return call("keep", array()) end,
    function() return call("graph", function() touch(array(), 1) end) end,
    function() return "replay", invoke, object "graph" end,
    function() return call("texture", array(), { filter = "point", address = "clamp" }) end,
    function() return method(object "stream", "run", steps) end,
    function() return method(object "stream", "wait", object(pick { "event", "stream" })) end,
    function() return method(object "stream", pick { "await", "done", "synchronize" }) end,
    function() return method(object "event", "record", object "stream") end,
    function() return method(object "event", "elapsed", object "event") end,
    function() return call("configure", { checked = math.random(2) == 1, copy_threads = 1 }) end,

    function() return call(pick { "npy.save", "image.save" }, path(), array()) end,
    function() return call(pick { "npy.load", "image.load", "load" }, path()) end,
    function() return call(pick { "npz.save", "safetensors.save" }, path(), { a = array() }) end,
    function() return call(pick { "npz.load", "safetensors.load" }, path()) end,
    function() return call("image.encode", array(), pick { "png", "jpeg" }) end,
    function() return call("plot", array(), { title = "walk", file = "a.svg" }) end,
    function() return call("plot", { y = array(), kind = "bar" }, { format = "svg" }) end,

    function() return "tostring", tostring, values.any_object() end,
    function() return "close", close, values.any_object() end,
    function() return method(values.any_object(), "free") end,
    function() return "field", get, any_field() end,
    function() return method(any_field()) end,
    function() return call(any_function(), hostile(), hostile(), hostile()) end,
    any_metamethod,
  }
  for _, row in ipairs(functions.share(seed, SHARES)) do
    calls[#calls + 1] = function()
      return row_call(row)
    end
  end
  return calls
end
