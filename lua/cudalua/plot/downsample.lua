-- Downsamples arrays of any size to the resolution of a plot, on the device.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local files = require "cudalua.io.files"
local templates = require "cudalua.ops.templates"

local downsample = {}

local BLOCK, MOST_THREADS = 64, 1 << 15

local kinds = { line = 0, scatter = 1, bar = 2 }

local kernels = templates.kernels("plot", function()
  local cases = {}
  for name, dtype in pairs(dtypes) do
    local stored = name == "bool" and "unsigned char" or dtype.stored
    if dtype.kind ~= "complex" then
      cases[dtype.number + 1] = ("CASE(%d, %s)"):format(dtype.number, stored)
    end
  end
  local macros = { FLOAT32 = dtypes.float32.number, FLOAT64 = dtypes.float64.number }
  macros.LINE, macros.SCATTER, macros.BAR = kinds.line, kinds.scatter, kinds.bar
  macros["DTYPES(CASE)"] = table.concat(cases, " ")
  return macros, { range = "plot_range", trace = "plot_trace", shrink = "show_shrink" }
end)

local function run(kernel, threads, ...)
  kernels()[kernel](call.cover(threads, BLOCK), BLOCK, ...)
end

---A contiguous view or copy of `a` in this shape, on the current device. Call it in a scope.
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
---@field positive boolean? If so, values that are not above 0 count as missing too.

---Extends a range to hold `low` and `high`, if they are given.
---@param range cudalua.plot.Range
---@param low number?
---@param high number?
function downsample.include(range, low, high)
  if low and high then
    range.low, range.high = math.min(low, range.low or low), math.max(high, range.high or high)
  end
end

---@param a cudalua.Array
---@param positive boolean?
---@return cudalua.plot.Range
function downsample.range(a, positive)
  local threads = math.min(a.size // (BLOCK * 256) + 1, MOST_THREADS // BLOCK) * BLOCK
  local parts <close> = core.empty(threads, "double3")
  run("range", threads, a, dtypes[a.dtype].number, a.size, positive and 1 or 0, parts)
  local range, bytes = { missing = a.size }, parts:tobytes()
  for at = 1, #bytes, 24 do
    local low, high, count = string.unpack("ddd", bytes, at)
    if count > 0 then
      downsample.include(range, low, high)
      range.missing = range.missing - math.floor(count)
    end
  end
  return range
end

---@param a cudalua.Array
---@return number[]
function downsample.values(a)
  local numbers <close> = a:astype "float64"
  return numbers:totable()
end

---Rasterizes a series. It gives a string for each column from the left, with a byte for each dot
---from the bottom: 1 where the series is, else 0.
---@param graph cudalua.plot.Graph
---@param series cudalua.plot.Series
---@param width integer
---@param height integer
---@return string[]
function downsample.trace(graph, series, width, height)
  local x, y, across, up = series.x, series.y, graph.across, graph.up
  local bar = series.bar or { shift = 0, width = 0, base = 0 }
  local left = math.floor(bar.shift * (width - 1) + 0.5)
  local right = math.max(math.floor((bar.shift + bar.width) * (width - 1) + 0.5) - 1, left)
  local dots <close> = core.zeros({ width, height }, "int8")
  local run_length = math.max(y.size // MOST_THREADS + 1, 256)
  -- stylua: ignore
  local layout <close> = core.array({
    across.low, across.high, across.log and 1 or 0, up.low, up.high, up.log and 1 or 0,
    left, right, bar.base * (height - 1) + 0.5 }, "float64")
  -- stylua: ignore
  run("trace", y.size // run_length + 1,
    x, x and dtypes[x.dtype].number or 0, y, dtypes[y.dtype].number, y.size, run_length,
    kinds[series.kind], layout, dots, width, height)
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
