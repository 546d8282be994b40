// Reads and writes elements by lists of indices. An index out of range is reported, not used.
//   ITEM, INDEX      the type that elements are copied as, and the indices' type
//   THREADS, UNROLL  the threads in a block of `take`, and the items for each
#include "kernels/errors.cuh"

namespace ops {

// Gives indices[place], counted from 0. If it is out of range, reports it and gives -1.
OPS_INLINE i64 checked(const INDEX *indices, i64 place, i64 base, i64 length,
                       ErrorBuffer *error_buffer, i64 message) {
  const u64 index = (u64)indices[place] - base;
  if (index < (u64)length) return index;
  post(error_buffer, message, indices[place], place + 1, base, length - 1 + base);
  return -1;
}

// `in` is outer x length x inner items, and `out` is outer x count x inner. If `each` is 0, there
// are `count` indices; otherwise there is one for every `each` items of `out`.
extern "C" __global__ void __launch_bounds__(THREADS)
    take(ITEM *__restrict__ out, const ITEM *__restrict__ in, const INDEX *__restrict__ indices,
         i64 total, i64 length, i64 count, i64 inner, u32 each, i64 base, ErrorBuffer *error_buffer,
         i64 message) {
  const i64 first = (i64)blockIdx.x * (THREADS * UNROLL) + threadIdx.x;
  ITEM items[UNROLL] = {};
#pragma unroll
  for (int u = 0; u < UNROLL; u++) {
    const u64 at = first + u * THREADS;
    if (at >= total) break;
    const u64 row = inner == 1 ? at : at / inner, outer = row < count ? 0 : row / count;
    const u64 place = each == 0 ? row - outer * count : each == 1 ? at : at / each;
    const i64 index = checked(indices, place, base, length, error_buffer, message);
    if (index >= 0) items[u] = in[(outer * length + index) * inner + (at - row * inner)];
  }
#pragma unroll
  for (int u = 0; u < UNROLL; u++)
    if (first + u * THREADS < total) out[first + u * THREADS] = items[u];
}

// Finds the last occurrence of each index, so that its value is the one written. `claims` is a flag
// for a bad index, then a hash table of 2^bits slots (none if bits is 0). Each used slot ends up
// with the position, from 1, of one index's last occurrence.
extern "C" __global__ void put_claim(u64 *claims, const INDEX *indices, i64 count, i64 length,
                                     i64 base, int bits, ErrorBuffer *error_buffer, i64 message) {
  const i64 place = thread_index();
  if (place >= count) return;
  const i64 index = checked(indices, place, base, length, error_buffer, message);
  if (index < 0) claims[0] = 1;
  if (index < 0 || bits == 0) return;
  // Neighbouring indices get neighbouring slots, so that ordered lists stay in the cache.
  const u64 start = ((index >> 4) * 0x9E3779B97F4A7C15ull >> (64 - bits)) ^ (index & 15);
  for (u64 slot = start;; slot += 17) {
    u64 *claim = claims + 1 + (slot & ((1ull << bits) - 1));
    const u64 rival = atomicCAS(claim, 0, place + 1);
    if (rival == 0) return;
    if (indices[rival - 1] != indices[place]) continue;
    if (rival <= place) atomicMax(claim, place + 1);
    return;
  }
}

// Each thread handles one slot of the hash table. If bits is 0 there is no table and only one
// value, and each thread handles one index.
extern "C" __global__ void put(ITEM *out, const ITEM *values, const INDEX *indices,
                               const u64 *claims, i64 threads, i64 base, int bits, int inner) {
  if (thread_index() >= threads || claims[0]) return;
  const i64 place = bits ? claims[1 + thread_index()] - 1 : thread_index();
  if (place < 0) return;
  for (int k = 0; k < inner; k++)
    out[(indices[place] - base) * inner + k] = values[(bits ? place * inner : 0) + k];
}

} // namespace ops
