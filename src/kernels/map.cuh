// Applies a function to every element. Include it after operands.cuh.
// runtime/ops/map.c launches the kernels.
//   NAME, STRIDED_NAME      the kernel for aligned, contiguous arrays, and the one for all others
//   THREADS                 the threads in a block of the strided kernel
//   VECTOR                  the elements that one instruction moves
//   UNROLL, STRIDED_UNROLL  how many loads a thread starts before it uses one

namespace ops {

template <int N>
OPS_INLINE void store(const Operands &operands, const Extra &extra, const Values<N> &values,
                      const Offsets &at, i64 index) {
  Pack<OUT, N> results;
#pragma unroll
  for (int k = 0; k < N; k++)
    narrow(results.at[k], evaluate(operands, extra, values, k, index + k));
  write(operands.out + at.of[0], results);
}

// Each block takes a whole tile; the blocks after the last tile take one element per thread.
extern "C" __global__ void NAME(Operands operands, Extra extra, i64 count, u32 tiles) {
  const u32 round = blockDim.x * VECTOR, tile = round * UNROLL;
  if (blockIdx.x >= tiles) {
    i64 index = (i64)tiles * tile + (blockIdx.x - tiles) * blockDim.x + threadIdx.x;
    Offsets at = advance({}, index);
    if (index < count) store(operands, extra, load<1>(operands, at), at, index);
    return;
  }
  const i64 first = (i64)blockIdx.x * tile + threadIdx.x * VECTOR;
  Values<VECTOR> values[UNROLL];
#pragma unroll
  for (int u = 0; u < UNROLL; u++)
    values[u] = load<VECTOR>(operands, advance({}, first + u * round));
#pragma unroll
  for (int u = 0; u < UNROLL; u++) {
    i64 index = first + u * round;
    store(operands, extra, values[u], advance({}, index), index);
  }
}

// A thread finds its first element by division. Its other elements are further along the outermost
// axis, each `hop` elements (`leap` bytes) after the one before.
extern "C" __global__ void __launch_bounds__(THREADS)
    STRIDED_NAME(Operands operands, Extra extra, i64 count, i64 hop, int last_axis, Axes axes,
                 Offsets leap) {
  const i64 first = thread_index();
  if (first >= hop) return;
  const Offsets at = locate({}, axes, 0, last_axis, first);
  Values<1> values[STRIDED_UNROLL];
#pragma unroll
  for (int u = 0; u < STRIDED_UNROLL; u++)
    if (first + u * hop < count) values[u] = load<1>(operands, stepped(at, leap.of, u));
#pragma unroll
  for (int u = 0; u < STRIDED_UNROLL; u++)
    if (first + u * hop < count)
      store(operands, extra, values[u], stepped(at, leap.of, u), first + u * hop);
}

} // namespace ops
