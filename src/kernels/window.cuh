// Gives each pixel a function of the window around it. A block makes one tile of one channel, from
// a copy in shared memory of the pixels under its windows. A window with a side longer than PIECE
// is taken in pieces.
//   OPERATION                SUM, LEAST, GREATEST, MEDIAN or SMALL_MEDIAN
//   IN, OUT                  the types in memory
//   VALUE                    the type that arithmetic uses
//   LOWEST, HIGHEST          the ends of IN's range
//   TILE_ROWS, TILE_COLUMNS  the size of a tile
//   EACH                     how many pixels of one column a thread makes
//   PIECE                    the longest side of a piece
//   BLOCKS_PER_SM            how many blocks should fit on a multiprocessor
//   ROWS, COLUMNS            the size of the window, for SMALL_MEDIAN only
#include "kernels/pixels.cuh"

namespace ops {

enum Operation { SUM, LEAST, GREATEST, MEDIAN, SMALL_MEDIAN };

// Where the weights come from, as in image/window.lua: an array, a Gaussian (which is a box if it
// does not fall off), or Sobel's -1 0 1 and 1 2 1. All but GIVEN are for one row or column, and are
// computed here, because a graph cannot record an upload.
enum Profile { GIVEN, BELL, SLOPE, PEAK };

constexpr int THREADS = TILE_ROWS / EACH * TILE_COLUMNS, WARPS = THREADS / 32;
constexpr int AREA_ROWS = TILE_ROWS + PIECE - 1, AREA_COLUMNS = TILE_COLUMNS + PIECE - 1;

// A thread copies DOWN x ACROSS pixels of the area.
constexpr int DOWN = AREA_ROWS / WARPS, ACROSS = (AREA_COLUMNS + 31) / 32;
static_assert(AREA_ROWS % WARPS == 0 && DOWN <= 32, "the warps share the rows evenly");

template <bool, typename Then, typename> struct If { typedef Then type; };
template <typename Then, typename Else> struct If<false, Then, Else> { typedef Else type; };
typedef If<OPERATION == SUM, VALUE, Truth>::type Weight;
typedef If<IS_FLOAT<VALUE>, double, i64>::type Number; // as Lua passes it
typedef If<sizeof(VALUE) == 8, u64, u32>::type Key;

// These two give NaN if either number is NaN.
template <typename T> OPS_INLINE T least(T x, T y) { return x < y || x != x ? x : y; }
template <typename T> OPS_INLINE T greatest(T x, T y) { return x > y || x != x ? x : y; }

#if __CUDA_ARCH__ >= 800
OPS_INLINE float least(float x, float y) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}

OPS_INLINE float greatest(float x, float y) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}
#endif

__shared__ VALUE area[AREA_ROWS][AREA_COLUMNS];
__shared__ VALUE piece_weights[PIECE * PIECE];

struct Window {
  const IN *in; // at the block's channel
  const Weight *weights;
  i64 height, width;
  u32 channels;
  i64 top, left; // of the area for the first piece
  int rows, columns, profile, edge;
  bool flipped;
  VALUE falloff, fill;

  static OPS_INLINE int own_row() { return threadIdx.x / TILE_COLUMNS * EACH; }
  static OPS_INLINE int own_column() { return threadIdx.x % TILE_COLUMNS; }

  template <typename V> OPS_INLINE V weight(int y, int x) const {
    if (flipped) y = rows - 1 - y, x = columns - 1 - x;
    if (profile == GIVEN) return widen(weights[(i64)y * columns + x]);
    if constexpr (OPERATION == SUM) {
      const int length = rows * columns, distance = y + x - length / 2;
      if (profile != BELL) return profile == SLOPE ? distance : 2 - abs(distance);
      // Dividing by a power of two is exact, and keeps the sum from overflowing.
      return exp((V)-falloff * distance * distance) / (V)(1u << 32 - __clz(length - 1));
    } else {
      return 1;
    }
  }

  // Copies pixels that are all inside the picture. Every load starts before the first store, so
  // that they wait for memory together.
  OPS_INLINE void copy_inside(i64 y, i64 x, int more_rows, int more_columns) const {
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const auto needed = [&](int i, int j) {
      return (WARPS * i < TILE_ROWS || warp + WARPS * i - TILE_ROWS < more_rows) &&
             (32 * j < TILE_COLUMNS || lane + 32 * j - TILE_COLUMNS < more_columns);
    };
    const IN *row = in + ((y + warp) * width + x + lane) * channels;
    IN pixels[DOWN][ACROSS];
#pragma unroll
    for (int i = 0; i < DOWN; i++, row += WARPS * width * channels)
#pragma unroll
      for (int j = 0; j < ACROSS; j++)
        if (needed(i, j)) pixels[i][j] = row[(u64)channels * 32 * j];
#pragma unroll
    for (int i = 0; i < DOWN; i++)
#pragma unroll
      for (int j = 0; j < ACROSS; j++)
        if (needed(i, j)) area[warp + WARPS * i][lane + 32 * j] = widen(pixels[i][j]);
  }

  // The same for any pixels. Lane i finds where the warp's row i is, for the whole warp.
  OPS_INLINE void copy_at_edge(i64 y, i64 x, int more_columns) const {
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const i64 start = inside(y + warp + WARPS * lane, height, edge) * width * channels;
#pragma unroll 1
    for (int j = 0; j < TILE_COLUMNS + more_columns; j += 32) {
      const i64 column = inside(x + j + lane, width, edge) * channels;
      VALUE pixels[DOWN];
#pragma unroll
      for (int i = 0; i < DOWN; i++) {
        const i64 row = __shfl_sync(ALL_LANES, start, i);
        pixels[i] = (row | column) < 0 ? fill : widen(in[row + column]);
      }
#pragma unroll
      for (int i = 0; i < DOWN; i++)
        if (j + lane < AREA_COLUMNS) area[warp + WARPS * i][j + lane] = pixels[i];
    }
  }

  // Fills shared memory for the piece at (y, x) in the window. All threads must call it.
  OPS_INLINE void load(int y, int x, int piece_rows, int piece_columns) const {
    __syncthreads();
    if (top + y >= 0 && top + y + TILE_ROWS + piece_rows - 1 <= height && left + x >= 0 &&
        left + x + TILE_COLUMNS + piece_columns - 1 <= width)
      copy_inside(top + y, left + x, piece_rows - 1, piece_columns - 1);
    else
      copy_at_edge(top + y, left + x, piece_columns - 1);
#pragma unroll 1
    for (int i = threadIdx.x; i < piece_rows * piece_columns; i += THREADS)
      piece_weights[i] = weight<VALUE>(y + i % piece_rows, x + i / piece_rows);
    __syncthreads();
  }

  // Calls take(r, pixel, weight) for the window of each of the thread's pixels r, apart from the
  // places that have a given weight of 0. Going down a column, a pixel is read once for all the
  // windows that cover it. `again` says that shared memory is as the last sweep left it.
  template <typename Take> OPS_INLINE void sweep(bool again, Take take) const {
    for (int y = 0; y < rows; y += PIECE)
      for (int x = 0; x < columns; x += PIECE) {
        const int piece_rows = min(rows - y, PIECE), piece_columns = min(columns - x, PIECE);
        if (!again || rows > PIECE || columns > PIECE) load(y, x, piece_rows, piece_columns);
        const VALUE *weight = piece_weights;
#pragma unroll 1
        for (int across = 0; across < piece_columns; across++) {
          const VALUE *pixel = &area[own_row()][own_column() + across];
          VALUE recent[EACH];
#pragma unroll
          for (int r = 0; r < EACH - 1; r++, pixel += AREA_COLUMNS) recent[r] = *pixel;
#pragma unroll 1
          for (int rest = piece_rows; rest > 0; rest -= EACH)
#pragma unroll
            for (int k = 0; k < EACH; k++, pixel += AREA_COLUMNS) {
              if (k == rest) break;
              recent[(k + EACH - 1) % EACH] = *pixel;
              const VALUE w = *weight++;
              if (w == 0 && profile == GIVEN) continue;
#pragma unroll
              for (int r = 0; r < EACH; r++) take(r, recent[(k + r) % EACH], w);
            }
        }
      }
  }
};

template <Operation> struct Filter {};

template <typename V> OPS_INLINE void apply(Filter<SUM>, const Window &window, V (&result)[EACH]) {
  V total = 0;
#pragma unroll
  for (int r = 0; r < EACH; r++) result[r] = 0;
  window.sweep(false, [&](int r, V x, V weight) {
    result[r] += weight * x;
    if (r == 0) total += weight;
  });
  if (window.profile != BELL) return;
#pragma unroll
  for (int r = 0; r < EACH; r++) result[r] /= total;
}

// LEAST and GREATEST.
template <Operation WHICH, typename V>
OPS_INLINE void apply(Filter<WHICH>, const Window &window, V (&result)[EACH]) {
#pragma unroll
  for (int r = 0; r < EACH; r++) result[r] = WHICH == LEAST ? HIGHEST : LOWEST;
  window.sweep(false, [&](int r, V x, V) {
    result[r] = WHICH == LEAST ? least(result[r], x) : greatest(result[r], x);
  });
}

// The value that comes `key`th among all the values of a type. For floats, both ends are NaNs.
template <typename V> OPS_INLINE V value_at(u64 key) {
  if constexpr (!IS_FLOAT<V>)
    return key + (u64)LOWEST;
  else if constexpr (sizeof(V) == 4)
    return __uint_as_float(key >> 31 ? key ^ 1u << 31 : ~key);
  else
    return __longlong_as_double(key >> 63 ? key ^ 1ull << 63 : ~key);
}

// Finds, a bit at a time, the greatest value that at most half of the window lies below.
template <typename V>
OPS_INLINE void apply(Filter<MEDIAN>, const Window &window, V (&result)[EACH]) {
  constexpr Key TOP = (Key)1 << 8 * (IS_FLOAT<V> ? sizeof(V) : sizeof(IN)) - 1;
  Key keys[EACH] = {};
#pragma unroll 1
  for (Key bit = TOP; bit; bit >>= 1) {
    int below[EACH] = {}, count = 0;
#pragma unroll
    for (int r = 0; r < EACH; r++) result[r] = value_at<V>(keys[r] | bit);
    window.sweep(bit != TOP, [&](int r, V x, V) {
      below[r] += x < result[r];
      count += r == 0;
    });
#pragma unroll
    for (int r = 0; r < EACH; r++) {
      const bool past_infinity = result[r] != result[r] && keys[r] >= TOP;
      if (below[r] <= count / 2 && !past_infinity) keys[r] |= bit;
    }
  }
#pragma unroll
  for (int r = 0; r < EACH; r++) result[r] = value_at<V>(keys[r]);
  if constexpr (IS_FLOAT<V>)
    window.sweep(true, [&](int r, V x, V) {
      if (x != x) result[r] = x;
    });
}

#ifdef ROWS
OPS_INLINE void order(VALUE &low, VALUE &high) {
  const VALUE x = low;
  low = least(x, high), high = greatest(x, high);
}

// Among more than half of an odd number of pixels, neither the least nor the greatest is the
// median. So each step drops those two and takes one more pixel, until three are left.
OPS_INLINE VALUE small_median(const VALUE *corner) {
  constexpr int HELD = ROWS * COLUMNS / 2 + 2, LAST = HELD - 1;
  const auto pixel = [&](int i) { return corner[i / COLUMNS * AREA_COLUMNS + i % COLUMNS]; };
  VALUE held[HELD];
#pragma unroll
  for (int i = 0; i < LAST; i++) held[i] = pixel(i);
#pragma unroll
  for (int first = 0; first < LAST - 1; first++) {
    held[LAST] = pixel(LAST + first);
#pragma unroll
    for (int i = 0; i < HELD / 2; i++)
      if (first + i < LAST - i) order(held[first + i], held[LAST - i]);
#pragma unroll
    for (int i = 1; i <= HELD / 2; i++)
      if (first + i <= LAST - i)
        order(held[first], held[first + i]), order(held[LAST - i], held[LAST]);
  }
  return held[LAST - 1];
}

template <typename V>
OPS_INLINE void apply(Filter<SMALL_MEDIAN>, const Window &window, V (&result)[EACH]) {
  window.load(0, 0, ROWS, COLUMNS);
  constexpr int TOGETHER = ROWS * COLUMNS > 9 ? 1 : EACH; // more would be slow to compile
#pragma unroll TOGETHER
  for (int r = 0; r < EACH; r++)
    result[r] = small_median(&area[window.own_row() + r][window.own_column()]);
}
#endif

// The window's centre is at (rows / 2, columns / 2), before it is `flipped` through that centre.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    window(OUT *out, const IN *in, i64 height, i64 width, u32 channels, int edge, Number fill,
           int rows, int columns, int flipped, int profile, const Weight *weights, double falloff) {
  const u32 channel = blockIdx.x % channels, tile = blockIdx.x / channels;
  const u32 tiles_across = (width + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const i64 top = (i64)(tile / tiles_across) * TILE_ROWS;
  const i64 left = (i64)(tile % tiles_across) * TILE_COLUMNS;
  // clang-format off
  const Window window = {in + channel, weights, height, width, channels,
                         top - (rows - flipped) / 2, left - (columns - flipped) / 2,
                         rows, columns, profile, edge, flipped != 0, (VALUE)falloff, (VALUE)fill};
  // clang-format on
  VALUE result[EACH];
  apply(Filter<OPERATION>(), window, result);
  const i64 y = top + window.own_row(), x = left + window.own_column();
  const int count = x < width ? min(height - y, (i64)EACH) : 0;
  out += (y * width + x) * channels + channel;
#pragma unroll
  for (int r = 0; r < EACH; r++, out += width * channels)
    if (r < count) store(*out, result[r]);
}

} // namespace ops
