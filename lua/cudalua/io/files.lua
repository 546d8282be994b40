-- What every reader and writer of files shares: its arguments, its errors and the atomic save.
local core = require "cudalua.core"

local files = {}

local require, package, _VERSION = require, package, _VERSION -- a host may clear the globals later

local MOST_AXES = 8
local MOST_SPAN = 2 ^ 56 -- bytes, with an empty axis counted as one

---One call that reads or writes a file. Its errors name the function and the file.
---@class cudalua.io.Job
---@field function_name string The call's name.
---@field path string? Absent for bytes in memory.
---@field advice string? What to do about an array that no dtype can hold.
local Job = {}
Job.__index = Job

---@param function_name string
---@param path any
---@return cudalua.io.Job
function files.job(function_name, path)
  if type(path) ~= "string" or path == "" or path:find "\0" then
    local hint = core.class_of(path) == "array" and "; the path comes first" or ""
    core.raise(("%s: expected a path, got %s%s"):format(function_name, core.describe(path), hint))
  end
  return setmetatable({ function_name = function_name, path = path }, Job)
end

---A call that takes or gives bytes, and has no file.
---@param function_name string
---@return cudalua.io.Job
function files.memory_job(function_name)
  return setmetatable({ function_name = function_name }, Job)
end

---A name from a file, fit for a message.
---@param name string
---@return string
function files.quoted(name)
  return '"' .. name:sub(1, 200):gsub("%c", "?") .. '"'
end

---The part of a call that concerns one of a file's arrays. Its errors name that array too.
---@param name string
---@return cudalua.io.Job
function Job:about(name)
  local job = files.job(self.function_name, self.path .. ": " .. files.quoted(name))
  job.advice = "; {names = {...}} loads only the arrays that it lists"
  return job
end

---Raises an error that names the call and the file.
---@param format string
---@param ... any
function Job:refuse(format, ...)
  local place = self.path and self.path .. ": " or ""
  core.raise(("%s: %s" .. format):format(self.function_name, place, ...))
end

---The functions of the first release took any arguments, so their mistakes are only warnings.
local forgives = {}
for name in ("npy.load npy.save image.load image.save plot show"):gmatch "%S+" do
  forgives["cuda." .. name] = true
end

---Reports an argument that can have no effect.
---@param problem string
function Job:cannot_use(problem)
  local message = self.function_name .. ": " .. problem
  if not forgives[self.function_name] then
    core.raise(message)
  end
  core.warn(message, message:gsub("%.$", "") .. "; it is ignored")
end

---Checks the table of options, and that no argument follows it.
---@param keys string[]
---@param options any
---@param ... any
---@return table
function Job:options(keys, options, ...)
  for i = 1, select("#", ...) do
    if select(i, ...) ~= nil then
      self:cannot_use("expected nothing after the options, got " .. core.describe((select(i, ...))))
    end
  end
  return core.check_options(self.function_name, options, keys)
end

---As `options`, for a function that once had none, and so must still accept any.
---@param keys string[]
---@param options any
---@param ... any
---@return table
function Job:lenient_options(keys, options, ...)
  local known, problem = pcall(core.check_options, self.function_name, options, keys)
  if not known then
    self:cannot_use(problem:match(self.function_name .. ": (.*)") or error(problem, 0))
  end
  self:options(keys, nil, ...)
  return type(options) == "table" and options or {}
end

---An option that must have this type, or be absent.
---@param options table
---@param key string
---@param wanted type
---@return any
function Job:option(options, key, wanted)
  local value = rawget(options, key)
  if value ~= nil and type(value) ~= wanted then
    local message = "%s: %s needs a %s, got %s"
    core.raise(message:format(self.function_name, key, wanted, core.describe(value)))
  end
  return value
end

---Like `assert`: gives its arguments, or raises with the second as the message.
---@param result any
---@param ... any
---@return any ...
function Job:check(result, ...)
  if not result then
    self:refuse("%s", ...)
  end
  return result, ...
end

---@return file*
function Job:open()
  local file, problem = io.open(self.path, "rb")
  return (self:check(file, problem and problem:sub(#self.path + 3)))
end

---Reads up to `count` bytes, or all that are left.
---@param file file*|cudalua.io.Archive
---@param count integer|"a"
---@return string
function Job:read(file, count)
  local bytes, problem = file:read(count)
  self:check(not problem, problem)
  return bytes or ""
end

---Fills new arrays, one after another, with the next bytes of a file or of an archive's member.
---@param file file*|cudalua.io.Archive
---@param arrays cudalua.Array[]
function Job:fill(file, arrays)
  local reader = core.class_of(file) == "archive" and file or core
  self:check(reader.read_arrays(file, arrays))
end

---How many bytes follow the file's position. A pipe has no size, and gives nil.
---@param file file*
---@return integer?
function files.bytes_left(file)
  local start = file:seek()
  local finish = start and file:seek "end"
  return finish and finish - file:seek("set", start)
end

---The bytes in an array of this shape, as a float, so that they cannot wrap.
---@param shape any From the file's header.
---@param size integer Of an element.
---@return number
function Job:bytes_in(shape, size)
  self:check(type(shape) == "table", "its header is damaged: a shape is no list")
  local bytes = size + 0.0
  for _, extent in ipairs(shape) do
    if math.type(extent) ~= "integer" or extent < 0 then
      self:refuse("its header is damaged: a shape has %s as an extent", core.describe(extent))
    end
    bytes = extent == 0 and 0.0 or bytes * extent
  end
  return bytes
end

---Raises unless an array can have this shape, which `bytes_in` has accepted.
---@param shape integer[]
---@param dtype cudalua.Dtype
function Job:check_shape(shape, dtype)
  if #shape > MOST_AXES then
    self:refuse("it has %d axes, and an array has at most %d", #shape, MOST_AXES)
  end
  local span = select(2, core.dtype_facts(dtype)) + 0.0
  for _, extent in ipairs(shape) do
    span = span * math.max(extent, 1)
  end
  self:check(span < MOST_SPAN, "its shape is too large for any array")
end

---The option `dtype` of a load. If it takes a new array, the old one is freed.
---@param a cudalua.Array
---@param dtype? cudalua.Dtype
---@return cudalua.Array
function Job:converted(a, dtype)
  if dtype == nil or rawequal(dtype, a.dtype) then
    return a
  end
  local stored <close> = a
  local done, result = pcall(core.array, stored, dtype)
  if not done then
    self:refuse("its %s cannot be loaded as %s: %s", a.dtype, dtype, result:gsub("^.-:%d+: ", ""))
  end
  return result
end

---Replaces the file with these strings and contiguous arrays. On failure the old file is unchanged.
---@param parts (string|cudalua.Array)[]
function Job:save(parts)
  self:check(core.save(self.path, parts))
end

---@param problem string What `require` said.
---@return string
local function codecs_advice(problem)
  if not problem:find "^module 'cudalua.codecs' not found" then
    local exports = "\nA host that links Lua statically must export it: link with -Wl,-E"
    return "which did not load: " .. problem .. (problem:find "symbol: lua" and exports or "")
  elseif core.built_codecs then
    local advice = "which was built but is not on package.cpath (%q); "
      .. 'add the folder that holds cudalua/, as in "PREFIX/lib/lua/%s/?.so"'
    return advice:format(package.cpath, _VERSION:match "5%.%d")
  end
  return "which was not built; install libpng and libjpeg-turbo "
    .. "(Debian: libpng-dev and libjpeg-dev), then build cudalua again"
end

---Loads the optional C module that encodes and decodes PNG and JPEG.
---@return table
function Job:codecs()
  local found, codecs = pcall(require, "cudalua.codecs")
  if not found then
    local message = "%s: PNG and JPEG need cudalua/codecs.so, %s"
    core.raise(message:format(self.function_name, codecs_advice(codecs)))
  end
  return codecs
end

---@return string # In lower case and without its dot; empty if there is none.
function Job:extension()
  return (self.path:match "%.([^./]*)$" or ""):lower()
end

---@param function_name string
---@param value any
---@return cudalua.Array
function files.check_array(function_name, value)
  if core.class_of(value) ~= "array" then
    local hint = type(value) == "table" and "; cuda.array makes one" or ""
    core.raise(
      ("%s: expected an array, got %s%s"):format(function_name, core.describe(value), hint)
    )
  end
  return value
end

---@param function_name string
---@param value any
---@return cudalua.Array
function files.array_or_table(function_name, value)
  if type(value) == "table" then
    return core.array(value, "float64")
  end
  return files.check_array(function_name, value)
end

---@param a cudalua.Array
---@return boolean
function files.is_contiguous(a)
  local shape, strides, expected = a.shape, a.strides, a.nbytes
  for axis = 1, a.size > 0 and #shape or 0 do
    expected = expected // shape[axis]
    if shape[axis] > 1 and strides[axis] ~= expected then
      return false
    end
  end
  return true
end

---The array, or a copy if it is not contiguous. Call it in a scope, which frees the copy.
---@param a cudalua.Array
---@return cudalua.Array
function files.contiguous(a)
  return files.is_contiguous(a) and a or a:copy { memory = "device", pitched = false }
end

---A view of an array. If its dtype is a vector such as `uchar4`, the lanes become a last axis.
---@param a cudalua.Array
---@return cudalua.Array
function files.lanes_as_axis(a)
  local lane = select(3, core.dtype_facts(a.dtype))
  if not lane then
    return a:slice()
  end
  local shape = a.shape
  shape[#shape + 1] = 1
  return a:reshape(shape):reinterpret(lane)
end

return files
