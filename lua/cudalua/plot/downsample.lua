-- Downsamples arrays of any size to the resolution of a plot, on the device.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local files = require "cudalua.io.files"
local templates = require "cudalua.ops.templates"

local downsample = {}

local BLOCK, MOST_THREADS = 64, 1 << 15

local kernels = templates.kernels("plot", function()
  local cases = {}
  for name, dtype in pairs(dtypes) do
    local stored = name == "bool" and "unsigned char" or dtype.stored
    if dtype.kind ~= "complex" then
      cases[dtype.number + 1] = ("CASE(%d, %s)"):format(dtype.number, stored)
    end
  end
  local macros = { FLOAT32 = dtypes.float32.number, FLOAT64 = dtypes.float64.number }
  macros["DTYPES(CASE)"] = table.concat(cases, " ")
  return macros, { range = "plot_range", trace = "plot_trace", shrink = "show_shrink" }
end)

local function run(kernel, threads, ...)
  kernels()[kernel](call.cover(threads, BLOCK), BLOCK, ...)
end

---A contiguous view or copy of `a` in this shape, on the current device. The caller frees it.
---@param function_name string
---@param a cudalua.Array
---@param shape integer[]
---@return cudalua.Array
function downsample.prepare(function_name, a, shape)
  if not dtypes[a.dtype] then
    core.raise(("%s: expected numbers, got %s; :field picks one"):format(function_name, a.dtype))
  elseif dtypes[a.dtype].kind == "complex" then
    core.raise(function_name .. ": complex numbers cannot be drawn; use :abs() or :real()")
  end
  local shaped = a:reshape(shape)
  local is_usable = a.device == core.device().id and files.is_contiguous(shaped)
  return is_usable and shaped or core.array(shaped)
end

---@class cudalua.plot.Range
---@field low number? Absent where no value is finite.
---@field high number?
---@field missing integer How many values are NaN or infinite.

---@param a cudalua.Array
---@return cudalua.plot.Range
function downsample.range(a)
  local threads = math.min(a.size // (BLOCK * 256) + 1, MOST_THREADS // BLOCK) * BLOCK
  local parts <close> = core.empty(threads, "double3")
  run("range", threads, a, dtypes[a.dtype].number, a.size, parts)
  local range, bytes = { missing = a.size }, parts:tobytes()
  for at = 1, #bytes, 24 do
    local low, high, count = string.unpack("ddd", bytes, at)
    if count > 0 then
      range.low, range.high = math.min(low, range.low or low), math.max(high, range.high or high)
      range.missing = range.missing - math.floor(count)
    end
  end
  return range
end

---Rasterizes the line through the points. It gives a string for each column from the left, with a
---byte for each dot from the bottom: 1 on the line, else 0.
---@param graph cudalua.plot.Graph
---@param width integer
---@param height integer
---@return string[]
function downsample.trace(graph, width, height)
  local x, y, across, up = graph.x, graph.y, graph.across, graph.up
  local dots <close> = core.zeros({ width, height }, "int8")
  local run_length = math.max(y.size // MOST_THREADS + 1, 256)
  -- stylua: ignore
  run("trace", y.size // run_length + 1,
    x, x and dtypes[x.dtype].number or 0, y, dtypes[y.dtype].number, y.size, run_length,
    across.low + 0.0, across.high + 0.0, up.low + 0.0, up.high + 0.0, dots, width, height)
  local bytes, columns = dots:tobytes(), {}
  for column = 1, width do
    columns[column] = bytes:sub((column - 1) * height + 1, column * height)
  end
  return columns
end

---Shrinks an array of rows × columns × channels to height × width × channels, by averaging. It
---gives the values as a flat list.
---@param a cudalua.Array
---@param height integer
---@param width integer
---@return number[]
function downsample.shrink(a, height, width)
  local rows, columns, channels = table.unpack(a.shape)
  local cells <close> = core.empty(height * width * channels, "float64")
  local kind = dtypes[a.dtype].number
  run("shrink", cells.size, a, kind, rows, columns, channels, cells, height, width)
  return cells:totable()
end

return downsample
