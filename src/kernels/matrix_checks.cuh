// Finds the first column-major matrix of a batch that has some fault. See entries.cuh.
#include "kernels/entries.cuh"
#include "kernels/errors.cuh"

namespace ops {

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

// Given LU factors, with 1 or 32 `lanes` for each pivot. L's rows are slow to read, and none of its
// entries is above 2 in size, so they are read only if U's column leaves a doubt.
extern "C" __global__ void singular(u64 *found, int fault, const ENTRY *a, i64 total, int n,
                                    int lanes) {
  const i64 pivot = thread_index() / lanes, matrix = pivot / n, k = pivot % n;
  if (pivot >= total) return;
  a += matrix * n * n;
  REAL error = 0;
  for (int is_exact = 0; is_exact <= 1; is_exact++) {
    error = 0;
#pragma unroll 4
    for (i64 j = threadIdx.x % lanes; j < k; j += lanes)
      error += rough_abs(a[k * n + j]) * ROUNDING * (is_exact ? rough_abs(a[j * n + k]) : 2);
    if (lanes > 1) error = __shfl_sync(ALL_LANES, warp_running_sum(error), 31);
    if (rough_abs(a[k * n + k]) > error) break;
  }
  if (threadIdx.x % lanes == 0) test_pivot(found + fault, matrix, a[k * n + k], error);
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
