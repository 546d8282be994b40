// The inverses of tiny row-major matrices, with all their checks. A thread has one in its
// registers.
//   SIDE  their size; see entries.cuh for the rest
#include "kernels/entries.cuh"

namespace ops {

struct alignas(SIDE % 2 ? alignof(ENTRY) : 16) Matrix {
  ENTRY at[SIDE][SIDE];
};

#define EACH(i, first, end) _Pragma("unroll") for (int i = first; i < end; i++)

// The faults are: not finite, and then those of test_pivot.
extern "C" __global__ void invert(u64 *found, Matrix *out, const Matrix *in, i64 count) {
  const i64 matrix = thread_index();
  if (matrix >= count) return;
  Matrix given = in[matrix], inverse;
  auto &a = given.at, &x = inverse.at;
  bool is_finite = true;
  EACH(i, 0, SIDE) EACH(j, 0, SIDE) is_finite &= a[i][j] - a[i][j] == 0, x[i][j] = i == j;
  if (!is_finite) note(found, matrix);
  EACH(k, 0, SIDE) {
    EACH(i, k + 1, SIDE) {
      if (rough_abs(a[i][k]) > rough_abs(a[k][k]))
        EACH(j, 0, SIDE) exchange(a[i][j], a[k][j]), exchange(x[i][j], x[k][j]);
    }
    REAL error = 0;
    EACH(j, 0, k) error += rough_abs(a[j][k]) * ROUNDING * rough_abs(a[k][j]);
    test_pivot(found + 1, matrix, a[k][k], error);
    EACH(i, k + 1, SIDE) {
      a[i][k] = a[i][k] / a[k][k];
      EACH(j, k + 1, SIDE) a[i][j] -= a[i][k] * a[k][j];
      EACH(j, 0, SIDE) x[i][j] -= a[i][k] * x[k][j];
    }
  }
  EACH(back, 0, SIDE) EACH(j, 0, SIDE) {
    const int k = SIDE - 1 - back;
    EACH(i, k + 1, SIDE) x[k][j] -= a[k][i] * x[i][j];
    x[k][j] = x[k][j] / a[k][k];
  }
  out[matrix] = inverse;
}

} // namespace ops
