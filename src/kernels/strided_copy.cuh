// The loop that copies and conversions share. runtime/copy/copy_kernel.c fills its arguments.
#pragma once
#include "kernels/common.cuh"

namespace ops {

// Divides `index` by the axis's extent in place, and gives the remainder: the position on the axis.
OPS_INLINE u32 split_off(u32 &index, const CopyAxis &axis) {
  const u32 rest = (__umulhi(index, axis.magic) + index) >> axis.shift;
  const u32 position = index - rest * axis.extent;
  index = rest;
  return position;
}

// Threads past the end load the last item again, so that all loads are in flight together.
template <typename To, typename From> OPS_INLINE void strided_copy(const CopyArguments &c) {
  u32 first = blockIdx.x * (COPY_THREADS * COPY_ITEMS) + threadIdx.x, index[COPY_ITEMS];
  i64 to[COPY_ITEMS] = {}, from[COPY_ITEMS] = {};
  for (int k = 0; k < COPY_ITEMS; k++) index[k] = min(first + k * COPY_THREADS, c.count - 1);
#pragma unroll 1
  for (u32 a = 0; a < c.ndim; a++)
    for (int k = 0; k < COPY_ITEMS; k++) {
      const u32 position = split_off(index[k], c.axes[a]);
      to[k] += position * c.axes[a].to_stride;
      from[k] += position * c.axes[a].from_stride;
    }
  From items[COPY_ITEMS];
  for (int k = 0; k < COPY_ITEMS; k++) items[k] = *(const From *)(c.from + from[k]);
  for (int k = 0; k < COPY_ITEMS; k++)
    if (first + k * COPY_THREADS < c.count) *(To *)(c.to + to[k]) = To(items[k]);
}

} // namespace ops
