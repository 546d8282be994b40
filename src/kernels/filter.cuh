// Keeps the rows where a mask is true. `filter_count` counts them in each tile, the caller scans
// those counts, and then `filter` copies the rows.
//   ITEM       the type that rows are copied as
//   POSITIONS  whether `filter` writes the rows' positions, from `base`, and reads no `in`
//   THREADS    the threads in a block
//   MOST_ROWS  the most rows in a block's tile
#include "kernels/errors.cuh"

namespace ops {

constexpr int EACH = MOST_ROWS / THREADS;
static_assert(EACH == 16, "a thread reads its part of the mask at once");

// A bit for each of this thread's rows in the block's tile.
OPS_INLINE u32 read_flags(const unsigned char *mask, i64 rows, int tile) {
  const i64 start = (i64)blockIdx.x * tile;
  const int count = (int)min(rows - start, (i64)tile) - (int)threadIdx.x * EACH;
  mask += start + threadIdx.x * EACH;
  u32 flags = 0;
  if (count >= EACH && tile % EACH == 0) {
    const Pack<unsigned char, EACH> pack = read<unsigned char, EACH>(mask);
#pragma unroll
    for (int k = 0; k < EACH; k++) flags |= (pack.at[k] != 0) << k;
  } else {
    for (int k = 0; k < min(count, EACH); k++) flags |= (mask[k] != 0) << k;
  }
  return flags;
}

// An exclusive scan over the block, which also gives the total. All threads must call it.
OPS_INLINE u32 count_before(u32 own, u32 &total) {
  __shared__ u32 warps[THREADS / 32];
  u32 sum = warp_running_sum(own);
  if (threadIdx.x % 32 == 31) warps[threadIdx.x / 32] = sum;
  __syncthreads();
  total = 0;
#pragma unroll
  for (int w = 0; w < THREADS / 32; w++) {
    if (w == threadIdx.x / 32) sum += total;
    total += warps[w];
  }
  return sum - own;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    filter_count(u64 *counts, const unsigned char *mask, i64 rows, int tile) {
  u32 total;
  count_before(__popc(read_flags(mask, rows, tile)), total);
  if (threadIdx.x == 0) counts[blockIdx.x] = total;
}

// `ends` has the running sums of the counts, and `out` has room for `room` rows.
extern "C" __global__ void __launch_bounds__(THREADS)
    filter(ITEM *__restrict__ out, const ITEM *__restrict__ in, const unsigned char *mask,
           const u64 *ends, i64 rows, int tile, i64 inner, i64 room, i64 base,
           ErrorBuffer *error_buffer, i64 message) {
  __shared__ unsigned short kept[MOST_ROWS];
  if (ends[gridDim.x - 1] != room) return post(error_buffer, message, room, ends[gridDim.x - 1]);
  u32 total, flags = read_flags(mask, rows, tile);
  for (u32 next = count_before(__popc(flags), total); flags; flags &= flags - 1)
    kept[next++] = threadIdx.x * EACH + __ffs(flags) - 1;
  __syncthreads();
  out += (ends[blockIdx.x] - total) * inner, in += (i64)blockIdx.x * tile * inner;
#if POSITIONS
  for (u32 at = threadIdx.x; at < total; at += THREADS)
    out[at] = (i64)blockIdx.x * tile + kept[at] + base;
#else
  if (inner == 1) {
#pragma unroll 4
    for (u32 at = threadIdx.x; at < total; at += THREADS) out[at] = in[kept[at]];
    return;
  }
  for (i64 at = threadIdx.x; at < total * inner; at += THREADS) {
    const i64 row = at / inner;
    out[at] = in[(kept[row] - row) * inner + at];
  }
#endif
}

} // namespace ops
