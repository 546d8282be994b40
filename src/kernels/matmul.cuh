// The matrix product, for when cuBLAS is missing or does not support the dtype.
// A block makes TILE x TILE results, DEPTH terms at a time; each thread keeps 4 x 4 of them.
//   ELEMENT, SUM   the type in memory, and the accumulator's type
//   TILE, THREADS  the side of a block's tile, and the block's size
#include "kernels/dtypes.cuh"

namespace ops {

constexpr int DEPTH = 16, EACH = 4;
typedef SUM Panel[DEPTH][TILE + EACH];

// Loads DEPTH terms of each of TILE rows or columns. What lies outside the matrix counts as zero.
OPS_INLINE void fetch(Panel &panel, const ELEMENT *from, i64 line_stride, i64 term_stride,
                      i64 lines, i64 terms) {
#pragma unroll
  for (int at = 0; at < TILE * DEPTH; at += THREADS) {
    const u32 place = at + threadIdx.x;
    const int term = term_stride == 1 ? place % DEPTH : place / TILE;
    const int line = term_stride == 1 ? place / DEPTH : place % TILE;
    panel[term][line] =
        line < lines && term < terms ? widen(from[line * line_stride + term * term_stride]) : 0;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    matmul(ELEMENT *out, const ELEMENT *a, i64 a_batch, i64 a_row, i64 a_term, const ELEMENT *b,
           i64 b_batch, i64 b_term, i64 b_column, i64 rows, i64 columns, i64 depth) {
  __shared__ __align__(16) Panel left, right;
  const u32 across = (columns + TILE - 1) / TILE, down = (rows + TILE - 1) / TILE;
  const i64 batch = blockIdx.x / across / down;
  const i64 top = (i64)(blockIdx.x / across % down) * TILE,
            side = (i64)(blockIdx.x % across) * TILE;
  const int row = threadIdx.x / (TILE / EACH) * EACH, column = threadIdx.x % (TILE / EACH) * EACH;
  const bool is_inside = top + row < rows && side + column < columns;
  a += batch * a_batch + top * a_row, b += batch * b_batch + side * b_column;

  SUM sums[EACH][EACH] = {};
  for (i64 done = 0; done < depth; done += DEPTH) {
    fetch(left, a + done * a_term, a_row, a_term, rows - top, depth - done);
    fetch(right, b + done * b_term, b_column, b_term, columns - side, depth - done);
    __syncthreads();
    if (is_inside) {
#pragma unroll 4
      for (int term = 0; term < DEPTH; term++) {
#pragma unroll
        for (int i = 0; i < EACH * EACH; i++)
          sums[i / EACH][i % EACH] += left[term][row + i / EACH] * right[term][column + i % EACH];
      }
    }
    __syncthreads();
  }
  out += (batch * rows + top + row) * columns + side + column;
#pragma unroll
  for (int i = 0; i < EACH * EACH; i++)
    if (top + row + i / EACH < rows && side + column + i % EACH < columns)
      narrow(out[i / EACH * columns + i % EACH], sums[i / EACH][i % EACH]);
}

} // namespace ops
