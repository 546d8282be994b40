-- cuda.info: the libraries and devices that were found. It is most needed when something is broken,
-- so a failure becomes part of the report and is not raised.
local core = require "cudalua.core"

---@param bytes number
---@return string
local function size_text(bytes)
  local unit, name = 1 << 30, "GiB"
  if bytes < unit then
    unit, name = 1 << 20, "MiB"
  end
  local tenths = math.floor(bytes * 10 / unit + 0.5)
  return ("%d.%d %s"):format(tenths // 10, tenths % 10, name)
end

---@param library cudalua.LibraryInfo
---@return string
local function library_text(library)
  if library.version then
    return library.version .. ", " .. (library.path or "already in the process")
  end
  return library.path or library.error or ""
end

---@param device cudalua.Device
---@return string
local function device_text(device)
  return ("%s, sm_%d%d, %d multiprocessors, %s"):format(
    device.name,
    device.capability[1],
    device.capability[2],
    device.multiprocessors,
    size_text(device.total_memory)
  )
end

---@param cache cudalua.CacheInfo?
---@return string
local function cache_text(cache)
  if not cache then
    return "off"
  end
  return ("%s: %d %s, %s of %s"):format(
    cache.folder,
    cache.entries,
    cache.entries == 1 and "entry" or "entries",
    size_text(cache.bytes),
    size_text(cache.limit)
  )
end

---@param info cudalua.Info
---@return string
local function report(info)
  local lines = { info.version .. " on " .. info.lua }
  local function add(label, text)
    lines[#lines + 1] = ("%-10s %s"):format(label, (text:gsub("\n", "\n" .. (" "):rep(11))))
  end
  add("backend", info.backend or ("none: " .. tostring(info.error)))
  add("driver", library_text(info.driver))
  add("NVRTC", library_text(info.nvrtc))
  add("headers", info.nvrtc.headers or "not found; only cuda_fp16.h, CUB and the like need them")
  add("cuBLAS", info.cublas.path or "not found; matmul uses a kernel of its own")
  add("cuFFT", info.cufft.path or "not found; cuda.fft needs it on a GPU")
  add("cuSOLVER", info.cusolver.path or "not found; cuda.linalg needs it on a GPU")
  add("LAPACK", info.lapack.path or "not found; cuda.linalg needs it on the emulator")
  add("NCCL", info.nccl.path or "not found; only several ranks need it")
  add("nvJitLink", info.nvjitlink.path or "not found; only PTX newer than the driver needs it")
  for _, device in ipairs(info.devices) do
    add("device " .. device.id, device_text(device))
  end
  add("cache", cache_text(info.cache))
  return table.concat(lines, "\n")
end

local printable = { __name = "cudalua.Info", __tostring = report }

---@return cudalua.Info
return function()
  local info = core.libraries()
  for name in ("cublas cufft cusolver lapack"):gmatch "%S+" do
    local path, failure = require("cudalua.vendor." .. name).library:find()
    info[name] = { path = path, error = failure }
  end
  local path, failure = core.vendor.find("nccl", 2, 2)
  info.nccl = { path = path, error = failure }
  info.version, info.lua, info.cache = core._VERSION, _VERSION, core.cache_usage()
  local started, backend = pcall(core.backend)
  if started then
    info.backend, info.devices = backend, core.devices()
  else
    info.error, info.devices = backend, {}
  end
  return setmetatable(info, printable)
end
