-- Stage 3, types: threads, their memory and random numbers, and textures.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local core = require "cudalua.core"
local dtypes = require "cudalua.translate.infer.dtypes"
local indexing = require "cudalua.translate.infer.indexing"
local metatables = require "cudalua.translate.infer.metatables"
local standard = require "cudalua.translate.library.standard"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local constant, refuse = values.constant, values.refuse

local AXES = { "x", "y", "z", x = 1, y = 2, z = 3 }
local MOST_BYTES = { shared = 48 * 1024, ["local"] = 64 * 1024 }

local device = { functions = {}, random = {}, registers = {} }

local function require_kernel(b, name)
  if b.options.is_map then
    refuse("cuda.%s has no meaning in a function of elements; use cuda.kernel", name)
  end
end

---Notes that the kernel calls cuda[name], which needs all the threads of a block to run.
function device.cooperate(b, name)
  require_kernel(b, name)
  b.traits.cooperates = true
end

local function register(b, name, axis)
  local wide = b.options.wide and axis == 1
  local most_blocks = axis > 1 and 65535 or wide and values.INT_HIGH or values.SMALL
  local most = (name == "threadIdx" or name == "blockDim") and 1024 or most_blocks
  local node = b:add { op = name, type = "integer", detail = AXES[axis] }
  local is_index = name:find "Idx"
  node.low, node.high = is_index and 0 or 1, is_index and most - 1 or most
  node.most_threads = wide and 1 << 41 or values.SMALL
  return node
end

for name, trait in pairs {
  threadIdx = "thread_axes",
  blockIdx = "block_axes",
  blockDim = false,
  gridDim = false,
} do
  device.registers[name] = function(b, key)
    require_kernel(b, name)
    local axis = type(key) == "string" and AXES[key]
      or refuse("cuda.%s has only the fields x, y and z", name)
    if trait then
      b.traits[trait] = b.traits[trait] | 1 << axis - 1
    end
    b.traits.reads_registers = true
    return register(b, name, axis)
  end
end

---How many threads run along x, y or z.
function device.limit(b, axis)
  local most = b.options.wide and math.maxinteger or values.INT_HIGH
  return b.inputs:supplied("limit", "threads_" .. AXES[axis], most, axis)
end

-- device.index for a launch that lays all the threads out along x, whatever the number of axes.
local function flat_index(b, axis)
  local index = b:add { op = "flat_index", type = "integer", low = 0, high = 1 << 41 }
  for i = 1, math.min(axis, b.traits.rank - 1) do
    index = b:op(i < axis and "idiv" or "mod", "integer", index, device.limit(b, i))
  end
  return b:op("add", "integer", index, values.ONE)
end

---The thread's index along x, y or z, from 1. It is computed once, at the start of the kernel.
function device.index(b, axis)
  if not b.indices[axis] then
    local high = b.options.wide and 1 << 41 or values.SMALL
    local block = b.block
    b.block = b.entry
    b.indices[axis] = b.options.flat and flat_index(b, axis)
      or b:add { op = "index", type = "integer", detail = AXES[axis], low = 1, high = high }
    b.block = block
  end
  return b.indices[axis]
end

function device.functions.index(b, arguments, site)
  require_kernel(b, "index")
  local rank = math.max(site.wanted or 1, 1)
  if #arguments > 0 then
    refuse "cuda.index takes no arguments; for two axes, write local row, col = cuda.index()"
  elseif rank > 3 then
    refuse("cuda.index gives at most 3 results, not %d; loop over the other axes", rank)
  elseif b.traits.rank ~= 0 and b.traits.rank ~= rank then
    refuse("cuda.index gives %d results here and %d elsewhere; call it once", rank, b.traits.rank)
  end
  b.traits.rank = rank
  local results = {}
  for i = 1, rank do
    results[i] = device.index(b, rank + 1 - i)
  end
  return table.unpack(results)
end

local function read_shape(b, name, shape)
  local extents, what = { shape }, "the shape of " .. name
  if not values.is_number(shape) then
    local length = b.inputs:known_value(indexing.length(b, shape), what)
    if length < 1 or length > 8 then
      refuse("%s needs 1 to 8 extents, got %d", name, length)
    end
    extents = indexing.first(b, shape, constant(length))
  end
  return values.map(standard.numbers(b, extents, name, #extents), function(extent)
    local size = b.inputs:known_value(extent, what)
    return size >= 1 and math.tointeger(size)
      or refuse("%s needs positive integers as its shape, got %s", name, size)
  end)
end

---@return cudalua.translate.Dtype
local function read_dtype(b, name, dtype)
  if dtype.kind == "dtype" then
    return dtype.dtype
  elseif dtype.kind == "nil" then
    return dtypes.SCALARS.float32
  end
  local given = dtype.kind == "string" and dtype.value or dtype.sample
  local description = core.translated.layout(given)
  return description and b.inputs:dtype(description)
    or refuse(
      '%s needs a dtype such as "float32", got %s',
      name,
      given and core.describe(given) or values.describe(dtype)
    )
end

---Counts bytes against the limit of a kind of memory.
---@param space "shared"|"local"
function device.reserve(b, space, bytes)
  local key = space .. "_bytes"
  b[key] = (b[key] or 0) + (bytes + 15) // 16 * 16
  if b[key] > MOST_BYTES[space] then
    local message = "the %s arrays take %.0f bytes, over the limit of %d; use smaller ones"
    refuse(message, space, b[key], MOST_BYTES[space])
  end
end

-- Gives a view of an array that is declared at the start of the function.
local function declare_array(b, name, space, arguments)
  if #arguments > 2 then
    refuse(
      "cuda.%s takes a shape and a dtype, got %d values; a shape is one list",
      name,
      #arguments
    )
  end
  local shape = read_shape(b, "cuda." .. name, arguments[1] or values.NIL)
  local dtype = read_dtype(b, "cuda." .. name, arguments[2] or values.NIL)
  local length = 1.0
  for _, extent in ipairs(shape) do
    length = length * extent
  end
  device.reserve(b, space, length * dtype.size)
  local pointer =
    { kind = "scalar", op = "shared", type = "pointer", pointee = dtype, block = b.block }
  pointer.length, pointer.detail = math.tointeger(length), space
  return views.dense(pointer, shape, name)
end

function device.functions.shared(b, arguments)
  device.cooperate(b, "shared")
  return declare_array(b, "shared", "shared", arguments)
end

function device.functions.local_array(b, arguments)
  local view = declare_array(b, "local_array", "local", arguments)
  b:op("clear", nil, view.pointer)
  return view
end

---Adds an operation that draws from the thread's own random sequence. Stage 5 declares its state
---from the generator's parameters.
function device.draw(b, op, type_name, ...)
  b.generator = values.map({ "seed", "sequence", "replay" }, function(role)
    local parameter = b.inputs:supplied(role, "random_" .. role, math.maxinteger)
    parameter.low = math.mininteger
    return parameter
  end)
  return b:op(op, type_name, ...)
end

function device.random.normal(b, arguments)
  if #arguments > 0 then
    refuse "cuda.random.normal takes no arguments in a kernel, and gives one number"
  end
  return device.draw(b, "random_normal", arithmetic.precise(b, "number"))
end

---A texture is called with CUDA's coordinates, x first.
function device.sample(b, texture, arguments)
  if #arguments ~= texture.ndim then
    refuse("the texture '%s' takes %d coordinates, got %d", texture.name, texture.ndim, #arguments)
  end
  local numbers = standard.numbers(b, arguments, "a texture", #arguments)
  local operands = values.map(numbers, function(number)
    return arithmetic.convert(b, number, "float32")
  end)
  local lanes = texture.dtype.fields or { { dtype = texture.dtype } }
  local element = lanes[1].dtype
  local texel = {}
  for i in ipairs(lanes) do
    texel[i] = views.typed(b:op("texel", nil, texture.handle, table.unpack(operands)), element)
    texel[i].detail = ("xyzw"):sub(i, i)
  end
  return texture.dtype.fields and b:new_table(texel, metatables.VECTORS[texture.dtype.name])
    or texel[1]
end

return device
