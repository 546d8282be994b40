-- What the device-only names and the casts are on the host. The translator knows them by identity.

local core = require "cudalua.core"
local dtypes = require "cudalua.translate.infer.dtypes"

local function refuse(name)
  core.raise(("cuda.%s works only inside a kernel; pass the function to cuda.kernel"):format(name))
end

local function device_only(prefix, names, into)
  for name in names:gmatch "[^ ]+" do
    into[name] = function()
      refuse(prefix .. name)
    end
  end
  return into
end

local intrinsics = device_only("", "index shared local_array syncthreads", {
  atomic = device_only("atomic.", "add sub min max band bor bxor exchange cas", {}),
  warp = device_only(
    "warp.",
    "shuffle shuffle_down shuffle_up shuffle_xor ballot any all sum min max",
    {}
  ),
  block = device_only("block.", "sum min max cumsum", {}),
})

for _, name in ipairs { "threadIdx", "blockIdx", "blockDim", "gridDim" } do
  local function touch(_, key)
    if key == "x" or key == "y" or key == "z" then
      refuse(name .. "." .. key)
    end
  end
  intrinsics[name] = setmetatable({}, { __index = touch, __newindex = touch })
end

local function wrap(integer, dtype)
  return dtype.size == 8 and integer or (integer - dtype.low & dtype.high - dtype.low) + dtype.low
end

local function saturate(float, dtype)
  if float ~= float then
    return 0
  elseif dtype.name == "uint64" then
    return float >= 2.0 ^ 64 and -1
      or math.floor(float >= 2.0 ^ 63 and float - 2.0 ^ 64 or math.max(float, 0))
  end
  return float >= dtype.high and dtype.high
    or float <= dtype.low and dtype.low
    or math.tointeger((math.modf(float)))
end

local function cast(value, dtype)
  if dtype.part then
    local z = type(value) == "number" and core.complex.new(value, 0) or value
    return core.complex.new(cast(z.re, dtype.part), cast(z.im, dtype.part))
  elseif dtype.type == "boolean" then
    return value ~= 0
  elseif dtype.type ~= "integer" then
    return core.translated.rounded(value, dtype.name)
  end
  return math.type(value) == "integer" and wrap(value, dtype) or saturate(value, dtype)
end

for name, dtype in pairs(dtypes.SCALARS) do
  intrinsics[name] = function(value)
    if type(value) == "boolean" then
      value = value and 1 or 0
    elseif type(value) ~= "number" and not (dtype.part and core.class_of(value) == "complex") then
      local hint = core.class_of(value) == "array" and ('; use :astype("%s")'):format(name) or ""
      core.raise(("cuda.%s: needs a number, got %s%s"):format(name, core.describe(value), hint))
    end
    return cast(value, dtype)
  end
end

return intrinsics
