// Copies items of 1 to 16 bytes between any two layouts.
#include "kernels/strided_copy.cuh"

namespace ops {

// A block reads a tile in the source's order, and writes it in the destination's.
template <typename T> OPS_INLINE void tiled_copy(const CopyArguments &c) {
  const int each = (1 << TILE_BITS) / COPY_THREADS * 4 / (sizeof(T) < 4 ? 4 : sizeof(T));
  __shared__ T tile[each * (COPY_THREADS + 8) + 32];
  u32 index = blockIdx.x, x_bits = c.across.shift, y_bits = c.down.shift;
  const u32 left = split_off(index, c.axes[0]) << x_bits;
  const u32 top = split_off(index, c.axes[1]) << y_bits;
  char *to = c.to + left * c.across.to_stride + top * c.down.to_stride;
  const char *from = c.from + left * c.across.from_stride + top * c.down.from_stride;
#pragma unroll 1
  for (u32 a = 2; a < c.ndim; a++) {
    const u32 position = split_off(index, c.axes[a]);
    to += position * c.axes[a].to_stride;
    from += position * c.axes[a].from_stride;
  }
  const u32 last_x = c.across.extent - left - 1, last_y = c.down.extent - top - 1;
  // Padding keeps the tile's writes and reads free of bank conflicts, whatever its shape.
  const u32 gap_every = max(y_bits, 5u), gap = max(32u >> x_bits, 1u);
  T items[each];
  for (int k = 0; k < each; k++) {
    const u32 i = threadIdx.x + k * COPY_THREADS;
    const u32 x = min(i >> y_bits, last_x), y = min(i & ((1 << y_bits) - 1), last_y);
    items[k] = *(const T *)(from + x * c.across.from_stride + y * c.down.from_stride);
  }
  for (int k = 0; k < each; k++) {
    const u32 i = threadIdx.x + k * COPY_THREADS;
    tile[i + (i >> gap_every) * gap] = items[k];
  }
  __syncthreads();
  for (int k = 0; k < each; k++) {
    const u32 j = threadIdx.x + k * COPY_THREADS, x = j & ((1 << x_bits) - 1), y = j >> x_bits;
    const u32 i = (x << y_bits) + y;
    const T item = tile[i + (i >> gap_every) * gap];
    if (x <= last_x && y <= last_y)
      *(T *)(to + x * c.across.to_stride + y * c.down.to_stride) = item;
  }
}

#define KERNELS(N, T)                                                                              \
  extern "C" __global__ void strided_copy_##N(const CopyArguments c) { strided_copy<T, T>(c); }    \
  extern "C" __global__ void __launch_bounds__(COPY_THREADS)                                       \
      tiled_copy_##N(const CopyArguments c) {                                                      \
    tiled_copy<T>(c);                                                                              \
  }
KERNELS(1, unsigned char)
KERNELS(2, unsigned short)
KERNELS(4, u32)
KERNELS(8, u64)
KERNELS(16, uint4)

} // namespace ops
