// Fills an array with random numbers. Each Philox block gives EACH elements.
//   NAME             the kernel's name
//   DRAW             `uniform`, `normal` or `integers`
//   OUT, PRECISION   the type in memory and, for a float, the bits that it holds exactly
//   THREADS, UNROLL  the threads in a block, and the Philox blocks for each
#include "kernels/dtypes.cuh"
#include "kernels/philox.cuh"

namespace ops {

OPS_INLINE u64 join(u32 low, u32 high) { return (u64)high << 32 | low; }

// Uses only as many high bits as the dtype holds exactly, so that no result rounds up to 1.
template <typename T> OPS_INLINE void uniform(T *out, const u32 *words, i64, u64) {
#pragma unroll
  for (int k = 0; k < EACH; k++) {
    if constexpr (sizeof(T) == 8)
      out[k] = (join(words[2 * k], words[2 * k + 1]) >> 11) * 0x1p-53;
    else
      narrow(out[k], (words[k] >> (32 - PRECISION)) * (1.0f / (1ull << PRECISION)));
  }
}

// Box and Muller's transform.
template <typename T> OPS_INLINE void normal(T *out, const u32 *words, i64, u64) {
  if constexpr (sizeof(T) == 8) {
    double radius = sqrt(-2 * log(((join(words[0], words[1]) >> 11) + 1) * 0x1p-53)), sine, cosine;
    sincospi((join(words[2], words[3]) >> 11) * 0x1p-52, &sine, &cosine);
    out[0] = radius * cosine, out[1] = radius * sine;
  } else {
#pragma unroll
    for (int k = 0; k < EACH; k += 2) {
      float radius = sqrtf(-2 * logf(((float)words[k] + 0.5f) * 0x1p-32f)), sine, cosine;
      sincospif((words[k + 1] >> 8) * 0x1p-23f, &sine, &cosine);
      narrow(out[k], radius * cosine), narrow(out[k + 1], radius * sine);
    }
  }
}

// Multiplies a 128-bit fraction by the span and keeps the integer part, so the bias is under 2^-64.
// A span of 0 stands for 2^64.
template <typename T> OPS_INLINE void integers(T *out, const u32 *words, i64 low, u64 span) {
  const u64 high = join(words[2], words[3]), carried = __umul64hi(join(words[0], words[1]), span);
  *out = (T)(low + (span ? __umul64hi(high, span) + (high * span + carried < carried) : high));
}

extern "C" __global__ void __launch_bounds__(THREADS)
    NAME(OUT *out, i64 count, RngOffset rng_offset, i64 low, i64 span) {
  const i64 first = (i64)blockIdx.x * (THREADS * UNROLL) + threadIdx.x;
#pragma unroll
  for (int u = 0; u < UNROLL; u++) {
    const i64 block = first + u * THREADS, left = count - block * EACH;
    if (left <= 0) return;
    const uint4 bits = philox(rng_offset, block);
    const u32 words[] = {bits.x, bits.y, bits.z, bits.w};
    Pack<OUT, EACH> pack;
    DRAW(pack.at, words, low, span);
    if (left >= EACH) {
      write(out + block * EACH, pack);
      continue;
    }
#pragma unroll
    for (int k = 0; k < EACH - 1; k++)
      if (k < left) out[block * EACH + k] = pack.at[k];
  }
}

} // namespace ops
