// Downsamples arrays of any size to the resolution of a plot. The dtypes are passed as numbers at
// run time, so that one compile serves them all.
//   DTYPES(CASE)      CASE(number, type in memory) for each dtype
//   FLOAT32, FLOAT64  the numbers of the two that are loaded inline
//   LINE, SCATTER, BAR  the numbers of the kinds of series
#include "kernels/dtypes.cuh"

namespace ops {

#define LOAD_AS(number, type)                                                                      \
  case number: return widen(((const type *)p)[i]);
__device__ __noinline__ double load_other(const void *p, int kind, i64 i) {
  switch (kind) { DTYPES(LOAD_AS) }
  return 0;
}

__device__ double load(const void *p, int kind, i64 i) {
  if (kind == FLOAT32) return ((const float *)p)[i];
  return kind == FLOAT64 ? ((const double *)p)[i] : load_other(p, kind, i);
}

// Each thread gives the least and the greatest of its finite values, and how many those are.
extern "C" __global__ void plot_range(const void *p, int kind, i64 n, int positive,
                                      double3 *parts) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  double3 part = {0, 0, 0};
  for (i64 i = thread; i < n; i += gridDim.x * blockDim.x) {
    double v = load(p, kind, i);
    if (!isfinite(v) || (positive && v <= 0)) continue;
    if (v < part.x || part.z == 0) part.x = v;
    if (v > part.y || part.z == 0) part.y = v;
    part.z++;
  }
  parts[thread] = part;
}

struct PlotAxis {
  double low, high, log;
};

// A bar spans the columns from `left` to `right` of its own, and rises from the row `base`.
struct PlotLayout {
  PlotAxis across, up;
  double left, right, base;
};

// The dot for a value, or -1 if the axis cannot show it. As in plot/axis.lua, every number is
// halved first, so that no difference overflows.
__device__ int place(double v, const PlotAxis &axis, int count) {
  if (axis.log) v = log10(v);
  double fraction = (v / 2 - axis.low / 2) / (axis.high / 2 - axis.low / 2);
  return isfinite(v) ? min(max((int)(fraction * (count - 1) + 0.5), 0), count - 1) : -1;
}

__device__ void draw(char *dots, int height, int x0, int y0, int x1, int y1) {
  int steps = max(max(abs(x1 - x0), abs(y1 - y0)), 1);
  float dx = float(x1 - x0) / steps, dy = float(y1 - y0) / steps;
  for (int s = 0; s <= steps; s++) {
    char &dot = dots[int(x0 + s * dx + 0.5f) * height + int(y0 + s * dy + 0.5f)];
    if (!dot) dot = 1; // without the test, all threads would wait to write the same few bytes
  }
}

// Fills the columns from `left` to `right`, between two rows.
__device__ void fill(char *dots, int width, int height, int left, int right, int low, int high) {
  for (int x = max(left, 0); x <= min(right, width - 1); x++) draw(dots, height, x, low, x, high);
}

// Each thread draws `run` consecutive points. Except in a scatter, those in one column become a
// single vertical line.
extern "C" __global__ void plot_trace(const void *xs, int x_kind, const void *ys, int y_kind, i64 n,
                                      i64 run, int kind, const PlotLayout *layout, char *dots,
                                      int width, int height) {
  const PlotAxis across = layout->across, up = layout->up;
  int left = layout->left, right = layout->right, base = layout->base;
  i64 first = (blockIdx.x * blockDim.x + threadIdx.x) * run;
  int column = -1, row = 0, low = 0, high = 0;
  for (i64 i = first; i <= first + run && i < n; i++) {
    int next_row = place(load(ys, y_kind, i), up, height);
    int next_column = next_row < 0 ? -1 : place(xs ? load(xs, x_kind, i) : i + 1, across, width);
    if (next_column != column || kind == SCATTER) {
      if (column >= 0) fill(dots, width, height, column + left, column + right, low, high);
      if (column >= 0 && next_column >= 0 && kind == LINE)
        draw(dots, height, column, row, next_column, next_row);
      column = next_column;
      low = high = kind == BAR ? base : next_row;
    }
    row = next_row;
    low = min(low, row);
    high = max(high, row);
  }
  if (column >= 0) fill(dots, width, height, column + left, column + right, low, high);
}

// Each thread gives the mean of the finite values that fall in its cell, or NaN.
extern "C" __global__ void show_shrink(const void *p, int kind, i64 rows, i64 columns, int channels,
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

} // namespace ops
