-- cuda.image: PNG and JPEG files.
local core = require "cudalua.core"
local files = require "cudalua.io.files"
local turn_upright = require "cudalua.io.orientation"

local image = {}

---A picture in the host's memory.
---@class cudalua.io.Picture
---@field height integer
---@field width integer
---@field channels integer
---@field dtype string
---@field pixels string

local signatures = {
  png = "^\x89PNG",
  jpeg = "^\xff\xd8",
  GIF = "^GIF8",
  BMP = "^BM",
  TIFF = "^[IM][IM][*\0][*\0]",
  WebP = "^RIFF....WEBP",
  ["HEIF or AVIF"] = "^....ftyp",
  Netpbm = "^P[1-7]%s",
  NumPy = "^\x93NUMPY",
}

local format_of_extension = { png = "png", jpg = "jpeg", jpeg = "jpeg" }

---The dtypes that a picture can have, and the one in which the codecs handle each.
local carrier_of = {
  uint8 = "uint8",
  uint16 = "uint16",
  float16 = "float32",
  bfloat16 = "float32",
  float32 = "float32",
  float64 = "float64",
}

local longest_side = { png = 1000000, jpeg = 65500 }

---@param job cudalua.io.Job
---@param start string A file's first bytes, or all of it.
---@return "png"|"jpeg"
local function recognise(job, start)
  job:check(start ~= "", "the file is empty")
  local format
  for name, pattern in pairs(signatures) do
    format = start:find(pattern) and name or format
  end
  job:check(format, "it is neither PNG nor JPEG")
  if not longest_side[format] then
    job:refuse("it is a %s file, and only PNG and JPEG can be read", format)
  end
  return format
end

---@param job cudalua.io.Job
---@param ... any The options, and any surplus arguments.
---@return integer? channels
---@return string? dtype
---@return string? scalar The dtype, or a vector's lane.
local function read_options(job, ...)
  local function_name, options = job.function_name, job:options({ "channels", "dtype" }, ...)
  local channels = math.type(options.channels) and math.tointeger(options.channels)
  if options.channels ~= nil and not (channels and channels >= 1 and channels <= 4) then
    local message = "%s: channels needs an integer from 1 to 4, got %s"
    core.raise(message:format(function_name, core.describe(options.channels)))
  end
  if options.dtype == nil then
    return channels
  end
  local dtype, _, lane, lanes = core.dtype_facts(options.dtype)
  if not carrier_of[lane or dtype] then
    local message = "%s: a picture holds uint8, uint16 or floats, or vectors of them, not %s"
    core.raise(message:format(function_name, dtype))
  elseif lanes and channels and lanes ~= channels then
    core.raise(("%s: %s has %d channels, not %d"):format(function_name, dtype, lanes, channels))
  end
  return lanes or channels, dtype, lane or dtype
end

---@param job cudalua.io.Job
---@param bytes string
---@param channels integer?
---@param dtype string?
---@param scalar string?
---@return cudalua.Array
local function decode(job, bytes, channels, dtype, scalar)
  local codecs, format = job:codecs(), recognise(job, bytes)
  local picture = job:check(codecs.decode(bytes, format))
  picture =
    codecs.convert(picture, channels or picture.channels, carrier_of[scalar] or picture.dtype)
  local shape = { picture.height, picture.width }
  if dtype == scalar and picture.channels > 1 then
    shape[3] = picture.channels
  end
  local a
  if scalar ~= carrier_of[scalar] then
    local wide <close> =
      core.frombytes(picture.pixels, dtype == scalar and "float" or "float2", shape)
    a = wide:astype(dtype)
  else
    a = core.frombytes(picture.pixels, dtype or picture.dtype, shape)
  end
  return format == "jpeg" and turn_upright(a, bytes) or a
end

---@param path string
---@param ... cudalua.ImageOptions
---@return cudalua.Array
function image.load(path, ...)
  local job = files.job("cuda.image.load", path)
  local channels, dtype, scalar = read_options(job, ...)
  job:codecs()
  local file <close> = job:open()
  local start = job:read(file, 12)
  recognise(job, start) -- before reading all of what may be some other, huge file
  return decode(job, start .. job:read(file, "a"), channels, dtype, scalar)
end

---@param bytes string
---@param ... cudalua.ImageOptions
---@return cudalua.Array
function image.decode(bytes, ...)
  local job = files.memory_job "cuda.image.decode"
  if type(bytes) ~= "string" then
    job:refuse("expected the bytes of a file as a string, got %s", core.describe(bytes))
  elseif
    #bytes < 4096
    and not bytes:find "%c"
    and format_of_extension[bytes:lower():match "%.(%a+)$"]
  then
    job:refuse "expected the bytes of a file, got its name; use cuda.image.load"
  end
  return decode(job, bytes, read_options(job, ...))
end

---@param job cudalua.io.Job
---@param a cudalua.Array
---@return cudalua.io.Picture
local function fetch_picture(job, a)
  local height, width, channels = table.unpack(a.shape)
  channels = channels or 1
  if a.ndim < 2 or a.ndim > 3 or a.size == 0 or channels > 4 then
    local hint = a.ndim == 3 and height <= 4 and "; :transpose{2, 3, 1} puts channels last" or ""
    local message = "a picture is height x width (x 1 to 4 channels), got shape {%s}%s"
    job:refuse(message, table.concat(a.shape, ", "), hint)
  end
  local picture = { height = height, width = width, channels = channels }
  if a.dtype == "bool" then
    picture.dtype, picture.pixels = "uint8", a:tobytes():gsub("[^\0]", "\xff")
    return picture
  end
  picture.dtype = carrier_of[a.dtype]
  if not picture.dtype then
    job:refuse('a picture holds uint8, uint16 or floats, got %s; use :astype("uint8")', a.dtype)
  end
  local wide <close> = picture.dtype ~= a.dtype and a:astype(picture.dtype)
  picture.pixels = (wide or a):tobytes()
  return picture
end

---@param job cudalua.io.Job
---@param format "png"|"jpeg"
---@param quality any
---@return integer?
local function read_quality(job, format, quality)
  if quality ~= nil and format == "png" then
    return job:cannot_use "quality is for JPEG, and a PNG loses nothing"
  end
  return quality ~= nil and core.ops.integer(job.function_name, "quality", quality, 1, 100) or nil
end

---@param job cudalua.io.Job
---@param a cudalua.Array
---@param format "png"|"jpeg"
---@param options cudalua.EncodeOptions
---@return string
local function encode(job, a, format, options)
  local quality = read_quality(job, format, options.quality)
  local codecs = job:codecs()
  local picture = fetch_picture(job, files.lanes_as_axis(a))
  if math.max(picture.height, picture.width) > longest_side[format] then
    job:refuse("a side of a %s has at most %d pixels", format:upper(), longest_side[format])
  elseif format == "jpeg" and picture.channels % 2 == 0 then
    local message = "JPEG has no alpha; save a PNG, or drop it with :slice({}, {}, {1, %d})"
    job:refuse(message, picture.channels - 1)
  end
  local dtype = format == "png" and picture.dtype == "uint16" and "uint16" or "uint8"
  picture = job:check(codecs.convert(picture, picture.channels, dtype))
  return (job:check(codecs.encode(picture, format, quality)))
end

---@param path string
---@param a cudalua.Array
---@param ... cudalua.EncodeOptions
function image.save(path, a, ...)
  local job = files.job("cuda.image.save", path)
  files.check_array(job.function_name, a)
  local format = format_of_extension[job:extension()]
  job:check(format, "the name must end in .png, .jpg or .jpeg")
  job:save { encode(job, a, format, job:lenient_options({ "quality" }, ...)) }
end

---@param a cudalua.Array
---@param name string
---@param ... cudalua.EncodeOptions
---@return string
function image.encode(a, name, ...)
  local job = files.memory_job "cuda.image.encode"
  files.check_array(job.function_name, a)
  local format = format_of_extension[type(name) == "string" and name:lower():match "^%.?(.*)"]
  if not format then
    job:refuse('the format needs "png" or "jpeg", got %s', core.describe(name))
  end
  return encode(job, a, format, job:options({ "quality" }, ...))
end

return image
