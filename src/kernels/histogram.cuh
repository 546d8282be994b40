// Counts values in bins of equal width.
//   IN           the values' type in memory
//   LIMIT        the type that `low` and `high` are rounded to, so that they match the data
//   THREADS      the threads in a block
//   VECTOR       the elements that one instruction loads
//   SHARED_BINS  up to this many bins, a block counts in shared memory first
#include "kernels/dtypes.cuh"
#include "kernels/errors.cuh"

namespace ops {

// If `found` is not null, it holds the data's minimum and maximum, which replace `low` and `high`.
extern "C" __global__ void __launch_bounds__(THREADS)
    histogram(u64 *counts, const IN *in, i64 count, i64 bins, const double *found, double low,
              double high, ErrorBuffer *error_buffer, i64 message) {
  __shared__ u32 near[SHARED_BINS];
  low = found ? found[0] : (LIMIT)low, high = found ? found[1] : (LIMIT)high;
  if (low == high) low -= 0.5, high += 0.5;
  const double width = high - low;
  if (!isfinite(width * bins))
    return post(error_buffer, message, __double_as_longlong(low), __double_as_longlong(high));

  const int near_bins = bins <= SHARED_BINS ? bins : 0;
  for (int bin = threadIdx.x; bin < near_bins; bin += THREADS) near[bin] = 0;
  __syncthreads();
  auto add = [&](double x) {
    if (!(x >= low && x <= high)) return;
    const i64 bin = x == high ? bins - 1 : min((i64)((x - low) * bins / width), bins - 1);
    if (near_bins)
      atomicAdd(&near[bin], 1);
    else
      atomicAdd(&counts[bin], 1);
  };
  for (i64 at = thread_index(); at < count / VECTOR; at += gridDim.x * THREADS) {
    const Pack<IN, VECTOR> pack = read<IN, VECTOR>(in + at * VECTOR);
#pragma unroll
    for (int k = 0; k < VECTOR; k++) add(widen(pack.at[k]));
  }
  if (thread_index() < count % VECTOR) add(widen(in[count - 1 - thread_index()]));
  __syncthreads();
  for (int bin = threadIdx.x; bin < near_bins; bin += THREADS)
    if (near[bin]) atomicAdd(&counts[bin], near[bin]);
}

} // namespace ops
