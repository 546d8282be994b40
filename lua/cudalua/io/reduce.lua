-- Reduces arrays of any size, on the device, to what a picture can show.
local core = require "cudalua.core"
local helpers = require "cudalua.translate.text.helpers"

local reduce = {}

-- A kernel is told its arrays' dtypes by number, so that one compile serves them all.
local kinds = { float32 = 0, float64 = 1, float16 = 2, bool = 3, uint8 = 3, int8 = 4 }
kinds.int16, kinds.uint16, kinds.int32, kinds.uint32, kinds.int64, kinds.uint64 = 5, 6, 7, 8, 9, 10

local source = helpers "ops::widen(ops::Half)"
source[#source + 1] = [=[
typedef long long i64;

__device__ __noinline__ double load_other(const void *p, int kind, i64 i) {
  switch (kind) {
  case 2: return ops::widen(((const ops::Half *)p)[i]);
  case 3: return ((const unsigned char *)p)[i];
  case 4: return ((const signed char *)p)[i];
  case 5: return ((const short *)p)[i];
  case 6: return ((const unsigned short *)p)[i];
  case 7: return ((const int *)p)[i];
  case 8: return ((const unsigned *)p)[i];
  case 9: return ((const i64 *)p)[i];
  default: return ((const unsigned long long *)p)[i];
  }
}

__device__ double load(const void *p, int kind, i64 i) {
  if (kind == 0) return ((const float *)p)[i];
  return kind == 1 ? ((const double *)p)[i] : load_other(p, kind, i);
}

// Each thread gives the least and the greatest of its finite values, and how many those are.
__global__ void plot_range(const void *p, int kind, i64 n, double3 *parts) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  double3 part = {0, 0, 0};
  for (i64 i = thread; i < n; i += gridDim.x * blockDim.x) {
    double v = load(p, kind, i);
    if (!isfinite(v)) continue;
    if (v < part.x || part.z == 0) part.x = v;
    if (v > part.y || part.z == 0) part.y = v;
    part.z++;
  }
  parts[thread] = part;
}

// As axis.fraction does it, by halves, so that no difference overflows.
__device__ int place(double v, double2 range, int count) {
  double fraction = (v / 2 - range.x / 2) / (range.y / 2 - range.x / 2);
  return min(max((int)(fraction * (count - 1) + 0.5), 0), count - 1);
}

__device__ void draw(char *dots, int height, int x0, int y0, int x1, int y1) {
  int steps = max(max(abs(x1 - x0), abs(y1 - y0)), 1);
  float dx = float(x1 - x0) / steps, dy = float(y1 - y0) / steps;
  for (int s = 0; s <= steps; s++) {
    char &dot = dots[int(x0 + s * dx + 0.5f) * height + int(y0 + s * dy + 0.5f)];
    if (!dot) dot = 1; // every thread would else queue to write the same few bytes
  }
}

// Each thread follows a run of points. Those that stay in one column make a single stroke.
__global__ void plot_trace(const void *xs, int x_kind, const void *ys, int y_kind, i64 n, i64 run,
                           double2 x_range, double2 y_range, char *dots, int width, int height) {
  i64 first = (blockIdx.x * blockDim.x + threadIdx.x) * run;
  int column = -1, row = 0, low = 0, high = 0;
  for (i64 i = first; i <= first + run && i < n; i++) {
    double x = xs ? load(xs, x_kind, i) : i + 1, y = load(ys, y_kind, i);
    int next_column = isfinite(x) && isfinite(y) ? place(x, x_range, width) : -1;
    int next_row = place(y, y_range, height);
    if (next_column != column) {
      if (column >= 0) draw(dots, height, column, low, column, high);
      if (column >= 0 && next_column >= 0) draw(dots, height, column, row, next_column, next_row);
      column = next_column;
      low = high = next_row;
    }
    row = next_row;
    low = min(low, row);
    high = max(high, row);
  }
  if (column >= 0) draw(dots, height, column, low, column, high);
}

// Each thread gives the mean of the finite values that fall in its cell, or NaN.
__global__ void show_shrink(const void *p, int kind, i64 rows, i64 columns, int channels,
                            double *cells, int height, int width) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  int channel = thread % channels, x = thread / channels % width, y = thread / channels / width;
  if (y >= height) return;
  i64 top = y * rows / height, bottom = (y + 1) * rows / height;
  i64 left = x * columns / width, right = (x + 1) * columns / width;
  double share = 1.0 / ((bottom - top) * (right - left)), sum = 0, count = 0;
  for (i64 row = top; row < bottom; row++)
    for (i64 column = left; column < right; column++) {
      double v = load(p, kind, (row * columns + column) * channels + channel);
      if (isfinite(v)) sum += v * share, count++;
    }
  cells[thread] = sum / (count * share);
}
]=]

local BLOCK = 64
local MOST_THREADS = 1 << 15

local module ---@type cudalua.Module?

---@param name string
---@param threads integer
---@param ... any
local function run(name, threads, ...)
  module = module or core.compile(table.concat(source, "\n"))
  local settings = { block = BLOCK, grid = (threads + BLOCK - 1) // BLOCK, checked = false }
  module:kernel(name):with(settings)(...)
end

---An array of numbers in this shape, on the current device. It is the caller's to free.
---@param what string
---@param a cudalua.Array
---@param shape integer[]
---@return cudalua.Array
function reduce.prepare(what, a, shape)
  if not kinds[a.dtype] then
    core.raise(("%s: expected numbers, got %s; :field picks one"):format(what, a.dtype))
  end
  local shaped = a:reshape(shape)
  return a.device == core.device().id and shaped or core.array(shaped)
end

---@class cudalua.io.Range
---@field low number? Absent where no value is finite.
---@field high number?
---@field missing integer How many values are NaN or infinite.

---@param a cudalua.Array
---@return cudalua.io.Range
function reduce.range(a)
  local threads = math.min(a.size // (BLOCK * 256) + 1, MOST_THREADS // BLOCK) * BLOCK
  local parts <close> = core.empty(threads, "double3")
  run("plot_range", threads, a, kinds[a.dtype], a.size, parts)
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

---Draws the line through the points. It gives a string for each column from the left, with a byte
---for each dot from the bottom: 1 on the line, else 0.
---@param graph cudalua.io.Graph
---@param width integer
---@param height integer
---@return string[]
function reduce.trace(graph, width, height)
  local x, y, across, up = graph.x, graph.y, graph.across, graph.up
  local dots <close> = core.zeros({ width, height }, "int8")
  local run_length = math.max(y.size // MOST_THREADS + 1, 256)
  -- stylua: ignore
  run("plot_trace", y.size // run_length + 1,
    x or core.null, x and kinds[x.dtype] or 0, y, kinds[y.dtype], y.size, run_length,
    { across.low, across.high }, { up.low, up.high }, dots, width, height)
  local bytes, columns = dots:tobytes(), {}
  for column = 1, width do
    columns[column] = bytes:sub((column - 1) * height + 1, column * height)
  end
  return columns
end

---Averages an array of rows × columns × channels down to a flat list of a size that is no larger.
---@param a cudalua.Array
---@param height integer
---@param width integer
---@return number[]
function reduce.shrink(a, height, width)
  local rows, columns, channels = table.unpack(a.shape)
  local cells <close> = core.empty(height * width * channels, "float64")
  run("show_shrink", cells.size, a, kinds[a.dtype], rows, columns, channels, cells, height, width)
  return cells:totable()
end

return reduce
