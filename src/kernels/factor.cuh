// LU and Cholesky factors of many small matrices at once. They are column-major and follow one
// another, as LAPACK's do. See entries.cuh for the macros.
#include "kernels/entries.cuh"

namespace ops {

// The `size` threads that share one n x n matrix, with a row or more each. A block has several
// teams. Those without a matrix have no rows, but still come to every barrier.
struct Team {
  i64 matrix;
  int lane, rows;
  OPS_INLINE Team(i64 count, int n, int size)
      : matrix((i64)blockIdx.x * (blockDim.x / size) + threadIdx.x / size),
        lane(threadIdx.x % size), rows(matrix < count ? n : 0) {}
};

extern "C" __global__ void getrf(ENTRY *a, i64 count, int n, int size, int *pivots) {
  const Team team(count, n, size);
  a += team.matrix * n * n;
  for (int k = 0; k < n; k++) {
    ENTRY *column = a + k * n;
    int best = k;
    for (int i = k + 1; i < team.rows; i++)
      if (rough_abs(column[i]) > rough_abs(column[best])) best = i;
    if (team.rows && team.lane == 0) pivots[team.matrix * n + k] = best + 1;
    __syncthreads();
    for (int j = team.lane; best != k && j < team.rows; j += size)
      exchange(a[j * n + k], a[j * n + best]);
    __syncthreads();
    for (int i = k + 1 + team.lane; i < team.rows && column[k] != 0; i += size) {
      const ENTRY factor = column[i] = column[i] / column[k];
      for (int j = k + 1; j < n; j++) a[j * n + i] -= factor * a[j * n + k];
    }
    __syncthreads();
  }
}

// A thread solves for one column of `b`. Each matrix has `columns` of them.
extern "C" __global__ void getrs(ENTRY *b, const ENTRY *__restrict__ a, const int *pivots,
                                 i64 total, i64 columns, int n) {
  if (thread_index() >= total) return;
  const i64 matrix = thread_index() / columns;
  a += matrix * n * n, pivots += matrix * n, b += thread_index() * n;
  for (int i = 0; i < n; i++) {
    ENTRY sum = b[pivots[i] - 1];
    b[pivots[i] - 1] = b[i];
    for (int j = 0; j < i; j++) sum -= a[j * n + i] * b[j];
    b[i] = sum;
  }
  for (int i = n - 1; i >= 0; i--) {
    ENTRY sum = b[i];
    for (int j = i + 1; j < n; j++) sum -= a[j * n + i] * b[j];
    b[i] = sum / a[i * n + i];
  }
}

// Of the lower triangle.
extern "C" __global__ void potrf(ENTRY *a, i64 count, int n, int size) {
  const Team team(count, n, size);
  a += team.matrix * n * n;
  for (int k = 0; k < n; k++) {
    ENTRY *column = a + k * n;
    for (int i = k + team.lane; i < team.rows; i += size) {
      ENTRY sum = column[i];
      for (int j = 0; j < k; j++) sum -= a[j * n + i] * conjugate(a[j * n + k]);
      column[i] = sum;
    }
    __syncthreads();
    const REAL root = team.rows ? sqrt(real_part(column[k])) : 1;
    __syncthreads();
    for (int i = k + team.lane; i < team.rows; i += size)
      column[i] = i == k ? root : column[i] / root;
    __syncthreads();
  }
}

// Zeroes what lies above the diagonal of Cholesky factors, in `total` columns with `lanes` threads
// each. It sets `info` where the diagonal is not positive, which cuSOLVER does not always report.
extern "C" __global__ void finish_potrf(ENTRY *a, int *info, i64 total, int n, int lanes) {
  const i64 column = thread_index() / lanes;
  const int lane = threadIdx.x % lanes, above = column % n;
  if (column >= total) return;
  for (int i = lane; i < above; i += lanes) a[column * n + i] = 0;
  if (lane == 0 && !(real_part(a[column * n + above]) > 0)) atomicOr(info + column / n, 1);
}

// The product of the pivots is kept as a fraction and a power of two, so that it overflows only if
// the determinant does, and its logarithm never. It is complex even where the entries are real.
extern "C" __global__ void determinant(ENTRY *value, ENTRY *sign, REAL *logarithm, const ENTRY *a,
                                       const int *pivots, i64 count, int n) {
  const i64 matrix = thread_index();
  if (matrix >= count) return;
  Complex<double> product = 1;
  int power = 0, shift;
  for (int k = 0; k < n; k++) {
    const Complex<double> pivot(a[(matrix * n + k) * n + k]);
    product *= pivots[matrix * n + k] == k + 1 ? pivot : -pivot;
    frexp(rough_abs(product), &shift);
    product = {ldexp(product.re, -shift), ldexp(product.im, -shift)}, power += shift;
  }
  const double size = hypot(product.re, product.im), divisor = size ? size : 1;
  const Complex<REAL> whole(ldexp(product.re, power) + 0.0, ldexp(product.im, power));
  const Complex<REAL> unit(product.re / divisor + 0.0, product.im / divisor);
  value[matrix] = *(const ENTRY *)&whole, sign[matrix] = *(const ENTRY *)&unit;
  logarithm[matrix] = log(2 * size) + (power - 1) * 0.6931471805599453;
}

} // namespace ops
