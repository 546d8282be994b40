// Keeps the rows that a mask chooses. `filter_count` marks and counts them in each tile, the caller
// scans those counts, and then `filter` copies the rows.
//   MASK       the mask's type in memory; a row is kept where its value is not zero
//   RUNS       whether to keep instead the first of each run of equal values in a sorted mask
//   ITEM       the type that rows are copied as
//   POSITIONS  whether `filter` writes the rows' positions, from `base`, and reads no `in`
//   THREADS    the threads in a block
//   MOST_ROWS  the most rows in a block's tile
#include "kernels/dtypes.cuh"
#include "kernels/errors.cuh"

namespace ops {

constexpr int EACH = MOST_ROWS / THREADS;
static_assert(EACH == 16, "a thread's flags are an unsigned short");

// NaN is sorted last, and all of them are one run.
OPS_INLINE bool is_kept(const MASK *mask, i64 row) {
  const auto value = widen(mask[row]);
  if (!RUNS) return value != 0;
  const auto before = widen(mask[row - (row > 0)]);
  return row == 0 || (value != before && before == before);
}

// A bit for each of this thread's rows in the block's tile. A warp reads its rows side by side, and
// its lanes then exchange the bits.
OPS_INLINE u32 read_flags(const MASK *mask, i64 rows, int tile) {
  const i64 start = (i64)blockIdx.x * tile;
  const int count = min(rows - start, (i64)tile), lane = threadIdx.x % 32;
  const int first = (threadIdx.x - lane) * EACH;
  if (first >= count) return 0;
  u32 read = 0, flags = 0;
#pragma unroll
  for (int k = 0; k < EACH; k++) {
    const int row = first + 32 * k + lane;
    read |= (is_kept(mask, start + min(row, count - 1)) & (row < count)) << k;
  }
#pragma unroll
  for (int k = 0; k < EACH; k++) {
    const u32 word = __ballot_sync(ALL_LANES, read >> k & 1);
    if (lane / 2 == k) flags = word >> lane % 2 * EACH & 0xffff;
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
    filter_count(u64 *counts, unsigned short *marks, const MASK *mask, i64 rows, int tile) {
  u32 total, flags = read_flags(mask, rows, tile);
  marks[thread_index()] = flags;
  count_before(__popc(flags), total);
  if (threadIdx.x == 0) counts[blockIdx.x] = total;
}

// `ends` has the running sums of the counts, and `out` has room for `room` rows.
extern "C" __global__ void __launch_bounds__(THREADS)
    filter(ITEM *__restrict__ out, const ITEM *__restrict__ in, const unsigned short *marks,
           const u64 *ends, int tile, i64 inner, i64 room, i64 base, ErrorBuffer *error_buffer,
           i64 message) {
  __shared__ unsigned short kept[MOST_ROWS];
  if (ends[gridDim.x - 1] != room) return post(error_buffer, message, room, ends[gridDim.x - 1]);
  u32 total, flags = marks[thread_index()];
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
