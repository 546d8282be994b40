-- The public API. The C core loads at once, and each Lua module on first use.
local core = require "cudalua.core"

local root = debug.getinfo(1, "S").source:match "^(.*[/.])init%.lua$"
if root then
  core.set_library_root(root)
end

local from_core = [[_VERSION kernel compile load null array empty zeros ones full frombytes struct
  available backend devices device synchronize stream event graph texture time profile memory trim
  keep eval configure]]

local vector_stems = "float double char uchar short ushort int uint longlong ulonglong"

---Where the other names come from: `names` are fields of the module or of its table `field`, and
---`name` is the module itself. Any name that is not here is the array library's.
---@type { module: string, field: string?, names: string?, name: string? }[]
local parts = {
  { module = "cudalua.translate", names = "map mapreduce scan" },
  {
    module = "cudalua.translate",
    field = "intrinsics",
    names = [[index threadIdx blockIdx blockDim gridDim shared local_array syncthreads atomic warp
      block bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32
      float64 complex64 complex128]],
  },
  {
    module = "cudalua.vectors",
    field = "constructors",
    names = vector_stems:gsub("%S+", "%01 %02 %03 %04") .. " half2 bfloat162",
  },
  { module = "cudalua.info", name = "info" },
  { module = "cudalua.fft", name = "fft" },
  { module = "cudalua.linalg", name = "linalg" },
  { module = "cudalua.tuning.benchmark", name = "benchmark" },
  { module = "cudalua.distributed", names = "world communicator communicator_id" },
  { module = "cudalua.help", name = "help" },
  { module = "cudalua.io.npy", name = "npy" },
  { module = "cudalua.io.npz", name = "npz" },
  { module = "cudalua.io.safetensors", name = "safetensors" },
  { module = "cudalua.image", name = "image" },
  { module = "cudalua.plot.chart", name = "plot" },
  { module = "cudalua.plot.show", name = "show" },
}

---@type cudalua
local cuda = { scope = core.patient_scope } ---@diagnostic disable-line: missing-fields
for name in from_core:gmatch "%S+" do
  cuda[name] = core[name]
end

local part_of = {}
for _, part in ipairs(parts) do
  for name in (part.names or part.name):gmatch "%S+" do
    part_of[name] = part
  end
end

local array_library = { module = "cudalua.ops" }

---@param name any
---@return any
local function resolve(_, name)
  if type(name) ~= "string" then
    return nil
  end
  local part = part_of[name] or array_library
  local module = require(part.module)
  local value = part.name and module or (part.field and module[part.field] or module)[name]
  rawset(cuda, name, value)
  return value
end

return setmetatable(cuda, {
  __index = resolve,
  __pairs = function()
    for _, names in ipairs { part_of, (require "cudalua.ops") } do
      for name in pairs(names) do
        local _ = cuda[name]
      end
    end
    return next, cuda, nil
  end,
  __tostring = function()
    return core._VERSION
  end,
})
