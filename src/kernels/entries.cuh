// What the kernels of linear algebra need of a matrix's entries, whether real or complex.
//   ENTRY  an entry's type
//   REAL   float or double
#pragma once
#include "kernels/dtypes.cuh"

namespace ops {

template <typename T> OPS_INLINE T real_part(T x) { return x; }
template <typename T> OPS_INLINE T real_part(Complex<T> z) { return z.re; }

template <typename T> OPS_INLINE T conjugate(T x) { return x; }
template <typename T> OPS_INLINE Complex<T> conjugate(Complex<T> z) { return {z.re, -z.im}; }

// Within a factor of 1.5 of the modulus, and much cheaper.
template <typename T> OPS_INLINE T rough_abs(T x) { return fabs(x); }
template <typename T> OPS_INLINE T rough_abs(Complex<T> z) { return fabs(z.re) + fabs(z.im); }

OPS_INLINE void exchange(ENTRY &x, ENTRY &y) {
  const ENTRY old = x;
  x = y, y = old;
}

// Each kind of fault has a word, which is 0 or else the complement of the first faulty matrix's
// index.
OPS_INLINE void note(u64 *found, i64 matrix) { atomicMax(found, ~(u64)matrix); }

// A pivot counts as zero if it is no more than the rounding error of the sum that gave it, which no
// scaling of rows or columns changes. That `error` is ROUNDING times the size of each term. A pivot
// that is not finite has overflowed, which is the fault after that.
constexpr REAL ROUNDING = sizeof(REAL) == 4 ? 0x1p-22 : 0x1p-51;
OPS_INLINE void test_pivot(u64 *found, i64 matrix, ENTRY pivot, REAL error) {
  if (!isfinite(rough_abs(pivot) + error))
    note(found + 1, matrix);
  else if (rough_abs(pivot) <= error)
    note(found, matrix);
}

} // namespace ops
