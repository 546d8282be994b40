// Finds the first matrix of a batch that has some fault. See entries.cuh.
// Each fault has a word of `found`, which is 0 or else the complement of that matrix's index.
#include "kernels/entries.cuh"
#include "kernels/errors.cuh"

namespace ops {

OPS_INLINE void note(u64 *found, i64 matrix) { atomicMax(found, ~(u64)matrix); }

// It also replaces such numbers with 0, because a library may never finish with them.
extern "C" __global__ void not_finite(u64 *found, int fault, REAL *a, i64 total, i64 each) {
  const i64 first = (i64)blockIdx.x * blockDim.x * UNROLL + threadIdx.x;
  REAL values[UNROLL];
#pragma unroll
  for (int i = 0; i < UNROLL; i++)
    values[i] = first + i * blockDim.x < total ? a[first + i * blockDim.x] : 0;
#pragma unroll
  for (int i = 0; i < UNROLL; i++) {
    if (isfinite(values[i])) continue;
    note(found + fault, (first + i * blockDim.x) / each);
    a[first + i * blockDim.x] = 0;
  }
}

// Given LU factors. A pivot counts as zero if it is no more than the rounding error of the sum that
// gave it, which no scaling of rows or columns changes. One that is not finite has
// overflowed, which is the next fault. Each pivot has 1 or 32 `lanes`.
extern "C" __global__ void singular(u64 *found, int fault, const ENTRY *a, i64 total, int n,
                                    int lanes) {
  const i64 pivot = thread_index() / lanes, matrix = pivot / n, k = pivot % n;
  if (pivot >= total) return;
  a += matrix * n * n;
  constexpr REAL ROUNDING = sizeof(REAL) == 4 ? 0x1p-22 : 0x1p-51;
  REAL error = 0;
#pragma unroll 4
  for (i64 j = threadIdx.x % lanes; j < k; j += lanes)
    error += rough_abs(a[j * n + k]) * rough_abs(a[k * n + j]) * ROUNDING;
  if (lanes > 1) error = warp_running_sum(error);
  if (threadIdx.x % lanes < lanes - 1) return;
  const REAL size = rough_abs(a[k * n + k]);
  if (!isfinite(size + error))
    note(found + fault + 1, matrix);
  else if (size <= error)
    note(found + fault, matrix);
}

// Compares the first `columns` with their rows. Zeros above the diagonal are taken as left out.
extern "C" __global__ void not_symmetric(u64 *found, int fault, const ENTRY *a, i64 total, int n,
                                         int columns) {
  const i64 i = thread_index() % n, j = thread_index() / n % columns;
  const i64 matrix = thread_index() / n / columns;
  if (thread_index() >= total || i <= j) return;
  a += matrix * n * n;
  const ENTRY below = a[j * n + i], above = a[i * n + j];
  const REAL size = rough_abs(below) + rough_abs(a[i * n + i]) + rough_abs(a[j * n + j]);
  if (above != 0 && rough_abs(above - conjugate(below)) > size / 100) note(found + fault, matrix);
}

// Given LAPACK's status of each matrix.
extern "C" __global__ void failed(u64 *found, int fault, const int *info, i64 total) {
  if (thread_index() < total && info[thread_index()]) note(found + fault, thread_index());
}

extern "C" __global__ void report(const u64 *found, int fault, ErrorBuffer *box, u32 message) {
  if (found[fault]) post(box, message, ~found[fault] + 1);
}

} // namespace ops
