// Counts values in bins: of equal width, or one for each integer.
//   IN           the values' type in memory
//   THREADS      the threads in a block
//   VECTOR       the elements that one instruction loads
//   SHARED_BINS  how many bins a block can count in shared memory
//   LIMIT        for `histogram`, the type that `low` and `high` are rounded to, to match the data
//   WEIGHT       for `bincount` with weights, their type in memory
#include "kernels/dtypes.cuh"
#include "kernels/errors.cuh"

namespace ops {

constexpr int SLOT_BITS = 12, SLOTS = 1 << SLOT_BITS;
constexpr u32 NO_BIN = ~0u;

// In a kernel that has a fence, as `post` does, atomicAdd fetches the old value though nothing uses
// it, which takes up to twice as long.
OPS_INLINE void add_to(u64 *total, u64 x) {
  asm volatile("red.global.add.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(total)), "l"(x));
}

OPS_INLINE void add_to(double *total, double x) {
  asm volatile("red.global.add.f64 [%0], %1;" ::"l"(__cvta_generic_to_global(total)), "d"(x));
}

// Whether the slot is the bin's. It takes one that is free.
OPS_INLINE bool owns(u32 *owner, i64 bin) {
  if (bin >= NO_BIN) return false;
  const u32 old = atomicCAS(owner, NO_BIN, (u32)bin);
  return old == NO_BIN || old == bin;
}

// Adds `weight_at(place)` to the bin `bin_of(value, place)` of each value, unless that is negative.
// The bins are cut into windows that fit shared memory, and each window's blocks read all the
// values. With more than MOST_WINDOWS, shared memory is a cache: a slot goes to the first bin that
// asks for it, as common ones soon do, and the other bins are added to the totals directly.
template <int MOST_WINDOWS, typename Total, typename Bin, typename Weight>
OPS_INLINE void tally(Total *totals, const IN *in, i64 count, i64 bins, Bin bin_of,
                      Weight weight_at) {
  __shared__ decltype(weight_at(0)) near[SHARED_BINS];
  static_assert(SLOTS * (sizeof *near + sizeof(u32)) <= sizeof near, "the owners follow the slots");
  u32 *const owners = (u32 *)(near + SLOTS);
  const bool is_near = bins <= min(MOST_WINDOWS, (int)gridDim.x) * SHARED_BINS;
  const int windows = is_near && bins > 0 ? (bins - 1) / SHARED_BINS + 1 : 1;
  const int first = blockIdx.x % windows * SHARED_BINS;
  const int near_bins = is_near ? min((int)bins - first, SHARED_BINS) : SLOTS;
  const int thread = blockIdx.x / windows * THREADS + threadIdx.x;
  const int threads = gridDim.x / windows * THREADS;
  if (thread >= threads) return;
  for (int bin = threadIdx.x; bin < near_bins; bin += THREADS) {
    near[bin] = 0;
    if (!is_near) owners[bin] = NO_BIN;
  }
  __syncthreads();
  auto add = [&](IN value, i64 place) {
    const i64 bin = bin_of(widen(value), place);
    if (bin < 0) return;
    const u32 slot = is_near ? bin - first : (u32)bin * 0x9E3779B1u >> (32 - SLOT_BITS);
    if (!is_near && !owns(&owners[slot], bin))
      add_to(&totals[bin], weight_at(place));
    else if (slot < near_bins)
      atomicAdd(&near[slot], weight_at(place));
  };
  for (i64 at = thread; at < count / VECTOR; at += threads) {
    const Pack<IN, VECTOR> pack = read<IN, VECTOR>(in + at * VECTOR);
#pragma unroll
    for (int k = 0; k < VECTOR; k++) add(pack.at[k], at * VECTOR + k);
  }
  if (thread < count % VECTOR) add(in[count - 1 - thread], count - 1 - thread);
  __syncthreads();
  for (int bin = threadIdx.x; bin < near_bins; bin += THREADS)
    if (near[bin] != 0) add_to(&totals[is_near ? first + bin : owners[bin]], near[bin]);
}

#ifdef LIMIT

// If `found` is not null, it holds the data's minimum and maximum, which replace `low` and `high`
// unless all the data are NaN.
extern "C" __global__ void __launch_bounds__(THREADS)
    histogram(u64 *counts, double *edges, const IN *in, i64 count, i64 bins, const double *found,
              double low, double high, ErrorBuffer *error_buffer, i64 message) {
  const bool has_data = found && found[0] <= found[1];
  low = has_data ? found[0] : (LIMIT)low, high = has_data ? found[1] : (LIMIT)high;
  if (low == high) low -= 0.5, high += 0.5;
  const double width = high - low;
  if (!isfinite(width * bins))
    return post(error_buffer, message, __double_as_longlong(low), __double_as_longlong(high));
  for (i64 at = thread_index(); at <= bins; at += gridDim.x * THREADS)
    edges[at] = at == bins ? high : low + width * at / bins;
  auto bin_of = [&](double x, i64) {
    if (!(x >= low && x <= high)) return -1ll;
    return x == high ? bins - 1 : min((i64)((x - low) * bins / width), bins - 1);
  };
  tally<1>(counts, in, count, bins, bin_of, [](i64) { return 1u; });
}

#else

extern "C" __global__ void __launch_bounds__(THREADS)
    bincount(u64 *totals, const IN *in, const void *weights, i64 count, i64 bins, i64 base,
             ErrorBuffer *error_buffer, i64 message) {
  auto bin_of = [&](i64 value, i64 place) {
    if ((u64)value - base < (u64)bins) return value - base;
    post(error_buffer, message, value, place + 1, base, bins - 1 + base);
    return -1ll;
  };
#ifdef WEIGHT
  auto weight_at = [&](i64 place) { return (double)widen(((const WEIGHT *)weights)[place]); };
  tally<1>((double *)totals, in, count, bins, bin_of, weight_at);
#else
  tally<8>(totals, in, count, bins, bin_of, [](i64) { return 1u; });
#endif
}

#endif

} // namespace ops
