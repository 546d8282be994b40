-- cuda.npy: NumPy's files of one array.
local core = require "cudalua.core"
local files = require "cudalua.io.files"
local npy_format = require "cudalua.io.npy_format"

local npy = {}

---@param path string
---@param ... cudalua.NpyOptions
---@return cudalua.Array
function npy.load(path, ...)
  local job = files.job("cuda.npy.load", path)
  local dtype = job:lenient_options({ "dtype" }, ...).dtype
  dtype = dtype ~= nil and core.dtype_facts(dtype) or nil
  local file <close> = job:open()
  return core.scope(function()
    return job:converted(npy_format.read(job, file, files.bytes_left(file)), dtype)
  end)
end

---@param path string
---@param a cudalua.Array
---@param ... nil
function npy.save(path, a, ...)
  local job = files.job("cuda.npy.save", path)
  files.check_array(job.function_name, a)
  job:lenient_options({}, select(2, core.without_edges(a, ...)))
  core.scope(function()
    job:save { npy_format.header(job, a), files.contiguous(a) }
  end)
end

return npy
