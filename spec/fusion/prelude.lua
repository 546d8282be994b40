-- The globals of a random program: its inputs, its kernels, and how it reports what it sees.
local core = require "cudalua.core"
local cuda = require "cudalua"
local dtypes = require "cudalua.dtypes"
local support = require "spec.support"

local prelude = setmetatable({ cuda = cuda, KEEP = { keepdims = true } }, { __index = _G })

local SPECIAL = { 0.0, -0.0, 1.0, 0.5, -2.5, 1e-40, 6e-8, 60000.0, 1 / 0, -1 / 0, 0 / 0 }

local function element(type, kind, bits)
  local fraction, is_special = (bits >> 11) / 2 ^ 53, kind == "special" and bits >> 8 & 7 == 0
  if type.part then
    return cuda.complex(element(type.part, kind, bits), element(type.part, kind, bits * 31 >> 1))
  elseif type.kind == "bool" then
    return fraction < 0.5
  elseif type.kind == "float" then
    return is_special and SPECIAL[(bits >> 16) % #SPECIAL + 1]
      or kind == "positive" and fraction
      or 6 * fraction - 3
  elseif is_special then
    return fraction < 0.5 and type.low or type.high
  end
  return math.floor(fraction * 40) + (kind ~= "positive" and type.kind == "signed" and -20 or 1)
end

-- An array of seeded values. `kind` is "positive", "mixed" or "special".
function prelude.data(shape, dtype, kind, seed, memory)
  local size, values = support.size(shape), {}
  for i = 1, size do
    seed = seed * 6364136223846793005 + 1442695040888963407
    values[i] = element(dtypes[dtype], kind, seed ~ seed >> 29)
  end
  local array = cuda.empty(shape, { dtype = dtype, memory = memory })
  array:reshape({ size }):assign(values)
  return array
end

-- These move whole elements of any dtype, so the payload of a NaN never becomes a value.
local module = cuda.compile [=[
__global__ void copy(void *to, const void *from, int bytes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < bytes) ((char *)to)[i] = ((const char *)from)[i];
}
__global__ void swap_ends(void *array, int bytes, int size) {
  for (char *first = (char *)array, *last = first + bytes - size; size-- > 0; first++, last++) {
    char byte = *first;
    *first = *last;
    *last = byte;
  }
}
__global__ void remember(unsigned long long *address, void *array) {
  *address = (unsigned long long)array;
}
__global__ void poke(const unsigned long long *address, int size, int byte) {
  while (size-- > 0) ((char *)*address)[size] = byte;
}]=]
for _, name in ipairs { "copy", "swap_ends", "remember", "poke" } do
  prelude[name] = module:kernel(name)
end

prelude.lua_copy = cuda.kernel(function(to, from)
  local i = cuda.index()
  to[i] = from[i]
end)

function prelude.copy_to_upvalue(to, source)
  cuda.kernel(function(from)
    local i = cuda.index()
    to[i] = from[i]
  end)(source)
end

function prelude.copy_from_upvalue(target, from)
  cuda.kernel(function(to)
    local i = cuda.index()
    to[i] = from[i]
  end)(target)
end

-- A Lua value as exact text, with every NaN alike.
local function spell(value)
  if type(value) == "table" then
    local parts = {}
    for i, part in ipairs(value) do
      parts[i] = spell(part)
    end
    return "{" .. table.concat(parts, ", ") .. "}"
  end
  if core.class_of(value) == "complex" then
    return spell { value.re, value.im }
  end
  local text = math.type(value) == "float" and ("%.17g"):format(value) or tostring(value)
  return (text:gsub("%-nan", "nan"))
end

-- An array's bytes, with every NaN alike.
local function bytes_of(array)
  local type = dtypes[array.dtype].part or dtypes[array.dtype]
  local infinity = ({
    float16 = 0x7c00,
    bfloat16 = 0x7f80,
    float32 = 0x7f800000,
    float64 = 0x7ff << 52,
  })[type.name]
  local bytes, size = array:tobytes(), type.size
  if not infinity then
    return bytes
  end
  local format, magnitude = "<I" .. size, (1 << 8 * size - 1) - 1
  return (
    bytes:gsub(("."):rep(size), function(bits)
      return format:unpack(bits) & magnitude > infinity and format:pack(magnitude)
    end)
  )
end

local function print_observation(line, text, bytes)
  local hash = 0
  for i = 1, #bytes do
    hash = hash * 1099511628211 + bytes:byte(i)
  end
  print(("line %d: %s%s"):format(line, text, bytes == "" and "" or (", hash %x"):format(hash)))
end

-- Gives the globals for one run, which calls `observe(line, text, bytes)` for all that it sees.
return function(observe)
  observe = observe or print_observation
  local globals = { s1 = cuda.stream(), s2 = cuda.stream(), event = cuda.event() }

  function globals.show(value)
    local line = debug.getinfo(2, "l").currentline
    if core.class_of(value) == "array" then
      local layout = ("%s %s, strides %s"):format(
        value.dtype,
        spell(value.shape),
        spell(value.strides)
      )
      observe(line, layout, bytes_of(value))
    else
      observe(line, spell(value), "")
    end
  end

  function globals.try(fn)
    local ok, message = pcall(fn)
    observe(debug.getinfo(2, "l").currentline, ok and "no error" or message, "")
  end

  return setmetatable(globals, { __index = prelude })
end
